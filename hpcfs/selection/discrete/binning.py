"""A table's cells as levels: a number's bin, a category, or being missing."""

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import Floats, Ints, starts
from hpcfs.core.csr import Csr
from hpcfs.core.jit import kernel
from hpcfs.data.dataset import Dataset
from hpcfs.data.number_target import NumberTarget
from hpcfs.data.sorted_columns import (
    Column,
    SortedColumns,
    column_at,
    column_batches,
    count_below,
    gather_columns,
    quantile,
    ranked,
    sorted_dense,
    sorted_sparse,
    weight_of,
)
from hpcfs.data.wild_cells import tamed
from hpcfs.parallel.exchange import Piece
from hpcfs.parallel.world import World
from hpcfs.selection.criteria import BinningOptions
from hpcfs.selection.discrete import Discrete
from hpcfs.selection.discrete.bits import WORD, BitFeatures, count_words
from hpcfs.selection.discrete.listed import ABSENCE, PRESENCE, ListedFeatures
from hpcfs.selection.response import Response

MOST_BITS_PER_CELL = 48
"""With more levels or smaller classes than this allows, lists are quicker than bits."""


def binned(
    table: Dataset,
    piece: Piece,
    X: Csr | Floats,
    response: Response,
    options: BinningOptions,
    world: World,
) -> tuple[Discrete, Ints]:
    """Return this rank's piece of a table as features, and all columns' counts of levels.

    `response` is that of all the rows. Unless it is classes without weights, they are listed.
    """
    sizes, is_plain = np.bincount(response.y), response.is_plain
    response = response.take(np.arange(X.n_rows if isinstance(X, Csr) else len(X)))
    y, n_classes, weights = response.y, response.n_classes, response.weights
    if isinstance(X, Csr):
        features = _sparse_features(X.matrix(piece.width), response, options)
        return features, world.concatenate(np.diff(features.first_item))

    coded = [j - piece.start for j in table.preparation.categories if piece.start <= j < piece.stop]
    levels, own_counts = _dense_levels(X, coded, weights, options)
    counts = world.concatenate(own_counts)
    bits = WORD * count_words(sizes).sum() * counts.mean()
    if is_plain and bits <= MOST_BITS_PER_CELL * sizes.sum():
        return BitFeatures.of(levels, own_counts, y, n_classes), counts
    first_item = starts(own_counts)
    items = np.add(levels.T, first_item[:-1], dtype=np.int32, order="C").ravel()
    rows = Csr(np.arange(len(y) + 1) * piece.width, items, np.zeros(len(items)))
    roles = np.full(first_item[-1], PRESENCE, np.uint8)
    return ListedFeatures(rows, first_item, roles, y, n_classes), counts


def binned_target(
    target: NumberTarget, response: Response, options: BinningOptions, world: World
) -> Response:
    """Cut a number into bins as a column is, and return them as the classes of all the rows."""
    column = world.concatenate(target.y)[:, np.newaxis]
    (levels,), (count,) = _dense_levels(column, [], response.weights, options)
    return Response(levels.astype(np.int32), int(count), response.weights)


def _dense_levels(
    X: Floats, coded: list[int], weights: Floats | None, options: BinningOptions
) -> tuple[Ints, Ints]:
    """Return columns × rows of levels, and each column's count of them."""
    most_codes = max((np.nanmax(X[:, j], initial=0) for j in coded), default=0)
    levels = np.empty(X.shape[::-1], np.uint16 if most_codes < 2**16 - 1 else np.uint32)
    counts = np.empty(X.shape[1], np.int64)
    for columns in column_batches(X, np.delete(np.arange(X.shape[1]), coded)):
        values = gather_columns(X, columns)
        found, counts[columns], _ = _bins(values.ravel(), sorted_dense(values, weights), options)
        levels[columns] = found.reshape(values.shape)
    for j in coded:
        codes = np.nan_to_num(X[:, j] + 1).astype(np.int64)
        occurring = np.cumsum(np.bincount(codes) > 0)
        levels[j], counts[j] = occurring[codes] - 1, occurring[-1]
    return levels, counts


def _sparse_features(X: csr_array, response: Response, options: BinningOptions) -> ListedFeatures:
    """List only the cells outside the bin of zero. That bin's item stands for being outside it."""
    by_column, y = X.tocsc(), response.y
    levels, counts, zero_level = _bins(by_column.data, sorted_sparse(X, response.weights), options)
    first_item, column = starts(counts), np.repeat(np.arange(X.shape[1]), np.diff(by_column.indptr))
    listed, outside = levels != zero_level[column], first_item[:-1] + zero_level
    items = np.concatenate([(first_item[column] + levels)[listed], outside[column[listed]]])
    cells = np.ones(len(items)), (np.tile(by_column.indices[listed], 2), items)
    roles = np.full(first_item[-1], PRESENCE, np.uint8)
    roles[outside] = ABSENCE
    rows = Csr.of(csr_array(cells, shape=(len(y), len(roles))))
    return ListedFeatures(rows, first_item, roles, y, response.n_classes)


def _bins(
    values: Floats, columns: SortedColumns, options: BinningOptions
) -> tuple[Ints, Ints, Ints]:
    """Return the level of each value, and each column's count of levels and level of zero."""
    levels = np.zeros(len(values), np.uint16)
    counts, zero_level = np.zeros((2, len(columns.indptr) - 1), np.int64)
    by_width = options.binning == "width"
    _find_levels(values, columns, options.bins, by_width, levels, counts, zero_level)
    return levels, counts, zero_level


@kernel
def _find_levels(
    values: Floats,
    columns: SortedColumns,
    bins: int,
    by_width: bool,
    levels: Ints,
    counts: Ints,
    zero_level: Ints,
) -> None:
    edges = np.empty(2 * bins)
    for j in range(len(counts)):
        column, count = column_at(columns, j), 0
        first, stop = np.uint64(columns.indptr[j]), np.uint64(columns.indptr[j + 1])
        if column.size and by_width:
            low, high = tamed(column, False)[:2]
            count, zero_level[j] = bins if high > low else 1, _width_bin(0.0, low, high, bins)
            for p in range(first, stop):
                levels[p] = _width_bin(values[p], low, high, bins)
        elif column.size:
            count = _find_edges(column, bins, edges) + 1
            for edge in edges[: count - 1]:
                zero_level[j] += edge < 0
                for p in range(first, stop):
                    levels[p] += np.uint16(values[p] > edge)
        counts[j] = count + (column.size < columns.n_rows)
        if counts[j] > count:
            for p in range(first, stop):
                levels[p] = count if np.isnan(values[p]) else levels[p]


@kernel
def _width_bin(x: float, low: float, high: float, bins: int) -> int:
    return int(min(bins * ((x - low) / (high - low)), bins - 1)) if x > low and high > low else 0


@kernel
def _find_edges(column: Column, bins: int, edges: Floats) -> int:
    """List the largest value of each bin but the last, and count them.

    A value's bin is ⌊bins × the share of smaller cells⌋, unless it fills over a bin's share of the
    cells: then the smaller values in its bin are split off.
    """
    count, largest = 0, ranked(column, column.size - 1)
    for b in range(1, bins + 1):
        value = quantile(column, np.nextafter(min(b * column.weight / bins, column.weight), 0))
        is_common = weight_of(column, value) * bins > column.weight
        before = ranked(column, max(count_below(column, value) - 1, 0)) if is_common else value
        for edge in (before, value):
            if edge < largest and (not count or edge > edges[count - 1]):
                edges[count] = edge
                count += 1
    return count
