"""The columns that a criterion scores, which of them may be chosen, and their order by score."""

from dataclasses import dataclass

import numpy as np

from hpcfs.core.arrays import Array, Floats, Ints, Mask
from hpcfs.core.csr import Csr
from hpcfs.core.jit import kernel
from hpcfs.data.dataset import Dataset
from hpcfs.data.numeric import NUMERIC, fit_table_view
from hpcfs.parallel.exchange import Piece, cut, deliver, plan_pieces
from hpcfs.parallel.world import World
from hpcfs.selection.protocol import TIE, Task

_COLUMN_OVERHEAD = 16
"""The work that a column costs whatever it holds, in non-zeros."""


@dataclass(frozen=True)
class Candidates:
    """The scored columns: a dataset's own, or the numeric view of a table. Equal on every rank."""

    feature: Ints
    """The dataset's column behind each scored column, ascending."""
    category: Ints
    """The category that each indicates, or `NUMERIC`."""
    eligible: Mask
    nonzeros: Ints

    def of_feature(self, feature: int) -> slice:
        """Return the scored columns that stand for one of the dataset's."""
        return slice(*np.searchsorted(self.feature, [feature, feature + 1]).tolist())

    def count_features(self) -> int:
        """Count the dataset's columns that can be chosen."""
        return int(np.count_nonzero(np.diff(self.feature[self.eligible], prepend=-1)))

    def plan(self, subsets: int, world: World) -> list[Piece]:
        """Share the work on these columns among the ranks."""
        return plan_pieces(self.nonzeros + _COLUMN_OVERHEAD * subsets, subsets, world.size)

    def deliver_columns(self, rows: Csr, y: Ints, world: World) -> tuple[Piece, Csr, Ints]:
        """Exchange blocks of rows for slices of columns, so that no sum spans two ranks."""
        if delivered := list(deliver(rows, y, np.zeros_like(y), self.plan(1, world), world)):
            return delivered[0]
        return Piece(world.rank, 0, 0, 0), cut(rows, np.arange(0), 0, 0), y[:0]

    def best_first(self, scores: Floats, among: Ints) -> Ints:
        """Order the ascending columns `among` by score, and keep the best of each feature."""
        order = among[np.argsort(-scores[among])]
        falling = scores[order]
        # Scores within `TIE` form a tier. One integer packs tier and column, to sort by both.
        tier = np.cumsum(-np.diff(falling, prepend=np.inf) > TIE * np.abs(falling))
        order = np.sort(tier * len(scores) + order) % len(scores)
        first = np.full(self.feature[-1] + 1, len(order))
        np.minimum.at(first, self.feature[order], np.arange(len(order)))
        return order[first[self.feature[order]] == np.arange(len(order))]

    def top(self, scores: Floats, task: Task) -> Ints:
        """Return the included features' columns, and then the best of the others."""
        order = self.best_first(scores, np.flatnonzero(self.eligible))
        turn = np.full(self.feature[-1] + 1, len(task.include))
        turn[list(task.include)] = np.arange(len(task.include))
        return order[np.argsort(turn[self.feature[order]], kind="stable")[: task.k]]


def numeric_columns(
    dataset: Dataset, task: Task, world: World, *, standardise: bool
) -> tuple[Csr, Candidates]:
    """Return this rank's rows as numbers: text as it is, and a table in its numeric view."""
    if dataset.kind == "text":
        rows = Csr.of(dataset.X)
        return rows, own_columns(rows, dataset.n_features, task, world)
    view = fit_table_view(dataset, np.arange(dataset.n_features), world)
    rows = Csr.of(view.unscaled(dataset.X))
    candidates = _candidates(rows, view.columns, view.category, task, world)
    if standardise:
        del rows
        rows = Csr.of(view.apply(dataset.X))
    return rows, candidates


def own_columns(rows: Csr, width: int, task: Task, world: World) -> Candidates:
    """Return the candidates of rows whose columns are the dataset's own."""
    return _candidates(rows, np.arange(width), np.full(width, NUMERIC), task, world)


def _candidates(rows: Csr, feature: Ints, category: Ints, task: Task, world: World) -> Candidates:
    """Rule out constant and excluded columns, and all but the first of identical ones."""
    census = np.zeros((len(feature), 2), np.uint64)
    _take_census(rows, rows.data.view(np.uint64), world.offset(rows.n_rows), census)
    nonzeros, digest = world.reduce(census).view(np.int64).T

    varying = nonzeros > 0
    full = nonzeros == world.total(rows.n_rows)
    if full.any():
        values = rows.data[full[rows.indices]].reshape(rows.n_rows, full.sum())
        low = world.reduce(values.min(axis=0, initial=np.inf), "min")
        varying[full] = low < world.reduce(values.max(axis=0, initial=-np.inf), "max")

    included = np.isin(feature, task.include)
    free = varying & ~included & ~np.isin(feature, task.exclude)
    by_priority = np.concatenate([np.flatnonzero(included), np.flatnonzero(free)])
    eligible = included
    eligible[_first_of_each(digest, by_priority)] = True
    return Candidates(feature, category, eligible, nonzeros.copy())


def _first_of_each(keys: Ints, among: Ints) -> Ints:
    """Return the first of `among` that has each key, several times faster than `np.unique`."""
    order = np.argsort(keys[among])
    ascending = keys[among[order]]
    is_new = np.ones(len(order), bool)
    is_new[1:] = ascending[1:] != ascending[:-1]
    return among[np.minimum.reduceat(order, np.flatnonzero(is_new))]


@kernel
def _take_census(rows: Csr, bits: Array, first_row: int, census: Array) -> None:
    """Add to each column's count of non-zeros, and to a digest that adds across ranks."""
    for i in range(len(rows.indptr) - 1):
        salt = _scramble(np.uint64(first_row + i + 1))
        for p in range(np.uint64(rows.indptr[i]), np.uint64(rows.indptr[i + 1])):
            j = np.uint32(rows.indices[p])
            census[j, 0] += np.uint64(1)
            census[j, 1] += _scramble(bits[p] ^ salt)


@kernel
def _scramble(x: np.uint64) -> np.uint64:
    """Mix 64 bits, with SplitMix64's constants."""
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))
