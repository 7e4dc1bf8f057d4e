import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge

from hpcfs.core.errors import InputError
from hpcfs.data.number_target import NumberTarget
from tests.models.linear_samples import both_storages, sample, train
from tests.reference.linear import ridge


@both_storages
@pytest.mark.parametrize("shape", [(2, 1), (300, 7), (100, 100), (30, 400)])
@pytest.mark.parametrize("alpha", [0.01, 1, 1000])
def test_equals_its_definition_and_scikit_learn(store, shape, alpha):
    X, target = sample("numbers", *shape)
    model = train(store(X), target, alpha=alpha)
    assert model.converged
    expected = ridge(X, target.y, alpha)
    np.testing.assert_allclose(np.r_[model.weights[:, 0], model.bias], expected, atol=1e-4)
    theirs = Ridge(alpha).fit(X, target.y).predict(X)
    np.testing.assert_allclose(model.predict(store(X)).predicted, theirs, atol=1e-4)


@both_storages
@pytest.mark.parametrize("shape", [(100, 7), (30, 400)])
def test_by_default_neither_unit_matters(store, shape):
    X, target = sample("numbers", *shape)
    model = train(store(X), target)
    assert model.alpha == pytest.approx(X.var(axis=0).sum())
    for x_unit, y_unit in [(1e-6, 1e200), (1e6, 1e-200)]:
        other = train(store(X * x_unit), NumberTarget(target.y * y_unit))
        predicted = other.predict(X * x_unit).predicted / y_unit
        np.testing.assert_allclose(predicted, model.predict(X).predicted, atol=1e-4)


@pytest.mark.parametrize("shape", [(100, 7), (30, 400)])
def test_columns_and_labels_far_from_zero(shape):
    X, target = sample("numbers", *shape)
    far = train(X + 1e5, NumberTarget(target.y + 1e9))
    np.testing.assert_allclose(far.weights, train(X, target).weights, atol=1e-4)


@both_storages
def test_constant_columns_predict_the_mean(store):
    model = train(store(np.full((7, 3), 0.1)), NumberTarget(np.arange(7.0)))
    assert model.alpha == 1
    np.testing.assert_allclose(model.predict(np.eye(3)).predicted, 3)


def test_equal_columns_and_hardly_any_ridge():
    X = np.arange(8.0)[:, None].repeat(3, axis=1)
    model = train(X, NumberTarget(6 * X[:, 0]), alpha=1e-20)
    np.testing.assert_allclose(model.predict(X).predicted, 6 * X[:, 0], atol=1e-6)


@pytest.mark.parametrize("X", [np.eye(3), sparse.csr_array(np.eye(3)), np.eye(3, 90)])
def test_overflow_is_refused(X):
    with pytest.raises(InputError, match="scale the columns"):
        train(X * 1e200, NumberTarget(np.arange(3.0)))
