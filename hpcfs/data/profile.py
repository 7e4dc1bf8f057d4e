"""The mean, spread and range of each of a table's columns, and of each category's indicator.

Each rank gets all the rows of a slice of the columns, so no sum depends on the ranks. One quick
pass settles a *plain* column. Any other is sorted and examined: one that has a missing cell or may
have a wild one, and one whose sums lose their digits to a large offset or an extreme scale.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import Floats, Ints, Mask, Matrix, read_only, starts
from hpcfs.core.csr import Csr
from hpcfs.core.jit import kernel
from hpcfs.data.dataset import Dataset
from hpcfs.data.preparation import NUMERIC
from hpcfs.data.sorted_columns import (
    Column,
    SortedColumns,
    column_at,
    column_batches,
    count_equal,
    gather_columns,
    ranked,
    sorted_dense,
    sorted_sparse,
)
from hpcfs.data.wild_cells import count_wild, stands_out
from hpcfs.parallel.exchange import Piece, deliver_columns
from hpcfs.parallel.world import World

LARGEST_OFFSET = 30.0
"""A plain column's mean is within this many deviations of zero."""
_PLAIN_SCALES = 1e-100, 1e100
_TILE_COLUMNS = 512


class Figures(NamedTuple):
    """One entry for each column, with its wild cells limited and its missing ones at the mean."""

    mean: Floats
    deviation: Floats
    minimum: Floats
    maximum: Floats
    nonzeros: Floats
    typical: Floats
    """The geometric mean of the non-zeros' sizes. Only for a sparse matrix."""
    n_wild: Floats
    wildest: Floats
    is_odd: Floats
    """1 if the column cannot be summed as it is stored."""


class ClassSums(NamedTuple):
    """Sums down the columns of dense rows, in the rows' order."""

    total: Floats
    squares: Floats
    """Classes × columns, like `total`."""
    minimum: Floats
    maximum: Floats
    nonzeros: Floats


@dataclass(frozen=True)
class Profile:
    """One entry for each number and each category. All but `as_stored` is equal on every rank."""

    columns: Ints
    """The dataset's column behind each entry, ascending."""
    category: Ints
    figures: Figures
    as_stored: tuple[Piece, Floats, Ints, ClassSums] | None
    """Where a dense table is all plain numbers: this rank's slice, its classes and its sums."""


def profile_of(table: Dataset, columns: Ints, world: World) -> Profile:
    """Describe some ascending columns. Rows without labels count like the others."""
    categories = table.preparation.categories
    is_number = ~np.isin(columns, list(categories))
    numbers = columns[is_number]
    X = table.X if len(numbers) == table.n_features else _take(table.X, numbers)
    figures, as_stored = _number_figures(X, np.maximum(table.classes.y, 0), table, world)
    if is_number.all():
        plain = None if figures[Figures._fields.index("is_odd")].any() else as_stored
        return Profile(columns, np.full(len(columns), NUMERIC), Figures(*figures), plain)

    widths = np.ones(len(columns), np.int64)
    widths[~is_number] = [len(categories[j]) for j in columns[~is_number].tolist()]
    of_number = np.repeat(is_number, widths)
    category = np.arange(len(of_number)) - np.repeat(starts(widths)[:-1], widths)
    both = np.zeros((len(figures), len(of_number)))
    both[:, of_number] = figures
    both[:, ~of_number] = _indicator_figures(table, columns[~is_number], world)
    category[of_number] = NUMERIC
    return Profile(np.repeat(columns, widths), category, Figures(*both), None)


def class_sums(X: Floats, y: Ints, n_classes: int) -> ClassSums:
    """Sum dense rows by class. A missing cell makes its sums NaN."""
    low, high = np.full(X.shape[1], np.inf), np.full(X.shape[1], -np.inf)
    sums = ClassSums(*np.zeros((2, n_classes, X.shape[1])), low, high, np.zeros(X.shape[1]))
    _add_rows(read_only(X), y.astype(np.int32, copy=False), sums)
    return sums


def _take(X: Matrix, columns: Ints) -> Matrix:
    return X[:, columns] if isinstance(X, csr_array) else X.take(columns, axis=1)


def _indicator_figures(table: Dataset, columns: Ints, world: World) -> Floats:
    counts = []
    for j in columns.tolist():
        codes = np.nan_to_num(table.X[:, j], nan=-1).astype(np.int64)
        counts.append(np.bincount(codes[codes >= 0], None, len(table.preparation.categories[j])))
    count = world.reduce(np.concatenate(counts))
    share, none = count / world.total(table.n_rows), np.zeros(len(count))
    deviation = np.sqrt(share * (1 - share))
    return np.array([share, deviation, share == 1, share > 0, count, none + 1, none, none, none])


