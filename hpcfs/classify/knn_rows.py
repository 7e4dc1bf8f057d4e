"""Sparse rows as the KNN kernels take them."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse import csr_array

from hpcfs.arrays import Array, Floats, Ints
from hpcfs.parallel.world import World


class Rows(NamedTuple):
    """The arrays of a CSR matrix. They are unsigned, which spares kernels a test of each index."""

    indptr: Ints
    terms: Ints
    values: Floats

    @classmethod
    def of(cls, X: csr_array) -> Self:
        """Return the rows of X, sharing its memory where the types allow."""
        terms = X.indices.astype(np.int32, copy=False).view(np.uint32)
        return cls(frozen(X.indptr, np.uint64), frozen(terms), frozen(X.data, np.float64))

    def joined(self, world: World) -> Self:
        """Return all ranks' rows, in rank order."""
        return type(self)(
            starts(world.replicate(np.diff(self.indptr))),
            frozen(world.replicate(self.terms)),
            frozen(world.replicate(self.values)),
        )

    def matrix(self, width: int) -> csr_array:
        """Return these rows as a matrix that shares their memory."""
        # SciPy would widen and copy the terms to match an int64 `indptr`.
        indptr = self.indptr.astype(np.int32 if len(self.terms) < 2**31 else np.int64)
        parts = self.values, self.terms.view(np.int32), indptr
        return csr_array(parts, shape=(len(indptr) - 1, width))


def starts(sizes: Ints) -> Ints:
    """Return where each of some consecutive runs starts, and where the last one ends."""
    return frozen(np.cumulative_sum(sizes, include_initial=True), np.uint64)


def frozen(array: Array, dtype: DTypeLike | None = None) -> Array:
    """Return a read-only view, so that shared and private arrays need the same compiled code."""
    view = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view
