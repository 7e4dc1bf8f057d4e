"""Each column's sum and sum of squares in each class, kept sparse for sparse rows."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple, Self

import numpy as np

from hpcfs.core.arrays import Floats, Ints, order_by_class
from hpcfs.core.csr import Csr
from hpcfs.core.jit import kernel
from hpcfs.core.simd import prefetch
from hpcfs.data.class_sums import ClassSums, class_sums
from hpcfs.data.row_weights import or_ones
from hpcfs.selection.response import Response


class Cells(NamedTuple):
    """The pairs of class and column that hold a non-zero, class by class."""

    indptr: Ints
    column: Ints
    nonzeros: Floats
    """A count of rows, whatever their weights."""
    total: Floats
    squares: Floats


@dataclass(frozen=True)
class Moments(ABC):
    """The weighted statistics of some rows. Every sum runs down a column, in the order of the rows.

    A *cell* is one column in one class. Subclasses say how an array of cells is laid out.
    """

    cell_total: Floats
    cell_squares: Floats
    sizes: Ints
    """The weight of each class: its count of rows, if they have no weights."""
    width: int

    @abstractmethod
    def by_column(self, values: Floats) -> Floats:
        """Add up one value per cell over the classes."""

    @abstractmethod
    def of_column(self, values: Floats) -> Floats:
        """Give each cell the value of its column."""

    @abstractmethod
    def of_class(self, values: Floats) -> Floats:
        """Give each cell the value of its class."""

    @abstractmethod
    def sums_of(self, columns: Ints) -> Floats:
        """Return the class sums of a few distinct columns, as columns × classes."""

    @cached_property
    def cell_size(self) -> Floats:
        """The weight of each cell's class."""
        return self.of_class(self.sizes.astype(float))

    @cached_property
    def cell_mean(self) -> Floats:
        return self.cell_total / np.where(self.cell_size > 0, self.cell_size, 1)

    @cached_property
    def total(self) -> Floats:
        return self.by_column(self.cell_total)

    def within(self) -> Floats:
        """Return each cell's sum of squares about its class's mean."""
        return np.maximum(self.cell_squares - self.cell_total * self.cell_mean, 0)

    def between(self) -> Floats:
        """Return each column's sum of squares between the classes."""
        rows = self.sizes.sum()
        mean = self.total / (rows or 1)
        present = self.by_column(self.cell_size * (self.cell_mean - self.of_column(mean)) ** 2)
        return present + (rows - self.by_column(self.cell_size)) * mean**2


@dataclass(frozen=True)
class DenseMoments(Moments):
    """Arrays of cells are classes × columns."""

    @classmethod
    def of(cls, sums: ClassSums, y: Ints, weights: Floats | None) -> Self:
        n_classes, width = sums.total.shape
        return cls(sums.total, sums.squares, np.bincount(y, weights, n_classes), width)

    def by_column(self, values: Floats) -> Floats:
        # Unlike `sum`, this adds the classes in the same order for one column as for many.
        return reduce(np.add, values)

    def of_column(self, values: Floats) -> Floats:
        return values

    def of_class(self, values: Floats) -> Floats:
        return values[:, np.newaxis]

    def sums_of(self, columns: Ints) -> Floats:
        return self.cell_total[:, columns].T


@dataclass(frozen=True)
class SparseMoments(Moments):
    """Arrays of cells list only those that hold a non-zero."""

    cells: Cells

    def by_column(self, values: Floats) -> Floats:
        return np.bincount(self.cells.column, values, self.width).astype(float, copy=False)

    def of_column(self, values: Floats) -> Floats:
        return values[self.cells.column]

    def of_class(self, values: Floats) -> Floats:
        return np.repeat(values, np.diff(self.cells.indptr))

    def sums_of(self, columns: Ints) -> Floats:
        place = np.full(self.width, -1)
        place[columns] = np.arange(len(columns))
        cells = np.flatnonzero((place >= 0)[self.cells.column])
        sums = np.zeros((len(columns), len(self.sizes)))
        classes = np.searchsorted(self.cells.indptr, cells, "right") - 1
        sums[place[self.cells.column[cells]], classes] = self.cell_total[cells]
        return sums


def class_moments(rows: Csr | Floats, width: int, response: Response) -> Moments:
    """Summarise rows by their classes."""
    y, n_classes, weights = response.y, response.n_classes, response.weights
    if isinstance(rows, Csr):
        return sparse_moments(rows, width, y, n_classes, weights)
    return DenseMoments.of(class_sums(rows, y, n_classes, weights), y, weights)


def sparse_moments(
    rows: Csr, width: int, y: Ints, n_classes: int, weights: Floats | None = None
) -> SparseMoments:
    """Take time and memory that follow the non-zeros."""
    sizes = np.bincount(y, minlength=n_classes)
    most = min(len(rows.data), n_classes * width) + 1
    cells = Cells(np.zeros(n_classes + 1, np.int64), np.empty(most, np.int64), *np.empty((3, most)))
    by_class = order_by_class(y)
    spans = np.stack([rows.indptr[by_class], rows.indptr[by_class + 1]], axis=1).view(np.uint64)
    each = or_ones(None if weights is None else weights[by_class], len(y))
    _sum_by_class(rows, spans, each, sizes, np.zeros(width, np.uint32), np.zeros((width, 2)), cells)
    sizes = sizes if weights is None else np.bincount(y, weights, n_classes)
    filled = (array[: cells.indptr[-1]] for array in cells[1:])
    cells = Cells._make([cells.indptr, *filled])
    return SparseMoments(cells.total, cells.squares, sizes, width, cells)


@kernel
def _sum_by_class(
    rows: Csr, spans: Ints, weights: Floats, sizes: Ints, counts: Ints, sums: Floats, cells: Cells
) -> None:
    """Fill `cells` from the rows' spans and weights, in order of class.

    `counts` and `sums` are scratch.
    """
    first = found = 0
    for c, size in enumerate(sizes):
        for i in range(first, first + size):
            start, stop = spans[min(i + 2, len(spans) - 1)]
            prefetch(rows.indices, start, stop - start)
            prefetch(rows.data, start, stop - start)
            weight = weights[i]
            for p in range(spans[i, 0], spans[i, 1]):
                j, value = np.uint32(rows.indices[p]), rows.data[p]
                # Written always and kept only if new, since a branch here is unpredictable.
                cells.column[np.uint64(found)] = j
                found += counts[j] == 0
                counts[j] += 1
                weighted = weight * value
                sums[j, 0] += weighted
                sums[j, 1] += weighted * value
        for cell in range(cells.indptr[c], found):
            j = cells.column[cell]
            cells.nonzeros[cell], cells.total[cell] = counts[j], sums[j, 0]
            cells.squares[cell] = sums[j, 1]
            counts[j] = sums[j, 0] = sums[j, 1] = 0
        cells.indptr[c + 1] = found
        first += size
