"""Each column's count, sum and sum of squares in each class, kept sparse."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hpcfs.core.arrays import Floats, Ints
from hpcfs.core.csr import Csr
from hpcfs.core.jit import kernel
from hpcfs.core.simd import prefetch


class Cells(NamedTuple):
    """The pairs of class and column that hold a non-zero, class by class."""

    indptr: Ints
    column: Ints
    nonzeros: Floats
    total: Floats
    squares: Floats


@dataclass(frozen=True)
class Moments:
    """The statistics of some rows. Every sum runs down a column, in the order of the rows."""

    cells: Cells
    sizes: Ints
    """The rows in each class."""
    width: int

    @cached_property
    def cell_class(self) -> Ints:
        return np.repeat(np.arange(len(self.sizes)), np.diff(self.cells.indptr))

    @cached_property
    def cell_size(self) -> Floats:
        """The rows in each cell's class."""
        return np.repeat(self.sizes.astype(float), np.diff(self.cells.indptr))

    @cached_property
    def cell_mean(self) -> Floats:
        return self.cells.total / self.cell_size

    @cached_property
    def total(self) -> Floats:
        return self.by_column(self.cells.total)

    def by_column(self, values: Floats) -> Floats:
        """Add up one value per cell over the classes."""
        return np.bincount(self.cells.column, values, self.width).astype(float, copy=False)

    def within(self) -> Floats:
        """Return each cell's sum of squares about its class's mean."""
        return np.maximum(self.cells.squares - self.cells.total * self.cell_mean, 0)

    def between(self) -> Floats:
        """Return each column's sum of squares between the classes."""
        rows = self.sizes.sum()
        mean = self.total / rows
        present = self.by_column(self.cell_size * (self.cell_mean - mean[self.cells.column]) ** 2)
        return present + (rows - self.by_column(self.cell_size)) * mean**2

    def means_of(self, columns: Ints) -> Floats:
        """Return the class means of a few distinct columns, as columns × classes."""
        place = np.full(self.width, -1)
        place[columns] = np.arange(len(columns))
        cells = np.flatnonzero((place >= 0)[self.cells.column])
        means = np.zeros((len(columns), len(self.sizes)))
        classes = np.searchsorted(self.cells.indptr, cells, "right") - 1
        means[place[self.cells.column[cells]], classes] = self.cell_mean[cells]
        return means


def class_moments(rows: Csr, width: int, y: Ints, n_classes: int) -> Moments:
    """Summarise rows whose classes are `y`, in time and memory that follow their non-zeros."""
    sizes = np.bincount(y, minlength=n_classes)
    most = min(len(rows.data), n_classes * width) + 1
    cells = Cells(np.zeros(n_classes + 1, np.int64), np.empty(most, np.int64), *np.empty((3, most)))
    # The narrowest type makes this a radix sort.
    by_class = np.argsort(y.astype(np.min_scalar_type(n_classes)), kind="stable")
    spans = np.stack([rows.indptr[by_class], rows.indptr[by_class + 1]], axis=1).view(np.uint64)
    _sum_by_class(rows, spans, sizes, np.zeros(width, np.uint32), np.zeros((width, 2)), cells)
    filled = (array[: cells.indptr[-1]] for array in cells[1:])
    return Moments(Cells._make([cells.indptr, *filled]), sizes, width)


@kernel
def _sum_by_class(
    rows: Csr, spans: Ints, sizes: Ints, counts: Ints, sums: Floats, cells: Cells
) -> None:
    """Fill `cells` from the rows' spans, sorted by class. `counts` and `sums` are scratch."""
    first = found = 0
    for c, size in enumerate(sizes):
        for i in range(first, first + size):
            start, stop = spans[min(i + 2, len(spans) - 1)]
            prefetch(rows.indices, start, stop - start)
            prefetch(rows.data, start, stop - start)
            for p in range(spans[i, 0], spans[i, 1]):
                j, value = np.uint32(rows.indices[p]), rows.data[p]
                # Written always and kept only if new, since a branch here is unpredictable.
                cells.column[np.uint64(found)] = j
                found += counts[j] == 0
                counts[j] += 1
                sums[j, 0] += value
                sums[j, 1] += value * value
        for cell in range(cells.indptr[c], found):
            j = cells.column[cell]
            cells.nonzeros[cell], cells.total[cell] = counts[j], sums[j, 0]
            cells.squares[cell] = sums[j, 1]
            counts[j] = sums[j, 0] = sums[j, 1] = 0
        cells.indptr[c + 1] = found
        first += size