def _number_figures(
    X: Matrix, y: Ints, table: Dataset, world: World
) -> tuple[Floats, tuple[Piece, Floats, Ints, ClassSums] | None]:
    """Return the `Figures` of all ranks' slices as rows, and this rank's slice if it is dense."""
    if isinstance(X, csr_array):
        work = 1 + world.reduce(np.bincount(X.indices, minlength=X.shape[1]))
        piece, rows, y = deliver_columns(Csr.of(X), y, work, world)
        own = _examined(sorted_sparse(rows.matrix(piece.width)), with_typical=True)
        return np.hstack(world.allgather(own)), None

    piece, X, y = deliver_columns(X, y, np.ones(X.shape[1], np.int64), world)
    sums = class_sums(X, y, len(table.classes.names))
    own, is_settled = np.zeros((len(Figures._fields), piece.width)), np.empty(piece.width, bool)
    _settle(sums, len(X), Figures(*own), is_settled)
    for columns in column_batches(X, np.flatnonzero(~is_settled)):
        own[:, columns] = _examined(sorted_dense(gather_columns(X, columns)), with_typical=False)
    return (own if world.size == 1 else np.hstack(world.allgather(own))), (piece, X, y, sums)


def _examined(columns: SortedColumns, with_typical: bool) -> Floats:
    figures = np.zeros((len(Figures._fields), len(columns.indptr) - 1))
    _examine(columns, with_typical, Figures(*figures))
    return figures


@kernel
def _add_rows(X: Floats, y: Ints, sums: ClassSums) -> None:
    for left in range(0, X.shape[1], _TILE_COLUMNS):
        first, stop = np.uint64(left), np.uint64(min(left + _TILE_COLUMNS, X.shape[1]))
        for i in range(len(X)):
            c = np.uint32(y[i])
            for j in range(first, stop):
                x = X[i, j]
                sums.total[c, j] += x
                sums.squares[c, j] += x * x
                sums.minimum[j] = x if x < sums.minimum[j] else sums.minimum[j]
                sums.maximum[j] = x if x > sums.maximum[j] else sums.maximum[j]
                sums.nonzeros[j] += 1.0 if x != 0 else 0.0


@kernel
def _is_plain(mean: float, deviation: float) -> bool:
    in_range = _PLAIN_SCALES[0] < deviation < _PLAIN_SCALES[1]
    return in_range and abs(mean) <= LARGEST_OFFSET * deviation


@kernel
def _settle(sums: ClassSums, n_rows: int, figures: Figures, is_settled: Mask) -> None:
    """Find the figures from the sums, and say for which columns they can be trusted."""
    for j in range(len(is_settled)):
        total = squares = 0.0
        for c in range(len(sums.total)):
            total += sums.total[c, j]
            squares += sums.squares[c, j]
        mean, low, high = total / n_rows, sums.minimum[j], sums.maximum[j]
        deviation = np.sqrt(squares / n_rows - mean * mean)
        is_tame = not stands_out(max(high - mean, mean - low), deviation, n_rows)
        is_settled[j] = is_tame and _is_plain(mean, deviation)
        figures.mean[j], figures.deviation[j] = mean, deviation
        figures.minimum[j], figures.maximum[j], figures.nonzeros[j] = low, high, sums.nonzeros[j]


@kernel
def _spread(column: Column, low: float, high: float, n_rows: int) -> tuple[float, float]:
    """Return the mean and deviation of the cells, once limited to `low` and `high`.

    They are measured from the median in units of the range, which keeps their digits.
    """
    median, span = ranked(column, column.size // 2), high - low
    if span == 0:
        return median, 0.0
    zero = (min(max(0.0, low), high) - median) / span
    total = column.n_omitted * zero
    for x in column.ascending:
        total += (min(max(x, low), high) - median) / span
    mean = total / column.size
    squares = column.n_omitted * (zero - mean) ** 2
    for x in column.ascending:
        squares += ((min(max(x, low), high) - median) / span - mean) ** 2
    return median + span * mean, span * np.sqrt(squares / n_rows)


@kernel
def tame_range(column: Column) -> tuple[float, float, int]:
    """Return the range of the cells that are not wild, and how many are."""
    low, high = ranked(column, 0), ranked(column, column.size - 1)
    mean, deviation = _spread(column, low, high, column.size)
    if not stands_out(max(high - mean, mean - low), deviation, column.size):
        return low, high, 0
    below, above = count_wild(column)
    return ranked(column, below), ranked(column, column.size - 1 - above), below + above


@kernel
def _examine(columns: SortedColumns, with_typical: bool, figures: Figures) -> None:
    n_rows = columns.n_rows
    for j in range(len(figures.mean)):
        column = column_at(columns, j)
        if not column.size:
            figures.is_odd[j] = True
            continue
        low, high, n_wild = tame_range(column)
        mean, deviation = _spread(column, low, high, n_rows)
        figures.mean[j], figures.deviation[j] = mean, deviation
        figures.minimum[j], figures.maximum[j], figures.n_wild[j] = low, high, n_wild
        first, last = ranked(column, 0), ranked(column, column.size - 1)
        figures.wildest[j] = first if low - first > last - high else last
        nonzeros = column.size - count_equal(column, 0.0)
        figures.nonzeros[j] = nonzeros + (n_rows - column.size) * (mean != 0)
        is_plain = _is_plain(mean, deviation) or (low == high and abs(low) < _PLAIN_SCALES[1])
        figures.is_odd[j] = n_wild > 0 or column.size < n_rows or not is_plain
        if with_typical and nonzeros:
            logs = 0.0
            for x in column.ascending:
                logs += np.log(min(abs(x), max(high, -low)))
            figures.typical[j] = np.exp(logs / nonzeros)
