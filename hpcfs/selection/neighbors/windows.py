"""The kernels of Parzen selection: sums of a window over each query's neighbours.

A neighbour's *miss* is 1 if it is of another class than the query, and else 0. For a numeric target
it is the difference of their numbers. A query's *mean miss* weights these by the window.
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
    """Queries × neighbours."""
    misses: Floats
    excess: Floats
    """Each neighbour's squared distance, less that of the nearest."""


@kernel
def neighborhoods(
    queries: Ints, found: Ints, distances: Floats, y: Floats, are_classes: bool
) -> Neighborhoods:
    """Describe the rows that were `found` for each query."""
    misses, excess = np.empty(found.shape), np.empty(found.shape)
    for i, query in enumerate(queries):
        least = np.inf
        for place, row in enumerate(found[i]):
            gap, distance = y[np.uint32(row)] - y[query], distances[i, np.uint32(row)]
            misses[i, place] = min(abs(gap), 1.0) if are_classes else gap
            excess[i, place], least = distance, min(least, distance)
        for place in range(found.shape[1]):
            excess[i, place] -= least
    return Neighborhoods(queries, found, misses, excess)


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


def misses_by_sharpness(near: Neighborhoods) -> Floats:
    """Return the mean misses under the window exp(−s · excess): queries × `SHARPNESSES`."""
    means = np.empty((len(near.queries), len(SHARPNESSES)))
    for first in (0, 1):
        _sharpen(np.exp(-SHARPNESSES[first] * near.excess), near.misses, first, means)
    return means


@kernel(fastmath={"reassoc"})
def _sharpen(weights: Floats, misses: Floats, first: int, means: Floats) -> None:
    """Fill every other column of `means`. Squaring a weight doubles its sharpness, with no exp."""
    for i in range(len(weights)):
        for step in range(first, means.shape[1], 2):
            total = missed = 0.0
            for at in range(weights.shape[1]):
                weight = weights[i, at]
                total, missed = total + weight, missed + weight * misses[i, at]
                weights[i, at] = weight * weight
            means[i, step] = missed / total


@kernel
def mean_misses(
    cells: Cells, columns: Ints, near: Neighborhoods, window: Floats, sharpness: float
) -> Floats:
    """Return queries × `columns` of mean misses, each with that column added to the window."""
    means = np.empty((len(near.queries), len(columns)))
    for place, column in enumerate(columns):
        x, most = _standardised(cells, column)
        for i, query in enumerate(near.queries):
            total = missed = 0.0
            for at, row in enumerate(near.rows[i]):
                gap = _squared_gap(x[query], x[np.uint32(row)], most)
                weight = window[i, at] / (1 + sharpness / 8 * gap) ** 4
                total += weight
                missed += weight * near.misses[i, at]
            means[i, place] = missed / total
    return means


@kernel
def rough_losses(
    cells: Cells, near: Neighborhoods, window: Floats, sharpness: float, are_squared: bool
) -> Floats:
    """Return every column's `mean_misses` or their squares in float32, summed over the queries."""
    weights = np.where(window < _NEGLIGIBLE, 0.0, window).astype(np.float32)
    misses = near.misses.astype(np.float32)
    steepness = (sharpness / 8 / cells.unit**2).astype(np.float32)
    totals, losses = np.zeros((len(cells.tiles), LANES)), np.empty(LANES, np.float32)
    for t in range(len(cells.tiles)):
        tile = cells.tiles[t]
        is_plain = tile_is_plain(cells, t)
        limit, missing, steep = load(cells.limit, t), load(cells.missing, t), load(steepness, t)
        for i, query in enumerate(near.queries):
            own, missed, total = load(tile, query), splat(0), splat(0)
            for at in range(near.rows.shape[1]):
                gap = gaps(own, load(tile, near.rows[i, at]), limit, missing, is_plain)
                divisor = splat(1) + steep * gap * gap
                divisor = divisor * divisor
                weight = splat(weights[i, at]) / (divisor * divisor)
                total, missed = total + weight, missed + weight * splat(misses[i, at])
            mean = missed / total
            simd.store(losses, 0, mean * mean if are_squared else mean)
            for lane in range(LANES):
                totals[t, lane] += losses[lane]
    return totals.ravel()
