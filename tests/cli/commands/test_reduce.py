from pathlib import Path

import h5py
import numpy as np
import pytest
from sklearn.datasets import load_wine

from hpcfs.cli.checkpoint import Checkpoint
from hpcfs.io.store.results import read_result
from hpcfs.roughset import reduce
from hpcfs.roughset.record import ReductRecord
from tests.roughset.tables import Problem
from tests.support import ROOT, corpus, write_jsonl

PLANTS = ROOT / "inputs/update/plants.csv"
PUBLISHED = ("example:wine", "--metric", "euclidean", "--delta", 0.02, "--classic")


def stored(path):
    return read_result(Path(path), ReductRecord, "reduct")


def test_the_published_wine_reduct_and_its_file(cli):
    values = cli.json("reduce", *PUBLISHED, "-o", "r.h5")
    assert values["columns"] == values["forward"] == [9, 6, 0]
    assert values["features"] == ["color_intensity", "flavanoids", "alcohol"]
    assert (values["n_rows"], values["positive"], values["positive_all"]) == (178, 178, 178)
    with h5py.File("r.h5") as file:
        assert file["columns"][()].tolist() == [9, 6, 0]
        assert file["explanation/dependency"][()] * 178 == pytest.approx([66, 176, 178])
    assert "color_intensity" in cli("show", "r.h5").out
    assert cli.json("prepare", "example:wine", "--like", "r.h5", "-o", "d.h5")["n_rows"] == 178


def test_a_labelling_mistake_is_named_among_the_boundary_rows(cli):
    Path("t.csv").write_text(PLANTS.read_text() + "wrong,12,2.1,5,sand,iris\n")
    assert "p1, wrong" in cli("reduce", "t.csv", "--delta", 0.1, "-o", "r.h5").out
    assert stored("r.h5").boundary_ids.tolist() == ["p1", "wrong"]


@pytest.mark.parametrize(
    ("rows", "options", "advice"),
    [
        ("0,0,a\n1,1,b", ["--delta", 2], "--delta below 2"),
        ("u,v,a\nu,v,b", [], "No --delta can help"),
        ("0,0,a\n0,1,b\n1,0,b\n1,1,a", ["--classic"], "Without it"),
    ],
)
def test_an_empty_reduct_is_a_result_that_says_what_to_change(cli, rows, options, advice):
    Path("t.csv").write_text(f"p,q,class\n{rows}\n")
    outcome = cli("reduce", "t.csv", *options, "-o", "r.h5")
    assert outcome.status == 0 and advice in outcome.out
    assert len(stored("r.h5").columns) == 0


def test_one_class_is_refused(cli):
    Path("t.csv").write_text("x,class\n1,a\n2,a\n3,\n")
    assert "at least two" in cli.refusal("reduce", "t.csv", "-o", "r.h5")


def test_named_features(cli):
    options = ("reduce", "example:wine", "-o", "r.h5")
    values = cli.json(*options, "--include", "ash,hue", "--exclude", "proline")
    assert values["features"][:2] == ["ash", "hue"] and "proline" not in values["features"]
    assert "did you mean 'ash'" in cli.refusal(*options, "--include", "ashh")
    assert "both" in cli.refusal(*options, "--include", "ash", "--exclude", "ash")


def test_columns_index_the_original_dataset_after_features(cli):
    offered = sorted(cli.json("reduce", "example:wine", "-o", "first.h5")["columns"])
    options = ("--features", "first.h5", "--delta", 0.1, "-o", "r.h5")
    X, y = load_wine(return_X_y=True)
    expected = [offered[j] for j in Problem(X[:, offered], y, 0.1).solve().columns]
    assert cli.json("reduce", "example:wine", *options)["columns"] == expected


def test_a_sample_is_stratified_and_keeps_rare_classes_and_ids(cli):
    labels = ["big"] * 200 + ["small"] * 40 + ["rare"]
    Path("t.csv").write_text("x,class\n" + "".join(f"{x},{c}\n" for x, c in enumerate(labels)))
    assert cli.json("reduce", "t.csv", "--sample", 0.1, "-o", "r.h5")["n_rows"] == 25
    record = stored("r.h5")
    assert np.bincount(record.reduct.space.y).tolist() == [20, 1, 4]
    found = record.classes[record.reduct.space.y].tolist()
    assert [labels[int(id_)] for id_ in record.row_index.ids] == found


