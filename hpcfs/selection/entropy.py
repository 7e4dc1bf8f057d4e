"""Shannon entropies of discrete features, given the class or another feature or both."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hpcfs.core.arrays import Floats, Ints
from hpcfs.core.csr import Csr
from hpcfs.core.jit import kernel
from hpcfs.parallel.exchange import cut
from hpcfs.selection.moments import Cells, Moments, class_moments


class Levels(NamedTuple):
    """One feature: the rows in which it has a level, and those levels. It is absent elsewhere."""

    rows: Ints
    level: Ints


_NO_FEATURE = Levels(np.arange(0), np.arange(0))


@dataclass(frozen=True)
class Discrete:
    """Features as items: each item is one level of one feature, and a row lists its items.

    With `presence` a feature has one item, and its absence is a level too. Otherwise every row
    has one item of every feature.
    """

    items: Csr
    first_item: Ints
    """Where each feature's items begin, and after them the end of the last."""
    presence: bool
    y: Ints
    n_classes: int

    @cached_property
    def by_class(self) -> Moments:
        return class_moments(self.items, int(self.first_item[-1]), self.y, self.n_classes)

    @cached_property
    def overall(self) -> Moments:
        return class_moments(self.items, int(self.first_item[-1]), np.zeros_like(self.y), 1)

    def levels(self, feature: int) -> Levels:
        start, stop = self.first_item[feature : feature + 2].tolist()
        column = cut(self.items, np.arange(len(self.y)), start, stop)
        return Levels(np.flatnonzero(np.diff(column.indptr)), column.indices.astype(np.int64))

    def entropy(self, given: Levels = _NO_FEATURE, *, given_class: bool = False) -> Floats:
        """Return H(j | given), or H(j | given, Y), in nats for every feature j."""
        if len(self.first_item) == 1:  # A rank with no features holds no rows either.
            return np.zeros(0)
        moments = self.by_class if given_class else self.overall
        y = self.y[given.rows].astype(np.int64) * given_class
        order = np.lexsort((given.level, y))
        is_new = np.diff(y[order], prepend=-1) | np.diff(given.level[order], prepend=-1)
        starts = np.flatnonzero(is_new)
        first_of_class = np.searchsorted(y[order[starts]], np.arange(len(moments.sizes) + 1))
        first_row = np.append(starts, len(order))
        groups = _Groups(moments.sizes, first_of_class, first_row, given.rows[order])
        nats = np.zeros(moments.width)
        _sum_nats(self.items, moments.cells, groups, self._n_log_n, self.presence, nats)
        return self.by_feature(np.add, nats) / len(self.y)

    def by_feature(self, combine: np.ufunc, values: Floats) -> Floats:
        """Combine the values of each feature's items."""
        return values if self.presence else combine.reduceat(values, self.first_item[:-1])

    @cached_property
    def _n_log_n(self) -> Floats:
        n = np.arange(len(self.y) + 1, dtype=np.float64)
        return n * np.log(np.maximum(n, 1))


class _Groups(NamedTuple):
    """Rows that share a class and a level of the given feature."""

    class_sizes: Ints
    first_of_class: Ints
    first_row: Ints
    rows: Ints


@kernel
def _sum_nats(
    items: Csr, cells: Cells, groups: _Groups, n_log_n: Floats, presence: bool, nats: Floats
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
                nats[item] += _nats(in_group[item], len(members), n_log_n, presence)
                in_groups[item] += in_group[item]
                in_group[item] = 0
        for cell in range(cells.indptr[c], cells.indptr[c + 1]):
            item = cells.column[cell]
            outside = int(cells.nonzeros[cell]) - in_groups[item]
            nats[item] += _nats(outside, rest, n_log_n, presence)
            in_groups[item] = 0


@kernel(inline="always")
def _nats(n: int, size: int, n_log_n: Floats, presence: bool) -> float:
    """Return −n log(n / size), plus the same for the other size − n rows if absence counts."""
    if presence:
        return n_log_n[size] - n_log_n[n] - n_log_n[size - n]
    return n * n_log_n[size] / max(size, 1) - n_log_n[n]
