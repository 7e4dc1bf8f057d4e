"""MATLAB, NumPy, Matrix Market and Cell Ranger files, which rank 0 parses as a whole."""

import os
import re
import warnings
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from scipy import io, sparse

from hpcfs.core.arrays import Array, numbers_as_text, strings
from hpcfs.core.errors import InputError
from hpcfs.io.paths import files_under
from hpcfs.io.readers.coded import NUMBER_KINDS, Coded
from hpcfs.io.readers.decoding import head_of, is_compressed, opened, refusing
from hpcfs.io.readers.matrices.contents import (
    Contents,
    InMemory,
    Vector,
    check_compressed,
    check_shape,
)
from hpcfs.io.watchdog import killed_if_stuck
from hpcfs.parallel.world import World

_GZIP_RATIO = 1032
"""The most that gzip can shrink a file by."""
_INFLATION = 50
"""How much longer than its size suggests a compressed file may take to parse."""


def whole_contents(path: Path, form: str, world: World) -> Contents:
    """Parse a file, and keep its matrices on rank 0 until rows are asked for. Collective."""
    with world.together():
        matrices, vectors = _load_arrays(path, form) if world.is_root else ({}, {})
    sizes = {name: (matrix.shape, matrix.size) for name, matrix in matrices.items()}
    sizes, vectors = world.broadcast((sizes, vectors))
    held: Any = {n: InMemory(world, *sizes[n], matrices.get(n)) for n in sizes}
    listed = {name: Vector.of(vector) for name, vector in vectors.items()}
    contents = Contents(path, f"a {form} file", held, listed)
    return contents.of_genes_by_cells("X", "genes", "cells") if form == "Cell Ranger" else contents


def _load_arrays(path: Path, form: str) -> tuple[dict[str, Any], dict[str, Coded]]:
    """Return a file's matrices and its vectors. Local."""
    load = {"NumPy": _load_numpy, "MATLAB": _load_matlab, "Matrix Market": _load_market}
    size = sum(file.stat().st_size for file in (path.iterdir() if path.is_dir() else [path]))
    # SciPy only warns of a variable that it cannot read. It calls every MATLAB object "None".
    strict = warnings.catch_warnings(action="error")
    with refusing(path, f"a {form} file"), killed_if_stuck(_INFLATION * size), strict:
        warnings.filterwarnings("ignore", 'Duplicate variable name "None"')
        return _sorted_out(load.get(form, _load_cell_ranger)(path))


def _load_numpy(path: Path) -> Iterator[tuple[str, Any]]:
    try:
        with path.open("rb") as stream:
            loaded = np.load(stream, allow_pickle=False)
            if isinstance(loaded, np.ndarray):
                yield "X", loaded
            elif {"format", "shape", "data"} <= set(loaded):
                yield "X", sparse.load_npz(path)
            else:
                yield from loaded.items()
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise
        raise InputError(f"{path} holds pickled objects, never loaded; save plain arrays") from None


def _load_matlab(path: Path) -> Iterator[tuple[str, Any]]:
    with path.open("rb") as stream:
        pending = list(io.loadmat(stream, spmatrix=False).items())
    for name, value in pending:
        if isinstance(value, np.ndarray) and value.dtype.names and value.size == 1:
            pending += [(f"{name}/{field}", value[field].item()) for field in value.dtype.names]
        elif not name.startswith("__"):
            yield name, value


def _load_market(path: Path) -> Iterator[tuple[str, Any]]:
    size, compressed = path.stat().st_size, is_compressed(path)
    n_rows, n_columns, n_values, *_ = io.mminfo(BytesIO(head_of(path)))
    if n_values > size * (_GZIP_RATIO if compressed else 2):
        raise ValueError(f"it declares {n_values:,} values in {size:,} bytes")
    check_shape(path, (n_rows, n_columns), n_values)
    with opened(path) as stream:
        stream.seek(-32, os.SEEK_END)
        # SciPy crashes if anything but a line break follows the last number, as in "1.5E".
        if not re.search(rb"([\d.]|\n\s*)\Z", stream.read()):
            raise ValueError("its last line is cut short")
    with opened(path) as stream:
        yield "X", io.mmread(stream, spmatrix=False)


def _load_cell_ranger(folder: Path) -> Iterator[tuple[str, Any]]:
    endings = {"X": "matrix.mtx", "cells": "barcodes.tsv", "genes": "(features|genes).tsv"}
    for name, ending in endings.items():
        files = [file for file in files_under(folder) if re.search(rf"{ending}(\.gz)?$", file.name)]
        if len(files) != 1:
            raise InputError(f"{folder} has {len(files)} files named {ending}; give it exactly one")
        if name == "X":
            yield from _load_market(files[0])
        else:
            with opened(files[0]) as stream:
                rows = [line.rstrip().split(b"\t")[:2] for line in stream if line.strip()]
            yield name, np.array([row[-1] for row in rows])  # A gene has an id and then a symbol.
            yield f"{name[:-1]} ids", np.array([row[0] for row in rows])


def _sorted_out(arrays: Iterator[tuple[str, Any]]) -> tuple[dict[str, Any], dict[str, Coded]]:
    matrices: dict[str, Any] = {}
    vectors: dict[str, Coded] = {}
    for name, array in arrays:
        if hasattr(array, "indptr"):
            side, block = 0 if array.format == "csc" else -1, getattr(array, "blocksize", [1])[-1]
            check_compressed(array.indptr, array.indices, array.shape[side] // block)
        elif not (isinstance(array, np.ndarray) or sparse.issparse(array)):
            continue
        if array.ndim == 2 and array.dtype.kind in NUMBER_KINDS:
            matrices[name] = array
        if array.ndim in (1, 2) and np.prod(array.shape, dtype=object) == max(array.shape):
            if sparse.issparse(array) and max(array.shape) > _GZIP_RATIO * (array.size + 1):
                continue
            vector = _vector((array.toarray() if sparse.issparse(array) else array).reshape(-1))
            vectors |= {name: vector} if vector else {}
    return matrices, vectors


def _vector(values: Array) -> Coded | None:
    if values.dtype.kind in NUMBER_KINDS + "SU":
        return Coded.of(values)
    # A MATLAB cell array, with a string or a number in each cell, or nothing.
    if values.dtype.kind != "O" or not all(_is_simple(cell) for cell in values):
        return None
    texts = (cell if cell.dtype.kind == "U" else numbers_as_text(cell) for cell in values)
    return Coded(strings(text.item() if text.size else "" for text in texts))


def _is_simple(cell: Any) -> bool:
    return isinstance(cell, np.ndarray) and cell.size <= 1 and cell.dtype.kind in NUMBER_KINDS + "U"
