"""The kernels of Parzen selection: sums of a window over each query's neighbours.

A query's *miss share* is the part of its window's weight that lies on rows of other classes.
"""

from typing import NamedTuple

import numpy as np

from hpcfs.core import simd
from hpcfs.core.arrays import Floats, Ints
from hpcfs.core.jit import kernel
from hpcfs.selection.neighbors.cells import LANES, Cells, gaps, load, splat, tile_is_plain

MEAN_SQUARED_GAP = 2.0
"""Between two random cells of a standardised column. It is also that of a missing cell."""

SHARPNESSES = 2.0 ** (np.arange(-8, 9) / 2)
"""Each is twice the one that is two places before it."""

_NEGLIGIBLE = 1e-30
"""A weight that float32 can leave out, beside the nearest row's 1."""


class Neighborhoods(NamedTuple):
    """Some queries' nearest rows, under the columns chosen so far."""

    queries: Ints
    rows: Ints
    """Queries × neighbours. The hits, which are of the query's class, come first."""
    n_hits: Ints
    excess: Floats
    """Each neighbour's squared distance, less that of the nearest."""


@kernel
def neighborhoods(queries: Ints, found: Ints, distances: Floats, y: Ints) -> Neighborhoods:
    """Arrange the rows that were `found` for each query."""
    rows, excess = np.empty_like(found), np.empty(found.shape)
    n_hits = np.empty(len(queries), np.int64)
    for i, query in enumerate(queries):
        front, back, least = 0, found.shape[1] - 1, np.inf
        for row in found[i]:
            # Writing at both ends spares a branch that cannot be predicted.
            rows[i, front] = rows[i, back] = row
            excess[i, front] = excess[i, back] = distances[i, row]
            least = min(least, distances[i, row])
            is_hit = y[row] == y[query]
            front, back = front + is_hit, back - (not is_hit)
        n_hits[i] = front
        for place in range(found.shape[1]):
            excess[i, place] -= least
    return Neighborhoods(queries, rows, n_hits, excess)


@kernel(inline="always")
def _squared_gap(a: float, b: float, most: float) -> float:
    square = (a - b) * (a - b)
    return MEAN_SQUARED_GAP if np.isnan(square) else min(square, most)


@kernel
def _standardised(cells: Cells, column: int) -> tuple[Floats, float]:
    """Return a column in its units, and the largest squared gap that it can have."""
    unit = cells.unit[column]
    return cells.columns[column].astype(np.float64) / unit, (cells.limit[column] / unit) ** 2


@kernel
def add_distances(cells: Cells, column: int, queries: Ints, distances: Floats) -> None:
    """Add a column's squared gaps to the distances from each query to all rows."""
    x, most = _standardised(cells, column)
    for i, query in enumerate(queries):
        own, row = x[query], distances[i]
        for other in range(len(x)):
            row[other] += _squared_gap(own, x[other], most)


def hit_shares(near: Neighborhoods) -> Floats:
    """Return the share of hits under the window exp(−s · excess): queries × `SHARPNESSES`."""
    shares = np.empty((len(near.queries), len(SHARPNESSES)))
    for first in (0, 1):
        _sharpen(np.exp(-SHARPNESSES[first] * near.excess), near.n_hits, first, shares)
    return shares


@kernel(fastmath={"reassoc"})
def _sharpen(weights: Floats, n_hits: Ints, first: int, shares: Floats) -> None:
    """Fill every other column of `shares`. Squaring a weight doubles its sharpness, with no exp."""
    for i in range(len(weights)):
        for step in range(first, shares.shape[1], 2):
            hits = _sum_and_square(weights[i, : n_hits[i]])
            shares[i, step] = hits / (hits + _sum_and_square(weights[i, n_hits[i] :]))


@kernel(fastmath={"reassoc"}, inline="always")
def _sum_and_square(weights: Floats) -> float:
    total = 0.0
    for place in range(len(weights)):
        total += weights[place]
        weights[place] *= weights[place]
    return total


@kernel
def miss_shares(
    cells: Cells, columns: Ints, near: Neighborhoods, window: Floats, sharpness: float
) -> Floats:
    """Return queries × `columns` of miss shares, each with that column added to the window."""
    shares = np.empty((len(near.queries), len(columns)))
    for place, column in enumerate(columns):
        x, most = _standardised(cells, column)
        for i, query in enumerate(near.queries):
            total = misses = 0.0
            for at, row in enumerate(near.rows[i]):
                gap = _squared_gap(x[query], x[np.uint32(row)], most)
                weight = window[i, at] / (1 + sharpness / 8 * gap) ** 4
                total += weight
                misses += weight if at >= near.n_hits[i] else 0.0
            shares[i, place] = misses / total
    return shares


@kernel
def rough_miss_totals(
    cells: Cells, near: Neighborhoods, window: Floats, sharpness: float
) -> Floats:
    """Return every column's `miss_shares` in float32, summed over the queries."""
    weights = np.where(window < _NEGLIGIBLE, 0.0, window).astype(np.float32)
    steepness = (sharpness / 8 / cells.unit**2).astype(np.float32)
    totals, shares = np.zeros((len(cells.tiles), LANES)), np.empty(LANES, np.float32)
    for t in range(len(cells.tiles)):
        tile = cells.tiles[t]
        is_plain = tile_is_plain(cells, t)
        limit, missing, steep = load(cells.limit, t), load(cells.missing, t), load(steepness, t)
        for i, query in enumerate(near.queries):
            own, hits, total = load(tile, query), splat(0), splat(0)
            for start, stop in (0, near.n_hits[i]), (near.n_hits[i], near.rows.shape[1]):
                hits, total = total, splat(0)
                for at in range(np.uint64(start), np.uint64(stop)):
                    gap = gaps(own, load(tile, near.rows[i, at]), limit, missing, is_plain)
                    divisor = splat(1) + steep * gap * gap
                    divisor = divisor * divisor
                    total += splat(weights[i, at]) / (divisor * divisor)
            simd.store(shares, 0, total / (hits + total))
            for lane in range(LANES):
                totals[t, lane] += shares[lane]
    return totals.ravel()
