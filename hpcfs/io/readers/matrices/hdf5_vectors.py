"""Labels and names in an HDF5 file, in each of the ways that AnnData and MATLAB store them."""

from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from hpcfs.core.arrays import Array, Strings, strings
from hpcfs.io.readers.matrices.contents import NUMBER_KINDS, Coded, Vector
from hpcfs.io.store import hdf5
from hpcfs.io.store.header import header_of

_ALL = slice(None)


def vectors_in(node: h5py.HLObject, name: str, path: Path) -> dict[str, Vector]:
    """Return the vector that a node is, or those in the fields of a table of records."""
    values = node
    if isinstance(node, h5py.Group):
        encodings = [
            pair for pair in (("codes", "categories"), ("values", "mask")) if set(pair) <= set(node)
        ]
        values = node[encodings[0][0]] if encodings else None
    if not isinstance(values, h5py.Dataset) or not values.shape or values.ndim > 2:
        return {}
    if values.size != max(values.shape):
        return {}
    fields = {f"{name}/{field}": field for field in values.dtype.names or ()} or {name: None}
    return {
        key: Vector(values.size, partial(_read, path, name, field))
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
    spellings: Strings = _decode(categories, _ALL).texts()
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
