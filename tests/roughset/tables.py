"""Random small tables, on a coarse grid so that distances of exactly δ are common."""

import mmap
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hpcfs.core.arrays import strings
from hpcfs.parallel.world import World
from hpcfs.roughset.options import Reducing
from hpcfs.roughset.reduce import find_reduct
from hpcfs.roughset.space import MISSING
from tests.reference.roughset import Table, to_units
from tests.support import block_of, dataset_of

METRICS = ("manhattan", "euclidean", "chebyshev")
TOLERANCES = (0.0, 0.02, 0.1, 0.3, 0.95)


class Problem(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    delta: float | str
    metric: str = "manhattan"
    categorical: tuple = ()
    tolerance: float = 0.0

    @property
    def dataset(self):
        categories = {j: strings(range(11)) for j in self.categorical}
        return dataset_of(self.X, self.y, categories)

    def solve(self, world=None, classic=False, **arguments):
        world = world or World()
        reducing = replace(Reducing.of(self), classic=classic)
        return find_reduct(block_of(self.dataset, world), reducing, world, **arguments)

    def definition(self):
        rows = to_units(self.X, self.categorical)
        return Table(rows, self.y, self.delta, self.metric, self.categorical, self.tolerance)


def problem(seed, rows=None, columns=None, mixed=True):
    rng = np.random.default_rng(seed)
    rows, columns = rows or rng.integers(2, 90), columns or rng.integers(1, 8)
    X = rng.integers(0, 11, (rows, columns)) / 10
    X[:2] = [[0], [1]]
    y = (X[:, :3].sum(axis=1) * 2 + rng.random(rows) * rng.choice([0, 1, 5])).astype(int) % 3
    y[:3] = np.arange(3)[:rows]
    categorical = tuple(np.flatnonzero(rng.random(columns) < 0.3 * mixed).tolist())
    X[:, categorical] = rng.integers(0, 3, (rows, len(categorical)))
    X[rng.random(X.shape) < rng.choice([0, 0.03, 0.2]) * mixed] = np.nan
    delta = rng.choice([0, 0.1, 0.2, 0.3, 0.5])
    return Problem(X, y, delta, METRICS[rng.integers(3)] if mixed else "manhattan", categorical)


def definition_of(reduct):
    """Return the brute-force table of a reduct's own cells, which updates may have changed."""
    space, tolerance = reduct.space, reduct.search.tolerance
    rows = np.where(space.cells == MISSING, None, space.cells).tolist()
    categorical = np.flatnonzero(space.scale.categorical)
    return Table(rows, space.y, space.delta, space.metric, categorical, tolerance)


def assert_explored(table, kept, core, others, sought, included=()):
    """Check a core and some alternatives against those of trying every subset."""
    possible = table.reducts(included) - {frozenset(kept)}
    found = set(map(frozenset, others))
    assert list(core) == table.core()
    assert found <= possible
    assert len(others) == len(found) == min(sought, len(possible))
    return possible == found


def is_shared(array):
    """Tell whether an array lies in memory that other processes can map."""
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, mmap.mmap)


def sparse_problem(seed, rows=110, columns=45):
    """Return a table like text, whose reduct is long."""
    rng = np.random.default_rng(seed)
    X = rng.integers(1, 11, (rows, columns)) * (rng.random((rows, columns)) < 0.05) / 10
    return Problem(X, np.arange(rows) % 4, 0.3)
