"""Time the linear models beside scikit-learn's, for docs/svm.md."""

import argparse
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

from benchmarks.inputs import TABLES, Inputs
from benchmarks.measure import best_of
from benchmarks.page import PAGE, fill, markdown
from benchmarks.trial import load
from hpcfs import LinearSVM, LogisticClassifier, RidgeRegressor

TERMS = 2000
SELECTED = f"20ng, {TERMS:,} terms", f"arxiv20, {TERMS:,} terms"
RANDOM = "random sparse"
_COMPARED_ROWS = 20_000

Reader = Callable[[str], tuple[Any, np.ndarray]]
Rows = Iterator[list[str]]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.linear", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder with text/ and tables/")
    parser.add_argument("--only", choices=PARTS, help="one of the tables")
    parser.add_argument("--scratch", type=Path, help="a folder that keeps the prepared data")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        inputs = Inputs(options.data, options.scratch or Path(scratch))
        for part in [options.only] if options.only else PARTS:
            with threadpool_limits(1):
                heading, *rows = PARTS[part](lambda name: read(inputs, name))
            print(text := markdown(heading, rows))
            fill(PAGE.with_name("svm.md"), part, text)


def read(inputs: Inputs, name: str) -> tuple[Any, np.ndarray]:
    """Return rows as `train` would see them, and their classes."""
    if name == RANDOM:
        X = sparse.random_array((3000, 100_000), density=1e-3, rng=0, format="csr")
        return X, np.arange(3000) % 5
    stem = name.partition(",")[0]
    selection = str(inputs.selection(stem, TERMS)) if name in SELECTED else ""
    X, y = load(str(inputs.dataset(stem)), selection)
    return scale(X) if stem in TABLES else X, y


def logistic(read: Reader) -> Rows:
    """Also give each one's largest error in a probability, against a fully converged fit."""
    yield [*_heading("LogisticRegression"), "Our error", "Its error"]
    for name in (*SELECTED, "banking77", "sms_spam", "letter", "isolet", "spambase", "leukemia"):
        X, y = read(name)
        models = LogisticClassifier(), LogisticRegression()
        cells, some = _race(name, *models, X, y), X[:: 1 + len(y) // _COMPARED_ROWS]
        exact = LogisticRegression(solver="newton-cg", tol=1e-10).fit(X, y).predict_proba(some)
        yield cells + [f"{np.abs(one.predict_proba(some) - exact).max():.0e}" for one in models]


def ridge(read: Reader) -> Rows:
    """The class's number stands in for a label. Errors are in its standard deviations."""
    yield [*_heading("Ridge"), "Our error", "Its error"]
    for name in (*SELECTED, "20ng", "letter", "isolet", "leukemia"):
        X, y = read(name)
        y = scale(y.astype(float))
        alpha = RidgeRegressor().fit(X, y).alpha_
        models = RidgeRegressor(), Ridge(alpha)
        cells, exact = _race(name, *models, X, y), Ridge(alpha, tol=1e-12).fit(X, y).predict(X)
        yield cells + [f"{np.abs(one.predict(X) - exact).max():.0e}" for one in models]


def svm(read: Reader) -> Rows:
    """The cases that suit LinearSVC best. docs/performance.md has the others."""
    yield _heading("LinearSVC")
    for name in (RANDOM, "banking77", "sms_spam"):
        yield _race(name, LinearSVM(), LinearSVC(), *read(name))


PARTS = {"logistic": logistic, "ridge": ridge, "svm": svm}


def _heading(peer: str) -> list[str]:
    return ["Input", "Rows × columns", "hpcfs", f"`{peer}`", "Ratio"]


def _race(name: str, ours: Any, theirs: Any, X: Any, y: np.ndarray) -> list[str]:
    """Fit both, and return the cells under `_heading`."""

    def run(model: Any) -> dict[str, float]:
        start = time.perf_counter()
        model.fit(X, y)
        return {"seconds": time.perf_counter() - start}

    own, peer = best_of(lambda: run(ours), least=2), best_of(lambda: run(theirs))
    times = [f"{1000 * best['seconds']:,.1f} ms" for best in (own, peer)]
    return [
        name,
        "{:,} × {:,}".format(*X.shape),
        *times,
        f"{peer['seconds'] / own['seconds']:.1f}×",
    ]


if __name__ == "__main__":
    main()
