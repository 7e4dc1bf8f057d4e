import codecs
import csv
from pathlib import Path

import anndata
import h5py
import numpy as np
import pytest
from sklearn.datasets import load_svmlight_file

from hpcfs.io.export.spreadsheets import as_text
from tests.support import corpus, write_jsonl

TABLE = "id,=SUM(A1),<script>,colour,label\n" + "".join(
    f"@{row},{row % 2 + row / 99},{'' if row == 3 else row % 5},{'红绿蓝'[row % 3]},"
    f"{('体育', '+cmd')[row % 2]}\n"
    for row in range(30)
)


@pytest.fixture
def selected(cli):
    write_jsonl("train.jsonl", corpus())
    cli.json("prepare", "train.jsonl", "-o", "d.h5")
    return cli.json("select", "d.h5", "-k", 8, "-o", "s.h5")


@pytest.fixture
def table(cli):
    Path("t.csv").write_text(TABLE, encoding="utf-8")
    return "t.csv"


def exported(cli, file):
    cli.json("export", file, "-o", "out.csv")
    assert Path("out.csv").read_bytes().startswith(codecs.BOM_UTF8)
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


@pytest.mark.parametrize("cell", ["=SUM(A1)", "+a", "-1+1", "@x", " =1", "\t1", "\r1", "＝1", "-"])
def test_formulas_become_text(cell):
    assert as_text(cell) == "'" + cell


@pytest.mark.parametrize("cell", ["-1", "+1.5", "a=b", "<script>", "体育", ""])
def test_other_cells_are_left_alone(cell):
    assert as_text(cell) == cell


def test_selection_and_reduct_as_csv(cli, table):
    scores = cli.json("select", table, "-o", "s.h5")["scores"]
    rows = exported(cli, "s.h5")
    assert rows[0]["feature"] == "'=SUM(A1)" and rows[0]["points_to"] == "'+cmd"
    assert [float(row["score"]) for row in rows] == scores
    cli.json("reduce", table, "-o", "r.h5")
    assert [(row["feature"], row["column"]) for row in exported(cli, "r.h5")] == [
        ("'=SUM(A1)", "0")
    ]


def test_predictions_as_csv(cli, table):
    cli.json("train", table, "--classifier", "knn", "--neighbors", 1, "-o", "m.h5")
    cli.json("predict", "m.h5", table, "--keep-neighbors", "-o", "p.h5")
    rows = exported(cli, "p.h5")
    assert [row["predicted"] for row in rows] == ["体育", "'+cmd"] * 15
    assert rows[4]["id"] == rows[4]["neighbor_1"] == "'@4"
    assert float(rows[4]["score_体育"]) > float(rows[4]["score_+cmd"])


def test_comparison_as_csv_has_a_row_for_each_fold(cli, table):
    words = "--criteria", "anova", "-k", 2, "--folds", 3
    mean = cli.json("compare", table, *words, "-o", "c.h5")["results"][0]["macro_f1"]
    rows = exported(cli, "c.h5")
    assert [(row["criterion"], row["fold"]) for row in rows] == [
        (criterion, fold) for criterion in ("anova", "random", "majority", "all") for fold in "012"
    ]
    assert np.mean([float(row["macro_f1"]) for row in rows[:3]]) == pytest.approx(mean)
    assert rows[0]["delta"] == ""


def test_cut_down_dataset_holds_the_columns_and_trains_the_same_model(cli, selected):
    cli.json("export", "d.h5", "--features", "s.h5", "-o", "cut.h5")
    whole, cut = anndata.read_h5ad("d.h5"), anndata.read_h5ad("cut.h5")
    assert cut.var_names.tolist() == selected["features"] and cut.obs.equals(whole.obs)
    np.testing.assert_array_equal(cut.X.toarray(), whole.X.toarray()[:, selected["columns"]])

    write_jsonl("test.jsonl", corpus(30, seed=1))
    scores = []
    for training in (["cut.h5"], ["d.h5", "--features", "s.h5"]):
        cli.json("train", *training, "-o", "m.h5")
        cli.json("predict", "m.h5", "test.jsonl", "-o", "p.h5")
        with h5py.File("p.h5") as file:
            scores.append(file["scores"][()])
    np.testing.assert_allclose(*scores, atol=1e-3)


