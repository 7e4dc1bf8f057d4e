import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_diabetes, load_wine
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import parametrize_with_checks

from hpcfs import LinearSVM, LogisticClassifier, RidgeRegressor
from tests.models.linear_samples import both_storages, sample

both = pytest.mark.parametrize("Classifier", [LinearSVM, LogisticClassifier])


@parametrize_with_checks([LogisticClassifier(), RidgeRegressor()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("classes", [2, 3])
def test_logistic_stands_in_for_scikit_learns(classes):
    X, y = load_wine(return_X_y=True)
    X, labels = scale(X), np.array(["c", "a", "b"])[y % classes]
    options, weights = {"C": 3, "class_weight": {"a": 0.2, "c": 5}}, np.linspace(0, 2, len(y))
    ours = LogisticClassifier(**options).fit(X, labels, weights)
    theirs = LogisticRegression(**options, solver="newton-cg", tol=1e-9).fit(X, labels, weights)
    for name in ("coef_", "intercept_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-3)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-4)


@both_storages
def test_ridge_stands_in_for_scikit_learns(store):
    X, y = load_diabetes(return_X_y=True)
    weights = np.linspace(0, 2, len(y))
    ours = RidgeRegressor().fit(store(X), y, weights)
    theirs = Ridge(ours.alpha_).fit(X, y, weights)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=0.01)
    assert ours.intercept_ == pytest.approx(theirs.intercept_)
    assert ours.score(store(X), y) == pytest.approx(theirs.score(X, y))


@both
def test_a_label_without_rows_keeps_its_place(Classifier):
    X, target = sample("sets", 50, 4)
    marks = np.insert(target.y.toarray(), 1, False, axis=1)
    model = Classifier().fit(X, sparse.csr_array(marks))
    by_hand = X @ model.coef_.T + model.intercept_ > 0
    np.testing.assert_array_equal(model.predict(X).toarray(), by_hand)
    assert by_hand.any(axis=0).tolist() == [True, False, True, True]


@both
def test_a_labels_weight_is_that_of_the_rows_that_have_it(Classifier):
    X, target = sample("sets", 30, 4)
    marks = target.y.toarray()
    model = Classifier(class_weight={2: 5}).fit(X, marks)
    for label, weight in enumerate([1, 1, 5]):
        alone = Classifier(class_weight={True: weight}).fit(X, marks[:, label])
        np.testing.assert_allclose(model.coef_[label], alone.coef_[0], atol=1e-7)


@pytest.mark.mpi
@pytest.mark.parametrize(
    ("Estimator", "form"), [(LogisticClassifier, "classes"), (RidgeRegressor, "numbers")]
)
def test_blocks_equal_a_serial_fit(Estimator, form, comm, world):
    (X, target), mine = sample(form, 60, 4), world.block(60)
    ours, serial = Estimator(comm=comm).fit(X[mine], target.y[mine]), Estimator().fit(X, target.y)
    np.testing.assert_allclose(ours.coef_, serial.coef_, atol=1e-4)
