"""Arrays with a SIMD lane for each of the hyperplanes that are solved side by side.

An array *in lanes* has a *group* of `LANES` numbers in each row, or several groups if there are
more hyperplanes. For a single hyperplane it is flat, and the same kernels compile to work on one
number at a time.
"""

from typing import Any

import numpy as np

from hpcfs.core.arrays import Array, Floats
from hpcfs.core.jit import kernel
from hpcfs.core.simd import aligned_zeros, store, vector_type
from hpcfs.parallel.world import World

LANES = 8
_load_one, _splat_one = vector_type(np.float64, 1)
_load_all, _splat_all = vector_type(np.float64, LANES)


@kernel(no_cpython_wrapper=True, forceinline=True)
def load(array: Floats, at: int) -> Any:
    """Return one group as a vector. They are counted along each row in turn."""
    return _load_one(array, at) if array.ndim == 1 else _load_all(array, at)


@kernel(no_cpython_wrapper=True, forceinline=True)
def splat(like: Floats, number: float) -> Any:
    """Return `number` in as many lanes as `like` has."""
    return _splat_one(number) if like.ndim == 1 else _splat_all(number)


@kernel(no_cpython_wrapper=True, forceinline=True)
def groups_of(array: Floats) -> int:
    """Count the groups in each row."""
    return 1 if array.ndim == 1 else array.shape[-1] // LANES


@kernel(no_cpython_wrapper=True, forceinline=True)
def weight_of(like: Floats, row_weights: Floats, row: int) -> Any:
    """Return a row's weight in every lane. It is 1 if there are no weights."""
    return splat(like, row_weights[row] if len(row_weights) else 1.0)


@kernel(no_cpython_wrapper=True, forceinline=True)
def add_lanes(vector: Any, scratch: Floats) -> float:
    """Return the sum of a vector's lanes, by way of the last row of `scratch`."""
    last = len(scratch) - 1
    store(scratch, last * groups_of(scratch), vector)
    even = odd = 0.0
    for lane in range(0, LANES, 2):
        even, odd = even + scratch[last, lane], odd + scratch[last, lane + 1]
    return even + odd


def lane_count(planes: int) -> int:
    """Count the lanes that this many hyperplanes take."""
    return 1 if planes == 1 else -(-planes // LANES) * LANES


def zero_lanes(planes: int, *shape: int) -> Floats:
    """Return zeros in lanes, for this many hyperplanes."""
    return aligned_zeros(*shape) if planes == 1 else aligned_zeros(*shape, lane_count(planes))


def by_plane(lanes: Floats, planes: int) -> Floats:
    """Return a view with a row for each hyperplane."""
    return lanes[np.newaxis] if lanes.ndim == 1 else lanes.T[:planes]


def in_lanes(rows: Array) -> Floats:
    """Return a copy, in lanes, of an array that has a row for each hyperplane."""
    lanes = zero_lanes(*rows.shape)
    by_plane(lanes, len(rows))[:] = rows
    return lanes


def add_up(lanes: Floats, planes: int, world: World) -> Floats:
    """Sum the lanes in use over the ranks, in place, and return them `by_plane`. Collective."""
    used = by_plane(lanes, planes)
    if world.size > 1:
        used.T[:] = world.reduce(used.T)
    return used
