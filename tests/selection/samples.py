"""Small random inputs for the tests of selection."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from hpcfs.core.arrays import strings
from hpcfs.data.label_sets import LabelSets
from hpcfs.data.number_target import NumberTarget
from hpcfs.parallel.world import World
from hpcfs.selection import criteria
from hpcfs.selection.criteria import Scoring
from hpcfs.selection.select import select_features, task_of
from tests.support import dataset_of

CRITERIA = tuple(criteria.CRITERIA)
FORMS = ("classes", "numbers", "sets")


def labels(rng, rows, classes):
    return rng.permutation(np.arange(rows) % classes)


def text(seed=0, rows=60, columns=14, classes=3, density=0.3):
    rng = np.random.default_rng(seed)
    y = labels(rng, rows, classes)
    chance = density * 2 * rng.random((classes, columns))[y]
    X = rng.random((rows, columns)) * (rng.random((rows, columns)) < chance)
    return dataset_of(sparse.csr_array(X), y)


def table(seed=0, rows=60, columns=9, classes=3):
    rng = np.random.default_rng(seed)
    y = labels(rng, rows, classes)
    X = rng.normal(size=(rows, columns)) + rng.normal(size=(classes, columns))[y]
    X += X @ rng.normal(size=(columns, columns)) / 3
    return dataset_of(np.abs(X) * 10.0 ** rng.integers(-3, 4, columns), y)


def mixed(seed=0, rows=60):
    """A table whose columns 1 and 4 are categorical, with a tenth of its cells missing."""
    rng, plain = np.random.default_rng(seed), table(seed, rows, columns=6)
    X = plain.X.copy()
    X[:, 1] = np.where(rng.random(rows) < 0.5, plain.classes.y, rng.integers(0, 4, rows))
    X[:, 4] = rng.integers(0, 2, rows)
    X[rng.random(X.shape) < 0.1] = np.nan
    return dataset_of(X, plain.classes.y, {1: strings("abcd"), 4: strings("ny")})


def whole_numbers(seed=0, rows=200, columns=9):
    """A table with many equal values, and classes of over 64 rows."""
    rng = np.random.default_rng(seed)
    y = labels(rng, rows, 3)
    X = rng.poisson(rng.random((3, columns))[y] * np.arange(1, columns + 1))
    return dataset_of(X * rng.choice([-1, 1], columns), y)


def sparse_table(seed=0, rows=80, columns=12, density=0.3):
    """Columns of either sign, stored sparse. The first is full."""
    rng, plain = np.random.default_rng(seed), text(seed, rows, columns, density=density)
    X = dense(plain) * rng.choice([-1, 1, 1], (rows, columns)) * rng.integers(1, 9, columns)
    X[:, 0] = 50 + plain.classes.y + rng.normal(size=rows)
    return stored_sparse(dataset_of(X, plain.classes.y))


def stored_sparse(table):
    preparation = replace(table.preparation, sparse=True)
    return replace(table, X=sparse.csr_array(table.X), preparation=preparation)


def in_form(dataset, form, seed=0):
    """Turn the classes into a noisy number, or into sets of none to several labels."""
    rng, y = np.random.default_rng(seed), dataset.classes.y
    if form == "numbers":
        return replace(dataset, target=NumberTarget(100 + 5 * y + 3 * rng.normal(size=len(y))))
    chances = rng.random((y.max() + 1, 6))[y] ** 2
    return with_sets(dataset, rng.random(chances.shape) < chances) if form == "sets" else dataset


def with_sets(dataset, Y):
    names = strings(np.arange(Y.shape[1]))
    return replace(dataset, target=LabelSets(sparse.csr_array(Y, dtype=bool), names))


def weighted(dataset, weights):
    return replace(dataset, target=replace(dataset.target, weights=np.asarray(weights, float)))


def weighed_and_repeated(dataset, seed=0):
    """Return the rows with whole weights, and each row as many times as its weight."""
    counts = np.random.default_rng(seed).choice([1, 1, 2, 5], dataset.n_rows)
    rows = np.repeat(np.arange(dataset.n_rows), counts)
    repeated = replace(dataset, X=dataset.X[rows], target=dataset.target.take(rows))
    return weighted(dataset, counts), repeated


def dense(dataset):
    return dataset.X.toarray() if sparse.issparse(dataset.X) else dataset.X


def suited(criterion, datasets):
    """Leave out the datasets with negative values, if the criterion refuses those."""
    takes_all = criteria.CRITERIA[criterion].takes_negatives
    return [each for each in datasets if takes_all or not each.has_negatives(World())]


def select(dataset, k, criterion="renyi", *, world=None, include=(), exclude=(), **scoring):
    task = task_of(
        dataset,
        criterion,
        k,
        Scoring(**scoring),
        world or World(),
        include=include,
        exclude=exclude,
    )
    return select_features(dataset, task, world or World())


def assert_same(found, expected):
    for name in ("columns", "features", "categories", "points_to", "votes", "nominees"):
        assert getattr(found, name).tolist() == getattr(expected, name).tolist(), name
    np.testing.assert_allclose(found.scores, expected.scores, rtol=0, atol=1e-9)
    assert found.stop_reason == expected.stop_reason
