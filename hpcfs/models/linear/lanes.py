"""Arrays with a SIMD lane for each of the hyperplanes that are solved side by side.

An array *in lanes* has `LANES` numbers in each row. For a single hyperplane it is flat, and the
same kernels compile to work on one number at a time.
"""

from typing import Any

import numpy as np

from hpcfs.core.arrays import Array, Floats
from hpcfs.core.jit import kernel
from hpcfs.core.simd import aligned_zeros, vector_type
from hpcfs.parallel.world import World

LANES = 8
_load_one, _splat_one = vector_type(np.float64, 1)
_load_all, _splat_all = vector_type(np.float64, LANES)


@kernel(no_cpython_wrapper=True, forceinline=True)
def load(array: Floats, row: int) -> Any:
    """Return one row as a vector."""
    return _load_one(array, row) if array.ndim == 1 else _load_all(array, row)


@kernel(no_cpython_wrapper=True, forceinline=True)
def splat(like: Floats, number: float) -> Any:
    """Return `number` in as many lanes as `like` has."""
    return _splat_one(number) if like.ndim == 1 else _splat_all(number)


def zero_lanes(planes: int, *shape: int) -> Floats:
    """Return zeros in lanes, for this many hyperplanes."""
    return aligned_zeros(*shape) if planes == 1 else aligned_zeros(*shape, LANES)


def by_plane(lanes: Floats, planes: int) -> Floats:
    """Return a view with a row for each hyperplane."""
    return np.atleast_2d(lanes.T)[:planes]


def in_lanes(rows: Array) -> Floats:
    """Return a copy, in lanes, of an array that has a row for each hyperplane."""
    lanes = zero_lanes(*rows.shape)
    by_plane(lanes, len(rows))[:] = rows
    return lanes


def add_up(lanes: Floats, planes: int, world: World) -> Floats:
    """Sum the lanes in use over the ranks, in place, and return them `by_plane`. Collective."""
    used = by_plane(lanes, planes)
    used.T[:] = world.reduce(used.T)
    return used
