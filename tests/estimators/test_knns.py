import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from hpcfs import KNNClassifier, RoughKNNClassifier
from tests.estimators.test_classifiers import untidy
from tests.models.knn_samples import assert_identical, documents
from tests.support import corpus

both = pytest.mark.parametrize("Classifier", [KNNClassifier, RoughKNNClassifier])


@parametrize_with_checks([KNNClassifier(), RoughKNNClassifier()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_equals_scikit_learn_weighted_by_cosine():
    rng = np.random.default_rng(0)
    X, y, queries = (
        rng.normal(size=(300, 8)),
        rng.choice(list("abc"), 300),
        rng.normal(size=(60, 8)),
    )
    peer = KNeighborsClassifier(20, metric="cosine", weights=lambda distance: 1 - distance)
    ours, peer = KNNClassifier(metric="cosine").fit(X, y), peer.fit(X, y)
    np.testing.assert_array_equal(ours.predict(queries), peer.predict(queries))
    np.testing.assert_allclose(ours.predict_proba(queries), peer.predict_proba(queries))
    np.testing.assert_array_equal(ours.explain(queries).neighbors, peer.kneighbors(queries)[1])


@pytest.mark.parametrize("metric", ["auto", "euclidean"])
def test_on_a_table_it_equals_scikit_learn_by_distance(metric):
    rng = np.random.default_rng(0)
    X, y = rng.uniform(size=(360, 4)) * [1, 5, 20, 90], rng.choice(list("abc"), 360)
    scaler = StandardScaler() if metric == "auto" else "passthrough"
    peer = make_pipeline(scaler, KNeighborsClassifier(20)).fit(X[:300], y[:300])
    ours = KNNClassifier(metric=metric).fit(X[:300], y[:300])
    np.testing.assert_allclose(ours.predict_proba(X[300:]), peer.predict_proba(X[300:]))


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
@pytest.mark.parametrize("k", [0, 2.5])
def test_a_bad_number_of_neighbours_is_refused(Classifier, k):
    with pytest.raises(ValueError, match="n_neighbors"):
        Classifier(k).fit([[1], [2]], [0, 1])


@pytest.mark.mpi
@both
def test_fit_on_blocks_equals_the_serial_fit(comm, world, Classifier):
    X, y = documents(300, seed=1)
    mine = (
        slice(0, 0) if world.is_root else np.array_split(range(300), world.size - 1)[world.rank - 1]
    )
    found = Classifier(comm=comm).fit(X[mine], y[mine]).explain(X)
    assert_identical(found, Classifier().fit(X, y).explain(X))
