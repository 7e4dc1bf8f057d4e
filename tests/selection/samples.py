"""Small random inputs for the tests of selection."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from hpcfs.core.arrays import strings
from hpcfs.parallel.world import World
from hpcfs.selection.criteria import CRITERIA, Scoring
from hpcfs.selection.select import select_features, task_of
from tests.support import dataset_of

CRITERIA = tuple(CRITERIA)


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


def dense(dataset):
    return dataset.X.toarray() if sparse.issparse(dataset.X) else dataset.X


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
