"""What holds for all the linear models: label sets, row weights, ranks and memory."""

import tracemalloc
from dataclasses import replace
from pkgutil import resolve_name
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse

from hpcfs.core.csr import ENTRY_BYTES
from hpcfs.models.classifiers import CLASSIFIERS
from hpcfs.models.linear.lanes import LANES
from hpcfs.parallel.world import World
from tests.models.linear_samples import both_storages, sample, sets_of, train
from tests.support import classes_of

every_model = pytest.mark.parametrize(
    ("classifier", "form", "outputs"),
    [
        ("ridge", "numbers", 1),
        *(
            (classifier, form, outputs)
            for classifier in ("svm", "logistic")
            for form, outputs in [("classes", 2), ("classes", LANES + 2), ("sets", LANES + 1)]
        ),
    ],
)


@both_storages
@pytest.mark.parametrize("classifier", ["svm", "logistic"])
@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_each_label_is_a_problem_of_two_classes(store, classifier, class_weight):
    X, target = sample("sets", 60, 6, LANES + 3)
    prediction = train(store(X), target, classifier, class_weight=class_weight).predict(X)
    assert prediction.predicted.format == "csr" and prediction.predicted.dtype == bool
    assert (prediction.probabilities is not None) == CLASSIFIERS[classifier].has_probabilities
    for label, has_it in enumerate(target.y.toarray().T):
        alone = train(X, classes_of(has_it), classifier, class_weight=class_weight).predict(X)
        np.testing.assert_allclose(prediction.scores[:, label], alone.scores[:, 1], atol=1e-7)
        assert (prediction.predicted.toarray()[:, label] == alone.predicted).all()
        if alone.probabilities is not None:
            ours = prediction.probabilities[:, label]
            np.testing.assert_allclose(ours, alone.probabilities[:, 1], atol=1e-7)


@pytest.mark.parametrize("classifier", ["svm", "logistic"])
@pytest.mark.parametrize("columns", [3, 200])
def test_labels_that_all_rows_have_or_none(classifier, columns):
    X, target = sample("sets", 70, columns)
    marks = np.c_[np.ones(70), np.zeros(70), target.y.toarray()]
    model = train(X, sets_of(marks), classifier, class_weight="balanced")
    assert model.converged
    assert (model.predict(X).predicted.toarray()[:, :2] == [True, False]).all()


@every_model
@both_storages
@pytest.mark.parametrize(("shape", "tolerance"), [((12, 30), 1e-9), ((90, 200), 0.02)])
def test_whole_weights_equal_repeated_rows(classifier, form, outputs, store, shape, tolerance):
    X, target = sample(form, *shape, outputs)
    counts = np.random.default_rng(0).integers(5, size=len(X)) + (np.arange(len(X)) < outputs)
    copies = np.arange(len(X)).repeat(counts)
    weighted, repeated = (
        train(store(rows), labels, classifier, class_weight="balanced").margins(X)
        for rows, labels in [
            (X, replace(target, weights=counts.astype(float))),
            (X[copies], target.take(copies)),
        ]
    )
    np.testing.assert_allclose(weighted, repeated, atol=tolerance)


@every_model
@pytest.mark.parametrize(
    ("store", "rows", "columns"),
    [(np.asarray, 50_000, 4), (np.asarray, 80, 10_000), (sparse.csr_array, 20, 4000)],
)
def test_need_is_a_lower_bound_within_a_factor_of_three(
    classifier, form, outputs, store, rows, columns
):
    X, target = sample(form, rows, columns, outputs)
    X = store(X)
    train(X, target, classifier)  # Loading the kernels takes memory too.
    tracemalloc.start()
    train(X, target, classifier)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    dataset = SimpleNamespace(target=target, n_rows=rows)
    view_bytes = X.size * (ENTRY_BYTES if sparse.issparse(X) else 8)
    need = resolve_name(CLASSIFIERS[classifier].memory)(dataset, columns, view_bytes, World())
    assert peak / 3 <= need.own <= peak


@pytest.mark.parametrize("classifier", ["svm", "logistic"])
def test_nothing_is_dense_in_rows_and_labels(classifier):
    rows, labels = 2000, 600
    X, y = sample("numbers", rows, 2)[0], np.arange(rows) % labels
    target = sets_of(sparse.csr_array((np.ones(rows), (np.arange(rows), y))))
    train(X, replace(target, y=target.y[:, :LANES], names=target.names[:LANES]), classifier)
    tracemalloc.start()
    train(X, target, classifier, C=0.01)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows * labels


@pytest.mark.mpi
@every_model
def test_ranks_agree_with_one(world, classifier, form, outputs):
    """Rank 0 has no rows."""
    for store, columns in [(np.asarray, 5), (np.asarray, 200), (sparse.csr_array, 20)]:
        X, target = sample(form, 70, columns, outputs)
        target = replace(target, weights=1.0 + np.arange(70) % 3)
        mine = [np.arange(0), *np.array_split(np.arange(70), world.size - 1)][world.rank]
        ours = train(store(X[mine]), target.take(mine), classifier, world, class_weight="balanced")
        serial = train(store(X), target, classifier, class_weight="balanced")
        assert ours.converged
        tolerance = 0.01 if classifier == "svm" else 1e-4
        np.testing.assert_allclose(ours.margins(X), serial.margins(X), atol=tolerance)
