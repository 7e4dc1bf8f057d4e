"""How far apart cells are, in 32-bit steps so that loops over them fill SIMD registers."""

import math

import numpy as np

from hpcfs.core.jit import kernel
from hpcfs.roughset.space import MISSING, WIDEST_GAP


@kernel(inline="always")
def gap(one: int, other: int) -> np.int32:
    """Return the difference of two cells; a missing one differs from nothing."""
    low, high = min(one, other), max(one, other)
    return np.int32(0) if low == np.int32(MISSING) else np.int32(high - low)


@kernel(inline="always")
def gap_to_box(cell: int, low: int, high: int) -> np.int32:
    """Return the least gap from a present cell to any cell between `low` and `high`."""
    outside = max(np.int32(low - cell), np.int32(cell - high), np.int32(0))
    return np.int32(0) if low == np.int32(MISSING) else outside


@kernel(inline="always")
def reach(spare: int, power: int) -> np.int32:
    """Return the widest gap that a pair with this much distance to spare can afford."""
    if power != 2:
        return np.int32(min(spare, WIDEST_GAP))
    root = min(int(math.sqrt(spare)) + 1, WIDEST_GAP)
    while root * root > spare:
        root -= 1
    return np.int32(root)
