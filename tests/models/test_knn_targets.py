"""KNN for numbers and for sets of labels."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from hpcfs.core.errors import InputError
from hpcfs.data.number_target import NumberTarget
from hpcfs.models.knn import neighbors
from tests.models.knn_samples import documents, predict
from tests.models.linear_samples import sample, sets_of, train
from tests.reference import knn as reference

both_forms = pytest.mark.parametrize("form", ["numbers", "sets"])


def target_of(form, count):
    values = np.random.default_rng(0).random((count, 5))
    return NumberTarget(values[:, 0]) if form == "numbers" else sets_of(values > 0.45)


def dense(values):
    return values.toarray() if sparse.issparse(values) else values


@both_forms
@pytest.mark.parametrize("k", [1, 7, 500])
def test_documents_take_their_neighbours_weighted_mean(monkeypatch, form, k):
    monkeypatch.setattr(neighbors, "BLOCK_CELLS", 200)
    X, queries, target = documents(60, 0)[0], documents(50, 1)[0], target_of(form, 60)
    queries = sparse.vstack([queries[:49], 0 * queries[:1]], "csr")
    found = predict(train(X, target, "knn", neighbors=k), queries)
    assert found.neighbors[-1, 0] == -1
    means = []
    for query in queries.toarray():
        voters = reference.neighbors(X.toarray(), query, k) or [(row, 1) for row in range(60)]
        rows, weights = zip(*voters, strict=True)
        means.append(np.average(dense(target.y)[list(rows)], axis=0, weights=weights))
    if form == "numbers":
        np.testing.assert_allclose(found.predicted, means)
        assert found.scores.shape == (50, 0)
    else:
        np.testing.assert_allclose(found.scores, means)
        np.testing.assert_array_equal(found.predicted.toarray(), found.scores > 0.5)


@pytest.mark.parametrize(
    ("form", "Peer"), [("numbers", KNeighborsRegressor), ("sets", KNeighborsClassifier)]
)
def test_tables_equal_scikit_learn(form, Peer):
    (X, target), queries = sample(form, 200, 9), sample(form, 50, 9)[0]
    found, peer = predict(train(X, target, "knn"), queries), Peer(20).fit(X, dense(target.y))
    np.testing.assert_allclose(dense(found.predicted), peer.predict(queries))
    np.testing.assert_array_equal(found.neighbors, peer.kneighbors(queries)[1])


@both_forms
@pytest.mark.parametrize("classifier", ["rsknn", "cascade"])
def test_others_refuse_and_name_knn(form, classifier):
    with pytest.raises(InputError, match=r"use .*knn"):
        train(*sample(form, 10, 2), classifier)


@pytest.mark.mpi
@both_forms
def test_ranks_agree_with_one(world, form):
    target, mine = target_of(form, 40), world.block(40)
    for X in (documents(40, 0)[0], sample(form, 40, 3)[0]):
        ours = predict(train(X[mine], target.take(mine), "knn", world), X, world)
        serial = predict(train(X, target, "knn"), X)
        np.testing.assert_array_equal(dense(ours.predicted), dense(serial.predicted))
        np.testing.assert_array_equal(ours.scores, serial.scores)
