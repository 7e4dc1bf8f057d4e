"""A matrix's columns with their values in order, from which quantiles are read."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import Floats, Ints, Matrix, blocks, read_only
from hpcfs.core.jit import kernel

_BATCH_CELLS, _LEAST_BATCH = 1 << 19, 8
_BAND_ROWS = 64

_lookup = kernel(_nrt=False)
"""These make no array. Counting references to a `Column`'s would take longer than their work."""


class SortedColumns(NamedTuple):
    """The stored values of some columns, end to end. A column's other cells are zero."""

    indptr: Ints
    ascending: Floats
    """With NaN last in each column."""
    n_rows: int
    weights: Floats
    """Of each value's row. Empty if every row counts once."""
    weight: float
    """Of all the rows."""


class Column(NamedTuple):
    """One column's cells that are not missing."""

    ascending: Floats
    """Those that are stored."""
    n_negative: int
    n_omitted: int
    """The zeros that are not stored."""
    size: int
    weights: Floats
    before: Floats
    """The stored cells' weights, and their running total from 0. Empty if each counts once."""
    omitted_weight: float
    weight: float
    """Of all `size` cells."""


def sorted_sparse(X: csr_array, weights: Floats | None = None) -> SortedColumns:
    """Sort every column."""
    # The weights of equal values must come in one order, whichever columns are beside them.
    order = np.argsort(X.data, stable=weights is not None)
    carried = X.data[order] if weights is None else order
    # Turning one long row into columns is a stable sort by column.
    by_column = csr_array((carried, X.indices[order], [0, X.nnz]), (1, X.shape[1])).tocsc()
    indptr, carried, n_rows = by_column.indptr.astype(np.int64), by_column.data, X.shape[0]
    if weights is None:
        return SortedColumns(indptr, carried, n_rows, np.empty(0), float(n_rows))
    of_value = np.repeat(weights, np.diff(X.indptr))
    return SortedColumns(indptr, X.data[carried], n_rows, of_value[carried], weights.sum())


def sorted_dense(by_column: Floats, weights: Floats | None = None) -> SortedColumns:
    """Sort what `gather_columns` gave."""
    count, n_rows = by_column.shape
    indptr = np.arange(count + 1) * n_rows
    if weights is None:
        return SortedColumns(indptr, np.sort(by_column).ravel(), n_rows, np.empty(0), float(n_rows))
    order = np.argsort(by_column)
    ascending = np.take_along_axis(by_column, order, axis=1).ravel()
    return SortedColumns(indptr, ascending, n_rows, weights[order].ravel(), weights.sum())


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
    size, weights = n_present + n_omitted, columns.weights[columns.indptr[j] :][: len(stored)]
    before, omitted, weight = weights, float(n_omitted), float(size)
    if len(columns.weights):
        before = np.zeros(len(weights) + 1)
        for place, own in enumerate(weights):
            before[place + 1] = before[place] + own
        omitted = max(columns.weight - before[-1], 0.0) if n_omitted else 0.0
        weight = before[n_present] + omitted
    return Column(stored[:n_present], n_negative, n_omitted, size, weights, before, omitted, weight)


@_lookup
def stored_weight(column: Column, place: int) -> float:
    """Return the weight of `ascending[place]`."""
    return column.weights[place] if len(column.weights) else 1.0


@_lookup
def ranked(column: Column, rank: int) -> float:
    """Return the value that has `rank` cells before it."""
    if rank < column.n_negative:
        return column.ascending[rank]
    rank -= column.n_omitted
    return column.ascending[rank] if rank >= column.n_negative else 0.0


@_lookup
def weight_before(column: Column, rank: int) -> float:
    """Return the weight of the first `rank` cells. The omitted zeros share theirs equally."""
    if not len(column.before):
        return float(rank)
    zeros = min(max(rank - column.n_negative, 0), column.n_omitted)
    return column.before[rank - zeros] + column.omitted_weight * zeros / max(column.n_omitted, 1)


@_lookup
def quantile(column: Column, weight: float) -> float:
    """Return the last value that has at most `weight` before it."""
    if not len(column.before):
        return ranked(column, int(weight))
    low, high = 0, column.size - 1
    while low < high:
        middle = (low + high + 1) >> 1
        if weight_before(column, middle) <= weight:
            low = middle
        else:
            high = middle - 1
    return ranked(column, low)


@_lookup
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


@_lookup
def weight_of(column: Column, value: float) -> float:
    """Return the weight of the cells that equal `value`."""
    first, stop = count_below(column, value), count_below(column, np.nextafter(value, np.inf))
    return weight_before(column, stop) - weight_before(column, first)
