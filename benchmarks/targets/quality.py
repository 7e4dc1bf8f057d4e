"""How well each method's columns predict rows that were held out."""

import warnings
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import LinearSVC

from benchmarks.criteria.memo import remembered
from benchmarks.criteria.tables import SERIAL
from benchmarks.page import markdown
from benchmarks.targets import selectors
from benchmarks.targets.selectors import Selector, ours
from hpcfs.data.dataset import Dataset
from hpcfs.data.folds import held_out
from hpcfs.data.matrices import dense_columns
from hpcfs.data.options import Loading
from hpcfs.io.loading import load_all

NUMBER_TABLES, NUMBER_K, TEST_SHARE = ("puma32h", "pol", "cpu_act"), 6, 0.3
SET_CASES = [("bibtex", 50), ("bibtex", 200), ("medical", 50), ("medical", 200)]

FOR_NUMBERS = {
    "`renyi`": ours("renyi"),
    "`parzen`": ours("parzen"),
    "`jmi`": ours("jmi"),
    "`f_regression`": selectors.by_f_regression,
    "mrmr-selection": selectors.by_mrmr,
    "Lasso": selectors.by_lasso,
}
FOR_SETS = {
    "`renyi`": ours("renyi"),
    "`ig`": ours("ig"),
    "χ², best label": partial(selectors.by_chi2, np.max),
    "χ², summed": partial(selectors.by_chi2, np.sum),
}


def of_numbers(data: Path, kept: Path) -> str:
    rows = [remembered(kept / name, partial(_number_row, data, name)) for name in NUMBER_TABLES]
    return markdown(["Table", "Size", *FOR_NUMBERS], rows)


def of_sets(data: Path, kept: Path) -> str:
    rows = [remembered(kept / f"{n}-{k}", partial(_set_row, data, n, k)) for n, k in SET_CASES]
    return markdown(["Data", "Labels", "k", *FOR_SETS], rows)


def _number_row(data: Path, name: str) -> list[str]:
    table = load_all([data / f"{name}.csv.gz"], Loading(target="numbers"), SERIAL)
    aside = held_out(table, TEST_SHARE, 0, SERIAL)
    train, test = table.take(~aside).for_learning(SERIAL), table.take(aside)

    def r2(select: Selector) -> str:
        columns = np.sort(select(train, NUMBER_K))
        trees = ExtraTreesRegressor(random_state=0).fit(train.X[:, columns], train.target.y)
        return f"{trees.score(test.X[:, columns], test.target.y):.2f}"

    return [name, f"{table.n_rows:,} × {table.n_features}", *map(r2, FOR_NUMBERS.values())]


def _set_row(data: Path, name: str, k: int) -> list[str]:
    train, test = (
        load_all([data / f"{name}-{part}.arff"], Loading(), SERIAL) for part in ("train", "test")
    )

    def f1(select: Selector) -> str:
        return _f1(train, test, np.sort(select(train.for_learning(SERIAL), k)))

    return [name, str(len(train.target.names)), str(k), *map(f1, FOR_SETS.values())]


def _f1(train: Dataset, test: Dataset, columns: np.ndarray) -> str:
    """Return the macro- and micro-F1 of one linear SVM for each label."""
    truth = test.target.renumbered_as(train.target.names).y.toarray()
    with warnings.catch_warnings(action="ignore"):  # of labels that no training row has
        svm = OneVsRestClassifier(LinearSVC())
        svm.fit(dense_columns(train.X, columns), train.target.y.toarray())
    predicted = np.zeros_like(truth)
    predicted[:, : len(train.target.names)] = svm.predict(dense_columns(test.X, columns))
    scores = (f1_score(truth, predicted, average=a, zero_division=0) for a in ("macro", "micro"))
    return " / ".join(f"{100 * score:.1f}" for score in scores)
