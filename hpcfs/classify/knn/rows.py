"""Sparse rows as the KNN kernels take them."""

from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from scipy.sparse import csr_array

from hpcfs.arrays import Floats, Ints
from hpcfs.parallel.world import World

Arrays = TypeVar("Arrays", bound=tuple[Any, ...])


class Rows(NamedTuple):
    """The arrays of a CSR matrix. They are unsigned, which spares kernels a test of each index."""

    indptr: Ints
    terms: Ints
    values: Floats

    @classmethod
    def of(cls, X: csr_array) -> Self:
        """Return the rows of X, sharing its memory where the types allow."""
        terms = X.indices.astype(np.int32, copy=False).view(np.uint32)
        return cls(X.indptr.astype(np.uint64), terms, X.data.astype(np.float64, copy=False))

    def joined(self, world: World) -> Self:
        """Return all ranks' rows, in rank order."""
        indptr = starts(world.replicate(np.diff(self.indptr)))
        return type(self)(indptr, world.replicate(self.terms), world.replicate(self.values))

    def matrix(self, width: int) -> csr_array:
        """Return these rows as a matrix that shares their memory."""
        # SciPy would widen and copy the terms to match an int64 `indptr`.
        indptr = self.indptr.astype(np.int32 if len(self.terms) < 2**31 else np.int64)
        parts = self.values, self.terms.view(np.int32), indptr
        return csr_array(parts, shape=(len(indptr) - 1, width))


def starts(sizes: Ints) -> Ints:
    """Return where each of some consecutive runs starts, and where the last one ends."""
    return np.cumulative_sum(sizes, dtype=np.uint64, include_initial=True)


def read_only(arrays: Arrays) -> Arrays:
    """Return read-only views, so that shared, private and unpickled arrays need one compilation."""
    views = [np.ascontiguousarray(array).view() for array in arrays]
    for view in views:
        view.flags.writeable = False
    return type(arrays)(*views)
