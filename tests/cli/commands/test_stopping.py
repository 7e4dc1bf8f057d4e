import json
import math
import signal
import subprocess
import sys
from operator import itemgetter
from pathlib import Path

import pytest

from hpcfs.cli.options import limit_seconds
from hpcfs.core.errors import InputError
from hpcfs.parallel.stopping import Cause, stop
from tests.support import Outcome, corpus, launch, write_jsonl

# The program, with a statement that the last rank runs each time a function is called.
WITH_HOOK = """
import importlib, itertools, os, signal, sys, time
from hpcfs import cli

_, where, statement, *sys.argv[1:] = sys.argv
calls = itertools.count(1)

def run_command(words, job, run_command=cli._run_command):
    module, owner, name = where.split(":")
    module = importlib.import_module(f"hpcfs.{module}")
    owner = getattr(module, owner) if owner else module
    function = getattr(owner, name)

    def hooked(*arguments):
        if not job or job.rank == job.size - 1:
            exec(statement, globals(), {"call": next(calls)})
        return function(*arguments)

    setattr(owner, name, hooked)
    return run_command(words, job)

cli._run_command = run_command
cli.main()
"""
EACH_ROUND = "selection.protocol:Selection:first"
IN_PREPARE, IN_TRAIN = "cli.commands.prepare::run", "cli.commands.train::run"
SELECT = ("select", "train.jsonl", "-k", 30, "--subsets", 3, "-o", "terms.h5")


def hooked(where, statement, *words, ranks=1):
    arguments = ["-c", WITH_HOOK, where, statement, *map(str, words)]
    if ranks > 1:
        return launch(ranks, *arguments, timeout=90)
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=90)
    return Outcome(done.returncode, done.stdout, done.stderr)


def messages(outcome):
    return [line for line in outcome.err.splitlines() if line.startswith("hpcfs:")]


@pytest.fixture(autouse=True)
def job(cli):
    write_jsonl("train.jsonl", corpus())
    Path("job.toml").write_text('report = false\n[data]\ntrain = "train.jsonl"\n[train]\n')


@pytest.fixture
def asked_to_stop(monkeypatch):
    """Every command in this process stops at its first chance."""
    monkeypatch.setattr(stop, "cause", lambda *_: Cause.SIGUSR1)


@pytest.mark.parametrize(("name", "ranks"), [("SIGUSR1", 3), ("SIGTERM", 1)])
def test_signal_to_one_rank_saves_a_round_that_any_rank_count_resumes(cli, name, ranks):
    expected = cli.json(*SELECT[:-1], "whole.h5")
    send = f"call == 5 and os.kill(os.getpid(), signal.{name})"
    outcome = hooked(EACH_ROUND, send, *SELECT, ranks=ranks)
    assert outcome.status == 75 and len(messages(outcome)) == 1, outcome.err
    assert not Path("terms.h5").exists()

    resumed = cli.json(*SELECT)
    assert 5 <= resumed["resumed_from"] < 5 + 8
    assert resumed["features"] == expected["features"]
    assert resumed["scores"] == pytest.approx(expected["scores"], abs=1e-9)
    assert not Path("terms.h5.checkpoint").exists()


def results_without_times(values):
    assert values["results"]
    return [
        {key: value for key, value in result.items() if not key.endswith("_seconds")}
        for result in values["results"]
    ]


def picks_and_scores(values):
    return values["columns"], [round(score, 9) for score in values["scores"]]


@pytest.mark.parametrize(
    ("words", "answer"),
    [
        ("select example:wine -k 4", picks_and_scores),
        (
            "select example:wine -k 2 --stability 30 --permutations 40",
            itemgetter("frequency", "p_values", "missed"),
        ),
        ("reduce example:wine", itemgetter("columns", "forward", "positive")),
        ("compare example:wine --criteria anova -k 2 --folds 3", results_without_times),
    ],
)
def test_command_that_is_always_stopped_still_gets_to_the_end(cli, monkeypatch, words, answer):
    expected = cli.json(*words.split(), "-o", "whole.h5")
    monkeypatch.setattr(stop, "cause", lambda *_: Cause.SIGUSR1)
    stops = 0
    while (outcome := cli(*words.split(), "-o", "out.h5", "--json")).status == 75 and stops < 50:
        stops += 1
    assert outcome.status == 0 and stops >= 2, outcome.err
    assert answer(json.loads(outcome.out)) == answer(expected)


@pytest.mark.parametrize("change", ["option", "data", "damage"])
def test_foreign_checkpoint_is_not_resumed(cli, change):
    assert cli(*SELECT, "--time-limit", "0:01").status == 75
    saved = Path("terms.h5.checkpoint")
    if change == "data":
        write_jsonl("train.jsonl", corpus(seed=1))
    if change == "damage":
        saved.write_bytes(saved.read_bytes()[:2000])
    assert cli.json(*SELECT, *["--pooling", 0.5] * (change == "option"))["resumed_from"] == 0


def test_job_stops_between_steps_only_after_finishing_one(cli, asked_to_stop):
    outcome = cli("run", "job.toml")
    assert outcome.status == 75 and "before train" in outcome.err
    assert [step["skipped"] for step in cli.json("run", "job.toml")["steps"]] == [True, False]


def test_forced_job_never_asks_to_be_run_again(cli, asked_to_stop):
    outcome = cli("run", "job.toml", "--force")
    assert outcome.status == 1 and "without --force" in outcome.err


def test_sigterm_ends_a_step_that_has_no_checkpoint():
    stuck = "os.kill(os.getpid(), signal.SIGTERM); time.sleep(600)"
    outcome = hooked(IN_TRAIN, stuck, "run", "job.toml", ranks=2)
    assert outcome.status == 75 and len(messages(outcome)) == 1, outcome.err

    outcome = hooked(IN_TRAIN, stuck, "run", "job.toml")
    assert outcome.status == 1 and "during train, with nothing new saved" in outcome.err


def test_time_limit_ends_a_step_that_has_no_checkpoint():
    outcome = hooked(IN_PREPARE, "time.sleep(600)", "run", "job.toml", "--time-limit", "0:02")
    assert outcome.status == 1 and "at the time limit during" in outcome.err


def test_sigusr1_before_the_libraries_load_does_not_kill():
    program = f"""
import os, sys
from hpcfs import cli
assert not {{"cyclopts", "numpy"}} & set(sys.modules)
cli.run = lambda words: os.kill(os.getpid(), {signal.SIGUSR1})
cli.main()
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.parametrize(
    ("limit", "seconds"),
    [
        ("90", 5400),
        ("2:05", 125),
        ("1:02:03", 3723),
        ("1-2", 93600),
        ("1-2:03", 93780),
        ("1-02:03:04", 93784),
        ("0", math.inf),
        ("UNLIMITED", math.inf),
    ],
)
def test_time_limit_is_read_as_slurm_reads_it(limit, seconds):
    assert limit_seconds(limit) == seconds


@pytest.mark.parametrize("limit", ["", "1h", "-5", "1:2:3:4", "1.5"])
def test_other_time_limits_are_refused(limit):
    with pytest.raises(InputError, match="--time-limit"):
        limit_seconds(limit)
