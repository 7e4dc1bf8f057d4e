import json
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

from hpcfs.evaluation import compare
from hpcfs.parallel.stopping import Cause, stop
from tests.support import corpus, write_jsonl

QUICK = ("--criteria", "renyi,chi2", "-k", "3,12", "-o", "c.h5")


@pytest.fixture
def documents(cli):
    write_jsonl("test.jsonl", corpus(45, seed=1))
    return write_jsonl("train.jsonl", corpus())


def scores(values):
    return [(r["criterion"], r["n_features"], r["accuracy"]) for r in values["results"]]


def test_default_criteria_suit_a_table_with_negative_values(cli):
    Path("t.csv").write_text(
        "a,b,label\n" + "".join(f"{n - 2},{n % 3},{n % 2}\n" for n in range(20))
    )
    words = ("compare", "t.csv", "-k", 1, "--folds", 2, "-o", "c.h5")
    tried = {result["criterion"] for result in cli.json(*words)["results"]}
    assert tried == {"renyi", "anova", "ig", "parzen", "random", "majority", "all"}
    assert "Left out chi2" in cli(*words).out
    assert "negative value" in cli.refusal(*words, "--criteria", "renyi,chi2")


def stop_after(monkeypatch, criteria):
    """Ask for a stop once some criteria have been tried, and return the list of those tried."""
    tried, trials = [], compare.trials
    monkeypatch.setattr(compare, "trials", lambda *given: tried.append(given[1]) or trials(*given))
    monkeypatch.setattr(stop, "cause", lambda *_: Cause.SIGUSR1 * (len(tried) == criteria))
    return tried


@pytest.mark.parametrize(
    ("comparing", "training", "testing"),
    [
        (["--test", "test.jsonl"], [], ["test.jsonl"]),
        (["--holdout", 0.3], ["--holdout", 0.3], ["train.jsonl", "--holdout", 0.3]),
    ],
)
def test_scores_are_those_of_select_train_and_predict(cli, documents, comparing, training, testing):
    result = cli.json("compare", documents, *comparing, *QUICK)["results"][0]
    cli.json("select", documents, *training, "-k", 3, "-o", "s.h5")
    cli.json("train", documents, *training, "--features", "s.h5", "-o", "m.h5")
    predicted = cli.json("predict", "m.h5", *testing, "-o", "p.h5")
    assert (result["accuracy"], result["macro_f1"]) == (
        predicted["accuracy"],
        predicted["macro_f1"],
    )
    assert result["accuracy"] < 1 and result["accuracy_sd"] is result["stability"] is None


def test_file_holds_every_fold_and_the_json_has_no_nan(cli, documents):
    printed = cli("compare", documents, *QUICK, "--folds", 4, "--json").out
    results = json.loads(printed, parse_constant=pytest.fail)["results"]
    with h5py.File("c.h5") as file:
        expected = ["renyi"] * 2 + ["chi2"] * 2 + ["random"] * 2 + ["majority", "all"]
        assert file["criterion"].asstr()[()].tolist() == expected
        assert file["accuracy"].shape == (4, 8)
        assert file["accuracy"][()].mean(axis=0) == pytest.approx([r["accuracy"] for r in results])


def test_groups_stop_an_authors_habits_from_leaking(cli):
    rng = np.random.default_rng(0)
    records = [
        {"label": f"c{author % 2}", "by": f"a{author}", "text": f"habit{author} word{word}"}
        for author in range(20)
        for word in rng.integers(9, size=6)
    ]
    write_jsonl("d.jsonl", records)
    words = "compare", "d.jsonl", "--criteria", "chi2", "-k", 20, "-o", "c.h5"
    assert cli.json(*words)["results"][0]["accuracy"] > 0.95
    assert cli.json(*words, "--group", "by")["results"][0]["accuracy"] < 0.7
    auto = cli.json("select", "d.jsonl", "-k", "auto", "--group", "by", "-o", "s.h5")["auto_k"]
    assert max(auto["macro_f1"]) < 0.7


def test_cautions_name_a_tiny_class(cli):
    write_jsonl("d.jsonl", [*corpus(), {"id": "x", "label": "lonely", "text": "common1"}])
    cli.json("prepare", "d.jsonl", "-o", "d.h5")
    assert "lonely" in cli.json("compare", "d.h5", *QUICK)["cautions"][-1]


def test_job_gives_a_test_matrix_its_labels(cli):
    for part, rows in (("train", 60), ("test", 21)):
        y = np.arange(rows) % 3
        np.save(part, np.eye(3)[y] + np.random.default_rng(rows).normal(0, 0.01, (rows, 3)))
        Path(f"{part}.txt").write_text("\n".join(map(str, y)))
    Path("job.toml").write_text(
        '[data]\ntrain = "train.npy"\nlabels = "train.txt"\ntest = "test.npy"\n'
        'test_labels = "test.txt"\n[compare]\ncriteria = ["anova"]\nk = [3]'
    )
    found = scores(cli.json("run", "job.toml")["steps"][1])
    assert found == [("anova", 3, 1), ("random", 3, 1), ("majority", 0, 1 / 3), ("all", 3, 1)]
    words = "compare", "train.npy", "--labels", "train.txt", "--test", "test.npy", "-o", "c.h5"
    assert "--test-labels" in cli.refusal(*words)


