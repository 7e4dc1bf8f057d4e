"""The real tables, and the plain arrays that other libraries need of them."""

from pathlib import Path

import numpy as np

from hpcfs.data.dataset import Dataset
from hpcfs.data.matrices import dense_columns
from hpcfs.data.options import Loading
from hpcfs.io.loading import load_all
from hpcfs.parallel.world import World

SERIAL = World()


def table_files(data: Path) -> dict[str, Path]:
    """Return the files in the folder's tables/ and wide/, by name."""
    paths = [*sorted((data / "tables").iterdir()), *sorted((data / "wide").iterdir())]
    return {path.name.partition(".")[0]: path for path in paths}


def read_table(path: Path) -> Dataset:
    return load_all([path], Loading(kind="table"), SERIAL).for_learning(SERIAL)


def cells(table: Dataset) -> np.ndarray:
    """Return a dense array, with categories as codes and NaN for a missing cell."""
    return dense_columns(table.X, None)


def spelt_out(table: Dataset, rows: Dataset, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return some columns of `rows` as numbers, and the column behind each.

    A category becomes an indicator, and a missing number the mean of its column in `table`.
    """
    X, known, parts = cells(rows), cells(table), []
    for j in columns.tolist():
        if j in table.preparation.categories:
            parts.append(X[:, [j]] == np.arange(len(table.preparation.categories[j])))
        else:
            parts.append(np.nan_to_num(X[:, [j]], nan=np.nanmean(known[:, j])))
    return np.hstack(parts, dtype=float), np.repeat(columns, [part.shape[1] for part in parts])
