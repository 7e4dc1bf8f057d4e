"""Ranges of rows from an HDF5 file's matrices, and from its lists of labels and names."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import h5py
import numpy as np
from scipy import sparse

from hpcfs.core.arrays import Array, strings
from hpcfs.io.readers.coded import NUMBER_KINDS, Coded
from hpcfs.io.readers.matrices.contents import Stored, Vector, check_compressed
from hpcfs.io.store import hdf5
from hpcfs.io.store.header import header_of

SCAN_VALUES = 1 << 23
"""How much of a CSC matrix a rank reads at once, to pick out its own rows."""


@dataclass(frozen=True)
class InFile(Stored):
    """A dataset with two dimensions, or a group with the three arrays of CSR or CSC."""

    by_rows: bool
    """False when the file runs along the columns."""
    members: tuple[str, ...]
    """For a group: what the values, the indices and the offsets are called."""
    path: Path
    name: str

    @property
    def in_ranges(self) -> bool:
        return self.by_rows or not self.members

    def transposed(self) -> Self:
        return replace(self, shape=(self.shape[1], self.shape[0]), by_rows=not self.by_rows)

    def rows(self, wanted: slice) -> Any:
        with self.world.together(), hdf5.reading(self.path) as file:
            node = file[self.name]
            if not self.members:
                return hdf5.backed(node)[wanted] if self.by_rows else hdf5.backed(node)[:, wanted].T
            arrays = data, indices, indptr = [hdf5.backed(node[member]) for member in self.members]
            if data.dtype.kind not in NUMBER_KINDS:
                raise ValueError(f"the values of {self.name} are not real numbers")
            n_lines = self.shape[0 if self.by_rows else 1]
            if data.ndim != 1 or data.shape != indices.shape or indptr.shape != (n_lines + 1,):
                raise ValueError(f"the arrays of {self.name} do not fit its shape")
            if indptr[0] != 0 or indptr[-1] != len(data):
                raise ValueError(f"the indptr of {self.name} does not span its values")
            if self.by_rows:
                return _lines(arrays, wanted, self.shape[1])
            return self._scan(arrays, wanted)

    def _scan(self, arrays: list[h5py.Dataset], wanted: slice) -> sparse.csr_array:
        n_rows, n_columns = self.shape
        if wanted.stop - wanted.start == n_rows:
            return _lines(arrays, slice(0, n_columns), n_rows).T.tocsr()
        if wanted.stop == wanted.start:
            return sparse.csr_array((0, n_columns))
        cuts = np.searchsorted(arrays[2][()], np.arange(SCAN_VALUES, self.n_values, SCAN_VALUES))
        edges = sorted({0, *cuts.tolist(), n_columns})
        chunks = [_lines(arrays, part, n_rows)[:, wanted] for part in map(slice, edges, edges[1:])]
        return sparse.vstack(chunks, "csr").T.tocsr()


def _lines(arrays: list[h5py.Dataset], wanted: slice, length: int) -> sparse.csr_array:
    """Read consecutive rows of CSR, or columns of CSC as rows, and check what SciPy would trust."""
    data, indices, indptr = arrays
    offsets = indptr[wanted.start : wanted.stop + 1]
    span = slice(max(int(offsets[0]), 0), int(offsets[-1]))
    places, starts = indices[span], offsets - offsets[0]
    check_compressed(starts, places, length)
    index_type = sparse.get_index_dtype(maxval=max(span.stop - span.start, length))
    values = data[span].astype(np.float64, copy=False)
    parts = values, places.astype(index_type, copy=False), starts.astype(index_type)
    return sparse.csr_array(parts, shape=(len(offsets) - 1, length))


def vectors_in(node: h5py.HLObject, name: str, path: Path) -> dict[str, Vector]:
    """Return the vector that a node is, or those in the fields of a table of records."""
    values = node
    if isinstance(node, h5py.Group) and "_index" not in node.attrs:  # which a frame has
        pairs = ("codes", "categories"), ("values", "mask")
        values = next((node[pair[0]] for pair in pairs if set(pair) <= set(node)), None)
    size = values.size if isinstance(values, h5py.Dataset) else None
    if size is None or values.shape not in ((size,), (size, 1), (1, size)):
        return {}
    fields = {f"{name}/{field}": field for field in values.dtype.names or ()} or {name: None}
    return {
        key: Vector(values.size, partial(_read, path, name, field), values.name.endswith("/codes"))
        for key, field in fields.items()
        if _is_plain(values.dtype[field] if field else values.dtype)
    }


def text_attribute(node: h5py.HLObject, name: str) -> str:
    value = node.attrs.get(name, "")
    return value.decode() if isinstance(value, bytes) else str(value)


def _is_plain(dtype: np.dtype[Any]) -> bool:
    cells = h5py.check_ref_dtype(dtype) is h5py.Reference
    return dtype.kind in NUMBER_KINDS or bool(h5py.check_string_dtype(dtype)) or cells


def _read(path: Path, name: str, field: str | None, rows: slice) -> Coded:
    with hdf5.reading(path) as file:
        node = file[name]
        if field is None:
            return _decode(node, rows)
        # Before AnnData 0.7, a frame was a table of records with its categories elsewhere.
        values = hdf5.backed(node).fields(field)[rows]
        categories = file.get(f"uns/{field}_categories")
        return Coded.of(values) if categories is None else _categorical(categories, values)


def _decode(node: Any, rows: slice) -> Coded:
    if isinstance(node, h5py.Group):
        if "codes" in node:
            return _categorical(node["categories"], _part(node["codes"], rows))
        texts = _decode(node["values"], rows).texts()
        texts[_part(node["mask"], rows).astype(bool)] = ""
        return Coded(texts)
    if isinstance(categories := node.attrs.get("categories"), h5py.Reference):
        return _categorical(node.file[categories], _part(node, rows))
    if h5py.check_ref_dtype(node.dtype):
        return Coded(strings(_matlab_cell(node.file[cell]) for cell in _part(node, rows)))
    if not h5py.check_string_dtype(node.dtype) or node.ndim == 2:
        return Coded.of(_part(node, rows))
    return Coded(hdf5.read_strings(node, rows))


def _part(node: h5py.Dataset, rows: slice) -> Array:
    """Read part of a list, a column or a row."""
    return hdf5.backed(node)[(0, rows) if node.ndim == 2 and len(node) == 1 else rows].reshape(-1)


def _categorical(categories: h5py.HLObject, codes: Array) -> Coded:
    spellings = _decode(categories, slice(None)).texts()
    if codes.dtype.kind not in "iu" or ((codes < -1) | (codes >= len(spellings))).any():
        raise ValueError(f"a code has no category in {categories.name}")
    if header_of(categories.file):
        return Coded(spellings, codes)
    # In AnnData, a subset of a frame keeps the categories that none of its rows has.
    used, codes = np.unique(codes, return_inverse=True)
    return Coded(Coded(spellings, used).texts(), codes)


def _matlab_cell(cell: h5py.Dataset) -> str:
    values = hdf5.backed(cell)[()].reshape(-1)
    if "MATLAB_empty" in cell.attrs:
        return ""
    if text_attribute(cell, "MATLAB_class") == "char":
        return values.astype("<u2").tobytes().decode("utf-16-le")
    return Coded.of(values).texts().item()
