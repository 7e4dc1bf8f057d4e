import os
import subprocess
import sys
from pathlib import Path

import pytest

from hpcfs import __version__
from hpcfs.cli.flags import command_line
from hpcfs.cli.options import COMMANDS
from hpcfs.cli.parser import parse
from tests.support import ROOT, corpus, launch, write_jsonl

FAIL_ON_RANKS = """
import sys
from hpcfs import cli
from hpcfs.cli.commands import prepare

def fail(dataset, world):
    if str(world.rank) in sys.argv[1]:
        raise KeyError("unforeseen")
    world.total(1)

prepare._summary = fail
sys.exit(cli.run(sys.argv[2:]))
"""


def test_version(cli):
    assert cli("--version").out.split() == ["hpcfs", __version__]


@pytest.mark.parametrize("command", COMMANDS)
def test_help_of_every_command(cli, command):
    outcome = cli(command.command(), "--help")
    assert outcome.status == 0 and "Print one JSON object" in outcome.out


@pytest.mark.parametrize("words", ["--version", "select --help"])
def test_help_and_version_are_printed_once_on_ranks_without_mpi(words):
    outcome = launch(2, "-m", "hpcfs", *words.split(), env={"MPI4PY_LIBMPI": "/no/libmpi.so"})
    assert outcome.status == 0, outcome.err
    assert outcome.out.count(__version__) + outcome.out.count("Usage:") == 1


@pytest.mark.parametrize("words", ["--version", "--help", "show tests/formats/1/svm.h5"])
def test_full_standard_output_gets_one_line(words):
    buffered = os.environ | {"PYTHONUNBUFFERED": ""}
    command = [sys.executable, "-m", "hpcfs", *words.split()]
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, cwd=ROOT, env=buffered)
    assert done.stderr == b"hpcfs: cannot write the standard output: No space left on device\n"
    assert done.returncode == 1


def test_help_loads_no_heavy_library():
    probe = "import sys, hpcfs.cli; hpcfs.cli.run(['--help']); sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", probe], capture_output=True).returncode == 0


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("select example:wine -o a.h5 --subset 3", "--subsets"),
        ("selct example:wine -o a.h5", "select"),
        ("select example:wine -o a.h5 -k 0", "-k"),
        ("select example:wine -o a.h5 -k=-3", "-k"),
        ("select example:wine -o a.h5 --pooling nan", "--pooling"),
        ("select example:wine", "--output"),
        ("select missing.csv -o a.h5", "missing.csv: no such file"),
        ("select example:wine -o .", "folder"),
        ("select example:wine -o features.csv", "hpcfs export"),
    ],
)
def test_bad_usage_gets_one_line(cli, words, expected):
    assert expected in cli.refusal(*words.split())


def test_spelled_command_gives_the_same_options():
    words = "compare a b -o c -k 5,10 --delta 0.1 --classic -C 3 --label=-x --ignore-column é"
    options = parse(words.split())[0]
    assert (
        parse(command_line("compare", options.as_dict()).replace("'", "").split()[1:])[0] == options
    )


def test_output_that_is_an_input_is_refused(cli):
    write_jsonl("a.jsonl", corpus())
    Path("link").symlink_to("a.jsonl")
    assert "also an input" in cli.refusal("prepare", "a.jsonl", "-o", "link")


def test_missing_file_gets_one_message_from_three_ranks(cli):
    assert "no such file" in cli.refusal("prepare", "missing.jsonl", "-o", "a.h5", ranks=3)


@pytest.mark.parametrize("failing", ["2", "12", "012"])
def test_exception_on_some_ranks_ends_the_job_with_one_message(cli, failing):
    Path("a.h5").write_text("earlier")
    source = write_jsonl("a.jsonl", corpus())
    outcome = launch(3, "-c", FAIL_ON_RANKS, failing, "prepare", source, "-o", "a.h5", timeout=90)
    assert outcome.status != 0
    assert outcome.err.count("KeyError: 'unforeseen'") == 1
    assert Path("a.h5").read_text() == "earlier"


def test_options_that_the_method_ignores_are_named(cli):
    wine = "example:wine", "-o", "out.h5"
    assert "--kernel has no effect with svm." in cli("train", *wine, "--kernel", "rbf", "-C", 2).out
    assert "no effect" not in cli("train", *wine, "--classifier", "cascade", "--kernel", "rbf").out
    values = cli.json("select", *wine, "--criterion", "jmi", "--bins", 3, "--subsets", 2)
    assert values["unused_options"] == ["subsets"]
    values = cli.json("compare", *wine, "-k", 1, "--criteria", "ig,df", "--bins", 3, "--leaves", 2)
    assert values["unused_options"] == ["leaves"]
    Path("job.toml").write_text('[data]\ntrain = "example:wine"\n[train]\nneighbors = 3')
    assert "--neighbors has no effect" in cli("run", "job.toml").out


def test_an_unforeseen_error_in_shared_work_keeps_its_traceback_and_aborts(tmp_path):
    script = FAIL_ON_RANKS.replace(
        "    if str(world.rank) in sys.argv[1]:\n        raise",
        "    with world.together():\n      if str(world.rank) in sys.argv[1]:\n        raise",
    )
    outcome = launch(2, "-c", script, "1", "prepare", "example:wine", "-o", tmp_path / "d.h5")
    assert outcome.status == 1
    assert "in fail" in outcome.err and "KeyError: 'unforeseen' (on rank 1)" in outcome.err
