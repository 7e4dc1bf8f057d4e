"""The classes of hpcfs as contenders. Under mpiexec each rank passes its own block of rows."""

import copy
from typing import Any

import hpcfs
from benchmarks.trial import (
    Trial,
    accuracy,
    communicator,
    load,
    load_halves,
    load_queries,
    picks_digest,
)
from hpcfs.estimators.base import world_of


def _mine(X: Any, y: Any) -> tuple[Any, Any]:
    rows = world_of(communicator()).block(len(y))
    return X[rows], y[rows]


def select(train: str, k: str, criterion: str = "renyi", subsets: str = "1") -> Trial:
    X, y = _mine(*load(train, unsigned=criterion == "chi2"))
    options = {"k": int(k), "criterion": criterion, "subsets": int(subsets)}
    selector = hpcfs.FeatureSelector(**options, comm=communicator())
    return Trial(lambda: selector.fit(X, y), lambda fitted: picks_digest(fitted.order_))


def reduce(train: str, delta: str) -> Trial:
    X, y = _mine(*load(train))
    reducer = hpcfs.NeighborhoodReducer(delta=float(delta), comm=communicator())
    return Trial(lambda: reducer.fit(X, y), lambda fitted: f"{len(fitted.reduct_)} columns")


def update(train: str, delta: str, rows: str, batch: str) -> Trial:
    """Add the table's last `rows` rows, `batch` at a time."""
    X, y = load(train)
    first, size = len(y) - int(rows), int(batch)
    fitted = hpcfs.NeighborhoodReducer(delta=float(delta)).fit(X[:first], y[:first])
    copies = []

    def work() -> None:
        for start in range(first, len(y), size):
            copies[-1].partial_fit(X[start : start + size], y[start : start + size])

    return Trial(work, reset=lambda: copies.append(copy.deepcopy(fitted)))


def svm(train: str, test: str, selection: str = "") -> Trial:
    (X, y), (X_test, y_test) = _mine(*load(train, selection)), load(test, selection)
    model = hpcfs.LinearSVM(comm=communicator())
    return Trial(lambda: model.fit(X, y), lambda fitted: accuracy(fitted.predict(X_test), y_test))


def cascade(table: str) -> Trial:
    X, y, X_test, y_test = load_halves(table)
    (X, y), model = _mine(X, y), hpcfs.CascadeSVM(comm=communicator())
    return Trial(lambda: model.fit(X, y), lambda fitted: accuracy(fitted.predict(X_test), y_test))


def knn(train: str, test: str, selection: str = "", name: str = "KNNClassifier") -> Trial:
    model = getattr(hpcfs, name)(comm=communicator()).fit(*_mine(*load(train, selection)))
    X_test, y_test = _mine(*load_queries(test, selection))
    return Trial(lambda: model.predict(X_test), lambda predicted: accuracy(predicted, y_test))


def rsknn(train: str, test: str, selection: str = "") -> Trial:
    return knn(train, test, selection, "RoughKNNClassifier")
