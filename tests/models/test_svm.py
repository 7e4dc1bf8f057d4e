import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.svm import LinearSVC

from hpcfs.core.errors import InputError
from hpcfs.models.classifiers import Training
from hpcfs.models.linear import fit as linear
from hpcfs.models.linear.fit import fit_svm
from hpcfs.models.linear.fitted import TOLERANCE, LinearModel
from hpcfs.models.linear.loss import LANES
from hpcfs.parallel.world import World
from tests.reference.svm import hyperplane, objective
from tests.support import ROOT, classes_of


def problem(rows, columns, classes, seed=0):
    """Half-empty rows, sorted by class, in classes of unequal size."""
    rng = np.random.default_rng(seed)
    y = np.sort(np.r_[np.arange(classes), rng.integers(classes**2, size=rows) ** 0.5].astype(int))
    X = rng.normal(size=(classes, columns))[y] + rng.normal(size=(len(y), columns))
    return X * (rng.random(X.shape) < 0.5), y


def fit(X, y, **options):
    return fit_svm(X, classes_of(y), Training(**options), World())


def assert_optimal(model, X, y, C):
    """Each objective is as near to the true minimum as the model claims."""
    positive = np.arange(y.max() + 1)[-len(model.bias) :]
    for plane, label in enumerate(positive):
        sign = np.where(y == label, 1.0, -1.0)
        ours = objective(X, sign, C, np.r_[model.weights[:, plane], model.bias[plane]])
        best = objective(X, sign, C, hyperplane(X, sign, C))
        assert ours - best <= (model.gap[plane] + 1e-9) * ours
    assert model.converged


@given(
    rows=st.integers(0, 30),
    columns=st.integers(1, 12),
    classes=st.sampled_from([2, 3, LANES, LANES + 1]),
    C=st.sampled_from([0.01, 1, 100]),
    seed=st.integers(0, 1000),
)
def test_minimises_the_objective(rows, columns, classes, C, seed):
    X, y = problem(rows, columns, classes, seed)
    assert_optimal(fit(sparse.csr_array(X), y, C=C), X, y, C)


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
    for stored in (sparse.csr_array(X), wide_indices):
        np.testing.assert_array_equal(fit(stored, y).weights, fit(X, y).weights)


@pytest.mark.parametrize("load", [load_wine, load_breast_cancer])
@pytest.mark.parametrize("C", [1, 1e4])
def test_converges_on_unscaled_columns(load, C):
    X, y = (array[::3] for array in load(return_X_y=True))
    assert_optimal(fit(X, y, C=C), X, y, C)


def test_says_when_it_did_not_converge(monkeypatch):
    monkeypatch.setattr(linear, "MOST_NEWTON_STEPS", 2)
    model = fit(*load_wine(return_X_y=True))
    assert not model.converged
    assert model.gap.max() > TOLERANCE
    assert "did not converge" in model.describe()[0]


def test_overflow_is_refused():
    X, y = problem(20, 3, 2)
    with pytest.raises(InputError, match="lower C"):
        fit(X * 1e150, y, C=1e100)


def test_awkward_columns_give_finite_weights():
    X, y = problem(40, 2, 2)
    model = fit(np.c_[X, X[:, 0], np.zeros(len(y)), np.ones(len(y)), y], y)
    assert model.converged
    assert model.weights[0] == model.weights[2]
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
        "np.save('w', fit_svm(rows['X'], target, SvmOptions(), World()).weights)"
    )
    generic = os.environ | {"NUMBA_CPU_NAME": "generic", "PYTHONPATH": str(ROOT)}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=generic, check=True)
    np.testing.assert_allclose(np.load(tmp_path / "w.npy"), fit(X, y).weights, atol=1e-6)


@pytest.mark.mpi
@pytest.mark.parametrize(("rows", "classes"), [(0, 2), (200, 2), (200, LANES + 2)])
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_ranks_agree_with_one(world, rows, classes, store):
    X, y = problem(rows, 10, classes)
    mine, training = world.block(len(y)), Training(class_weight="balanced")
    model = fit_svm(store(X[mine]), classes_of(y[mine], classes), training, world)
    serial = fit(X, y, class_weight="balanced")
    np.testing.assert_allclose(model.weights, serial.weights, atol=1e-4)
    np.testing.assert_allclose(model.bias, serial.bias, atol=1e-4)
