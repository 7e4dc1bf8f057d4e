"""Sparse rows as kernels take them."""

from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import Floats, Ints, read_only, starts

ENTRY_BYTES = 12
"""What a sparse matrix takes for each value and its index."""


class Csr(NamedTuple):
    """The arrays of a CSR matrix with ascending indices, in the types that kernels take."""

    indptr: Ints
    indices: Ints
    data: Floats

    @classmethod
    def of(cls, X: csr_array | Floats) -> Self:
        X = X if isinstance(X, csr_array) else csr_array(X)
        indptr, indices = X.indptr.astype(np.int64), np.ascontiguousarray(X.indices, np.int32)
        return cls(indptr, indices, np.ascontiguousarray(X.data, np.float64))

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """Return the rows of all the parts, in order."""
        if len(parts) == 1:
            return parts[0]
        indptrs, indices, data = zip(*parts, strict=True)
        sizes = np.concatenate([np.diff(indptr) for indptr in indptrs])
        return cls(starts(sizes), np.concatenate(indices), np.concatenate(data))

    @property
    def n_rows(self) -> int:
        return len(self.indptr) - 1

    def unsigned(self) -> Self:
        """Return a view with unsigned indices, which spares a kernel a test of each one's sign."""
        return type(self)(self.indptr.view(np.uint64), self.indices.view(np.uint32), self.data)

    def read_only(self) -> Self:
        return type(self)(*map(read_only, self))

    def matrix(self, width: int) -> csr_array:
        """Return these rows as a matrix that shares their memory."""
        # SciPy would widen and copy the indices to match an int64 `indptr`.
        indptr = self.indptr.astype(np.int32 if len(self.data) < 2**31 else np.int64)
        parts = self.data, self.indices.view(np.int32), indptr
        return csr_array(parts, shape=(self.n_rows, width))
