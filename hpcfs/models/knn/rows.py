"""Arrays as the KNN kernels take them: joined from all ranks, unsigned and read-only."""

from typing import Any, TypeVar

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import Ints
from hpcfs.core.csr import Csr
from hpcfs.parallel.world import World

Arrays = TypeVar("Arrays", bound=tuple[Any, ...])


def all_rows(block: csr_array, world: World) -> Csr:
    """Return all ranks' rows, in rank order."""
    indptr, indices, data = Csr.of(block).unsigned()
    sizes = world.replicate(np.diff(indptr))
    return Csr(starts(sizes), world.replicate(indices), world.replicate(data))


def starts(sizes: Ints) -> Ints:
    """Return where each of some consecutive runs starts, and where the last one ends."""
    return np.cumulative_sum(sizes, dtype=np.uint64, include_initial=True)


def read_only(arrays: Arrays) -> Arrays:
    """Return read-only views, so that shared, private and unpickled arrays need one compilation."""
    views = [np.ascontiguousarray(array).view() for array in arrays]
    for view in views:
        view.flags.writeable = False
    return type(arrays)(*views)