def test_stopped_comparison_resumes_on_other_ranks(cli, documents, monkeypatch):
    words = "compare", documents, *QUICK, "--classifier", "knn"
    whole = cli.json(*words)
    stop_after(monkeypatch, 4)
    assert cli(*words).status == 75
    resumed = cli.json(*words, ranks=2)
    assert resumed["resumed_from"] == 4 and scores(resumed) == scores(whole)
    assert not list(Path().glob("*.checkpoint"))


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["--folds", 1], "--folds cannot be 1"),
        (["--folds", 500], "lower --folds"),
        (["-k", "5,0"], "-k cannot be"),
        (["--test", "test.jsonl", "--holdout", 0.2], "only one"),
        (["--test-labels", "test.jsonl"], "needs --test"),
        (["--holdout", 0.2, "--repeats", 2], "is for cross-validation"),
        (["--features", "test.jsonl"], "one name to a line"),
        (["--classifier", "ridge"], "ridge takes numbers"),
    ],
)
def test_bad_options_are_refused(cli, documents, words, expected):
    assert expected in cli.refusal("compare", documents, *words, "-o", "c.h5")


def test_auto_k_selects_as_its_choice_of_k_would(cli, documents):
    naming = "--include", "common7,common9", "--exclude", "topic0word1", "--criterion", "chi2"
    auto = cli.json("select", documents, "-k", "auto", "--max-k", 25, *naming, "-o", "a.h5")
    curve = auto["auto_k"]
    assert (curve["k"][0], curve["k"][-1]) == (2, 25) and 2 < curve["chosen"] <= 25
    fixed = cli.json("select", documents, "-k", curve["chosen"], *naming, "-o", "f.h5")
    assert auto["features"] == fixed["features"]
    assert "-k auto chose" in cli("show", "a.h5").out


def test_auto_k_never_sees_held_out_rows(cli, documents):
    words = "select", documents, "-k", "auto", "--max-k", 10, "--holdout", 0.3, "-o", "s.h5"
    before = cli.json(*words)
    cli.json("prepare", documents, "--holdout", 0.3, "-o", "kept.h5")
    with h5py.File("kept.h5") as file:
        kept = set(file["obs/_index"].asstr())
    write_jsonl(documents, [r if r["id"] in kept else r | {"text": "common1"} for r in corpus()])
    after = cli.json(*words)
    assert (after["auto_k"], after["features"]) == (before["auto_k"], before["features"])


def test_stopped_search_for_k_resumes(cli, documents, monkeypatch):
    words = "select", documents, "-k", "auto", "--max-k", 10, "-o"
    whole = cli.json(*words, "whole.h5")
    tried = stop_after(monkeypatch, 2)
    assert cli(*words, "s.h5").status == 75
    assert cli.json(*words, "s.h5")["auto_k"] == whole["auto_k"] and len(tried) == 5
    assert not list(Path().glob("*.checkpoint"))


def test_each_tolerance_is_tried_with_each_radius(cli):
    sweep = "--criteria", "reduct", "--delta", "0.1,0.2", "--tolerance", "0,0.1", "--folds", 2
    *results, _, everything = cli.json("compare", "example:wine", *sweep, "-o", "c.h5")["results"]
    size = {(one["delta"], one["tolerance"]): one["n_features"] for one in results}
    assert list(size) == [(0.1, 0), (0.2, 0), (0.1, 0.1), (0.2, 0.1)]
    assert size[0.2, 0.1] < size[0.2, 0] and everything["tolerance"] is None
    assert "reduct δ=0.2 tolerance=0.1" in cli("show", "c.h5").out
    assert "--tolerance" in cli.refusal(
        "compare", "example:wine", "--tolerance", "0,1", "-o", "c.h5"
    )


def write_table(labels, width=4, **more):
    """Write columns of noise, of which `labels` makes the label."""
    X = np.random.default_rng(0).normal(size=(60, width))
    pd.DataFrame(X).add_prefix("f").assign(label=labels(X), **more).to_csv("t.csv", index=False)
    return "t.csv"


def test_a_published_list_is_tested_against_as_many_of_the_first_criterion(cli, documents):
    Path("renyi").write_text("Topic0Word1\r\n\r\ntopic1*\r\nnowhere\r\n", encoding="utf-16")
    values = cli.json("compare", documents, *QUICK, "--features", "renyi", "--folds", 2)
    results = {(one["criterion"], one["k"]): one for one in values["results"]}
    listed, rival = results["./renyi", 7], results["renyi", 7]
    assert listed["difference"] == pytest.approx(listed["macro_f1"] - rival["macro_f1"])
    assert ("chi2", 7) not in results and listed["stability"] is None
    assert "lacks: 'nowhere'." in values["cautions"][-1]