def test_documents_are_reduced_and_updated_on_their_terms(cli, monkeypatch):
    write_jsonl("a.jsonl", corpus()), write_jsonl("b.jsonl", corpus(20, seed=1))
    values = cli.json("reduce", "a.jsonl", "-o", "r.h5")
    assert values["positive"] == values["positive_all"] > 100
    assert cli.json("update", "r.h5", "--add", "b.jsonl", "-o", "r.h5")["n_rows"] == 140
    assert "for tables" in cli.refusal("update", "r.h5", "--add-columns", PLANTS, "-o", "r.h5")
    monkeypatch.setattr(reduce, "MOST_TERMS", 10)
    assert "--features" in cli.refusal("reduce", "a.jsonl", "-o", "r.h5")


@pytest.mark.parametrize(("rounds", "ranks"), [(2, 1), (9, 3)], ids=["forward", "deleting"])
def test_an_interrupted_reduction_resumes_on_any_number_of_ranks(cli, monkeypatch, rounds, ranks):
    cli.json("prepare", "example:wine", "-o", "wine.h5")
    whole = cli.json("reduce", "wine.h5", "-o", "whole.h5")
    checkpointed = Checkpoint.checkpointed

    def interrupted(self, states):
        for state in checkpointed(self, states, always=True):
            if state.rounds == rounds:
                raise KeyboardInterrupt
            yield state

    with monkeypatch.context() as patch:
        patch.setattr(Checkpoint, "checkpointed", interrupted)
        assert cli("reduce", "wine.h5", "-o", "r.h5").status != 0
    assert not Path("r.h5").exists()
    resumed = cli.json("reduce", "wine.h5", "-o", "r.h5", ranks=ranks)
    assert resumed["resumed_from"] == rounds
    for key in ("columns", "forward", "delta", "significance", "dependency"):
        assert resumed[key] == whole[key]
    assert stored("r.h5").reduct.search.witnesses == stored("whole.h5").reduct.search.witnesses
    assert not Path("r.h5.checkpoint").exists()


def test_a_tolerance_shortens_the_reduct_as_the_exact_summary_said(cli):
    words = "reduce", "example:wine", "--delta", 0.2, "-o", "r.h5"
    exact = cli.json(*words)
    most = exact["longest_at_tolerance"]["0.05"]
    assert f"at most {most} columns at 0.05" in cli(*words).out
    values = cli.json(*words, "--tolerance", 0.05)
    assert len(values["columns"]) <= most < len(exact["columns"])
    assert 0.95 * 178 <= values["positive"] < values["positive_all"] == 178
    text = cli("show", "r.h5").out
    assert "requires 170" in text and "--classic" not in text and "check their" not in text


def test_the_core_and_alternatives_in_the_summary_and_the_file(cli):
    Path("t.csv").write_text("p,q,r,class\n0,0,0,a\n0,1,1,b\n1,0,0,b\n1,1,1,a\n")
    values = cli.json("reduce", "t.csv", "--core", "--alternatives", 3, "-o", "r.h5")
    assert (values["columns"], values["core"], values["alternatives"]) == ([0, 1], [0], [[0, 2]])
    text = cli("show", "r.h5").out
    assert "1 column:\n  p\n" in text and "2 columns:\n  p, r\nThere is no other reduct" in text
    with h5py.File("r.h5") as file:
        assert file["core"][()].tolist() == [0]
        assert file["alternatives/columns/0"][()].tolist() == [0, 2]
    assert not {"core", "alternatives"} & cli.json("reduce", "t.csv", "-o", "r.h5").keys()


@pytest.mark.parametrize("option", ["--tolerance=1", "--tolerance=-0.1", "--alternatives=-1"])
def test_a_tolerance_or_a_count_out_of_range_is_refused(cli, option):
    assert option.partition("=")[0] in cli.refusal("reduce", PLANTS, option, "-o", "r.h5")
