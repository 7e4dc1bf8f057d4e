"""How far apart cells are, in 32-bit steps so that loops over them fill SIMD registers."""

import math

import numpy as np

from hpcfs.core.jit import kernel
from hpcfs.roughset.space import CHEBYSHEV, EUCLIDEAN, MISSING, WIDEST_GAP


@kernel(inline="always")
def gap(one: int, other: int) -> np.int32:
    """Return the difference of two cells; a missing one differs from nothing."""
    low, high = min(one, other), max(one, other)
    return np.int32(0) if low == np.int32(MISSING) else np.int32(high - low)


@kernel(inline="always")
def cost(apart: np.int64, metric: int) -> np.int64:
    """Return what a gap takes of the limit."""
    if metric == CHEBYSHEV:
        return np.int64(0)
    return apart * apart if metric == EUCLIDEAN else apart


@kernel(inline="always")
def reach(remaining: int, metric: int) -> np.int32:
    """Return the widest gap that a pair with this much distance left can afford."""
    if metric != EUCLIDEAN:
        return np.int32(min(remaining, WIDEST_GAP))
    root = min(int(math.sqrt(remaining)) + 1, WIDEST_GAP)
    while root * root > remaining:
        root -= 1
    return np.int32(root)
