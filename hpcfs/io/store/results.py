"""Result files: a header, one record, and a checksum of the record."""

from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any, TypeVar

import h5py

from hpcfs.core.errors import InputError
from hpcfs.core.hashing import fingerprint_tree
from hpcfs.io.store import hdf5
from hpcfs.io.store.header import Header, required_header, unrecorded_provenance, write_header
from hpcfs.io.store.records import from_tree, to_tree

Record = TypeVar("Record")

_CHECKSUM = "hpcfs_checksum"


def write_result(path: Path, header: Header, record: Any) -> None:
    """Store a record, whose entries become the file's own."""
    tree = to_tree(record)
    with hdf5.writing(path) as file:
        write_header(file, header)
        hdf5.write_tree(file, tree)
        file.attrs[_CHECKSUM] = fingerprint_tree(tree)


def read_result(path: Path, record_type: type[Record], *kinds: str, entry: str = "") -> Record:
    """Load a file of one of `kinds`, or one `entry` of it, as far as `record_type` has fields."""
    with hdf5.reading(path) as file:
        header = required_header(file, *kinds)
        tree = _checked_tree(file)
        if header.format_version == 1:
            for part in (tree, tree.get("preparation", {})):
                part.update(unrecorded_provenance(header, str(path)))
        return from_tree(tree[entry] if entry else tree, record_type)


def read_entries(path: Path, *names: str) -> hdf5.Tree:
    """Return those of the named entries that the file has. A name may be a path within it."""
    with hdf5.reading(path) as file:
        tree = _checked_tree(file)
        return {name: reduce(getitem, name.split("/"), tree) for name in names if name in file}


def _checked_tree(file: h5py.File) -> hdf5.Tree:
    tree = hdf5.read_tree(file)
    # Kernels trust a record's indices, so a changed file must never reach them.
    if fingerprint_tree(tree) != file.attrs[_CHECKSUM]:
        raise InputError(f"{file.filename} is damaged: it has changed since hpcfs wrote it")
    return tree
