"""The memory that a file's matrix will take, found without reading it."""

from contextlib import suppress
from pathlib import Path

import h5py

from hpcfs.io.isolation import expect, isolated

SMALL_FILE_BYTES = 1 << 25


def matrix_bytes(path: Path) -> int:
    """Return the size of a large dataset or AnnData file's matrix once loaded, and otherwise 0."""

    def measure() -> int:
        expect(0)
        with h5py.File(path, "r", locking=False) as file:
            X = file["X"]
            # A dense matrix that is stored narrow or compressed may become a sparse one.
            if isinstance(X, h5py.Dataset):
                return X.size * 8 if "hpcfs_kind" in file.attrs else 0
            return X["data"].size * 12

    # Whatever is wrong with the file, its reader will say it better.
    with suppress(Exception):
        if path.stat().st_size > SMALL_FILE_BYTES and h5py.is_hdf5(path):
            return isolated(measure)
    return 0
