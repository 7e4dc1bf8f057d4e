"""Cells rounded to a coarse grid, on which one instruction compares many rows.

The grid understates every gap, so it rules out only rows that are no neighbours. The few that it
lets through are then checked exactly.
"""

import math
from typing import NamedTuple

import numpy as np

from hpcfs.core.arrays import Ints, Mask
from hpcfs.core.jit import kernel
from hpcfs.roughset.space import CHEBYSHEV, EUCLIDEAN, Space

_LEAST_STEPS = 64
"""Sixteen bits serve if the radius is at least this many of their steps."""


class Grid(NamedTuple):
    """A cell's place is (cell − origin) >> shift, by column."""

    origin: Ints
    shift: Ints
    margin: Ints
    """How many steps two places may differ at no cost. Its type is that of places."""
    is_wall: Mask
    """Whether more than that tells two rows apart outright, as with categories."""
    budget: int
    """Two rows are no neighbours if the costs of their steps add up to this."""
    longest_step: int
    """For `EUCLIDEAN`, a gap that spends the budget and can still be squared; otherwise 0."""
    last: int
    """The highest place."""


def grid_of(space: Space) -> Grid:
    """Return a grid of 16 bits, or of 32 if δ is tiny beside the spread of the cells."""
    limit, metric, tolerance = space.neighborhood
    numeric, spread = ~space.scale.categorical, space.extent.spread
    radius = math.isqrt(limit) if metric == EUCLIDEAN else limit
    widest = int(spread.max(initial=0, where=numeric)).bit_length()
    bits = 16 if radius >> max(widest - 16, 0) >= _LEAST_STEPS else 32
    # The radius in steps, or its square, must stay a little below the highest place.
    radius_bits = bits // 2 if metric == EUCLIDEAN else bits
    shift = max(widest - bits, (radius + radius // 32).bit_length() - radius_bits, 0)

    # Rounding can put two cells a step further apart than they are.
    margin = (radius >> shift) + 1 if metric == CHEBYSHEV else 1
    return Grid(
        origin=space.extent.low,
        shift=np.where(numeric, shift, 0).astype(np.uint8),
        margin=np.where(numeric, margin, 0).astype(f"uint{bits}"),
        is_wall=(tolerance == 0) | (metric == CHEBYSHEV),
        budget=(limit >> (2 * shift if metric == EUCLIDEAN else shift)) + 1,
        longest_step=(1 << radius_bits) - 1 if metric == EUCLIDEAN else 0,
        last=(1 << bits) - 1,
    )


@kernel(inline="always")
def place_of(cell: int, origin: int, shift: int, last: int) -> int:
    """Return a present cell's place. Only the codes of very many categories can share the last."""
    return min(int(np.int64(cell) - origin) >> int(shift), last)
