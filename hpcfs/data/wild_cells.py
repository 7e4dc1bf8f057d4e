"""Wild cells: the few that lie so far from the rest of their column that they would hide it.

Distances are from the column's median. Of its outermost cells, one is wild if it is over `GAP`
times as far out as the next, or much farther than the column's tail would lead one to expect. So is
every cell beyond it. docs/tables.md has the rule in full. Wherever it counts cells, each counts for
its weight.
"""

from typing import NamedTuple

import numpy as np

from hpcfs.core.arrays import Floats, Ints, Mask, Matrix
from hpcfs.core.jit import kernel
from hpcfs.data.matrices import dense_columns
from hpcfs.data.sorted_columns import (
    Column,
    quantile,
    ranked,
    stored_weight,
    weight_before,
    weight_of,
)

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
    if not is_spared and _stands_out(max(last - mean, mean - first), deviation, column.weight):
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
    median, span = quantile(column, column.weight / 2), high - low or 1.0
    zero = (min(max(0.0, low), high) - median) / span
    total, squares = column.omitted_weight * zero, column.omitted_weight * zero * zero
    for place, x in enumerate(column.ascending):
        x, weight = (min(max(x, low), high) - median) / span, stored_weight(column, place)
        total, squares = total + weight * x, squares + weight * x * x
    mean = total / column.weight
    return median + span * mean, span * np.sqrt(squares / column.weight - mean * mean)


@kernel
def _stands_out(farthest: float, deviation: float, n_rows: float) -> bool:
    """Tell whether a cell is far enough from the mean to do harm. It takes no sorting.

    No cell can be over √n deviations out, so few rows have a lower bar.
    """
    return farthest > min(6.0, 0.8 * np.sqrt(n_rows)) * deviation


@kernel
def rule_out_wild(
    X: Floats,
    weights: Floats,
    mean: Floats,
    deviation: Floats,
    low: Floats,
    high: Floats,
    is_tame: Mask,
) -> None:
    """Keep in `is_tame` only the columns that surely have no wild cell, without sorting any.

    A column has none if many of its cells are a quarter as far out as the farthest, wherever the
    median is. And that is within a deviation of the mean.
    """
    doubtful, count, n_rows = np.empty(len(mean), np.int64), 0, 0.0
    for weight in weights:  # With `weights.sum()`, loading this kernel would import scipy.linalg.
        n_rows += weight
    below, above, n_far = np.empty(len(mean)), np.empty(len(mean)), np.zeros(len(mean))
    for j in range(len(mean)):
        farthest = max(high[j] - mean[j], mean[j] - low[j])
        if is_tame[j] and _stands_out(farthest, deviation[j], n_rows):
            least, most = mean[j] - deviation[j], mean[j] + deviation[j]
            below[j] = least - max(high[j] - least, least - low[j]) / LEAST_REACH
            above[j] = most + max(high[j] - most, most - low[j]) / LEAST_REACH
            doubtful[count], count = j, count + 1
    for top in range(0, len(X), _BAND_ROWS):
        before, count = count, 0
        for j in doubtful[:before]:
            for i in range(top, min(top + _BAND_ROWS, len(X))):
                n_far[j] += weights[i] * ((X[i, j] < below[j]) | (X[i, j] > above[j]))
            is_tame[j] = n_far[j] > _most_outer(n_rows)
            doubtful[count], count = j, count + (not is_tame[j])


def marks_a_class(
    X: Matrix, y: Ints, weights: Floats, low: Floats, high: Floats, n_wild: Floats
) -> Mask:
    """Tell in which columns the cells outside a range are in most of the rows of one class."""
    marks, most_outside = np.zeros(len(low), bool), n_wild * weights.max(initial=0)
    if not n_wild.any():
        return marks
    enough = np.maximum(np.bincount(y[y >= 0], weights[y >= 0]) // 2 + 1, FEWEST_MARKS)
    columns = np.flatnonzero(most_outside >= enough.min(initial=np.inf))
    for c in np.flatnonzero(enough <= most_outside.max()):
        values = dense_columns(X[y == c], columns)
        rows, outside = np.nonzero((values < low[columns]) | (values > high[columns]))
        marks[columns] |= np.bincount(outside, weights[y == c][rows], len(columns)) >= enough[c]
    return marks


@kernel
def _most_outer(n_rows: float) -> float:
    return max(np.floor(OUTER_SHARE * n_rows), 2.0)


@kernel
def _count_wild(column: Column) -> tuple[int, int]:
    """Count the wild cells at the bottom and at the top."""
    median = quantile(column, column.weight / 2)
    n_off = column.weight - weight_of(column, median)
    outer, tenth = min(_most_outer(column.weight), n_off // 3, n_off - 9), n_off // 10
    if outer <= 0:
        return 0, 0
    # Walk inwards from both ends. Step t finds the cell that has t cells beyond it.
    distance, at_bottom = np.empty(column.size), np.empty(column.size, np.int64)
    bottom = at_outer = at_tenth = 0
    for t in range(column.size):
        top = column.size - (t - bottom)
        beyond = weight_before(column, bottom) + column.weight - weight_before(column, top)
        if beyond > max(outer, tenth):
            break
        at_outer, at_tenth = t if beyond <= outer else at_outer, t if beyond <= tenth else at_tenth
        below, above = median - ranked(column, bottom), ranked(column, top - 1) - median
        distance[t], at_bottom[t] = max(below, above), bottom
        bottom += below > above
    inside, reach = distance[min(at_outer, at_tenth)], MOST_REACH
    if 2 * n_off > column.weight:
        reach = min(max((inside / distance[at_tenth]) ** 3, LEAST_REACH), MOST_REACH)
    for count in range(at_outer, 0, -1):
        if distance[count - 1] > min(GAP * distance[count], reach * inside):
            return at_bottom[count], count - at_bottom[count]
    return 0, 0
