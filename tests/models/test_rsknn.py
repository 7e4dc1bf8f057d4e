import numpy as np
import pytest

from hpcfs.models.prediction import REGIONS
from tests.models.knn_samples import documents, fit, predict, unit
from tests.reference import knn as reference


def wedges(count, seed, per_class):
    """Return directions in a quarter plane, where three classes take turns."""
    rng = np.random.default_rng(seed)
    turn = rng.random(count)
    rows = np.c_[np.cos(turn * np.pi / 2), np.sin(turn * np.pi / 2)]
    return unit(rows), (turn * 3 * per_class).astype(int) % 3


def with_islands(count, seed, share):
    """Return two plain classes, with a share of the rows marked as the other by a faint term."""
    rng = np.random.default_rng(seed)
    topic, island = np.arange(count) % 2, np.arange(count) % 200 < 200 * share
    rows = np.c_[topic, 1 - topic, 0.3 * island] + 0.02 * rng.random((count, 3))
    return unit(rows), topic ^ island


SAMPLES = {
    "documents": documents(240, seed=0),
    "two classes": documents(240, seed=1, classes=2),
    "negative values": documents(240, seed=2, signed=True),
    "classes of one row": documents(60, seed=3, classes=12),
    "wedges": wedges(240, seed=4, per_class=2),
    "islands": with_islands(240, seed=5, share=0.03),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_equals_the_definition(name):
    X, y = SAMPLES[name]
    X, y, queries = X[:-40], y[:-40], X[-40:]
    model, slow = fit(X, y, "rsknn", k=5), reference.RoughKnn(X.toarray(), y, k=5)
    bounds, check = model.rough_sets.approximations, model.rough_sets.self_check
    assert (bounds.beta, bounds.upper) == (slow.beta, slow.theta)
    assert bounds.lower.tolist() == [max(slow.theta, each) for each in slow.lambdas]
    assert (check.rows, check.lost, check.won) == (len(y), slow.lost, slow.won)

    found = predict(model, queries)
    regions = [REGIONS[region] for region in found.regions]
    outcomes = list(zip(found.predicted, regions, found.compared, strict=True))
    assert outcomes == [slow.classify(query) for query in queries.toarray()]


def test_each_region_explains_itself():
    X, y = documents(800, seed=6)
    model = fit(X[:600], y[:600], "rsknn")
    found = predict(model, X[600:])
    positive, boundary, negative = (found.regions == number for number in range(3))
    assert min(positive.sum(), boundary.sum(), negative.sum()) > 0
    assert (found.scores.argmax(axis=1) == found.predicted).all()
    assert (found.scores[positive].max(axis=1) == 1).all()
    assert ((found.neighbors[:, 0] >= 0) == boundary).all()
    assert ((found.compared > 0) == boundary).all()
    assert "self-check passed" in " ".join(model.describe())


def test_self_check_lowers_beta_until_the_islands_are_kept():
    X, y = with_islands(2000, seed=7, share=0.03)
    model = fit(X, y, "rsknn", k=5)
    assert 0 < model.rough_sets.approximations.beta < 0.03
    assert (predict(model, X).predicted == y).mean() > 0.99


def test_nothing_is_pruned_when_no_beta_passes():
    X, y = with_islands(3000, seed=8, share=0)
    # Twins that only a neighbour can place, too few for any β; every third row is checked.
    rows = X.toarray()
    rows[[0, 6]], y[[0, 6]] = [0, 1, 0.2], 1
    X = unit(rows)
    model = fit(X, y, "rsknn", k=1)
    assert not model.rough_sets.self_check.passed
    assert "no class is pruned" in " ".join(model.describe())
    found, plain = predict(model, X[:50]), predict(fit(X, y, k=1), X[:50])
    np.testing.assert_array_equal(found.neighbors, plain.neighbors)
    assert (found.compared == 1).all()
