"""HDF5 files as trees of plain values, in the element encodings of AnnData."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import h5py
import numpy as np

from hpcfs.core.errors import InputError, JobError
from hpcfs.io.atomic import replacing
from hpcfs.io.isolation import isolated
from hpcfs.io.store.deferred_errors import DeferredErrorFile
from hpcfs.io.store.seals import HDF5_SIGNATURE, is_sealed, seal
from hpcfs.io.store.trial import is_hollow, try_reading
from hpcfs.parallel.world import World

Tree: TypeAlias = dict[str, Any]
"""Names to subtrees, arrays, strings and numbers. A name with "@" in front is an attribute."""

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


@contextmanager
def reading(path: Path) -> Iterator[h5py.File]:
    """Vet a file that hpcfs should have written and open it, on this rank alone."""
    if path.is_dir() or (path.is_file() and not _has_signature(path)):
        found = "a folder" if path.is_dir() else "not HDF5, or is damaged"
        raise InputError(
            f"{path} is {found}; a file that hpcfs wrote goes here, so check the order of the "
            "arguments"
        )
    vet(path, World())
    with opened(path) as file:
        yield file


def _has_signature(path: Path) -> bool:
    try:
        with path.open("rb") as stream:
            return stream.read(len(HDF5_SIGNATURE)) == HDF5_SIGNATURE
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def vet(path: Path, world: World) -> bool:
    """Refuse a file that is unsafe to open, and tell whether it is exactly as hpcfs wrote it."""

    def try_apart() -> None:
        with _blaming(path):
            isolated(lambda: try_reading(path))

    if not world.on_root(path.is_file):
        raise InputError(f"{path}: no such file")
    if not (sealed := is_sealed(path, world)):
        world.on_root(try_apart)
    return sealed


@contextmanager
def opened(path: Path) -> Iterator[h5py.File]:
    """Open a file that has been vetted, and report whatever is wrong in it as bad input."""
    # Lustre and NFS refuse locks, and no file is ever changed in place.
    with _blaming(path), h5py.File(path, "r", locking=False) as file:
        yield file


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except (InputError, JobError):
        raise
    except _SIGNS_OF_DAMAGE as error:
        raise InputError(f"{path} is damaged or is not HDF5: {error}") from None


@contextmanager
def writing(path: Path) -> Iterator[h5py.File]:
    """Create a file that takes the place of `path` only once it is complete."""
    with replacing(path) as partial:
        try:
            with DeferredErrorFile(partial) as stream, h5py.File(stream, "w") as file:
                yield file
        except ValueError as error:
            if "embedded NULL" not in str(error):
                raise
            raise InputError(
                f"cannot write {path}: an id, label or name holds a NUL character, which HDF5 "
                "cannot store; remove it from the source"
            ) from None
        seal(partial)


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
        if name.startswith("@"):
            group.attrs[name] = value
            continue
        group[name] = value
        if isinstance(value, np.ndarray):
            set_encoding(group[name], "string-array" if value.dtype.kind == "T" else "array")
        else:
            set_encoding(group[name], "string" if isinstance(value, str) else "numeric-scalar")


def read_tree(group: h5py.Group) -> Tree:
    """Load all that `write_tree` stored."""
    return {name: _read_node(group[name]) for name in group}


def backed(node: h5py.Dataset) -> h5py.Dataset:
    """Return a dataset, or refuse it if its values are not in the file."""
    if node.external or node.is_virtual:
        raise InputError(
            f"{node.file.filename}: {node.name} is kept in other files; copy it into one"
        )
    if is_hollow(node):
        raise ValueError(f"{node.name} declares a shape of {node.shape}, far more than it holds")
    return node


def _read_node(node: h5py.Group | h5py.Dataset) -> Any:
    if isinstance(node, h5py.Group):
        return read_tree(node) | {name: node.attrs[name] for name in node.attrs if name[0] == "@"}
    if h5py.check_string_dtype(backed(node).dtype):
        return node.astype("T")[()] if node.ndim else node.asstr()[()]
    return node[()] if node.ndim else node[()].item()
