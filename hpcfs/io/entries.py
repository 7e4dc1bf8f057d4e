"""A few entries of a result file, without the rows that it may also hold."""

from pathlib import Path

from hpcfs.io import hdf5


def read_entries(path: Path, *names: str) -> hdf5.Tree:
    """Return those of the named entries that the file has. A name may be a path within it."""
    with hdf5.reading(path) as file:
        return hdf5.read_tree({name: file[name] for name in names if name in file})
