"""Sums over all ranks' rows that do not depend on how the rows are split."""

import numpy as np

from hpcfs.core.arrays import Floats, Ints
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
        high, low = _limbs(values / self._unit)
        self._limbs[0] += high
        self._limbs[1] += low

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
        high, low = _limbs(np.ldexp(block[start : start + step], shift))
        limbs[0] += high.sum(axis=0)
        limbs[1] += low.sum(axis=0)
    high, low = world.reduce(limbs)
    return np.ldexp(high + low / 2.0**_LIMB_BITS, -shift)


def sums_by_key(keys: Ints, values: Floats | None, count: int, world: World) -> Floats:
    """Do as `np.bincount` over all ranks. Each value is rounded to 2⁻⁶⁰ of its key's largest."""
    if values is None:
        return world.reduce(np.bincount(keys, minlength=count)).astype(float)
    largest, limbs = np.zeros(count), np.zeros((2, count), np.int64)
    np.maximum.at(largest, keys, np.abs(values))
    shift = _LIMB_BITS - np.frexp(world.reduce(largest, "max"))[1]
    for limb, parts in zip(limbs, _limbs(np.ldexp(values, shift[keys])), strict=True):
        np.add.at(limb, keys, parts)
    high, low = world.reduce(limbs)
    return np.ldexp(high + low / 2.0**_LIMB_BITS, -shift)


def _limbs(scaled: Floats) -> tuple[Ints, Ints]:
    """Return the nearest whole numbers, and what is left over in units of 2⁻³⁰."""
    high = np.rint(scaled)
    return high.astype(np.int64), np.rint((scaled - high) * 2.0**_LIMB_BITS).astype(np.int64)
