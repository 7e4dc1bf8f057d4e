import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.linear_model import LogisticRegression

from hpcfs.core.errors import InputError
from hpcfs.models.linear import dense
from hpcfs.models.linear.fitted import LogisticModel
from hpcfs.models.linear.lanes import LANES, by_plane, in_lanes, zero_lanes
from hpcfs.models.linear.logistic import Logistic
from hpcfs.models.linear.loss import Sides
from hpcfs.models.linear.sparse import SparseRows
from hpcfs.parallel.world import World
from tests.models.linear_samples import both_storages, problem, train
from tests.reference.linear import logistic_gradient, tied_product
from tests.support import classes_of


def fit(X, y, **options):
    return train(X, classes_of(y), "logistic", **options)


@pytest.mark.parametrize("kind", [dense.DenseRows, lambda X: SparseRows(sparse.csr_array(X))])
@pytest.mark.parametrize("shape", [(0, 3), (1, 1), (300, 150)])
@pytest.mark.parametrize("classes", [3, LANES, 2 * LANES + 1])
def test_the_tied_product_equals_its_definition(kind, shape, classes):
    rng = np.random.default_rng(0)
    X, costs = rng.normal(size=shape) * (rng.random(shape) < 0.7), rng.random(shape[0])
    shares = rng.dirichlet(np.ones(classes), shape[0]).T
    vector, product = rng.normal(size=(classes, shape[1] + 1)), zero_lanes(classes, shape[1] + 1)
    kind(X).tied_hessian_times(costs, in_lanes(shares), in_lanes(vector), product)
    expected = tied_product(X, costs, shares, vector)
    np.testing.assert_allclose(by_plane(product, classes), expected, atol=1e-10)


def test_the_loss_keeps_its_digits_at_any_score():
    sides = Sides(np.int32([0]), np.array([[1.0, -1]]), np.ones((1, 2)), np.empty(0), np.ones(2))
    for score in np.r_[np.linspace(-60, 60, 97), -1e6]:
        loss = Logistic(sides, World())
        loss.change[:] = score
        assert loss.advance(1.0).loss[0] == pytest.approx(np.logaddexp(0, -score), 1e-9, abs=0)
        assert loss.change[0] == pytest.approx(-1 / (1 + np.exp(score)), 1e-9, abs=0)


@both_storages
@pytest.mark.parametrize("shape", [(300, 15), (70, 200)])
@pytest.mark.parametrize("classes", [2, 3, 2 * LANES + 3])
@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_agrees_with_scikit_learn(store, shape, classes, class_weight):
    X, y = problem(*shape, classes)
    theirs = LogisticRegression(class_weight=class_weight, solver="newton-cg", tol=1e-9).fit(X, y)
    ours, new = fit(store(X), y, class_weight=class_weight), problem(*shape, classes, seed=1)[0]
    np.testing.assert_allclose(ours.weights.T, theirs.coef_, atol=1e-3)
    prediction = ours.predict(store(new))
    np.testing.assert_allclose(prediction.probabilities, theirs.predict_proba(new), atol=2e-4)
    assert (prediction.predicted == prediction.probabilities.argmax(axis=1)).all()


@pytest.mark.parametrize(
    "data",
    [
        load_wine(return_X_y=True),
        load_breast_cancer(return_X_y=True),
        problem(70, 300, 4),
        problem(0, 2, 2),
    ],
    ids=["wine", "cancer", "wide", "two rows"],
)
@pytest.mark.parametrize("C", [1e-6, 1, 1e6])
def test_converges_on_unscaled_columns_at_any_cost(data, C):
    X, y = data
    model = fit(X, y, C=C)
    assert model.converged
    first = logistic_gradient(X, y, C, 0 * model.weights, 0 * model.bias)
    last = logistic_gradient(X, y, C, model.weights, model.bias)
    assert np.abs(last).max() <= 1e-3 * np.abs(first).max()


@pytest.mark.parametrize("classes", [2, 3])
def test_the_bias_is_free(classes):
    """So shifting the columns changes no probability."""
    X, y = problem(100, 4, classes)
    here, there = (fit(rows, y).predict(rows).probabilities for rows in (X, X + 1000))
    np.testing.assert_allclose(here, there, atol=1e-4)


@pytest.mark.parametrize("classes", [2, 3])
def test_overflow_is_refused(classes):
    X, y = problem(20, 3, classes)
    with pytest.raises(InputError, match="lower C"):
        fit(X * 1e150, y, C=1e100)


@pytest.mark.parametrize("weights", [[[1e4]], [[-1e4, 1e4]]])
def test_huge_margins_give_certainty(weights):
    zeros = np.zeros(len(weights[0]))
    model = LogisticModel(np.array(weights), zeros, zeros, zeros)
    assert model.predict(np.array([[-1.0], [1.0]])).probabilities.tolist() == [[1, 0], [0, 1]]
