"""Result files: a header, one record, and a checksum of the record."""

from pathlib import Path
from typing import Any, TypeVar

import h5py
import numpy as np

from hpcfs.core.errors import InputError
from hpcfs.core.hashing import fingerprint_tree
from hpcfs.io.store import hdf5
from hpcfs.io.store.header import Header, missing_provenance, required_header, write_header
from hpcfs.io.store.records import from_tree, to_tree
from hpcfs.io.store.schema import CHECKSUM

Record = TypeVar("Record")


def write_result(path: Path, header: Header, record: Any) -> None:
    """Store a record, whose entries become the file's own."""
    tree = to_tree(record)
    with hdf5.writing(path) as file:
        write_header(file, header)
        hdf5.write_tree(file, tree)
        file.attrs[CHECKSUM] = fingerprint_tree(tree)
        _add_array_checksums(file, tree)


def read_result(path: Path, record_type: type[Record], *kinds: str, entry: str = "") -> Record:
    """Load a file of one of `kinds`, or one `entry` of it, as far as `record_type` has fields."""
    with hdf5.reading(path) as file:
        header = required_header(file, *kinds)
        tree = _checked(file)
        if header.format_version == 1:
            for part in (tree, tree.get("preparation", {})):
                part.update(missing_provenance(header, str(path)))
        return from_tree(tree[entry] if entry else tree, record_type)


def read_entries(path: Path, *names: str) -> list[Any]:
    """Load only the named arrays, with None for those that the file lacks."""
    with hdf5.reading(path) as file:
        required_header(file)
        nodes, read = {name: file[name] for name in names if name in file}, _checked
        if not all(CHECKSUM in node.attrs for node in nodes.values()):
            _checked(file)  # An older file can only be checked whole.
            read = hdf5.read_node
        return [read(nodes[name]) if name in nodes else None for name in names]


def _add_array_checksums(group: h5py.Group, tree: hdf5.Tree) -> None:
    for name, value in tree.items():
        if isinstance(value, dict):
            _add_array_checksums(group[name], value)
        elif isinstance(value, np.ndarray):
            group[name].attrs[CHECKSUM] = fingerprint_tree(value)


def _checked(node: h5py.Group | h5py.Dataset) -> Any:
    tree = hdf5.read_node(node)
    # Kernels trust a record's indices, so a changed file must never reach them.
    if fingerprint_tree(tree) != node.attrs[CHECKSUM]:
        raise InputError(f"{node.file.filename} is damaged: it has changed since hpcfs wrote it")
    return tree
