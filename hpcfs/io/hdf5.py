"""HDF5 files as trees of plain values, in the element encodings of AnnData."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import h5py
import numpy as np

from hpcfs.errors import InputError
from hpcfs.io.atomic import replacing

Tree: TypeAlias = dict[str, Any]
"""Names to subtrees, arrays, strings and numbers."""

_ENCODING_VERSIONS = {"anndata": "0.1.0", "dict": "0.1.0", "csr_matrix": "0.1.0"}


@contextmanager
def reading(path: Path) -> Iterator[h5py.File]:
    """Open a file, and report whatever HDF5 cannot read in it as bad input."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        # Lustre and NFS refuse locks, and no file is ever changed in place.
        with h5py.File(path, "r", locking=False) as file:
            yield file
    except InputError:
        raise
    except (OSError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged or is not HDF5: {error}") from None


@contextmanager
def writing(path: Path) -> Iterator[h5py.File]:
    """Create a file that takes the place of `path` only once it is complete."""
    with replacing(path) as partial, h5py.File(partial, "w", locking=False) as file:
        yield file


def set_encoding(node: h5py.HLObject, encoding: str) -> None:
    """Tell AnnData's readers what a group or dataset holds."""
    node.attrs["encoding-type"] = encoding
    node.attrs["encoding-version"] = _ENCODING_VERSIONS.get(encoding, "0.2.0")


def write_tree(group: h5py.Group, tree: Tree) -> None:
    """Store each entry of `tree` in `group`."""
    for name, value in tree.items():
        if isinstance(value, dict):
            write_tree(group.create_group(name), value)
            set_encoding(group[name], "dict")
            continue
        group[name] = value
        if isinstance(value, np.ndarray):
            set_encoding(group[name], "string-array" if value.dtype.kind == "T" else "array")
        else:
            set_encoding(group[name], "string" if isinstance(value, str) else "numeric-scalar")


def read_tree(group: h5py.Group) -> Tree:
    """Load all that `write_tree` stored."""
    return {name: _read_node(group[name]) for name in group}


def _read_node(node: h5py.Group | h5py.Dataset) -> Any:
    if isinstance(node, h5py.Group):
        return read_tree(node)
    if node.size > node.id.get_storage_size():
        raise ValueError(f"{node.name} declares more values than it holds")
    if h5py.check_string_dtype(node.dtype):
        return node.astype("T")[()] if node.ndim else node.asstr()[()]
    return node[()] if node.ndim else node[()].item()
