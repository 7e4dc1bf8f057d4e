"""Result files: a header, one record, and a checksum of the record."""

from pathlib import Path
from typing import Any, TypeVar

from hpcfs.errors import InputError
from hpcfs.io import hdf5
from hpcfs.io.fingerprints import fingerprint_tree
from hpcfs.io.header import Header, required_header, unrecorded_provenance, write_header
from hpcfs.io.records import from_tree, to_tree

Record = TypeVar("Record")

_CHECKSUM = "hpcfs_checksum"


def write_result(path: Path, header: Header, record: Any) -> None:
    """Store a dataclass, whose fields become the file's top-level entries."""
    tree = to_tree(record)
    with hdf5.writing(path) as file:
        write_header(file, header)
        hdf5.write_tree(file, tree)
        file.attrs[_CHECKSUM] = fingerprint_tree(tree)


def read_result(path: Path, record_type: type[Record], *kinds: str) -> Record:
    """Load the entries that `record_type` has fields for, from a file of one of `kinds`."""
    with hdf5.reading(path) as file:
        header = required_header(file, *kinds)
        tree = hdf5.read_tree(file)
        # Kernels trust a record's indices, so a changed file must never reach them.
        if fingerprint_tree(tree) != file.attrs[_CHECKSUM]:
            raise InputError(f"{path} is damaged: it has changed since hpcfs wrote it")
        if header.format_version == 1:
            for part in (tree, tree.get("preparation", {})):
                part.update(unrecorded_provenance(header, str(path)))
        return from_tree(tree, record_type)


def read_entries(path: Path, *names: str) -> hdf5.Tree:
    """Return those of the named entries that the file has. A name may be a path within it."""
    with hdf5.reading(path) as file:
        return hdf5.read_tree({name: file[name] for name in names if name in file})
