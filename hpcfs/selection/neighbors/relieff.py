"""ReliefF: how much more a column differs between near rows of two classes than of one.

For a query of class a, with the gaps in column j averaged over its nearest rows of each class,

    weight(j) = Σ_{c ≠ a} prior_c / (1 − prior_a) · gap to class c − gap to class a

and a column's score is the mean over the queries. Rows are near by the sum of all their gaps.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from hpcfs.core import simd
from hpcfs.core.arrays import Array, Floats, Ints, Mask, blocks, starts
from hpcfs.core.jit import kernel
from hpcfs.data.dataset import Dataset
from hpcfs.data.numeric import fit_table_view
from hpcfs.data.profile import profile_of
from hpcfs.parallel.world import World
from hpcfs.selection.neighbors.cells import (
    LANES,
    Cells,
    Encoded,
    Slice,
    gaps,
    load,
    own_slice,
    share_cells,
    splat,
    tile_is_plain,
    unequal_share,
)
from hpcfs.selection.neighbors.nearest import nearest
from hpcfs.selection.neighbors.sample import Sample, draw_sample
from hpcfs.selection.protocol import Round, Task

NEIGHBORS = 10

STEPS = 65_520
"""A column's range is cut into so many steps, so that distances are whole and ties are exact.
Most small numbers divide it, which keeps the levels of a coarse column evenly spaced."""
_EXACT_COLUMNS = 2**24 // STEPS
"""How many columns' gaps float32 can add without rounding."""
_PARTS_OF_A_STEP = 2.0**20
"""Queries add to a score in these, as integers, so that their order cannot matter."""
_FAR_DEVIATIONS = 6.0
"""Wild cells are further out than this, even when they are 2% of a column."""
_BLOCK_CELLS = 1 << 19


def by_relieff(dataset: Dataset, task: Task, world: World) -> Iterator[Round]:
    sample = draw_sample(dataset, task, world).by_class()
    own = own_slice(sample, world)
    encode = partial(_in_steps, *_bounds(own, sample, dataset, world))
    cells, eligible = share_cells(sample, own, encode, task, world)
    usable, included = np.flatnonzero(eligible), sample.places(task.include)
    scores = _scores(cells, usable, sample, world)
    others = np.setdiff1d(usable, included)
    top = np.concatenate([included, others[np.argsort(-scores[others], kind="stable")]])[: task.k]
    return iter([Round(sample.columns[top], scores[top], *sample.points_to(top, task, world))])


def _bounds(own: Slice, sample: Sample, dataset: Dataset, world: World) -> Floats:
    """Return the low and the high ends of the slice's numeric columns, without their wild cells."""
    ends, in_doubt = np.zeros((2, len(own.columns))), np.zeros(len(own.columns), bool)
    numbers = np.setdiff1d(np.arange(len(own.columns)), list(own.table.preparation.categories))
    if len(numbers):
        figures = profile_of(own.table, numbers, World()).figures
        mean, deviation, low, high = (
            figures.mean,
            figures.deviation,
            figures.minimum,
            figures.maximum,
        )
        ends[:, numbers] = low, high
        in_doubt[numbers] = np.maximum(high - mean, mean - low) > _FAR_DEVIATIONS * deviation
    # A sample can catch too many wild cells for them to count as wild. All the rows will tell.
    doubted = world.concatenate(sample.columns[own.columns[in_doubt]])
    if len(doubted) and len(sample.y) < world.total(dataset.n_rows):
        view, mine = fit_table_view(dataset, doubted, world), world.own_rows(int(in_doubt.sum()))
        assert view.low is not None and view.high is not None
        ends[:, in_doubt] = ends[:, in_doubt].clip(view.low[mine], view.high[mine])
    return ends


def _in_steps(
    low: Floats, high: Floats, values: Floats, is_categorical: Mask, place: slice
) -> Encoded:
    """Encode columns so that their ends, or two categories, are `STEPS` apart.

    A missing cell is as far from any other as two random cells of its column are from each other.
    """
    low, high = low[place, np.newaxis], high[place, np.newaxis]
    columns = np.rint((values.clip(low, high) - low) / np.where(high > low, high - low, 1) * STEPS)
    columns[is_categorical] = 2 * STEPS * values[is_categorical]
    missing = np.zeros(len(values))
    for j in np.flatnonzero(np.isnan(values).any(axis=1)):
        missing[j] = (
            STEPS * unequal_share(values[j]) if is_categorical[j] else _mean_gap(columns[j])
        )
    whole = np.full(len(values), float(STEPS))
    return Encoded(columns, whole, whole, np.rint(missing))


def _mean_gap(column: Floats) -> float:
    """Return the mean of |a − b| over all pairs of the cells that are not missing."""
    ascending = np.sort(column[~np.isnan(column)])
    n = len(ascending)
    return float(2 * (ascending * (2 * np.arange(n) - n + 1)).sum() / max(n, 1) ** 2)


