"""Discrete features whose rows list their items, so that the work follows the non-zeros."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hpcfs.core.arrays import Floats, Ints
from hpcfs.core.csr import Csr
from hpcfs.core.jit import kernel
from hpcfs.parallel.exchange import cut
from hpcfs.selection.moments import Cells, SparseMoments, sparse_moments

PRESENCE, ABSENCE, BOTH = 1, 2, 3
"""An item's role: the rows that have it are a level, those that lack it are, or both."""


class Levels(NamedTuple):
    """One feature: the rows in which it has a level, and those levels. It is absent elsewhere."""

    rows: Ints
    level: Ints


_NO_FEATURE = Levels(np.arange(0), np.arange(0))


def n_log_n(most: int) -> Floats:
    """Return n log n for each n from 0 to `most`."""
    n = np.arange(most + 1, dtype=np.float64)
    return n * np.log(np.maximum(n, 1))


@dataclass(frozen=True)
class ListedFeatures:
    items: Csr
    first_item: Ints
    """Where each feature's items begin, and after them the end of the last."""
    roles: Ints
    y: Ints
    n_classes: int

    @cached_property
    def by_class(self) -> SparseMoments:
        return sparse_moments(self.items, len(self.roles), self.y, self.n_classes)

    @cached_property
    def _overall(self) -> SparseMoments:
        return sparse_moments(self.items, len(self.roles), np.zeros_like(self.y), 1)

    def levels(self, feature: int) -> Levels:
        start, stop = self.first_item[feature : feature + 2].tolist()
        every_row = np.arange(len(self.y))
        column = cut(self.items, every_row, start, stop)
        is_level = self.roles[start + column.indices] != ABSENCE
        rows = np.repeat(every_row, np.diff(column.indptr))
        return Levels(rows[is_level], column.indices[is_level].astype(np.int64))

    def entropy(self, given: Levels = _NO_FEATURE) -> Floats:
        return self._entropy(given, given_class=False)

    def class_information(self, given: Levels = _NO_FEATURE) -> Floats:
        return self.entropy(given) - self._entropy(given, given_class=True)

    def largest_lifts(self) -> Floats:
        """Of a term, only presence counts."""
        moments, n_rows = self.by_class, len(self.y)
        item, share = moments.cells.column, moments.cells.nonzeros / moments.cell_size
        holding = moments.by_column(moments.cells.nonzeros)
        most, least = np.zeros(moments.width), np.ones(moments.width)
        np.maximum.at(most, item, share)
        np.minimum.at(least, item, share)
        least[np.bincount(item, minlength=moments.width) < np.count_nonzero(moments.sizes)] = 0
        if_present = most * n_rows / np.maximum(holding, 1)
        if_absent = (1 - least) * n_rows / np.maximum(n_rows - holding, 1)
        lifts = np.where(self.roles == ABSENCE, if_absent, if_present)
        return self.by_feature(np.maximum, np.maximum(lifts, 1))

    def _entropy(self, given: Levels, given_class: bool) -> Floats:
        """Return H(j | given), or H(j | given, Y)."""
        if len(self.first_item) == 1:  # A rank with no features holds no rows either.
            return np.zeros(0)
        moments = self.by_class if given_class else self._overall
        y = self.y[given.rows].astype(np.int64) * given_class
        order = np.lexsort((given.level, y))
        is_new = np.diff(y[order], prepend=-1) | np.diff(given.level[order], prepend=-1)
        starts = np.flatnonzero(is_new)
        first_of_class = np.searchsorted(y[order[starts]], np.arange(len(moments.sizes) + 1))
        first_row = np.append(starts, len(order))
        groups = _Groups(moments.sizes, first_of_class, first_row, given.rows[order])
        nats = np.zeros(moments.width)
        _sum_nats(self.items, moments.cells, groups, self._n_log_n, self.roles, nats)
        return self.by_feature(np.add, nats) / len(self.y)

    def by_feature(self, combine: np.ufunc, values: Floats) -> Floats:
        """Combine the values of each feature's items."""
        first = self.first_item[:-1]
        return values if len(first) == len(values) else combine.reduceat(values, first)

    @cached_property
    def _n_log_n(self) -> Floats:
        return n_log_n(len(self.y))


class _Groups(NamedTuple):
    """Rows that share a class and a level of the given feature."""

    class_sizes: Ints
    first_of_class: Ints
    first_row: Ints
    rows: Ints


@kernel
def _sum_nats(
    items: Csr, cells: Cells, groups: _Groups, n_log_n: Floats, roles: Ints, nats: Floats
) -> None:
    """Add each item's −n log(n / size) over the groups, and over the rest of each class.

    Only the groups' rows are read: the rest is the class's cells less those.
    """
    in_group, in_groups = np.zeros(len(nats), np.int64), np.zeros(len(nats), np.int64)
    for c, rest in enumerate(groups.class_sizes):
        for group in range(groups.first_of_class[c], groups.first_of_class[c + 1]):
            members = groups.rows[groups.first_row[group] : groups.first_row[group + 1]]
            rest -= len(members)
            for i in members:
                for item in items.indices[items.indptr[i] : items.indptr[i + 1]]:
                    in_group[np.uint32(item)] += 1
            for item in cells.column[cells.indptr[c] : cells.indptr[c + 1]]:
                nats[item] += _nats(in_group[item], len(members), n_log_n, roles[item])
                in_groups[item] += in_group[item]
                in_group[item] = 0
        for cell in range(cells.indptr[c], cells.indptr[c + 1]):
            item = cells.column[cell]
            outside = int(cells.nonzeros[cell]) - in_groups[item]
            nats[item] += _nats(outside, rest, n_log_n, roles[item])
            in_groups[item] = 0


@kernel(inline="always")
def _nats(n: int, size: int, n_log_n: Floats, role: int) -> float:
    """Return −m log(m / size) for the n rows that have an item, the others, or the sum of both."""
    if role == BOTH:
        return n_log_n[size] - n_log_n[n] - n_log_n[size - n]
    m = n if role == PRESENCE else size - n
    return m * n_log_n[size] / max(size, 1) - n_log_n[m]