def test_a_selection_is_scored_only_on_rows_that_it_has_not_seen(cli, documents):
    cli.json("select", documents, "-k", 3, "--holdout", 0.3, "-o", "s.h5")
    words = "compare", documents, "--criteria", "renyi", "-k", 3, "--features", "s.h5", "-o", "c.h5"
    assert "name its method in --criteria" in cli.refusal(*words)
    assert "has seen the labels" in cli.refusal(*words, "--holdout", 0.3, "--seed", 1)
    fresh, stored, *_ = cli.json(*words, "--holdout", 0.3)["results"]
    assert (stored["criterion"], stored["macro_f1"]) == ("s.h5", fresh["macro_f1"])
    cli.json("select", "test.jsonl", "-k", 3, "-o", "s.h5")
    assert cli.json(*words, "--test", "test.jsonl")["n_repeated"] == 45


def test_kinds_of_term_stand_side_by_side_and_resume(cli, documents, monkeypatch):
    words = "compare", documents, "--criteria", "chi2", "-k", 3, "--folds", 2, "-o", "c.h5"
    alone = cli.json(*words, "--terms", "subwords")["results"][0]
    stop_after(monkeypatch, 8)
    assert cli(*words, "--terms", "words,subwords").status == 75
    monkeypatch.setattr(stop, "cause", lambda *_: Cause.NONE)
    values = cli.json(*words, "--terms", "words,subwords")
    first, second = (one for one in values["results"] if one["criterion"] == "chi2")
    assert (first["terms"], second["terms"], values["resumed_from"]) == ("words", "subwords", 8)
    assert second["difference"] == pytest.approx(alone["macro_f1"] - first["macro_f1"])
    assert not list(Path().glob("*.checkpoint"))


def test_default_criteria_leave_out_those_that_take_no_such_target(cli):
    data = write_table(lambda X: X[:, 0] + 0.1 * X[:, 1], w=np.arange(60) % 3)
    printed = cli("compare", data, "--weight", "w", "-k", 1, "--folds", 2, "-o", "c.h5").out
    assert "chi2, which does not take numbers" in printed
    assert "parzen, which takes no weights" in printed
    best, *_, mean, _ = cli.json("show", "c.h5")["results"]
    assert best["r2"] > 0.9 and mean["criterion"] == "mean" and mean["r2"] <= 0
    with h5py.File("c.h5") as file:
        assert sorted(map(int, file["id"].asstr())) == [row for row in range(60) if row % 3]


def test_automatic_choices_say_when_nothing_beats_guessing(cli):
    data = write_table(lambda X: np.cos(np.arange(60)), width=30)
    words = "--criterion", "auto", "-k", "auto", "--max-k", 2, "-o", "s.h5"
    printed = cli("select", data, *words).out
    assert printed.count("Nothing here clearly beats") == 2 and "still rising" not in printed
    cli.json("report", "s.h5", "-o", "r.html")
    assert 'caution">Nothing here clearly beats' in Path("r.html").read_text(encoding="utf-8")


def test_a_job_on_numbers_is_judged_by_ridge(cli):
    write_table(lambda X: X[:, 2] + X[:, 3])
    job = '[data]\ntrain = "t.csv"\n[select]\ncriterion = "auto"\nk = "auto"\n[train]'
    Path("job.toml").write_text(job)
    selection = cli.json("run", "job.toml")["steps"][1]
    assert selection["auto_criterion"]["classifier"] == "ridge"
    assert sorted(selection["features"]) == ["f2", "f3"] and selection["auto_k"]["beats_chance"]
    assert "The R² that decided k" in Path("results/report.html").read_text(encoding="utf-8")
    assert cli.json("run", "job.toml")["steps"][1]["skipped"]


def test_r_squared_holds_in_folds_that_have_no_variance_of_their_own(cli):
    site = np.arange(40) % 8
    pd.DataFrame({"x": site + np.arange(40) / 400, "site": site, "y": site / 3}).to_csv(
        "sites.csv", index=False
    )
    words = "--label", "y", "--group", "site", "--folds", 8, "--criteria", "renyi", "-k", 1
    first = cli.json("compare", "sites.csv", *words, "-o", "c.h5")["results"][0]
    assert first["r2"] > 0.95


def test_classes_that_are_intervals_get_a_question(cli):
    pd.DataFrame({"x": range(30), "label": ["[0, 10]", "[10, 20]"] * 15}).to_csv("a.csv")
    assert "--target classes" in cli.refusal("compare", "a.csv", "-o", "c.h5")
