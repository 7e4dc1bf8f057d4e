import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.svm import SVC

from hpcfs.core.errors import InputError
from hpcfs.models.cascade import fit as cascade
from hpcfs.models.cascade import fitted
from hpcfs.models.cascade.fit import fit_cascade, stratified_leaves
from hpcfs.models.classifiers import Training
from hpcfs.parallel.world import World
from tests.models.test_svm import problem
from tests.reference import svm as reference
from tests.support import classes_of

STORES = [np.asarray, sparse.csr_array]


def fit(X, y, **options):
    return fit_cascade(X, classes_of(y), Training(**options), World())


def assert_scores_equal(model, svc, X, store=np.asarray):
    scores = model.predict(store(X)).scores
    np.testing.assert_allclose(
        scores[:, 1] if scores.shape[1] == 2 else scores, svc.decision_function(X), atol=1e-6
    )


@given(
    rows=st.integers(0, 50),
    classes=st.integers(2, 4),
    leaves=st.integers(1, 6),
    passes=st.integers(1, 3),
    seed=st.integers(0, 1000),
)
@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_equals_the_definition(rows, classes, leaves, passes, seed):
    X, y = problem(rows, 8, classes, seed)
    model = fit(X, y, leaves=leaves, passes=passes, gamma=0.2, C=3)
    svc, support = reference.cascade(X, y, leaves, passes, gamma=0.2, C=3)
    np.testing.assert_array_equal(model.support_vectors, X[support])
    assert_scores_equal(model, svc, X + 0.1)


@pytest.mark.parametrize("store", STORES)
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("classes", [2, 4])
def test_one_leaf_is_svc(store, kernel, classes, monkeypatch):
    monkeypatch.setattr(fitted, "_BLOCK_CELLS", 500)
    X, y = problem(90, 6, classes)
    shuffled = np.random.default_rng(0).permutation(len(y))
    X, y, options = X[shuffled], y[shuffled], {"kernel": kernel, "class_weight": "balanced"}
    model = fit(store(X), y, leaves=1, **options)
    assert model.gamma == pytest.approx(1 / (6 * X.var()))
    assert_scores_equal(model, SVC(**options).fit(X, y), X, store)


def test_feedback_reaches_the_single_svc():
    X, y = problem(300, 4, 2)
    model = fit(X, y, passes=30)
    assert model.stable
    assert 1 < model.passes < 30
    np.testing.assert_allclose(
        model.predict(X).scores[:, 1], SVC().fit(X, y).decision_function(X), atol=0.01
    )


def test_leaves_are_stratified_when_rows_are_sorted_by_class():
    y = np.repeat([0, 1, 2], [8, 4, 12])
    assert [np.bincount(y[leaf]).tolist() for leaf in stratified_leaves(y, 4)] == [[2, 1, 3]] * 4


def test_constant_rows_give_finite_scores():
    model = fit(np.zeros((6, 2)), np.array([0, 0, 0, 0, 1, 1]))
    assert model.predict(np.zeros((1, 2))).predicted.tolist() == [0]


def test_says_when_the_solver_gave_up(monkeypatch):
    monkeypatch.setattr(cascade, "MOST_SOLVER_STEPS", 3)
    model = fit(*problem(100, 4, 2))
    assert not model.converged
    assert "did not converge" in model.describe()[-1]


def test_overflow_is_refused(monkeypatch):
    monkeypatch.setattr(cascade, "MOST_SOLVER_STEPS", 100)
    X, y = problem(20, 3, 2)
    with pytest.raises(InputError, match="not finite"):
        fit(X * 1e150, y, kernel="linear")


@pytest.mark.mpi
@pytest.mark.parametrize("store", STORES)
@pytest.mark.parametrize(("rows", "classes", "leaves"), [(0, 2, 4), (120, 3, 5), (60, 2, 1)])
def test_ranks_agree_with_one(world, store, rows, classes, leaves):
    X, y = problem(rows, 5, classes)
    mine, training = world.block(len(y)), Training(leaves=leaves, passes=2)
    model = fit_cascade(store(X[mine]), classes_of(y[mine], classes), training, world)
    serial = fit_cascade(store(X), classes_of(y, classes), training, World())
    assert model.gamma == serial.gamma
    np.testing.assert_array_equal(model.predict(store(X)).scores, serial.predict(store(X)).scores)
