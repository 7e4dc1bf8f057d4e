"""What every file says about itself, in the attributes of its root group."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py

from hpcfs import __version__
from hpcfs.core.errors import InputError
from hpcfs.io.store import hdf5
from hpcfs.io.store.schema import FORMAT_VERSION, HEADER, PREFIX, entries

_IN_JSON = ("options", "values")


@dataclass(frozen=True)
class Header:
    """What a file holds, and how it was made."""

    kind: str
    """"dataset", "selection", "reduct", "model", "predictions", "comparison" or "checkpoint"."""
    command: str
    options: dict[str, Any]
    input_fingerprint: str
    values: dict[str, Any]
    """The summary, for programs."""
    summary: str
    slurm_job_id: str = ""
    program_version: str = __version__
    format_version: int = FORMAT_VERSION


def missing_provenance(header: Header, path: str) -> hdf5.Tree:
    """Return the `provenance` entry that format 1 lacks: a step whose rows are unknown."""
    options = json.dumps(header.options | {"output": path})
    return {"provenance": {"0": {"@command": header.command, "@options": options}}}


def write_header(file: h5py.File, header: Header) -> None:
    for name, field in entries(HEADER).items():
        value = getattr(header, field)
        file.attrs[PREFIX + name] = json.dumps(value) if name in _IN_JSON else value


def header_of(file: h5py.File) -> Header | None:
    """Return an open file's header, or None if another program wrote the file."""
    if PREFIX + "format_version" not in file.attrs:
        return None
    version = int(file.attrs[PREFIX + "format_version"])
    if version > FORMAT_VERSION:
        raise InputError(
            f"{file.filename} has format {version}, from hpcfs "
            f"{file.attrs.get(PREFIX + 'program_version')}; hpcfs {__version__} reads up to "
            f"format {FORMAT_VERSION}, so upgrade it"
        )
    stored = {field: file.attrs[PREFIX + name] for name, field in entries(HEADER).items()}
    stored |= {name: json.loads(stored[name]) for name in _IN_JSON} | {"format_version": version}
    return Header(**stored)


def read_header(path: Path, *kinds: str) -> Header:
    """Return the header of a file that hpcfs wrote, which must be of one of `kinds`, if given."""
    with hdf5.reading(path) as file:
        return required_header(file, *kinds)


def header_or_none(path: Path, *kinds: str) -> Header | None:
    """Do as `read_header`, with None for a file that is missing, damaged or of another kind."""
    try:
        return read_header(path, *kinds)
    except InputError:
        return None


def required_header(file: h5py.File, *kinds: str) -> Header:
    """Do as `read_header`, for a file that is open."""
    header, path = header_of(file), file.filename
    if header is None:
        raise InputError(f"{path} was not written by hpcfs")
    if kinds and header.kind not in kinds:
        raise InputError(f"{path} is a {header.kind} file, not a {' or '.join(kinds)} file")
    return header
