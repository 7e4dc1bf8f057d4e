"""Wild cells: the few that lie so far from the rest of their column that they would hide it.

Distances are from the column's median. Of its outermost cells, one is wild if it is over `GAP`
times as far out as the next, or much farther than the column's tail would lead one to expect. So is
every cell beyond it. docs/tables.md has the rule in full.
"""

from typing import NamedTuple

import numpy as np

from hpcfs.core.arrays import Floats, Ints, Mask, Matrix
from hpcfs.core.jit import kernel
from hpcfs.data.matrices import dense_columns
from hpcfs.data.sorted_columns import Column, count_equal, ranked

GAP = 5.0
LEAST_REACH, MOST_REACH = 4.0, 20.0
"""How many times as far out as the first cell inside the outermost a tame one may be: the least
for a short tail, and the most for a long one."""
OUTER_SHARE = 0.005
MARGIN = 3.0
"""Wild cells stay this many deviations beyond the others, since they may still tell something."""
FEWEST_MARKS = 3
_BAND_ROWS = 64


class Tamed(NamedTuple):
    """A column whose wild cells are limited."""

    low: float
    high: float
    """The range of the cells that are not wild."""
    minimum: float
    maximum: float
    """The range of all cells, once limited."""
    n_wild: int
    mean: float
    deviation: float


@kernel
def tamed(column: Column, is_spared: bool) -> Tamed:
    """Describe a column that has at least one cell. One that is spared has none that is wild."""
    first, last = ranked(column, 0), ranked(column, column.size - 1)
    mean, deviation = _spread(column, first, last)
    at_bottom = at_top = 0
    if not is_spared and _stands_out(max(last - mean, mean - first), deviation, column.size):
        at_bottom, at_top = _count_wild(column)
    low, high = ranked(column, at_bottom), ranked(column, column.size - 1 - at_top)
    if at_bottom or at_top:
        margin = MARGIN * _spread(column, low, high)[1]
        first, last = max(first, low - margin), min(last, high + margin)
        mean, deviation = _spread(column, first, last)
    return Tamed(low, high, first, last, at_bottom + at_top, mean, deviation)


@kernel
def _spread(column: Column, low: float, high: float) -> tuple[float, float]:
    """Return the mean and the deviation of the cells, once limited to a range.

    They are measured from the median in units of the range, which keeps their digits.
    """
    median, span = ranked(column, column.size // 2), high - low or 1.0
    zero = (min(max(0.0, low), high) - median) / span
    total, squares = column.n_omitted * zero, column.n_omitted * zero * zero
    for x in column.ascending:
        x = (min(max(x, low), high) - median) / span
        total, squares = total + x, squares + x * x
    mean = total / column.size
    return median + span * mean, span * np.sqrt(squares / column.size - mean * mean)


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

    A column has none if many of its cells are a quarter as far out as the farthest, wherever the
    median is. And that is within a deviation of the mean.
    """
    doubtful, count = np.empty(len(mean), np.int64), 0
    below, above, n_far = np.empty(len(mean)), np.empty(len(mean)), np.zeros(len(mean), np.int64)
    for j in range(len(mean)):
        farthest = max(high[j] - mean[j], mean[j] - low[j])
        if is_tame[j] and _stands_out(farthest, deviation[j], len(X)):
            least, most = mean[j] - deviation[j], mean[j] + deviation[j]
            below[j] = least - max(high[j] - least, least - low[j]) / LEAST_REACH
            above[j] = most + max(high[j] - most, most - low[j]) / LEAST_REACH
            doubtful[count], count = j, count + 1
    for top in range(0, len(X), _BAND_ROWS):
        before, count = count, 0
        for j in doubtful[:before]:
            for x in X[top : top + _BAND_ROWS, j]:
                n_far[j] += (x < below[j]) | (x > above[j])
            is_tame[j] = n_far[j] > _most_outer(len(X))
            doubtful[count], count = j, count + (not is_tame[j])


def marks_a_class(X: Matrix, y: Ints, low: Floats, high: Floats, n_wild: Floats) -> Mask:
    """Tell in which columns the cells outside a range are in most of the rows of one class."""
    sizes, marks = np.bincount(y[y >= 0]), np.zeros(len(low), bool)
    enough = np.maximum(sizes // 2 + 1, FEWEST_MARKS)
    columns = np.flatnonzero(n_wild >= enough.min(initial=len(y) + 1))
    for c in np.flatnonzero(enough <= n_wild.max(initial=0)):
        values = dense_columns(X[y == c], columns)
        n_outside = ((values < low[columns]) | (values > high[columns])).sum(axis=0)
        marks[columns] |= n_outside >= enough[c]
    return marks


@kernel
def _most_outer(n_rows: int) -> int:
    return max(int(OUTER_SHARE * n_rows), 2)


@kernel
def _count_wild(column: Column) -> tuple[int, int]:
    """Count the wild cells at the bottom and at the top."""
    median = ranked(column, column.size // 2)
    n_off = column.size - count_equal(column, median)
    outer, tenth = min(_most_outer(column.size), n_off // 3, n_off - 9), n_off // 10
    if outer <= 0:
        return 0, 0
    # Walk inwards from both ends. Step t finds the cell that has t cells beyond it.
    steps = max(outer, tenth) + 1
    distance, at_bottom = np.empty(steps), np.zeros(steps + 1, np.int64)
    for t in range(steps):
        below = median - ranked(column, at_bottom[t])
        above = ranked(column, column.size - 1 - (t - at_bottom[t])) - median
        distance[t], at_bottom[t + 1] = max(below, above), at_bottom[t] + (below > above)
    inside, reach = distance[min(outer, tenth)], MOST_REACH
    if 2 * n_off > column.size:
        reach = min(max((inside / distance[tenth]) ** 3, LEAST_REACH), MOST_REACH)
    for count in range(outer, 0, -1):
        if distance[count - 1] > min(GAP * distance[count], reach * inside):
            return at_bottom[count], count - at_bottom[count]
    return 0, 0
