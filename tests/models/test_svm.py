import os
import subprocess
import sys
import tracemalloc
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.svm import LinearSVC

from hpcfs.core.csr import ENTRY_BYTES
from hpcfs.core.errors import InputError
from hpcfs.models.classifiers import Training
from hpcfs.models.linear import solver, span
from hpcfs.models.linear.dense import BLOCK_ROWS, DenseRows
from hpcfs.models.linear.fit import fit_svm, svm_need
from hpcfs.models.linear.fitted import TOLERANCE, LinearModel
from hpcfs.models.linear.hinge import SquaredHinge
from hpcfs.models.linear.lanes import LANES, by_plane, in_lanes, zero_lanes
from hpcfs.models.linear.sparse import SparseRows
from hpcfs.parallel.world import World
from tests.models.linear_samples import both_storages, problem
from tests.reference.svm import hyperplane, objective, products
from tests.support import ROOT, classes_of


def fit(X, y, **options):
    return fit_svm(X, classes_of(y), Training(**options), World())


def assert_gap_holds(model, X, y, C):
    """Each objective is as near to the true minimum as the model claims."""
    positive = np.arange(y.max() + 1)[-len(model.bias) :]
    for plane, label in enumerate(positive):
        sign = np.where(y == label, 1.0, -1.0)
        ours = objective(X, sign, C, np.r_[model.weights[:, plane], model.bias[plane]])
        best = objective(X, sign, C, hyperplane(X, sign, C))
        assert ours - best <= (model.gap[plane] + 1e-9) * ours


def assert_optimal(model, X, y, C):
    assert_gap_holds(model, X, y, C)
    assert model.converged


@pytest.mark.parametrize("kind", [DenseRows, lambda X: SparseRows(sparse.csr_array(X))])
@pytest.mark.parametrize("shape", [(0, 3), (1, 1), (7, 70), (2 * BLOCK_ROWS + 5, 19)])
@pytest.mark.parametrize("planes", [1, 3, LANES])
def test_products_equal_their_definitions(kind, shape, planes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=shape) * (rng.random(shape) < 0.7)
    weight = np.maximum(rng.normal(size=(planes, len(X))), 0)
    pull = weight * rng.normal(size=weight.shape)
    vector, wanted = rng.normal(size=(planes, shape[1] + 1)), np.arange(planes) != 1
    rows, scores, product = kind(X), zero_lanes(planes, len(X)), zero_lanes(planes, shape[1] + 1)
    rows.times(in_lanes(vector * wanted[:, None]), wanted, scores)
    rows.hessian_times(in_lanes(weight), in_lanes(vector), wanted, product)
    moments = rows.moments(in_lanes(pull), in_lanes(weight), planes)
    ours = by_plane(scores, planes), by_plane(moments, planes), by_plane(product, planes)
    slow = products(X, pull, weight, vector)
    slow[0][~wanted] = slow[2][~wanted] = 0
    for found, expected in zip(ours, slow, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-10)


@both_storages
@given(
    rows=st.integers(0, 30),
    columns=st.integers(1, 12) | st.just(80),
    classes=st.sampled_from([2, 3, LANES, LANES + 1]),
    C=st.sampled_from([0.01, 1, 100]),
    seed=st.integers(0, 1000),
)
def test_minimises_the_objective(store, rows, columns, classes, C, seed):
    X, y = problem(rows, columns, classes, seed)
    assert_optimal(fit(store(X), y, C=C), X, y, C)


@both_storages
@pytest.mark.parametrize("shape", [(60, 3000), (150, 150)])
def test_separable_tables_take_few_steps(store, shape):
    X, y = np.random.default_rng(0).normal(size=shape), np.arange(shape[0]) % 3
    model = fit(store(X), y, C=100)
    assert_optimal(model, X, y, 100)
    assert model.iterations.max() <= 40


@both_storages
@pytest.mark.parametrize("steps", [1, 3, 6])
def test_the_gap_is_a_bound_before_convergence(monkeypatch, store, steps):
    monkeypatch.setattr(solver, "MOST_NEWTON_STEPS", steps)
    X, y = problem(40, 100, 3)
    assert_gap_holds(fit(store(X), y), X, y, 1)


@pytest.mark.parametrize("classes", [2, 5])
def test_nearly_orthogonal_sparse_rows_need_no_newton_step(classes):
    X = sparse.random_array((100, 3000), density=0.01, rng=0, format="csr")
    y = np.arange(100) % classes
    model = fit(X, y)
    assert_optimal(model, X.toarray(), y, 1)
    assert model.iterations.max() == 0


@pytest.mark.parametrize("jitter", [span.JITTER, 1e-3])
def test_the_span_gives_only_a_start(monkeypatch, jitter):
    """Rows repeat, one with another label, and a large jitter makes the span plainly wrong."""
    monkeypatch.setattr(span, "JITTER", jitter)
    X, y = problem(20, 2 * span.BLOCK_COLUMNS + 3, 3)
    X[1], X[-1], X[5] = X[0], X[0], 0
    assert_optimal(fit(X, y), X, y, 1)


