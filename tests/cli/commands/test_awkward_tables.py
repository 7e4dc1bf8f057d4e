"""Tables with wild cells, and tables that are mostly zero, from reading to predicting."""

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file
from sklearn.preprocessing import normalize

from hpcfs import Classifier, FeatureSelector
from hpcfs.models.classifiers import CLASSIFIERS

OF_CLASSES = [name for name, entry in CLASSIFIERS.items() if "classes" in entry.targets]


def write_signal(path, seed, wild=()):
    rng, y = np.random.default_rng(seed), np.arange(1000) % 2
    X = rng.normal(size=(1000, 4)) + np.outer(y, [0, 4, 0, 0])
    X[: len(wild), 1] = wild
    pd.DataFrame(X, columns=["a", "signal", "b", "c"]).assign(label=y).to_csv(path, index=False)


@pytest.mark.parametrize("classifier", OF_CLASSES)
@pytest.mark.parametrize("wild", [[1000], [1e9, -1e9, 80], [25, 50, 80]])
def test_wild_cells_cost_a_classifier_next_to_nothing(cli, classifier, wild):
    scores = []
    for cells in ([], wild):
        write_signal("train.csv", 0, cells)
        write_signal("test.csv", 1, cells)
        cli.json("train", "train.csv", "--classifier", classifier, "-o", "model.h5")
        scores.append(cli.json("predict", "model.h5", "test.csv", "-o", "out.h5")["accuracy"])
    assert scores[0] > 0.95 and scores[1] > scores[0] - 0.01


@pytest.mark.parametrize("classifier", OF_CLASSES)
def test_a_rare_class_that_lies_far_out_is_still_found(classifier):
    y = np.arange(4000) < 16
    X, later = np.random.default_rng(0).normal(size=(2, 4000, 6)) + np.outer(
        y, [100, 0, 0, 0, 0, 0]
    )
    X[:, 1] += 8 * y
    for stored in (X, sparse.csr_array(np.pad(X, [(0, 0), (0, 14)]))):
        assert FeatureSelector(1).fit(stored, y).order_ == [0]
    X[:, 1] -= 8 * y
    predicted = Classifier(classifier).fit(X, y).predict(later)
    # An RBF kernel misses a few rows even with no limit, by their other columns.
    assert predicted[y].sum() >= (13 if classifier == "cascade" else 16)
    assert not predicted[~y].any()


@pytest.mark.parametrize("command", ["select", "train", "reduce"])
def test_the_summary_names_wild_cells(cli, command):
    write_signal("wild.csv", 0, [1000, -5e4])
    write_signal("tame.csv", 0)
    assert "Wild cells: 2 in 'signal' (out to -50000;" in cli(command, "wild.csv", "-o", "a.h5").out
    assert "Wild" not in cli(command, "tame.csv", "-o", "b.h5").out


def one_hot(seed, rows=600):
    """A code of 60 values, two of which tell a class, beside large and useless numbers."""
    rng = np.random.default_rng(seed)
    code = np.where(rng.random(rows) < 0.4, rng.integers(0, 2, rows), rng.integers(2, 60, rows))
    numbers = rng.integers(1, 10**6, (rows, 2))
    return sparse.csr_matrix(np.hstack([numbers, np.eye(60)[code]])), np.minimum(code, 2)


def test_a_sparse_matrix_is_text_only_if_it_looks_like_tfidf():
    X, y = one_hot(0)
    unit = normalize(X).astype("f4")
    kinds = [
        (X, "table"),
        (unit, "text"),
        (unit[:, 1:], "text"),
        (-unit, "table"),
        (unit / 9, "table"),
        (X[:, 2:], "table"),
    ]
    for matrix, kind in kinds:
        for stored in (matrix, matrix.toarray()):
            assert FeatureSelector(2).fit(stored, y).kind_ == kind
            assert Classifier().fit(stored, y).kind_ == kind
    assert sorted(FeatureSelector(2).fit(X, y).order_) == [2, 3]


@pytest.mark.parametrize("classifier", OF_CLASSES)
@pytest.mark.parametrize("k", [2, 62])
def test_a_sparse_table_goes_through_every_step(cli, classifier, k):
    for seed, name in enumerate(["train.svm", "test.svm"]):
        dump_svmlight_file(*one_hot(seed), name)
    cli.json("prepare", "train.svm", "-o", "train.h5")
    with h5py.File("train.h5") as file:
        assert "indptr" in file["X"]
    assert sorted(cli.json("select", "train.h5", "-k", k, "-o", "k.h5")["columns"][:2]) == [2, 3]
    cli.json("train", "train.h5", "--features", "k.h5", "--classifier", classifier, "-o", "m.h5")
    assert cli.json("predict", "m.h5", "test.svm", "-o", "out.h5")["accuracy"] > 0.97


@pytest.mark.parametrize("trained_on", ["rows.svm", "rows.csv"])
def test_rows_in_the_other_storage_are_predicted_alike_and_known_as_repeats(cli, trained_on):
    X, y = one_hot(0)
    dump_svmlight_file(X, y, "rows.svm")
    pd.DataFrame(X.toarray()).add_prefix("x").assign(label=y).to_csv("rows.csv", index=False)
    cli.json("train", trained_on, "-o", "m.h5")
    found = [cli.json("predict", "m.h5", data, "-o", "p.h5") for data in ("rows.svm", "rows.csv")]
    assert found[0]["accuracy"] == found[1]["accuracy"] > 0.97
    assert found[0]["n_repeated"] == found[1]["n_repeated"] == 600


def test_a_sparse_table_is_never_spelt_out():
    rows, rng = 20_000, np.random.default_rng(0)
    y = np.arange(rows) % 2
    cells = rng.integers(1, 9, rows), (np.arange(rows), rng.integers(0, 50, rows) * 2 + y)
    X = sparse.csr_array(cells, shape=(rows, 500_000))  # 75 GiB if dense.
    for criterion in ("renyi", "anova", "jmi"):
        assert FeatureSelector(3, criterion=criterion).fit(X, y).order_.max() < 100
    assert Classifier().fit(X, y).score(X, y) == 1
