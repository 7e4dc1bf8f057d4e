"""Wild cells: the few that lie so far from the rest of their column that they would hide it.

Distances are from the column's median. Of its outermost cells, one is wild if it is over `GAP`
times as far out as the next, or over `REACH` times as far as the first cell inside them all. So is
every cell beyond it. A long tail with no such jump has none.
"""

from typing import NamedTuple

import numpy as np

from hpcfs.core.arrays import Floats, Mask
from hpcfs.core.jit import kernel
from hpcfs.data.sorted_columns import Column, count_equal, ranked

GAP = 5.0
REACH = 20.0
OUTER_SHARE = 0.005
"""The outermost cells: this share of all, or two, but at most a tenth of those off the median."""
_BAND_ROWS = 64


class Tamed(NamedTuple):
    """A column whose wild cells are limited to the range of the others."""

    low: float
    high: float
    n_wild: int
    mean: float
    deviation: float


@kernel
def tamed(column: Column) -> Tamed:
    """Describe a column that has at least one cell."""
    whole = _limited(column, 0, 0)
    if _stands_out(
        max(whole.high - whole.mean, whole.mean - whole.low), whole.deviation, column.size
    ):
        at_bottom, at_top = _count_wild(column)
        if at_bottom or at_top:
            return _limited(column, at_bottom, at_top)
    return whole


@kernel
def _limited(column: Column, at_bottom: int, at_top: int) -> Tamed:
    """Measure the cells from the median in units of the range, which keeps their digits."""
    low, high = ranked(column, at_bottom), ranked(column, column.size - 1 - at_top)
    median, span = ranked(column, column.size // 2), high - low or 1.0
    zero = (min(max(0.0, low), high) - median) / span
    total, squares = column.n_omitted * zero, column.n_omitted * zero * zero
    for x in column.ascending:
        x = (min(max(x, low), high) - median) / span
        total, squares = total + x, squares + x * x
    mean = total / column.size
    deviation = np.sqrt(squares / column.size - mean * mean)
    return Tamed(low, high, at_bottom + at_top, median + span * mean, span * deviation)


@kernel
def _stands_out(farthest: float, deviation: float, n_rows: int) -> bool:
    """Tell whether a cell is far enough from the mean to do harm. It takes no sorting.

    No cell can be over √n deviations out, so few rows have a lower bar.
    """
    return farthest > min(6.0, 0.8 * np.sqrt(n_rows)) * deviation


@kernel
def rule_out_wild(
    X: Floats, mean: Floats, deviation: Floats, low: Floats, high: Floats, is_tame: Mask
) -> None:
    """Keep in `is_tame` only the columns that surely have no wild cell, without sorting any.

    A column has none if many of its cells are a `GAP`th as far out as the farthest, wherever the
    median is. And that is within a deviation of the mean.
    """
    doubtful, count = np.empty(len(mean), np.int64), 0
    below, above, n_far = np.empty(len(mean)), np.empty(len(mean)), np.zeros(len(mean), np.int64)
    for j in range(len(mean)):
        farthest = max(high[j] - mean[j], mean[j] - low[j])
        if is_tame[j] and _stands_out(farthest, deviation[j], len(X)):
            least, most = mean[j] - deviation[j], mean[j] + deviation[j]
            below[j] = least - max(high[j] - least, least - low[j]) / GAP
            above[j] = most + max(high[j] - most, most - low[j]) / GAP
            doubtful[count], count = j, count + 1
    for top in range(0, len(X), _BAND_ROWS):
        before, count = count, 0
        for j in doubtful[:before]:
            for x in X[top : top + _BAND_ROWS, j]:
                n_far[j] += (x < below[j]) | (x > above[j])
            is_tame[j] = n_far[j] > _most_outer(len(X))
            doubtful[count], count = j, count + (not is_tame[j])


@kernel
def _most_outer(n_rows: int) -> int:
    return max(int(OUTER_SHARE * n_rows), 2)


@kernel
def _count_wild(column: Column) -> tuple[int, int]:
    """Count the wild cells at the bottom and at the top."""
    median = ranked(column, column.size // 2)
    outer = min(_most_outer(column.size), (column.size - count_equal(column, median)) // 10)
    # Walk inwards from both ends. Step t finds the cell that has t cells beyond it.
    distance, at_bottom = np.empty(outer + 1), np.zeros(outer + 2, np.int64)
    for t in range(outer + 1):
        below = median - ranked(column, at_bottom[t])
        above = ranked(column, column.size - 1 - (t - at_bottom[t])) - median
        distance[t], at_bottom[t + 1] = max(below, above), at_bottom[t] + (below > above)
    for count in range(outer, 0, -1):
        if distance[count - 1] > min(GAP * distance[count], REACH * distance[outer]):
            return at_bottom[count], count - at_bottom[count]
    return 0, 0
