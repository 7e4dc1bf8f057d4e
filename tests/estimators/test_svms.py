import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from hpcfs import CascadeSVM, LinearSVM
from hpcfs.models.linear import solver
from tests.models.test_svm import problem

both = pytest.mark.parametrize("estimator", [LinearSVM, CascadeSVM])


@parametrize_with_checks([LinearSVM(), CascadeSVM()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("ours", "theirs"), [(LinearSVM, LinearSVC), (CascadeSVM, SVC)])
@pytest.mark.parametrize("classes", [2, 3])
def test_stands_in_for_scikit_learns_in_a_pipeline(ours, theirs, classes):
    X, y = load_wine(return_X_y=True)
    labels = np.array(["c", "a", "b"])[y % classes]
    fitted = [make_pipeline(StandardScaler(), svm()).fit(X, labels) for svm in (ours, theirs)]
    np.testing.assert_array_equal(*(pipeline.predict(X) for pipeline in fitted))
    gaps = np.subtract(*(pipeline.decision_function(X) for pipeline in fitted))
    assert np.median(np.abs(gaps)) < 0.02


@both
def test_storage_does_not_matter(estimator):
    X, y = problem(60, 5, 3)
    expected = estimator().fit(X, y).decision_function(X)
    for train, test in [(sparse.csr_matrix, np.asarray), (sparse.csc_array, sparse.csr_array)]:
        found = estimator().fit(train(X), y).decision_function(test(X))
        np.testing.assert_allclose(found, expected, atol=1e-6)


@both
def test_a_bad_parameter_is_named(estimator):
    with pytest.raises(ValueError, match="C cannot be 0"):
        estimator(C=0).fit(*problem(10, 2, 2))


def test_class_weights_are_given_by_label():
    X, y = problem(100, 5, 3)
    labels, weights = np.array(["c", "a", "b"])[y], {"a": 0.1, "c": 5}
    theirs = LinearSVC(class_weight=weights, tol=1e-9).fit(X, labels)
    ours = LinearSVM(class_weight=weights).fit(X, labels)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=0.02)
    for wrong, message in [({"d": 2}, "names 'd'"), ({"a": -1}, "positive")]:
        with pytest.raises(ValueError, match=message):
            LinearSVM(class_weight=wrong).fit(X, labels)


def test_warns_when_it_did_not_converge(monkeypatch):
    monkeypatch.setattr(solver, "MOST_NEWTON_STEPS", 1)
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        LinearSVM().fit(*load_wine(return_X_y=True))


@pytest.mark.mpi
@both
def test_blocks_equal_a_serial_fit(estimator, comm, world):
    X, y = problem(90, 5, 3)
    # The last rank has no rows, and the others lack some classes.
    mine = slice(*np.minimum([world.rank, world.rank + 1], world.size - 1) * 93 // (world.size - 1))
    found = estimator(comm=comm).fit(X[mine], y[mine]).decision_function(X)
    np.testing.assert_allclose(found, estimator().fit(X, y).decision_function(X), atol=1e-4)
