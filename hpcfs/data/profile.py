"""The mean, spread and range of each of a table's columns, and of each category's indicator.

Each rank gets all the rows of a slice of the columns, so no sum depends on the ranks. One quick
pass settles a *plain* column. Any other is sorted and examined: one that has a missing cell or may
have a wild one, and one whose sums lose their digits to a large offset or an extreme scale.
"""

from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import Floats, Ints, Mask, Matrix, read_only, starts
from hpcfs.core.csr import Csr
from hpcfs.core.jit import kernel
from hpcfs.data.class_sums import ClassSums, class_sums
from hpcfs.data.dataset import Dataset
from hpcfs.data.preparation import NUMERIC
from hpcfs.data.row_weights import RowWeights, or_ones
from hpcfs.data.sorted_columns import (
    SortedColumns,
    column_at,
    column_batches,
    gather_columns,
    ranked,
    sorted_dense,
    sorted_sparse,
    stored_weight,
)
from hpcfs.data.targets import Classes, Target
from hpcfs.data.wild_cells import marks_a_class, rule_out_wild, tamed
from hpcfs.parallel.exchange import Piece, deliver_columns, plan_dense, plan_pieces
from hpcfs.parallel.sums import sums_by_key
from hpcfs.parallel.world import World

LARGEST_OFFSET = 30.0
"""A plain column's mean is within this many deviations of zero."""
_PLAIN_SCALES = 1e-100, 1e100


class Figures(NamedTuple):
    """One entry for each column, with its wild cells limited and its missing ones at the mean."""

    mean: Floats
    deviation: Floats
    minimum: Floats
    maximum: Floats
    nonzeros: Floats
    """The weight of the rows in which it is not zero."""
    typical: Floats
    """The geometric mean of the non-zeros' sizes. Only for a sparse matrix."""
    n_wild: Floats
    wildest: Floats
    tame_low: Floats
    tame_high: Floats
    """Where there are wild cells, the range of the others."""
    needs_mending: Floats
    """1 if the column cannot be summed as it is stored."""

    @classmethod
    def zeros(cls, width: int) -> tuple[Floats, "Figures"]:
        """Return an array with a row for each figure, and those rows by name."""
        stacked = np.zeros((len(cls._fields), width))
        return stacked, cls(*stacked)


class Delivered(NamedTuple):
    """This rank's slice of a dense table, with the rows of all ranks."""

    plan: list[Piece]
    piece: Piece
    X: Floats
    y: Ints
    """The rows' classes. Under any other target, all are of one."""
    sums: ClassSums


@dataclass(frozen=True)
class Profile:
    """One entry for each number and each category. All but `delivered` is equal on every rank."""

    columns: Ints
    """The dataset's column behind each entry, ascending."""
    category: Ints
    figures: Figures
    weight: float
    """Of all the rows."""
    delivered: Delivered | None = None
    """Of dense columns that are all numbers, so that they need not be sent again."""


def profile_of(table: Dataset, columns: Ints, world: World) -> Profile:
    """Describe some ascending columns. Rows count by their weights, with a label or without."""
    categories, weights = table.preparation.categories, RowWeights.of(table.target, world)
    is_number = ~np.isin(columns, list(categories))
    numbers = columns[is_number]
    X = table.X if len(numbers) == table.n_features else _take(table.X, numbers)
    figures, delivered = _number_figures(X, table.target, weights.of_all_ranks(world), world)
    if is_number.all():
        category = np.full(len(columns), NUMERIC)
        return Profile(columns, category, Figures(*figures), weights.total, delivered)

    widths = np.ones(len(columns), np.int64)
    widths[~is_number] = [len(categories[j]) for j in columns[~is_number].tolist()]
    of_number = np.repeat(is_number, widths)
    category = np.arange(len(of_number)) - np.repeat(starts(widths)[:-1], widths)
    both = np.zeros((len(figures), len(of_number)))
    both[:, of_number] = figures
    both[:, ~of_number] = _indicator_figures(table, columns[~is_number], weights, world)
    category[of_number] = NUMERIC
    return Profile(np.repeat(columns, widths), category, Figures(*both), weights.total)


def _take(X: Matrix, columns: Ints) -> Matrix:
    return X[:, columns] if isinstance(X, csr_array) else X.take(columns, axis=1)


def _indicator_figures(table: Dataset, columns: Ints, weights: RowWeights, world: World) -> Floats:
    counts, totals = [], []
    for j in columns.tolist():
        codes = np.nan_to_num(table.X[:, j] + 1).astype(np.int64)  # A missing cell has 0.
        found = sums_by_key(codes, weights.own, 1 + len(table.preparation.categories[j]), world)
        counts.append(found[1:])
        totals.append(np.full(len(found) - 1, found.sum()))
    count = np.concatenate(counts)
    share, (stacked, figures) = count / np.concatenate(totals), Figures.zeros(len(count))
    figures.mean[:], figures.deviation[:] = share, np.sqrt(share * (1 - share))
    figures.minimum[:], figures.maximum[:], figures.nonzeros[:] = share == 1, share > 0, count
    return stacked


