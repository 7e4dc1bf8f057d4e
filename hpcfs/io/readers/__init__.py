"""From the files that people have to documents or rows.

Dataset files come through here too, so each reader is imported only when a source needs it.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from hpcfs.core.errors import InputError
from hpcfs.data.dataset import Dataset
from hpcfs.data.options import Reading
from hpcfs.data.preparation import Preparation
from hpcfs.io.paths import expand, files_under, is_example
from hpcfs.io.readers.formats import MATRIX_FORMATS, format_of
from hpcfs.io.readers.matrices import MatrixFiles
from hpcfs.io.readers.request import Request
from hpcfs.parallel.world import World
from hpcfs.text.documents import DocumentStream

_PART_SUFFIXES = {".jsonl", ".ndjson", ".csv", ".tsv", ".parquet", ".xlsx", ".arff", ".h5", ".h5ad"}


def open_source(
    paths: Sequence[Path], reading: Reading, world: World, like: Preparation | None = None
) -> Dataset | DocumentStream:
    """Return this rank's rows of a table or matrix, or a stream of documents. Collective.

    `like` is how the training data was read, when this source is to be prepared the same way.
    """
    source = open_lazily(paths, reading, world, like)
    return source.whole() if isinstance(source, MatrixFiles) else source


def open_lazily(
    paths: Sequence[Path], reading: Reading, world: World, like: Preparation | None
) -> Dataset | DocumentStream | MatrixFiles:
    """Do as `open_source`, but leave a matrix in its files, to be read in batches."""
    family, found = world.on_root(lambda: _survey(paths))
    request = Request(replace(reading, normalize=None), like)  # which is stored once it is done
    if family in MATRIX_FORMATS:
        return MatrixFiles(family, found, request, world)
    from hpcfs.io.readers.raw import open_raw

    return open_raw(family, found, request, world)


def _survey(paths: Sequence[Path]) -> tuple[str, list[Path]]:
    """Expand the paths, and find the one family that they all belong to."""
    found = [part for path in expand(paths) for part in _parts(path)]
    if not found:
        raise InputError("no source was given")
    family = _family(found[0])
    for path in found[1:]:
        if family == "example" or _family(path) != family:
            raise InputError(f"{found[0]} and {path} cannot be read as one source; give one format")
    return family, found


def _parts(path: Path) -> list[Path]:
    """Return the files of a folder that holds one source in parts, and any other path as it is."""
    # Subfolders named `key=value` are partitions. Others are classes, of millions of files perhaps.
    if not path.is_dir() or any("=" not in sub.name for sub in path.glob("[!._]*/")):
        return [path]
    files = [file for file in files_under(path) if not file.name.startswith("_")]
    parts = [file for file in files if _PART_SUFFIXES.intersection(file.suffixes)]
    is_split = parts and 2 * len(parts) >= len(files) and _family(path) == "folder"
    return parts if is_split else [path]


def _family(path: Path) -> str:
    """Return the format of a matrix, or else "example", "folder" or "file"."""
    if is_example(path):
        return "example"
    if (path / ".zgroup").exists() or (path / "zarr.json").exists():
        raise InputError(f"{path} is a Zarr store; save it as .h5ad, with anndata's write_h5ad")
    if path.is_dir():
        is_10x = any(path.glob("*matrix.mtx*")) and any(path.glob("*barcodes.tsv*"))
        return "Cell Ranger" if is_10x else "folder"
    with suppress(InputError):  # A file in no format may still be one document.
        return form if (form := format_of(path)) in MATRIX_FORMATS else "file"
    return "file"
