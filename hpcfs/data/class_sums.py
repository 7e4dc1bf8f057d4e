"""One pass over dense rows that finds each column's sums by class, and its range."""

from typing import NamedTuple

import numpy as np

from hpcfs.core.arrays import Floats, Ints, read_only
from hpcfs.core.jit import kernel
from hpcfs.core.simd import (
    add_to,
    aligned_zeros,
    larger,
    prefetch,
    store,
    vector_type,
    where_positive,
)
from hpcfs.data.row_weights import or_ones

LANES = 8
load, splat = vector_type(np.float64, LANES)

_TILE_ROWS, _TILE_STRIPS = 8, 256
"""A *strip* is `LANES` columns. The processor reads ahead in only so many rows at once."""


class ClassSums(NamedTuple):
    """Weighted sums down the columns, in the order of the rows."""

    total: Floats
    squares: Floats
    """Classes × columns, like `total`."""
    minimum: Floats
    maximum: Floats
    nonzeros: Floats


def class_sums(X: Floats, y: Ints, n_classes: int, weights: Floats | None = None) -> ClassSums:
    """Sum the rows by class. A missing cell makes its sums NaN."""
    width, strips = X.shape[1], -(-X.shape[1] // LANES)
    by_class, overall = aligned_zeros(2, n_classes, strips, LANES), aligned_zeros(3, strips, LANES)
    overall[:2] = -np.inf
    # A row's last strip reads on into the next row, so the last rows need padding.
    n_last = -(-LANES // max(width, 1))
    cells, y, split = X.reshape(-1), y.astype(np.int32, copy=False), max(len(X) - n_last, 0)
    padded = np.append(cells[split * width :], np.zeros(LANES))
    weights = read_only(or_ones(weights, len(X)))
    _add_rows(read_only(cells), width, y[:split], weights[:split], *by_class, *overall)
    _add_rows(read_only(padded), width, y[split:], weights[split:], *by_class, *overall)
    total, squares = by_class.reshape(2, n_classes, -1)[..., :width]
    lowest_negated, highest, nonzeros = overall.reshape(3, -1)[:, :width]
    return ClassSums(total, squares, -lowest_negated, highest, nonzeros)


@kernel
def _add_rows(
    cells: Floats,
    width: int,
    y: Ints,
    weights: Floats,
    total: Floats,
    squares: Floats,
    lowest_negated: Floats,
    highest: Floats,
    nonzeros: Floats,
) -> None:
    strips = len(nonzeros)
    ahead = _TILE_ROWS * width if strips <= _TILE_STRIPS else 0
    for first in range(0, strips, _TILE_STRIPS):
        for top in range(0, len(y), _TILE_ROWS):
            for strip in range(first, min(first + _TILE_STRIPS, strips)):
                low, high = load(lowest_negated, strip), load(highest, strip)
                count = load(nonzeros, strip)
                for i in range(top, min(top + _TILE_ROWS, len(y))):
                    at = i * width + strip * LANES
                    prefetch(cells, at + ahead, 1)
                    x, weight = load(cells[np.uint64(at) :], 0), splat(weights[np.uint64(i)])
                    add_to(total, y[i] * strips + strip, weight * x)
                    add_to(squares, y[i] * strips + strip, weight * x * x)
                    negated = splat(0.0) - x
                    low, high = larger(negated, low), larger(x, high)
                    count += where_positive(larger(x, negated), weight)
                store(lowest_negated, strip, low)
                store(highest, strip, high)
                store(nonzeros, strip, count)
