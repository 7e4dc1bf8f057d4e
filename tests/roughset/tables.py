"""Random small tables, on a coarse grid so that distances of exactly δ are common."""

from typing import NamedTuple

import numpy as np

from hpcfs.core.arrays import strings
from hpcfs.parallel.world import World
from hpcfs.roughset.options import Reducing
from hpcfs.roughset.reduce import find_reduct
from tests.reference.roughset import Table, to_units
from tests.support import block_of, dataset_of

METRICS = ("manhattan", "euclidean", "chebyshev")


class Problem(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    delta: float | str
    metric: str = "manhattan"
    categorical: tuple = ()

    @property
    def dataset(self):
        categories = {j: strings(range(11)) for j in self.categorical}
        return dataset_of(self.X, self.y, categories)

    def solve(self, world=None, classic=False, **arguments):
        world = world or World()
        reducing = Reducing(delta=self.delta, metric=self.metric, classic=classic)
        return find_reduct(block_of(self.dataset, world), reducing, world, **arguments)

    def definition(self):
        rows = to_units(self.X, self.categorical)
        return Table(rows, self.y, self.delta, self.metric, self.categorical)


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


def sparse_problem(seed, rows=110, columns=45):
    """Return a table like text, whose reduct is long."""
    rng = np.random.default_rng(seed)
    X = rng.integers(1, 11, (rows, columns)) * (rng.random((rows, columns)) < 0.05) / 10
    return Problem(X, np.arange(rows) % 4, 0.3)
