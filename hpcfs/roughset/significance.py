"""How many rows need each column to stay positive."""

from collections.abc import Sequence

import numpy as np

from hpcfs.core.arrays import Ints, Mask
from hpcfs.core.progress import progress
from hpcfs.roughset.finder import Finder
from hpcfs.roughset.search import rows_at_risk, without

_GROUPS = 3


def rows_lost(
    finder: Finder, columns: Sequence[int], weighed: Sequence[int], positive: Mask
) -> Ints:
    """Count the rows that are `positive` under `columns`, and not without each of `weighed`."""
    rows, lost = np.flatnonzero(positive), np.zeros(len(weighed), np.int64)
    suspects = rows_at_risk(finder, list(columns), list(weighed), rows, len(columns) // _GROUPS)
    with progress("columns weighed for significance", len(weighed)) as advance:
        for place, at_risk in enumerate(suspects):
            lost[place] = len(finder.in_conflict(without(columns, [weighed[place]]), at_risk))
            advance(1)
    return lost
