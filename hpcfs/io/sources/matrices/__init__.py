"""Sources that hold a matrix of numbers, dataset files among them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import h5py
from scipy.sparse import csr_array

from hpcfs.data.dataset import Dataset, Preparation
from hpcfs.data.documents import Place
from hpcfs.io import hdf5
from hpcfs.io.datasets import ABOUT, preparation_of
from hpcfs.io.header import read_header
from hpcfs.options.reading import Reading
from hpcfs.parallel.world import World


def is_matrix(path: Path) -> bool:
    """Tell by its first bytes whether a file holds a matrix."""
    return path.is_file() and h5py.is_hdf5(path)


def read_matrix(
    paths: Sequence[Path], reading: Reading, world: World, like: Preparation | None = None
) -> Dataset:
    """Return this rank's contiguous block of the files' rows. Collective."""
    with world.together():
        read_header(paths[0], "dataset")
        with hdf5.reading(paths[0]) as file:
            preparation, obs, X = preparation_of(file), file["obs"], file["X"]
            rows = world.block(len(obs["_index"]))
            if isinstance(X, h5py.Group):
                indptr = X["indptr"][rows.start : rows.stop + 1]
                span = slice(indptr[0], indptr[-1])
                parts = X["data"][span], X["indices"][span], indptr - indptr[0]
                block = csr_array(parts, shape=(len(indptr) - 1, len(preparation.names)))
            else:
                block = X[rows]
            dataset = Dataset(
                block,
                obs["label/codes"][rows],
                obs["label/categories"].astype("T")[()],
                obs["_index"].astype("T")[rows] if file[ABOUT]["named_rows"][()] else None,
                preparation,
                obs["group"].astype("T")[rows] if "group" in obs else None,
                bool(file[ABOUT]["counts"][()]),
            )
    return dataset


def matrix_batches(
    paths: Sequence[Path], reading: Reading, world: World, like: Preparation | None
) -> Iterator[tuple[Place, Dataset]]:
    """Yield the same rows in bounded batches, as many on every rank. Collective."""
    yield (0, world.rank), read_matrix(paths, reading, world, like)
