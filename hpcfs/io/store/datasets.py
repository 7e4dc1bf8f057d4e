"""Dataset files: HDF5 in the AnnData layout, with the preparation in `uns/hpcfs`."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, get_args

import h5py
import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import Array, strings
from hpcfs.data.dataset import Dataset
from hpcfs.data.options import Kind
from hpcfs.data.preparation import Preparation
from hpcfs.io.store import hdf5
from hpcfs.io.store.header import Header, header_of, missing_provenance, read_header, write_header
from hpcfs.io.store.records import from_tree, to_tree
from hpcfs.io.store.results import read_result
from hpcfs.io.store.schema import (
    ABOUT,
    CATEGORICAL,
    DIGESTS,
    GROUP,
    HOLDS_COUNTS,
    INDEX,
    LABEL,
    NAMED_ROWS,
)
from hpcfs.parallel.world import World

PART_ITEMS = 1 << 21
"""The most values that rank 0 takes from another rank at once, or one row if that is longer."""


def write_dataset(
    path: Path, header: Header, dataset: Dataset, world: World, finish: Callable[..., Any] = bool
) -> None:
    """Store the blocks of all ranks. Collective: rank 0 writes, a bounded part at a time.

    Rank 0 then gives the open file to `finish`, which may add to it.
    """
    sizes = world.stack(np.array([dataset.n_rows, dataset.X.size], np.int64))
    arrays = _row_arrays(dataset, int(sizes[: world.rank, 1].sum()), world)

    def write(parts: Iterable[tuple[str, Array]]) -> None:
        with hdf5.writing(path) as file:
            write_header(file, header)
            _lay_out(file, dataset, *sizes.sum(axis=0).tolist())
            _fill(file, parts)
            finish(file)

    world.write_on_root(_parts(arrays), write)


def read_preparation(path: Path) -> Preparation:
    """Return the preparation of a dataset, a model or a reduct."""
    if read_header(path, "dataset", "model", "reduct").kind != "dataset":
        return read_result(path, Preparation, entry="preparation")
    with hdf5.reading(path) as file:
        return preparation_of(file)


def preparation_of(file: h5py.File) -> Preparation:
    """Return the preparation of an open dataset file."""
    names = hdf5.read_strings(file["var"][INDEX])
    tree = hdf5.read_tree(file[ABOUT]) | {"names": names}
    if (header := header_of(file)) and header.format_version == 1:
        tree |= missing_provenance(header, file.filename)
    preparation = from_tree(tree, Preparation)
    terms = preparation.vocabulary
    lists = (terms.idf, terms.document_frequency, terms.term_frequency) if terms else ()
    if (
        preparation.kind not in get_args(Kind)
        or any(array.shape != names.shape for array in lists if array.size)
        or not all(0 <= column < len(names) for column in preparation.categories)
    ):
        raise ValueError(f"{ABOUT} does not describe its columns")
    return preparation


def kept_by_anndata(file: h5py.File) -> Preparation | None:
    """Return what still holds of a dataset file that anndata has saved again.

    Its columns may have moved, so the result has only the categorical ones, with their names.
    """
    if ABOUT not in file:
        return None
    wanted = {"reading", "provenance", "categories", CATEGORICAL}.intersection(file[ABOUT])
    tree = {name: hdf5.read_node(file[ABOUT][name]) for name in wanted}
    names = tree.pop(CATEGORICAL, {})
    tree["categories"] = {str(j): tree["categories"][place] for j, place in enumerate(names)}
    return from_tree(tree | {"kind": "table", "names": strings(names.values())}, Preparation)


def _row_arrays(dataset: Dataset, first_value: int, world: World) -> dict[str, Array]:
    """Return this block's part of each array that grows with the rows, by its name in the file."""
    X = dataset.X
    arrays = {f"obs/{INDEX}": dataset.row_ids(world), f"obs/{LABEL}/codes": dataset.classes.y}
    arrays[DIGESTS] = dataset.digests
    if dataset.groups is not None:
        arrays[f"obs/{GROUP}"] = dataset.groups
    if not isinstance(X, csr_array):
        return arrays | {"X": X}
    indptr = X.indptr[0 if world.is_root else 1 :].astype(np.int64) + first_value
    return arrays | {"X/data": X.data, "X/indices": X.indices, "X/indptr": indptr}


def _parts(arrays: dict[str, Array]) -> Iterator[tuple[str, Array]]:
    for name, array in arrays.items():
        step = max(PART_ITEMS // max(array[:1].size, 1), 1)
        for start in range(0, len(array), step):
            yield name, array[start : start + step]


def _fill(file: h5py.File, parts: Iterable[tuple[str, Array]]) -> None:
    filled: dict[str, int] = {}
    for name, part in parts:
        start = filled.get(name, 0)
        filled[name] = start + len(part)
        file[name][start : filled[name]] = part


def _lay_out(file: h5py.File, dataset: Dataset, n_rows: int, n_values: int) -> None:
    """Write what is equal on all ranks, and make room for the rows."""
    hdf5.set_encoding(file, "anndata")
    shape = (n_rows, dataset.n_features)
    if isinstance(dataset.X, csr_array):
        X = _group(file, "X", "csr_matrix")
        X.attrs["shape"] = shape
        hdf5.create_array(X, "data", (n_values,), np.float64)
        hdf5.create_array(X, "indices", (n_values,), np.int32)
        hdf5.create_array(X, "indptr", (n_rows + 1,), np.int64)
    else:
        hdf5.create_array(file, "X", shape, np.float64)

    others = [] if dataset.groups is None else [GROUP]
    obs = _frame(file, "obs", [LABEL, *others])
    for name in (INDEX, *others):
        hdf5.set_encoding(obs.create_dataset(name, (n_rows,), h5py.string_dtype()), "string-array")
    label = _group(obs, LABEL, "categorical")
    label.attrs["ordered"] = False
    hdf5.write_tree(label, {"categories": dataset.classes.names})
    hdf5.create_array(label, "codes", (n_rows,), np.int32)

    _group(file, "obsm", "dict")
    hdf5.create_array(file, DIGESTS, (n_rows, 2), np.uint64)

    about = to_tree(dataset.preparation)
    hdf5.write_tree(_frame(file, "var", []), {INDEX: about.pop("names")})
    about |= {NAMED_ROWS: dataset.ids is not None, HOLDS_COUNTS: dataset.holds_counts}
    names = dataset.preparation.names
    about[CATEGORICAL] = {str(j): names[j] for j in dataset.preparation.categories}
    hdf5.write_tree(file, {"uns": {"hpcfs": about}})


def _group(parent: h5py.Group, name: str, encoding: str) -> h5py.Group:
    group = parent.create_group(name)
    hdf5.set_encoding(group, encoding)
    return group


def _frame(file: h5py.File, name: str, columns: list[str]) -> h5py.Group:
    frame = _group(file, name, "dataframe")
    frame.attrs[INDEX] = INDEX
    frame.attrs["column-order"] = np.array(columns, h5py.string_dtype())
    return frame