def _scores(cells: Cells, usable: Ints, sample: Sample, world: World) -> Floats:
    """Return every column's weight, with distances over the `usable` ones. Rows are by class."""
    _, y, sizes = np.unique(sample.y, return_inverse=True, return_counts=True)
    own, counts = sample.own_queries(world), np.minimum(sizes, NEIGHBORS)
    found = np.empty((len(own), counts.sum()), np.int32)
    for block in blocks(len(own), len(y), _BLOCK_CELLS):
        queries = own[block]
        distances = _distances(cells, usable, queries)
        distances[np.arange(len(queries)), queries] = np.inf  # Not its own neighbour.
        found[block] = nearest(distances, starts(sizes), counts, np.zeros_like(queries))
    totals = _weighted_gaps(cells, own, found, starts(counts), _class_weights(y[own], sizes))
    return world.reduce(totals) / (np.count_nonzero(sample.is_query) * STEPS * _PARTS_OF_A_STEP)


def _class_weights(y: Ints, sizes: Ints) -> Floats:
    """Return what the gap to one neighbour counts for: queries of classes y × its class."""
    weights = sizes / (sizes.sum() - sizes[y, np.newaxis]) / np.minimum(sizes, NEIGHBORS)
    weights[np.arange(len(y)), y] = -1 / np.clip(sizes[y] - 1, 1, NEIGHBORS)
    return weights


@kernel
def _distances(cells: Cells, columns: Ints, queries: Ints) -> Floats:
    """Return queries × rows: the sum of the gaps in some columns."""
    n_rows, n_queries = cells.columns.shape[1], -(-len(queries) // 4) * 4
    distances = np.zeros((len(queries), n_rows))
    # The cells of `LANES` rows, and of the queries, are copied together to stay in the cache.
    panel = np.zeros((_EXACT_COLUMNS, LANES), np.float32)
    own = np.zeros((n_queries, _EXACT_COLUMNS), np.float32)
    sums = np.empty((n_queries, LANES), np.float32)
    for first in range(0, len(columns), _EXACT_COLUMNS):
        some = columns[first : first + _EXACT_COLUMNS]
        limit, missing = cells.limit[some], cells.missing[some]
        is_plain = bool(cells.is_plain[some].all())
        for j, column in enumerate(some):
            for i, query in enumerate(queries):
                own[i, j] = cells.columns[column, query]
        for start in range(0, n_rows, LANES):
            count = min(LANES, n_rows - start)
            for j, column in enumerate(some):
                for lane in range(count):
                    panel[j, lane] = cells.columns[column, np.uint64(start + lane)]
            _sum_gaps(own, panel, limit, missing, is_plain, sums)
            for i in range(len(queries)):
                for lane in range(count):
                    distances[i, np.uint64(start + lane)] += sums[i, lane]
    return distances


@kernel
def _sum_gaps(
    own: Array, panel: Array, limits: Array, missings: Array, is_plain: bool, sums: Array
) -> None:
    """Fill `sums` with each query's distance to a panel's rows, for four queries at a time."""
    for four in range(len(own) // 4):
        i = 4 * four
        a = b = c = d = splat(0)
        for j in range(len(limits)):
            rows, limit, missing = load(panel, j), splat(limits[j]), splat(missings[j])
            a += gaps(splat(own[i, j]), rows, limit, missing, is_plain)
            b += gaps(splat(own[i + 1, j]), rows, limit, missing, is_plain)
            c += gaps(splat(own[i + 2, j]), rows, limit, missing, is_plain)
            d += gaps(splat(own[i + 3, j]), rows, limit, missing, is_plain)
        for place, total in enumerate((a, b, c, d)):
            simd.store(sums, i + place, total)


@kernel
def _weighted_gaps(cells: Cells, queries: Ints, found: Ints, edges: Ints, weights: Floats) -> Ints:
    """Return each column's weight summed over the queries, in `_PARTS_OF_A_STEP`.

    A query's neighbours of class c are those `found` from `edges[c]` to `edges[c + 1]`.
    """
    totals = np.zeros((len(cells.tiles), LANES), np.int64)
    of_class, of_query = np.empty(LANES, np.float32), np.empty(LANES)
    for t in range(len(cells.tiles)):
        tile = cells.tiles[t]
        limit, missing, is_plain = (
            load(cells.limit, t),
            load(cells.missing, t),
            tile_is_plain(cells, t),
        )
        for i, query in enumerate(queries):
            own = load(tile, query)
            of_query[:] = 0
            for c in range(len(edges) - 1):
                total = splat(0)
                for at in range(np.uint64(edges[c]), np.uint64(edges[c + 1])):
                    if found[i, at] != query:  # A small class is found whole.
                        total += gaps(own, load(tile, found[i, at]), limit, missing, is_plain)
                simd.store(of_class, 0, total)
                for lane in range(LANES):
                    of_query[lane] += weights[i, c] * of_class[lane]
            for lane in range(LANES):
                totals[t, lane] += np.int64(np.rint(of_query[lane] * _PARTS_OF_A_STEP))
    return totals.ravel()
