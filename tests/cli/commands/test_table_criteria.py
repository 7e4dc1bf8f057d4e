"""parzen, relieff and auto on the command line and in jobs."""

import tomllib
from pathlib import Path

import numpy as np
import pytest

from hpcfs.cli.jobs import plan, with_judge
from hpcfs.cli.options import Run, Select
from hpcfs.parallel.stopping import Cause, stop
from tests.support import corpus, write_jsonl

AUTO = ("select", "xor.csv", "--criterion", "auto")


@pytest.fixture(autouse=True)
def xor(cli):
    """Only c2 and c5 together carry the label, and every other column hints at it."""
    X = np.random.default_rng(0).normal(size=(240, 8))
    y = (X[:, 2] > 0) ^ (X[:, 5] > 0)
    X[:, [0, 1, 3, 4, 6, 7]] += 0.3 * y[:, None]
    header = ",".join([*(f"c{j}" for j in range(8)), "class"])
    np.savetxt("xor.csv", np.column_stack([X, y]), "%.4g", ",", header=header, comments="")


def test_auto_says_what_each_scored_and_chooses_k_with_the_winner(cli):
    values = cli.json(*AUTO, "-k", "auto", "-o", "s.h5")
    contest = values["auto_criterion"]
    assert (values["criterion"], contest["classifier"]) == ("relieff", "knn")
    assert sorted(values["features"]) == ["c2", "c5"]
    tried = [standing["criterion"] for standing in contest["standings"]]
    assert tried == ["renyi", "parzen", "jmi", "relieff"]
    assert max(values["auto_k"]["macro_f1"]) > 0.85  # which no linear classifier could reach
    assert "auto took relieff, as judged by knn" in cli("show", "s.h5").out
    assert cli("report", "s.h5", "-o", "s.html").status == 0


def test_a_judge_decides_and_hears_of_a_better_classifier(cli):
    outcome = cli(*AUTO, "-k", 2, "--judge", "svm", "-o", "s.h5")
    assert "as judged by svm" in outcome.out
    assert "knn would suit this table better: with relieff" in outcome.out


def test_auto_obeys_include_and_exclude(cli):
    values = cli.json(*AUTO, "-k", 2, "--include", "c2", "--exclude", "c5", "-o", "s.h5")
    assert values["features"][0] == "c2" and "c5" not in values["features"]
    assert max(one["macro_f1"] for one in values["auto_criterion"]["standings"]) < 0.7


def test_on_text_auto_is_renyi(cli):
    write_jsonl("a.jsonl", corpus())
    auto = cli.json("select", "a.jsonl", "-k", 5, "--criterion", "auto", "-o", "a.h5")
    assert auto["criterion"] == "renyi"
    assert auto["scores"] == cli.json("select", "a.jsonl", "-k", 5, "-o", "b.h5")["scores"]


def test_options_that_have_no_effect_are_named(cli):
    given = "-k", 2, "--queries", 50, "--seed", 1, "--bins", 3, "-o", "s.h5"
    assert "unused_options" not in cli.json(*AUTO, *given)
    assert cli.json("select", "xor.csv", *given)["unused_options"] == ["bins", "queries"]
    assert "--judge had nothing" in cli("select", "xor.csv", "--judge", "knn", "-o", "s.h5").out


def test_the_seed_decides_the_sample(cli):
    words = "select", "xor.csv", "--criterion", "relieff", "--sample-rows", 50, "-o", "s.h5"
    first, again, other = (cli.json(*words, "--seed", seed)["scores"] for seed in (1, 1, 2))
    assert first == again != other


def test_parzen_extends_and_says_where_its_score_peaked(cli):
    words = "select", "xor.csv", "--criterion", "parzen", "--include", "c2"
    cli.json(*words, "-k", 2, "-o", "s.h5")
    extended, whole = (cli.json(*words, "-k", 6, "-o", name) for name in ("s.h5", "whole.h5"))
    assert (extended["resumed_from"], extended["scores"]) == (2, whole["scores"])
    peak = np.argmax(whole["scores"]) + 1
    assert f"with {peak} features; the later ones did not help" in cli("show", "s.h5").out


def test_auto_extends_no_selection_that_another_criterion_began(cli):
    assert cli.json(*AUTO, "-k", 1, "-o", "s.h5")["criterion"] != "relieff"
    values = cli.json(*AUTO, "-k", 2, "-o", "s.h5")
    assert (sorted(values["features"]), values["resumed_from"]) == (["c2", "c5"], 0)


def test_a_stopped_contest_carries_on(cli, monkeypatch):
    words = *AUTO, "-k", 2, "--judge", "knn", "-o", "s.h5"
    expected = cli.json(*words[:-1], "whole.h5")
    with monkeypatch.context() as patch:
        patch.setattr(stop, "cause", lambda *_: Cause.SIGUSR1)
        assert [cli(*words).status for _ in range(3)] == [75] * 3
    assert Path("s.h5.criterion.checkpoint").exists()
    assert cli.json(*words)["auto_criterion"] == expected["auto_criterion"]
    assert not list(Path().glob("*.checkpoint"))


def test_auto_refuses_columns_that_were_chosen_with_these_labels(cli):
    cli.json("select", "xor.csv", "-k", 4, "-o", "s.h5")
    cli.json("export", "xor.csv", "--features", "s.h5", "-o", "cut.h5")
    refusal = cli.refusal("select", "cut.h5", "--criterion", "auto", "-k", 2, "-o", "t.h5")
    assert "give a name for --criterion" in refusal


def test_compare_tries_parzen_by_default_on_a_table_alone(cli):
    write_jsonl("a.jsonl", corpus())
    for source, expected in ("xor.csv", True), ("a.jsonl", False):
        results = cli.json("compare", source, "-k", 2, "--folds", 2, "-o", "c.h5")["results"]
        assert ("parzen" in [result["criterion"] for result in results]) == expected


def test_init_writes_auto_for_a_table_alone(cli):
    write_jsonl("a.jsonl", corpus())
    for source, expected in ("xor.csv", "auto"), ("a.jsonl", None):
        job = Path(cli.json("init", source, "-o", source + ".job")["job"])
        assert tomllib.loads(job.read_text())["select"].get("criterion") == expected
    steps = cli.json("run", "xor.csv.job/job.toml")["steps"]
    assert steps[1]["auto_criterion"]["classifier"] == "svm"


@pytest.mark.parametrize(
    ("rest", "judge"),
    [
        ("", None),
        ("[train]", "svm"),
        ('[train]\nclassifier = "knn"', "knn"),
        ('judge = "svm"\n[train]\nclassifier = "knn"', "svm"),
        ('[[train]]\n[[train]]\nclassifier = "knn"', None),
    ],
)
def test_the_judge_is_the_jobs_classifier(rest, judge):
    Path("job.toml").write_text(f'[data]\ntrain = "xor.csv"\n[select]\ncriterion = "auto"\n{rest}')
    steps = plan(Run(Path("job.toml")))
    [select] = (step for step, _ in steps if isinstance(step, Select))
    assert with_judge(select, steps, "classes").judge == judge