def test_a_small_model_does_not_rescale_exported_documents(cli, selected):
    cli.json("train", "d.h5", "--features", "s.h5", "-o", "m.h5")
    assert "give --like its" in cli.refusal(
        "export", "train.jsonl", "--like", "m.h5", "-o", "a.svm"
    )
    for like in ("m", "d"):
        cli.json(
            "export",
            "train.jsonl",
            "--features",
            "s.h5",
            "--like",
            f"{like}.h5",
            "-o",
            f"{like}.svm",
        )
    assert Path("m.svm").read_text() == Path("d.svm").read_text()


def test_cut_down_table_keeps_categories_and_missing_cells(cli, table):
    cli.json("select", table, "-k", 2, "--include", "colour,<script>", "-o", "s.h5")
    cli.json("export", table, "--features", "s.h5", "-o", "cut.h5")
    cut = anndata.read_h5ad("cut.h5")
    colours = cut.uns["hpcfs"]["categories"]["0"][cut.X[:3, 0].astype(int)]
    assert colours.tolist() == ["红", "绿", "蓝"] and np.isnan(cut.X[3, 1])
    assert cli.json("train", "cut.h5", "-o", "m.h5")["n_features"] == 2


@pytest.mark.parametrize("ranks", [1, 3])
def test_svmlight_is_read_by_scikit_learn_and_by_hpcfs(cli, selected, ranks):
    values = cli.json("export", "train.jsonl", "--features", "s.h5", "-o", "d.svm", ranks=ranks)
    X, y = load_svmlight_file("d.svm", zero_based=False)
    whole = anndata.read_h5ad("d.h5")
    np.testing.assert_allclose(X.toarray(), whole.X.toarray()[:, selected["columns"]], rtol=1e-14)
    assert y.tolist() == [values["class_numbers"][label] for label in whole.obs["label"]]
    assert cli.json("prepare", "d.svm", "-o", "back.h5")["n_features"] == 8


def test_test_data_that_lacks_a_class_is_numbered_as_the_training_data(cli, selected):
    write_jsonl("test.jsonl", [r for r in corpus(9, seed=1) if r["label"] != "class0"])
    cli.json("prepare", "test.jsonl", "--like", "d.h5", "-o", "t.h5")
    assert "--like d.h5" in cli.refusal("export", "t.h5", "-o", "t.svm")
    for source in ("t.h5", "test.jsonl"):
        cli.json("export", source, "--like", "d.h5", "-o", "t.svm")
        assert load_svmlight_file("t.svm")[1].tolist() == [1, 2] * 3


def test_whole_number_labels_are_kept(cli):
    Path("t.csv").write_text("a,label\n0.5,-1\n0,7\n")
    cli.json("export", "t.csv", "-o", "t.svm")
    assert Path("t.svm").read_text().split() == ["-1", "1:0.5", "7"]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("t.csv -o out.svm", "the categories of 'colour'"),
        ("t.csv --ignore-column colour -o out.svm", "missing values"),
        ("t.csv -o out.txt", "tells no format"),
        ("d.h5 -o out.csv", "is a dataset"),
        ("s.h5 -o out.h5", "is a selection"),
        ("s.h5 --features s.h5 -o out.csv", "are for data"),
        ("d.h5 -o d.h5", "also an input"),
    ],
)
def test_what_a_format_cannot_hold_is_refused(cli, selected, table, words, expected):
    assert expected in cli.refusal("export", *words.split())
    assert not list(Path().glob("out.*"))


@pytest.mark.parametrize(
    ("trained", "tested", "expected"),
    [
        ("1 2 5", "1 2 other", [1, 2, 6]),
        ("1 2 5", "other 9 2", [10, 9, 2]),
        ("1 2 other", "2 1 7", [1, 0, 3]),
    ],
)
def test_a_new_label_renumbers_no_class(cli, trained, tested, expected):
    for name, labels in (("train.csv", trained), ("test.csv", tested)):
        Path(name).write_text("a,label\n" + "".join(f"0.5,{label}\n" for label in labels.split()))
    cli.json("prepare", "train.csv", "-o", "d.h5")
    cli.json("export", "test.csv", "--like", "d.h5", "-o", "t.svm")
    assert load_svmlight_file("t.svm")[1].tolist() == expected
    cli.json("prepare", "test.csv", "--like", "d.h5", "-o", "t.h5")
    assert "--like d.h5" in cli.refusal("export", "t.h5", "-o", "t.svm")
