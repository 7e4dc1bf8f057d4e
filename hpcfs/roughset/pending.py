"""The blocks of a tree that a search has yet to visit, as a stack of runs of siblings."""

from typing import NamedTuple

import numpy as np

from hpcfs.core.arrays import Ints
from hpcfs.core.integer_simd import equal, filled, largest, nonzero_bits
from hpcfs.core.jit import kernel
from hpcfs.core.simd import lowest_bit
from hpcfs.roughset.lanes import Lanes

NO_BLOCK = -1
_MOST_RUNS = 16
"""Two for each level of a tree."""


class Pending(NamedTuple):
    first: Ints
    """The block that a run's lowest bit stands for."""
    bits: Ints


@kernel
def nothing_pending() -> Pending:
    return Pending(np.empty(_MOST_RUNS, np.int64), np.empty(_MOST_RUNS, np.uint64))


@kernel(forceinline=True, _nrt=False)
def descend(pending: Pending, depth: int, first: int, left: Lanes) -> tuple[int, int]:
    """Return the child that has most left, and the new depth, with the other open ones pending."""
    bits = nonzero_bits(left)
    nearest = lowest_bit(nonzero_bits(equal(left, filled(left, largest(left)))))
    # Those just after the nearest are close to it too, so they come next.
    for run in (bits & ~(-1 << nearest), bits & (-2 << nearest)):
        pending.first[np.uint64(depth)], pending.bits[np.uint64(depth)] = first, run
        depth += run != 0
    return first + nearest, depth


@kernel(forceinline=True, _nrt=False)
def next_block(pending: Pending, depth: int) -> tuple[int, int]:
    """Take a block off the stack, or `NO_BLOCK`, and return it with the new depth."""
    if not depth:
        return NO_BLOCK, 0
    top = np.uint64(depth - 1)
    bits = pending.bits[top]
    pending.bits[top] = rest = bits & (bits - np.uint64(1))
    return pending.first[top] + lowest_bit(int(bits)), depth - (not rest)