@pytest.mark.parametrize("classes", [2, 3, LANES + 2])
@pytest.mark.parametrize(
    ("store", "rows", "columns"),
    [
        (np.asarray, 10_000, 30),
        (np.asarray, 100, 8000),
        (np.asarray, 300, 600),
        (np.asarray, 400, 600),
        (sparse.csr_array, 10_000, 5),
        (sparse.csr_array, 300, 500),
    ],
)
def test_need_is_a_lower_bound_within_a_factor_of_two(store, rows, columns, classes):
    X, y = problem(rows, columns, classes)
    X = store(X)
    fit(X, y)  # Loading the kernels takes memory too.
    tracemalloc.start()
    fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    dataset = SimpleNamespace(target=classes_of(y), n_rows=len(y))
    view_bytes = X.size * (ENTRY_BYTES if sparse.issparse(X) else 8)
    assert peak / 2 <= svm_need(dataset, columns, view_bytes, World()).own <= peak


@pytest.mark.parametrize("classes", [2, 2 * LANES + 3])
@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_agrees_with_linear_svc(classes, class_weight):
    X, y = problem(300, 15, classes)
    theirs = LinearSVC(class_weight=class_weight, tol=1e-9).fit(X, y)
    ours = fit(X, y, class_weight=class_weight)
    np.testing.assert_allclose(ours.weights.T, theirs.coef_, atol=0.02)
    np.testing.assert_allclose(ours.bias, theirs.intercept_, atol=0.02)
    assert (ours.predict(X).predicted == theirs.predict(X)).mean() >= 0.99


def test_storage_does_not_matter():
    X, y = problem(80, 9, 3)
    wide_indices = sparse.csr_array(X)
    wide_indices.indices = wide_indices.indices.astype(np.int64)
    wide_indices.indptr = wide_indices.indptr.astype(np.int64)
    for stored in (sparse.csr_array(X), wide_indices, np.asfortranarray(X)):
        np.testing.assert_allclose(fit(stored, y).weights, fit(X, y).weights, atol=1e-6)


@pytest.mark.parametrize("load", [load_wine, load_breast_cancer])
@pytest.mark.parametrize("C", [1, 1e4])
def test_converges_on_unscaled_columns(load, C):
    X, y = (array[::3] for array in load(return_X_y=True))
    assert_optimal(fit(X, y, C=C), X, y, C)


def test_says_when_it_did_not_converge(monkeypatch):
    monkeypatch.setattr(solver, "MOST_NEWTON_STEPS", 2)
    model = fit(*load_wine(return_X_y=True))
    assert not model.converged
    assert model.gap.max() > TOLERANCE
    assert "did not converge" in model.describe()[0]


@pytest.mark.parametrize(("columns", "size"), [(3, 1e150), (90, 1e150), (90, 1e160)])
def test_overflow_is_refused(columns, size):
    X, y = problem(20, columns, 2)
    with pytest.raises(InputError, match="lower C"):
        fit(X * size, y, C=1e100)


def test_awkward_columns_give_finite_weights():
    X, y = problem(40, 2, 2)
    model = fit(np.c_[X, X[:, 0], np.zeros(len(y)), np.ones(len(y)), y], y)
    assert model.converged
    assert model.weights[0] == pytest.approx(model.weights[2])
    assert model.weights[3] == 0
    assert np.abs(model.weights).argmax() == 5


def test_an_empty_row_goes_by_the_bias_and_ties_to_the_first_class():
    model = LinearModel(np.array([[5.0, 0, 0]]), np.array([-1.0, 2, 2]), np.ones(3), np.zeros(3))
    assert model.predict(sparse.csr_array([[0.0], [1.0]])).predicted.tolist() == [1, 0]


def test_works_without_wide_vectors(tmp_path):
    X, y = problem(60, 5, 3)
    np.savez(tmp_path / "rows.npz", X=X, y=y)
    script = (
        "import numpy as np; from hpcfs.models.linear.fit import *; rows = np.load('rows.npz');"
        "target = Classes(rows['y'], np.arange(3));"
        "np.save('w', fit_svm(rows['X'], target, CostOptions(), World()).weights)"
    )
    generic = os.environ | {"NUMBA_CPU_NAME": "generic", "PYTHONPATH": str(ROOT)}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=generic, check=True)
    np.testing.assert_allclose(np.load(tmp_path / "w.npy"), fit(X, y).weights, atol=1e-6)


@pytest.mark.mpi
@pytest.mark.parametrize(("rows", "classes"), [(0, 2), (200, 2), (200, LANES + 2)])
@both_storages
def test_ranks_agree_with_one(world, rows, classes, store):
    X, y = problem(rows, 10, classes)
    mine, training = world.block(len(y)), Training(class_weight="balanced")
    model = fit_svm(store(X[mine]), classes_of(y[mine], classes), training, world)
    serial = fit(store(X), y, class_weight="balanced")
    np.testing.assert_allclose(model.weights, serial.weights, atol=1e-4)
    np.testing.assert_allclose(model.bias, serial.bias, atol=1e-4)


@pytest.mark.mpi
@pytest.mark.parametrize(("columns", "classes"), [(40, 2), (2000, 2), (2000, LANES + 2)])
@pytest.mark.parametrize("empty_ranks", [0, 1])
@both_storages
def test_ranks_solve_wide_tables(world, columns, classes, empty_ranks, store):
    X, y = problem(30, columns, classes)
    shares = np.array_split(np.arange(len(y)), world.size - empty_ranks)
    mine = ([np.arange(0)] * empty_ranks + shares)[world.rank]
    model = fit_svm(store(X[mine]), classes_of(y[mine], classes), Training(), world)
    assert_optimal(model, X, y, 1)
    # An error here would be mended by more steps, so count them too.
    with patch.object(SquaredHinge, "better_start", return_value=None):
        assert model.iterations.max() <= fit(store(X), y).iterations.max() + 3
