import os
import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from hpcfs.data.numeric import unit_rows
from hpcfs.io.store.records import from_tree, to_tree
from hpcfs.models.knn import index, neighbors
from hpcfs.models.knn.fitted import EuclideanKnnModel, KnnModel
from tests.models.knn_samples import SERIAL, assert_identical, documents, fit, predict, unit
from tests.reference import knn as reference
from tests.support import ROOT

KINDS = [("knn", False), ("rsknn", False), ("knn", True)]


def assert_matches_brute_force(X, y, queries, k):
    found, rows = predict(fit(X, y, k=k), queries), X.toarray()
    for row, query in enumerate(queries.toarray()):
        expected = reference.neighbors(rows, query, k)
        padding = [(-1, 0)] * (min(k, len(y)) - len(expected))
        pairs = zip(found.neighbors[row], found.similarities[row], strict=True)
        assert list(pairs) == expected + padding
        assert found.predicted[row] == reference.vote(expected, y)


@given(
    seed=st.integers(0, 10_000),
    count=st.sampled_from([2, 31, 33, 200, 700]),
    k=st.sampled_from([1, 3, 20, 150]),
    tile_rows=st.sampled_from([7, 64, 300, 8192]),
    signed=st.booleans(),
    whole=st.booleans(),
    first_term=st.sampled_from([0, 0, 30]),
)
def test_neighbours_equal_brute_force(
    monkeypatch, seed, count, k, tile_rows, signed, whole, first_term
):
    monkeypatch.setattr(index, "TILE_ROWS", tile_rows)
    X, y = documents(count + 25, seed, signed=signed, whole=whole)
    X = unit_rows(X[:, first_term:])
    assert_matches_brute_force(X[:count], y[:count], X[count:], k)


def test_tiles_of_full_size():
    X, y = documents(2 * index.TILE_ROWS + 5, seed=1)
    assert_matches_brute_force(X[5:], y[5:], X[:5], 20)


@pytest.mark.parametrize("spread", [0, 1e-9, 1e-7, 1e-4])
@pytest.mark.parametrize("sharing", [600, 60, 15])
def test_rows_that_float32_cannot_tell_apart(spread, sharing):
    rng = np.random.default_rng(0)
    rows = np.zeros((600, 41))
    rows[:, 40] = 1
    alike = rng.permutation(600)[:sharing]
    rows[alike, :40] = rng.random(40) + spread * rng.random((sharing, 40))
    queries = unit(np.c_[rng.random((10, 40)), np.zeros(10)])
    assert_matches_brute_force(unit(rows), np.arange(600) % 2, queries, 5)


def test_similarity_too_small_for_float32_still_counts():
    X = unit([[1, 0, 0], [1, 1e-60, 0], [1, 0, 0]])
    assert predict(fit(X, [0, 1, 0]), unit([[0, 1e-60, 1]])).neighbors.tolist() == [[1, -1, -1]]


@pytest.mark.parametrize("copies", [1, 40])
def test_similarity_that_cancels_in_float32_still_counts(copies):
    X = unit([[1, 1 + 1e-12]] * copies + [[1 + 1e-12, 1]])
    found = predict(fit(X, [0] * copies + [1], k=2), unit([[1, -1]]))
    assert found.neighbors.tolist() == [[copies, -1]]


def test_vote_is_weighted_by_similarity():
    X = unit([[1, 0], [7, 24], [7, 24], [0, 1]])
    found = predict(fit(X, [1, 0, 0, 0]), unit([[1, 0]]))
    assert found.predicted.tolist() == [1]
    np.testing.assert_allclose(found.scores, [[0.56 / 1.56, 1 / 1.56]])


def test_tied_vote_goes_to_the_first_class():
    assert predict(fit(unit([[1, 0], [0, 1]]), [1, 0]), unit([[1, 1]])).predicted.tolist() == [0]


@pytest.mark.parametrize("classifier", ["knn", "rsknn"])
def test_row_similar_to_none_takes_the_largest_class(classifier):
    model = fit(unit([[1, 0], [1, 0], [1, 0], [0, 0]]), [0, 1, 1, 1], classifier)
    found = predict(model, unit([[0, 0], [0, 1], [-1, 0]]))
    assert found.predicted.tolist() == [1, 1, 1]
    assert found.scores.tolist() == [[0.25, 0.75]] * 3


@pytest.mark.parametrize("classifier", ["knn", "rsknn"])
@pytest.mark.parametrize("width", [0, 2])
def test_training_rows_that_are_all_empty(classifier, width):
    model = fit(unit(np.zeros((3, width))), [0, 1, 1], classifier)
    assert predict(model, unit(np.ones((1, width)))).predicted.tolist() == [1]


