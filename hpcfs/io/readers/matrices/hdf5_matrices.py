"""Ranges of rows from a dense, CSR or CSC matrix in an HDF5 file."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import h5py
import numpy as np
from scipy import sparse

from hpcfs.core.arrays import Array
from hpcfs.io.readers.matrices.contents import NUMBER_KINDS, check_indices, check_indptr
from hpcfs.io.store import hdf5
from hpcfs.parallel.world import World

SCAN_VALUES = 1 << 23
"""How much of a CSC matrix a rank reads at once, to pick out its own rows."""


@dataclass(frozen=True)
class _InFile:
    path: Path
    name: str
    world: World
    shape: tuple[int, int]
    n_values: int
    by_rows: bool
    """False when the file runs along the columns."""

    def transposed(self) -> Self:
        return replace(self, shape=(self.shape[1], self.shape[0]), by_rows=not self.by_rows)

    @contextmanager
    def _node(self) -> Iterator[Any]:
        with self.world.together(), hdf5.reading(self.path) as file:
            yield file[self.name]


@dataclass(frozen=True)
class Dense(_InFile):
    """A dataset with two dimensions."""

    in_ranges = True

    def rows(self, wanted: slice) -> Array:
        with self._node() as node:
            return hdf5.backed(node)[wanted] if self.by_rows else hdf5.backed(node)[:, wanted].T


@dataclass(frozen=True)
class Compressed(_InFile):
    """A group with the three arrays of CSR or CSC."""

    members: tuple[str, str, str]
    """What the values, the indices and the offsets are called."""

    @property
    def in_ranges(self) -> bool:
        return self.by_rows

    def rows(self, wanted: slice) -> sparse.csr_array:
        with self._node() as group:
            arrays = [hdf5.backed(group[member]) for member in self.members]
            self._check_lengths(*arrays)
            if self.by_rows:
                return _lines(arrays, wanted, self.shape[1])
            return self._scan(arrays, wanted)

    def _check_lengths(
        self, data: h5py.Dataset, indices: h5py.Dataset, indptr: h5py.Dataset
    ) -> None:
        n_lines = self.shape[0 if self.by_rows else 1]
        if data.dtype.kind not in NUMBER_KINDS:
            raise ValueError(f"the values of {self.name} are not real numbers")
        if data.ndim != 1 or data.shape != indices.shape or indptr.shape != (n_lines + 1,):
            raise ValueError(f"the arrays of {self.name} do not fit its shape")
        if indptr[0] != 0 or indptr[-1] != len(data):
            raise ValueError(f"the indptr of {self.name} does not span its values")

    def _scan(self, arrays: list[h5py.Dataset], wanted: slice) -> sparse.csr_array:
        n_rows, n_columns = self.shape
        if wanted.stop - wanted.start == n_rows:
            return _lines(arrays, slice(0, n_columns), n_rows).T.tocsr()
        if wanted.stop == wanted.start:
            return sparse.csr_array((0, n_columns))
        indptr = arrays[2][()]
        check_indptr(indptr, self.n_values)
        cuts = np.searchsorted(indptr, np.arange(SCAN_VALUES, self.n_values, SCAN_VALUES))
        edges = sorted({0, *cuts.tolist(), n_columns})
        chunks = [
            _lines(arrays, columns, n_rows)[:, wanted] for columns in map(slice, edges, edges[1:])
        ]
        return sparse.vstack(chunks, "csr").T.tocsr()


def _lines(arrays: list[h5py.Dataset], wanted: slice, length: int) -> sparse.csr_array:
    """Read consecutive rows of CSR, or columns of CSC as rows, and check what SciPy would trust."""
    data, indices, indptr = arrays
    offsets = indptr[wanted.start : wanted.stop + 1]
    check_indptr(offsets, len(data))
    span = slice(int(offsets[0]), int(offsets[-1]))
    places = indices[span]
    check_indices(places, length)
    index_type = sparse.get_index_dtype(maxval=max(span.stop - span.start, length))
    parts = (
        data[span].astype(np.float64, copy=False),
        places.astype(index_type, copy=False),
        (offsets - offsets[0]).astype(index_type),
    )
    return sparse.csr_array(parts, shape=(len(offsets) - 1, length))
