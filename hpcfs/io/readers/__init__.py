"""From the files that people have to documents or rows.

Dataset files come through here too, so each reader is imported only when a source needs it.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from hpcfs.core.errors import InputError
from hpcfs.data.dataset import Dataset
from hpcfs.data.options import Reading
from hpcfs.data.preparation import Preparation
from hpcfs.io.paths import expand, files_under, is_example
from hpcfs.io.readers.matrices import is_matrix, read_matrix
from hpcfs.parallel.world import World
from hpcfs.text.documents import DocumentStream

Family = Literal["example", "folder", "matrix", "file"]

_PART_SUFFIXES = {".jsonl", ".ndjson", ".csv", ".tsv", ".parquet", ".xlsx", ".arff", ".h5", ".h5ad"}


def open_source(
    paths: Sequence[Path], reading: Reading, world: World, like: Preparation | None = None
) -> Dataset | DocumentStream:
    """Return this rank's rows of a table or matrix, or a stream of documents. Collective.

    `like` is how the training data was read, when this source is to be prepared the same way.
    """
    family, found = world.on_root(lambda: _survey(paths))
    if family == "matrix":
        return read_matrix(found, reading, world, like)

    from hpcfs.io.readers.raw import open_raw
    from hpcfs.io.readers.request import Request

    return open_raw(family, found, Request(reading, like), world)


def _survey(paths: Sequence[Path]) -> tuple[Family, list[Path]]:
    """Expand the paths, and find the one family that they all belong to."""
    found = [part for path in expand(paths) for part in _parts(path)]
    if not found:
        raise InputError("no source was given")
    family = _family(found[0])
    for path in found[1:]:
        if family == "example" or _family(path) != family:
            raise InputError(f"{found[0]} and {path} cannot be read as one source; give one kind")
    return family, found


def _parts(path: Path) -> list[Path]:
    """Return the files of a folder that holds one source in parts, and any other path as it is."""
    if not path.is_dir():
        return [path]
    # Only a flat folder is listed here: a folder per class may hold millions of files.
    if any(not entry.name.startswith(".") for entry in path.glob("*/")):
        return [path]
    files = files_under(path)
    parts = [file for file in files if _PART_SUFFIXES.intersection(file.suffixes)]
    return parts if parts and 2 * len(parts) >= len(files) else [path]


def _family(path: Path) -> Family:
    if is_example(path):
        return "example"
    if path.is_dir():
        return "folder"
    return "matrix" if is_matrix(path) else "file"
