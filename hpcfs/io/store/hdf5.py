"""HDF5 files as trees of plain values, in the element encodings of AnnData."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import h5py
import numpy as np

from hpcfs.core.arrays import Strings
from hpcfs.core.errors import InputError, JobError
from hpcfs.io.atomic import replacing
from hpcfs.io.store.deferred_errors import DeferredErrorFile
from hpcfs.io.store.fingerprints import PagedFile
from hpcfs.io.watchdog import allow_for, killed_if_stuck

Tree: TypeAlias = dict[str, Any]
"""Names to subtrees, arrays, strings and numbers. A name with "@" in front is an attribute."""

_VERSIONS = ("v110", "v110")
"""HDF5 1.10 is the first that keeps a checksum of all its own records."""
_CHUNK_BYTES = 1 << 21
_FREE_BYTES = 1 << 26
_BEST_COMPRESSION = 2000
"""Above what gzip can reach, which is 1,032 to 1."""
_ENCODING_VERSIONS = {"anndata": "0.1.0", "dict": "0.1.0", "csr_matrix": "0.1.0"}
_SIGNS_OF_DAMAGE = (
    ArithmeticError,
    AttributeError,
    LookupError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


def is_hdf5(path: Path) -> bool:
    return path.is_file() and os.access(path, os.R_OK) and h5py.is_hdf5(path)


@contextmanager
def reading(path: Path) -> Iterator[h5py.File]:
    """Open a file on this rank alone, and report whatever is wrong in it as bad input."""
    if not path.exists():
        raise InputError(f"{path}: no such file")
    if not os.access(path, os.R_OK):
        raise InputError(f"cannot read {path}: Permission denied")
    if not is_hdf5(path):
        found = "a folder" if path.is_dir() else "not HDF5, or is damaged"
        raise InputError(
            f"{path} is {found}; a file that hpcfs wrote goes here, so check the order of the "
            "arguments"
        )
    try:
        # This driver takes no lock, which Lustre and NFS would refuse.
        with (
            PagedFile(path) as stream,
            killed_if_stuck(path.stat().st_size),
            h5py.File(path, "r", driver="fileobj", fileobj=stream) as file,
        ):
            yield file
    except (InputError, JobError):
        raise
    except _SIGNS_OF_DAMAGE as error:
        raise InputError(f"{path} is damaged or is not HDF5: {error}") from None


@contextmanager
def writing(path: Path) -> Iterator[h5py.File]:
    """Create a file that takes the place of `path` only once it is complete."""
    with replacing(path) as partial:
        try:
            with (
                DeferredErrorFile(partial) as stream,
                h5py.File(stream, "w", libver=_VERSIONS) as file,
            ):
                yield file
        except ValueError as error:
            if "embedded NULL" not in str(error):
                raise
            raise InputError(
                f"cannot write {path}: an id, label or name holds a NUL character, which HDF5 "
                "cannot store; remove it from the source"
            ) from None


def set_encoding(node: h5py.HLObject, encoding: str) -> None:
    """Tell AnnData's readers what a group or dataset holds."""
    node.attrs["encoding-type"] = encoding
    node.attrs["encoding-version"] = _ENCODING_VERSIONS.get(encoding, "0.2.0")


def create_array(group: h5py.Group, name: str, shape: tuple[int, ...], dtype: Any) -> h5py.Dataset:
    """Make room for numbers, in chunks of whole rows that HDF5 checks whenever it reads them."""
    chunks = None
    if size := math.prod(shape) * np.dtype(dtype).itemsize:
        chunks = (math.ceil(shape[0] / math.ceil(size / _CHUNK_BYTES)), *shape[1:])
    array = group.create_dataset(name, shape, dtype, chunks=chunks, fletcher32=bool(chunks))
    set_encoding(array, "array")
    return array


def write_tree(group: h5py.Group, tree: Tree) -> None:
    """Store each entry of `tree` in `group`."""
    for name, value in tree.items():
        if isinstance(value, dict):
            write_tree(group.create_group(name), value)
            set_encoding(group[name], "dict")
        elif name.startswith("@"):
            group.attrs[name] = value
        elif not isinstance(value, np.ndarray):
            scalar = group.create_dataset(name, data=value)
            set_encoding(scalar, "string" if isinstance(value, str) else "numeric-scalar")
        elif value.dtype.kind == "T":
            # `group[name] = value` would write the texts before it names them, and HDF5 loses
            # track of a nameless dataset once they outgrow its cache.
            texts = group.create_dataset(name, value.shape, h5py.string_dtype())
            texts[...] = value
            set_encoding(texts, "string-array")
        else:
            create_array(group, name, value.shape, value.dtype)[...] = value


def read_tree(group: h5py.Group) -> Tree:
    """Load all that `write_tree` stored."""
    return {name: read_node(group[name]) for name in group}


def backed(node: h5py.Dataset) -> h5py.Dataset:
    """Return a dataset, or refuse it if its values are not in the file."""
    if node.external or node.is_virtual:
        raise InputError(
            f"{node.file.filename}: {node.name} is kept in other files; copy it into one"
        )
    settings = node.id.get_create_plist()
    for code, _, _, name in map(settings.get_filter, range(settings.get_nfilters())):
        if not h5py.h5z.filter_avail(code):
            raise InputError(
                f"{node.file.filename} is compressed with {name.decode() or code}, which HDF5 "
                "lacks here; save it with gzip, or set HDF5_PLUGIN_PATH to that filter's folder"
            )
    stored = min(node.id.get_storage_size(), node.file.id.get_filesize())
    if node.nbytes > max(_FREE_BYTES, stored * (_BEST_COMPRESSION if node.chunks else 1)):
        raise ValueError(f"{node.name} declares a shape of {node.shape}, far more than it holds")
    allow_for(max(node.nbytes - stored, 0))  # Compressed values take time to inflate.
    return node


def read_strings(node: h5py.Dataset, rows: slice = slice(None)) -> Strings:
    """Read a list of texts, and raise ValueError unless they are UTF-8."""
    texts = backed(node).astype("T")[rows]
    texts.tolist()  # h5py has not checked the encoding
    return texts


def read_node(node: h5py.Group | h5py.Dataset) -> Any:
    """Load one entry of a tree."""
    if isinstance(node, h5py.Group):
        return read_tree(node) | {name: node.attrs[name] for name in node.attrs if name[0] == "@"}
    if h5py.check_string_dtype(backed(node).dtype):
        return read_strings(node) if node.ndim else node.asstr()[()]
    return node[()] if node.ndim else node[()].item()
