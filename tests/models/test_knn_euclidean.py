import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import KNeighborsClassifier

from tests.models.knn_samples import assert_identical, fit, predict
from tests.reference import knn as reference


@given(
    seed=st.integers(0, 10_000),
    count=st.sampled_from([2, 30, 300]),
    columns=st.sampled_from([1, 3, 20]),
    k=st.sampled_from([1, 5, 40]),
    offset=st.sampled_from([0, 1e7]),
)
def test_neighbours_equal_brute_force_with_many_ties(seed, count, columns, k, offset):
    X = np.random.default_rng(seed).integers(3, size=(count + 15, columns)) * 0.1 + offset
    found = predict(fit(X[:count], np.arange(count) % 2, k=k), X[count:])
    expected = [reference.euclidean_neighbors(X[:count], query, k) for query in X[count:]]
    assert found.neighbors.tolist() == expected


@pytest.mark.parametrize("columns", [4, 30])
def test_equals_scikit_learn_where_nothing_ties(columns):
    rng = np.random.default_rng(0)
    X, y, queries = rng.normal(size=(300, columns)), np.arange(300) % 3, rng.random((50, columns))
    found, peer = predict(fit(X, y), queries), KNeighborsClassifier(20).fit(X, y)
    np.testing.assert_array_equal(found.predicted, peer.predict(queries))
    np.testing.assert_allclose(found.scores, peer.predict_proba(queries))
    np.testing.assert_allclose(found.similarities, 1 / (1 + peer.kneighbors(queries)[0]))


def test_rsknn_on_a_table_says_that_it_is_euclidean():
    X, y = np.array([[1.0], [2.0], [8.0], [9.0]]), [0, 0, 1, 1]
    rough, plain = fit(X, y, "rsknn", k=2), fit(X, y, k=2)
    assert_identical(predict(rough, X), predict(plain, X))
    assert predict(rough, X).predicted.tolist() == y
    assert "Euclidean KNN" in rough.describe()[0]
    assert rough.describe()[1:] == plain.describe()


@pytest.mark.filterwarnings("error")
def test_row_far_outside_the_training_data_gets_finite_scores():
    X = np.random.default_rng(0).normal(size=(50, 20))
    found = predict(fit(X, np.arange(50) % 2), np.full((1, 20), 1e170))
    assert np.isfinite(found.scores).all()