def sample(dense):
    X, y = documents(400, seed=2, whole=True)
    X = X.toarray() if dense else X
    return X[:300], y[:300], X[300:]


@pytest.mark.parametrize(("classifier", "dense"), KINDS)
def test_blocks_and_tiles_do_not_change_the_answer(monkeypatch, classifier, dense):
    X, y, queries = sample(dense)
    expected = predict(fit(X, y, classifier), queries)
    monkeypatch.setattr(neighbors, "BLOCK_CELLS", 170)
    monkeypatch.setattr(index, "TILE_ROWS", 50)
    assert_identical(predict(fit(X, y, classifier), queries), expected)


@pytest.mark.parametrize(("classifier", "dense"), KINDS)
def test_no_rows_to_predict_and_no_neighbours_unless_asked(classifier, dense):
    X, y, queries = sample(dense)
    found = fit(X, y, classifier).predictor(SERIAL)(queries[:0])
    assert (found.predicted.shape, found.scores.shape) == ((0,), (0, 4))
    assert found.neighbors is found.similarities is None


@pytest.mark.parametrize(("classifier", "dense"), KINDS)
def test_model_can_be_stored(classifier, dense):
    X, y, queries = sample(dense)
    model = fit(X, y, classifier)
    restored = from_tree(to_tree(model), KnnModel | EuclideanKnnModel)
    assert_identical(predict(restored, queries), predict(model, queries))
    assert restored.describe() == model.describe()
    assert "300 training rows, replicated" in model.describe()[-1]


def peak_bytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def test_memory_grows_only_by_the_predictions(monkeypatch):
    monkeypatch.setattr(neighbors, "BLOCK_CELLS", 10_000)
    X, y = documents(10_000, seed=3)
    classify, half = fit(X[:200], y[:200]).predictor(SERIAL), X[:5000]
    classify(half)
    growth = peak_bytes(lambda: classify(X)) - peak_bytes(lambda: classify(half))
    assert growth < 3 * 5000 * (4 + 1) * 8


def test_nothing_is_dense_in_terms_and_classes():
    terms, classes = 200_000, 200
    X = unit_rows(sparse.random_array((400, terms), density=1e-4, rng=0, format="csr"))
    y = np.arange(400) % classes
    predict(fit(X[:2], y[:2], "rsknn"), X[:2])
    assert peak_bytes(lambda: predict(fit(X, y, "rsknn"), X)) < terms * classes / 2


def test_same_answer_on_a_processor_without_vector_extensions(tmp_path):
    X, y, queries = sample(dense=False)
    models = [fit(X, y, classifier) for classifier in ("knn", "rsknn")]
    path = tmp_path / "exchange"
    path.write_bytes(pickle.dumps((models, queries)))
    script = (
        "import pathlib, pickle, sys; from tests.models.knn_samples import predict;"
        "path = pathlib.Path(sys.argv[1]); models, X = pickle.loads(path.read_bytes());"
        "path.write_bytes(pickle.dumps([predict(model, X) for model in models]))"
    )
    generic = os.environ | {"NUMBA_CPU_NAME": "generic"}
    subprocess.run([sys.executable, "-c", script, path], env=generic, cwd=ROOT, check=True)
    for model, found in zip(models, pickle.loads(path.read_bytes()), strict=True):
        assert_identical(found, predict(model, queries))


@pytest.mark.mpi
@pytest.mark.parametrize(("classifier", "dense"), KINDS)
@pytest.mark.parametrize("count", [2, 300])
def test_ranks_do_not_change_the_answer(monkeypatch, world, classifier, dense, count):
    monkeypatch.setattr(index, "TILE_ROWS", 50)
    X, y, queries = sample(dense)
    X, y = X[:count], np.sort(y)[:: 300 // count]
    serial, parallel = fit(X, y, classifier), fit(X, y, classifier, world=world)
    assert parallel.describe() == serial.describe()
    mine = queries[world.block(100)]
    assert_identical(predict(parallel, mine, world), predict(serial, mine))


@pytest.mark.mpi
@pytest.mark.parametrize(("classifier", "dense"), KINDS)
def test_index_in_shared_memory(monkeypatch, world, classifier, dense):
    monkeypatch.setattr("hpcfs.parallel.mpi.SHARED_BYTES", 1)
    X, y, queries = sample(dense)
    found = predict(fit(X, y, classifier, world=world), queries, world)
    assert_identical(found, predict(fit(X, y, classifier), queries))