def _number_figures(
    X: Matrix, target: Target, weights: Floats | None, world: World
) -> tuple[Floats, Delivered | None]:
    """Return the `Figures` of all ranks' slices as rows, and this rank's slice if it is dense."""
    y = target.strata(world)
    if isinstance(X, csr_array):
        work = 1 + world.reduce(np.bincount(X.indices, minlength=X.shape[1]))
        piece, rows, y = deliver_columns(Csr.of(X), y, plan_pieces(work, 1, world.size), world)
        X, (own, _) = rows.matrix(piece.width), Figures.zeros(piece.width)
        _examine_columns(X, y, weights if len(y) else None, np.arange(piece.width), own)
        return np.hstack(world.allgather(own)), None

    plan = plan_dense(X.shape[1], world.size)
    piece, X, y = deliver_columns(X, y, plan, world)
    each = read_only(or_ones(weights, len(y))[: len(y)])  # A rank with no columns has no rows.
    n_classes = len(target.names) if isinstance(target, Classes) else 1
    classes = y.clip(0, n_classes - 1)
    sums = class_sums(X, classes, n_classes, each)
    own, figures = Figures.zeros(piece.width)
    figures.minimum[:], figures.maximum[:] = sums.minimum, sums.maximum
    figures.nonzeros[:] = sums.nonzeros
    with np.errstate(all="ignore"):  # What goes wrong here makes a column not plain.
        mean, mean_square = (reduce(np.add, by_class) / each.sum() for by_class in sums[:2])
        deviation = np.sqrt(mean_square - mean * mean)
    figures.mean[:], figures.deviation[:] = mean, deviation
    is_plain = _sums_keep_digits(figures)
    rule_out_wild(read_only(X), each, mean, deviation, sums.minimum, sums.maximum, is_plain)
    _examine_columns(X, y, weights, np.flatnonzero(~is_plain), own)
    whole = own if world.size == 1 else np.hstack(world.allgather(own))
    return whole, Delivered(plan, piece, X, classes, sums)


def _examine_columns(
    X: Matrix, y: Ints, weights: Floats | None, columns: Ints, stacked: Floats
) -> None:
    """Fill in the figures of some columns, and again for those whose wild cells mark a class."""
    figures = Figures(*stacked)
    for are_spared in (False, True):
        if isinstance(X, csr_array):
            some = X if len(columns) == X.shape[1] else X[:, columns]
            stacked[:, columns] = _examined(sorted_sparse(some, weights), True, are_spared)
        else:
            for batch in column_batches(X, columns):
                ascending = sorted_dense(gather_columns(X, batch), weights)
                stacked[:, batch] = _examined(ascending, False, are_spared)
        tame = figures.tame_low, figures.tame_high
        marks = marks_a_class(X, y, or_ones(weights, len(y)), *tame, figures.n_wild)
        if not len(columns := np.flatnonzero(marks)):
            break


def _examined(columns: SortedColumns, with_typical: bool, are_spared: bool) -> Floats:
    stacked, figures = Figures.zeros(len(columns.indptr) - 1)
    _examine(columns, with_typical, are_spared, figures)
    is_constant = (figures.deviation == 0) & (np.abs(figures.mean) < _PLAIN_SCALES[1])
    figures.needs_mending[~(is_constant | _sums_keep_digits(figures))] = True
    return stacked


def _sums_keep_digits(figures: Figures) -> Mask:
    in_range = (_PLAIN_SCALES[0] < figures.deviation) & (figures.deviation < _PLAIN_SCALES[1])
    return in_range & (np.abs(figures.mean) <= LARGEST_OFFSET * figures.deviation)


@kernel
def _examine(
    columns: SortedColumns, with_typical: bool, are_spared: bool, figures: Figures
) -> None:
    for j in range(len(figures.mean)):
        column = column_at(columns, j)
        if not column.size:
            figures.needs_mending[j] = True
            continue
        tame_low, tame_high, low, high, n_wild, mean, deviation = tamed(column, are_spared)
        figures.tame_low[j], figures.tame_high[j] = tame_low, tame_high
        missing = max(columns.weight - column.weight, 0.0) if column.size < columns.n_rows else 0.0
        present = column.weight / (column.weight + missing)
        figures.mean[j], figures.deviation[j] = mean, deviation * np.sqrt(present)
        figures.minimum[j], figures.maximum[j], figures.n_wild[j] = low, high, n_wild
        first, last = ranked(column, 0), ranked(column, column.size - 1)
        figures.wildest[j] = first if tame_low - first > last - tame_high else last
        figures.needs_mending[j] = n_wild > 0 or column.size < columns.n_rows
        nonzeros = logs = 0.0
        for place, x in enumerate(column.ascending):
            size, weight = abs(min(max(x, low), high)), stored_weight(column, place)
            nonzeros += weight * (size > 0)
            logs += weight * np.log(size) if with_typical and size > 0 else 0.0
        figures.nonzeros[j] = nonzeros + missing * (mean != 0)
        figures.typical[j] = np.exp(logs / (nonzeros or 1.0))
