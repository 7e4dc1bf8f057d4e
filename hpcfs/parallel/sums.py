"""Sums over all ranks' rows that do not depend on how the rows are split."""

import numpy as np

from hpcfs.core.arrays import Floats
from hpcfs.parallel.world import World

_LIMB_BITS = 30
_BLOCK_CELLS = 1 << 16


class ExactSum:
    """A sum of arrays that is the same in any order, where none of its parts exceeds `bound`.

    It counts in two integers: one of 2⁻⁶⁰ of the bound, and one of 2⁻³⁰ of that.
    """

    def __init__(self, shape: tuple[int, ...], bound: float) -> None:
        self._limbs = np.zeros((2, *shape), np.int64)
        self._unit = np.ldexp(1.0, np.frexp(bound)[1] - 2 * _LIMB_BITS)

    def add(self, values: Floats) -> None:
        scaled = values / self._unit
        high = np.rint(scaled)
        self._limbs[0] += high.astype(np.int64)
        self._limbs[1] += np.rint((scaled - high) * 2.0**_LIMB_BITS).astype(np.int64)

    def total(self, world: World) -> Floats:
        """Return the sum over all ranks. Collective."""
        high, low = world.reduce(self._limbs)
        return (high + low / 2.0**_LIMB_BITS) * self._unit


def column_sums(block: Floats, world: World) -> Floats:
    """Return each column's sum, with the same bits on any number of ranks.

    Float addition depends on its order and integer addition does not, so each value is
    rounded to 2⁻⁶⁰ of its column's largest, and added as two 30-bit integers.
    """
    largest = world.reduce(np.abs(block).max(axis=0, initial=0.0), "max")
    shift = _LIMB_BITS - np.frexp(largest)[1]
    limbs = np.zeros((2, block.shape[1]), np.int64)
    step = _BLOCK_CELLS // max(block.shape[1], 1) + 1
    for start in range(0, len(block), step):
        scaled = np.ldexp(block[start : start + step], shift)
        high = np.rint(scaled)
        limbs[0] += high.astype(np.int64).sum(axis=0)
        limbs[1] += np.rint((scaled - high) * 2.0**_LIMB_BITS).astype(np.int64).sum(axis=0)
    high, low = world.reduce(limbs)
    return np.ldexp(high + low / 2.0**_LIMB_BITS, -shift)
