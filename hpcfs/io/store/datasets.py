"""Dataset files: HDF5 in the AnnData layout, with the preparation in `uns/hpcfs`."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, get_args

import h5py
import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import Array, Matrix, strings
from hpcfs.core.errors import InputError
from hpcfs.data.dataset import Dataset
from hpcfs.data.label_sets import LabelSets
from hpcfs.data.options import Kind
from hpcfs.data.preparation import Preparation
from hpcfs.data.targets import Classes, Target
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
    LABEL_NAMES,
    LABEL_SETS,
    LABELLED,
    NAMED_ROWS,
    WEIGHT,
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
    arrays = _row_arrays(dataset, world)
    lengths = world.reduce(np.array([*map(len, arrays.values())], np.int64)).tolist()

    def write(parts: Iterable[tuple[str, Array]]) -> None:
        with hdf5.writing(path) as file:
            write_header(file, header)
            _lay_out(file, dataset, dict(zip(arrays, lengths, strict=True)))
            _fill(file, parts)
            finish(file)

    world.write_on_root(_parts(arrays), write)


def read_preparation(path: Path) -> Preparation:
    """Return the preparation of a dataset, a selection, a model or a reduct."""
    header = read_header(path, "dataset", "selection", "model", "reduct")
    if header.kind == "selection" and header.format_version == 1:
        raise InputError(f"{path} does not hold its data's preparation; give the dataset file")
    if header.kind != "dataset":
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


def _row_arrays(dataset: Dataset, world: World) -> dict[str, Array]:
    """Return this block's part of each array that grows with the rows, by its name in the file."""
    target, arrays = dataset.target, {f"obs/{INDEX}": dataset.row_ids(world)}
    if isinstance(target, LabelSets):
        arrays |= {f"obs/{LABELLED}": target.labelled} | _matrix_arrays(LABEL_SETS, target.y, world)
    else:
        arrays[f"obs/{LABEL}/codes" if isinstance(target, Classes) else f"obs/{LABEL}"] = target.y
    for name, column in ((GROUP, dataset.groups), (WEIGHT, target.weights)):
        arrays |= {} if column is None else {f"obs/{name}": column}
    return arrays | {DIGESTS: dataset.digests} | _matrix_arrays("X", dataset.X, world)


def _matrix_arrays(name: str, X: Matrix, world: World) -> dict[str, Array]:
    if not isinstance(X, csr_array):
        return {name: X}
    indptr = X.indptr[0 if world.is_root else 1 :].astype(np.int64) + world.offset(X.nnz)
    return {f"{name}/data": X.data, f"{name}/indices": X.indices, f"{name}/indptr": indptr}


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


def _lay_out(file: h5py.File, dataset: Dataset, lengths: dict[str, int]) -> None:
    """Write what is equal on all ranks, and make room for the arrays of `_row_arrays`."""
    hdf5.set_encoding(file, "anndata")
    n_rows = lengths[f"obs/{INDEX}"]
    shape = (n_rows, dataset.n_features)
    if isinstance(dataset.X, csr_array):
        _lay_out_sparse(file, "X", shape, lengths["X/data"], np.float64)
    else:
        hdf5.create_array(file, "X", shape, np.float64)

    columns = [name.split("/")[1] for name in lengths if name.startswith("obs/")]
    obs = _frame(file, "obs", columns[1:])
    for name in (name for name in (INDEX, GROUP) if name in columns):
        hdf5.set_encoding(obs.create_dataset(name, (n_rows,), h5py.string_dtype()), "string-array")
    if WEIGHT in columns:
        hdf5.create_array(obs, WEIGHT, (n_rows,), np.float64)
    for name in ("obsm", "uns"):
        _group(file, name, "dict")
    hdf5.create_array(file, DIGESTS, (n_rows, 2), np.uint64)
    _lay_out_target(file, dataset.target, lengths)

    about = to_tree(dataset.preparation)
    hdf5.write_tree(_frame(file, "var", []), {INDEX: about.pop("names")})
    about |= {NAMED_ROWS: dataset.ids is not None, HOLDS_COUNTS: dataset.holds_counts}
    names = dataset.preparation.names
    about[CATEGORICAL] = {str(j): names[j] for j in dataset.preparation.categories}
    hdf5.write_tree(file, {ABOUT: about})


def _lay_out_target(file: h5py.File, target: Target, lengths: dict[str, int]) -> None:
    obs, n_rows = file["obs"], lengths[f"obs/{INDEX}"]
    if isinstance(target, LabelSets):
        shape = n_rows, len(target.names)
        _lay_out_sparse(file, LABEL_SETS, shape, lengths[f"{LABEL_SETS}/data"], bool)
        hdf5.write_tree(file, {LABEL_NAMES: target.names})
        hdf5.create_array(obs, LABELLED, (n_rows,), bool)
    elif isinstance(target, Classes):
        label = _group(obs, LABEL, "categorical")
        label.attrs["ordered"] = False
        hdf5.write_tree(label, {"categories": target.names})
        hdf5.create_array(label, "codes", (n_rows,), np.int32)
    else:
        hdf5.create_array(obs, LABEL, (n_rows,), np.float64)


def _lay_out_sparse(
    file: h5py.File, name: str, shape: tuple[int, int], n_values: int, dtype: Any
) -> None:
    matrix = _group(file, name, "csr_matrix")
    matrix.attrs["shape"] = shape
    hdf5.create_array(matrix, "data", (n_values,), dtype)
    hdf5.create_array(matrix, "indices", (n_values,), np.int32)
    hdf5.create_array(matrix, "indptr", (shape[0] + 1,), np.int64)


def _group(parent: h5py.Group, name: str, encoding: str) -> h5py.Group:
    group = parent.create_group(name)
    hdf5.set_encoding(group, encoding)
    return group


def _frame(file: h5py.File, name: str, columns: list[str]) -> h5py.Group:
    frame = _group(file, name, "dataframe")
    frame.attrs[INDEX] = INDEX
    frame.attrs["column-order"] = np.array(columns, h5py.string_dtype())
    return frame
