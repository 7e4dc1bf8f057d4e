"""Wild cells: the few that lie so far from the rest of their column that they would hide it.

Distances are from the column's median. Of its outermost cells, one is wild if it is over `GAP`
times as far out as the next, or over `REACH` times as far as the first cell inside them all. So is
every cell beyond it. A long tail with no such jump has none.
"""

import numpy as np

from hpcfs.core.jit import kernel
from hpcfs.data.sorted_columns import Column, count_equal, ranked

GAP = 5.0
REACH = 20.0
OUTER_SHARE = 0.005
"""The outermost cells: this share of all, or two, but at most a tenth of those off the median."""


@kernel
def stands_out(farthest: float, deviation: float, n_rows: int) -> bool:
    """Tell whether a cell is far enough from the mean to do harm. It takes no sorting.

    No cell can be over √n deviations out, so few rows have a lower bar.
    """
    return farthest > min(6.0, 0.8 * np.sqrt(n_rows)) * deviation


@kernel
def count_wild(column: Column) -> tuple[int, int]:
    """Count the wild cells at the bottom and at the top."""
    median = ranked(column, column.size // 2)
    outer = max(int(OUTER_SHARE * column.size), 2)
    outer = min(outer, (column.size - count_equal(column, median)) // 10)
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
