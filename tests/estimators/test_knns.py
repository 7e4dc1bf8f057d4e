import doctest
import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from hpcfs import KNNClassifier, RoughKNNClassifier
from hpcfs.estimators import knn
from tests.classify.knn_samples import assert_identical, documents
from tests.support import corpus

both = pytest.mark.parametrize("Classifier", [KNNClassifier, RoughKNNClassifier])


@parametrize_with_checks([KNNClassifier(), RoughKNNClassifier()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_examples_in_the_docstrings():
    failed, attempted = doctest.testmod(knn)
    assert attempted and not failed


def test_equals_scikit_learn_weighted_by_cosine():
    rng = np.random.default_rng(0)
    X, y, queries = (
        rng.normal(size=(300, 8)),
        rng.choice(list("abc"), 300),
        rng.normal(size=(60, 8)),
    )
    peer = KNeighborsClassifier(20, metric="cosine", weights=lambda distance: 1 - distance)
    ours, peer = KNNClassifier().fit(X, y), peer.fit(X, y)
    np.testing.assert_array_equal(ours.predict(queries), peer.predict(queries))
    np.testing.assert_allclose(ours.predict_proba(queries), peer.predict_proba(queries))
    np.testing.assert_array_equal(ours.explain(queries).neighbors, peer.kneighbors(queries)[1])


def untidy(X):
    """Return X with each value stored as two halves, a stored zero, and unsorted indices."""
    indices = [np.r_[row.indices[::-1], 0, row.indices] for row in X]
    data = [np.r_[row.data[::-1] / 2, 0, row.data / 2] for row in X]
    indptr = np.cumsum([0, *map(len, data)])
    return sparse.csr_array((np.concatenate(data), np.concatenate(indices), indptr), X.shape)


@both
@pytest.mark.parametrize(
    "stored", [sparse.csr_array.toarray, sparse.csc_matrix, untidy, lambda X: X * 2.0**-40]
)
def test_storage_and_scale_do_not_matter(Classifier, stored):
    X, y = documents(200, seed=0)
    expected = Classifier().fit(X[:150], y[:150]).explain(X[150:])
    found = Classifier().fit(stored(X[:150]), y[:150]).explain(stored(X[150:]))
    assert_identical(found, expected)


@both
def test_classifies_text_in_a_pipeline_after_pickling(Classifier):
    texts, labels = zip(*((r["text"], r["label"]) for r in corpus(300)), strict=True)
    pipeline = make_pipeline(TfidfVectorizer(), Classifier()).fit(texts[:200], labels[:200])
    assert pickle.loads(pickle.dumps(pipeline)).score(texts[200:], labels[200:]) > 0.9


@both
def test_two_rows_in_all(Classifier):
    fitted = Classifier().fit([[1, 0], [0, 1]], ["a", "b"])
    assert fitted.predict([[1, 3], [3, 1]]).tolist() == ["b", "a"]


@both
@pytest.mark.parametrize(
    ("k", "X", "y", "cause"),
    [
        (0, [[1], [2]], [0, 1], "n_neighbors"),
        (2.5, [[1], [2]], [0, 1], "n_neighbors"),
        (1, [[1], [2]], [0, 0], "one class"),
        (1, [[1], [np.inf]], [0, 1], "inf"),
        (1, sparse.csr_array([[1], [np.nan]]), [0, 1], "NaN"),
    ],
)
def test_bad_input_is_refused(Classifier, k, X, y, cause):
    with pytest.raises(ValueError, match=cause):
        Classifier(k).fit(X, y)


@both
@pytest.mark.parametrize(("indices", "indptr"), [([0, 9], [0, 1, 2]), ([0, 1], [0, 3, 2])])
def test_broken_matrix_is_refused_before_a_kernel_reads_it(Classifier, indices, indptr):
    broken = sparse.csr_array(([1.0, 1.0], indices, indptr), shape=(2, 2))
    with pytest.raises(ValueError, match="ind"):
        Classifier().fit(broken, [0, 1])
    with pytest.raises(ValueError, match="ind"):
        Classifier().fit(np.eye(2), [0, 1]).predict(broken)


@pytest.mark.mpi
@both
def test_fit_on_blocks_equals_the_serial_fit(comm, world, Classifier):
    X, y = documents(300, seed=1)
    mine = (
        slice(0, 0) if world.is_root else np.array_split(range(300), world.size - 1)[world.rank - 1]
    )
    found = Classifier(comm=comm).fit(X[mine], y[mine]).explain(X)
    assert_identical(found, Classifier().fit(X, y).explain(X))
