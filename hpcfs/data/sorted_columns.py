"""A matrix's columns with their values in order, from which quantiles are read."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import Floats, Ints, Matrix, blocks, read_only
from hpcfs.core.jit import kernel

_BATCH_CELLS, _LEAST_BATCH = 1 << 19, 8
_BAND_ROWS = 64


class SortedColumns(NamedTuple):
    """The stored values of some columns, end to end. A column's other cells are zero."""

    indptr: Ints
    ascending: Floats
    """With NaN last in each column."""
    n_rows: int


class Column(NamedTuple):
    """One column's cells that are not missing."""

    ascending: Floats
    """Those that are stored."""
    n_negative: int
    n_omitted: int
    """The zeros that are not stored."""
    size: int


def sorted_sparse(X: csr_array) -> SortedColumns:
    """Sort every column."""
    order = np.argsort(X.data)
    # Turning one long row into columns is a stable sort by column.
    by_column = csr_array((X.data[order], X.indices[order], [0, X.nnz]), (1, X.shape[1])).tocsc()
    return SortedColumns(by_column.indptr.astype(np.int64), by_column.data, X.shape[0])


def sorted_dense(by_column: Floats) -> SortedColumns:
    """Sort what `gather_columns` gave."""
    count, n_rows = by_column.shape
    return SortedColumns(np.arange(count + 1) * n_rows, np.sort(by_column).reshape(-1), n_rows)


def column_batches(X: Matrix, columns: Ints) -> Iterator[Ints]:
    """Cut some columns into runs that are small enough to copy."""
    count = max(_BATCH_CELLS // max(X.shape[0], 1), _LEAST_BATCH)
    return (columns[some] for some in blocks(len(columns), 1, count))


def gather_columns(X: Floats, columns: Ints) -> Floats:
    """Return some columns as rows, several times faster than `X[:, columns].T.copy()`."""
    by_column = np.empty((len(columns), len(X)))
    _gather(read_only(X), columns.astype(np.int64), by_column)
    return by_column


@kernel
def _gather(X: Floats, columns: Ints, by_column: Floats) -> None:
    for top in range(0, len(X), _BAND_ROWS):
        for place, j in enumerate(columns):
            for i in range(np.uint64(top), np.uint64(min(top + _BAND_ROWS, len(X)))):
                by_column[place, i] = X[i, np.uint64(j)]


@kernel
def column_at(columns: SortedColumns, j: int) -> Column:
    stored = columns.ascending[columns.indptr[j] : columns.indptr[j + 1]]
    n_negative, n_present = 0, len(stored)
    while n_present and np.isnan(stored[n_present - 1]):
        n_present -= 1
    n_omitted = columns.n_rows - len(stored)
    while n_omitted and n_negative < n_present and stored[n_negative] < 0:
        n_negative += 1
    return Column(stored[:n_present], n_negative, n_omitted, n_present + n_omitted)


@kernel
def ranked(column: Column, rank: int) -> float:
    """Return the value that has `rank` cells before it."""
    if rank < column.n_negative:
        return column.ascending[rank]
    rank -= column.n_omitted
    return column.ascending[rank] if rank >= column.n_negative else 0.0


@kernel
def count_below(column: Column, value: float) -> int:
    """Count the cells that are less than `value`."""
    low, high = 0, column.size
    while low < high:
        middle = (low + high) >> 1
        if ranked(column, middle) < value:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def count_equal(column: Column, value: float) -> int:
    return count_below(column, np.nextafter(value, np.inf)) - count_below(column, value)
