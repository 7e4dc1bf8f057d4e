"""The memory that each step is about to take, and its refusal if that cannot fit.

Each estimate adds up only the large arrays that are sure to be alive together, so it falls short
of the true peak. `python -m benchmarks.memory` shows by how much.
"""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
from scipy.sparse import csr_array

from hpcfs.arrays import Ints
from hpcfs.data.dataset import Dataset
from hpcfs.data.labels import class_sizes
from hpcfs.io.footprint import matrix_bytes
from hpcfs.io.paths import expand
from hpcfs.options.commands import Compare, Select, Train
from hpcfs.parallel.memory import held, require
from hpcfs.parallel.world import World

T = TypeVar("T")

_ENTRY, _INDEXED_ENTRY, _LANES = 12, 10, 128
"""The bytes of a sparse value, of one in a kernel's own layout, and of a row of lanes."""
_ROUNDS_TO_SETTLE = 4
_MORE_NODES = "spread the ranks over more nodes"


def to_read(paths: Sequence[Path], world: World) -> None:
    """Make sure of room for the rows of dataset files."""
    if size := world.on_root(lambda: sum(map(matrix_bytes, expand(paths)))):
        require("reading the data", world, size / world.size, remedy=_MORE_NODES)


def while_counting(rounds: Iterable[T], world: World) -> Iterator[T]:
    """Pass on rounds of documents, until their counts could no longer be joined in one matrix."""
    buffers = 0
    for number, documents in enumerate(rounds, 1):
        if number == _ROUNDS_TO_SETTLE:
            buffers = held()
        elif number % _ROUNDS_TO_SETTLE == 0:
            require("the text read so far", world, (held() - buffers) / 2, remedy=_MORE_NODES)
        yield documents


def to_select(options: Select, dataset: Dataset, k: int, world: World) -> None:
    """Make sure of room for a rank's pieces of the data, and for Rényi selection's factors."""
    values = world.total(dataset.X.size)
    # A table is first spelt out as numbers, and then stored sparsely.
    own = 8.0 * len(dataset.y) * _width(dataset, None) if dataset.kind == "table" else 0.0
    remedy = _MORE_NODES
    if options.criterion == "renyi":
        subsets = options.subset_count(class_sizes(dataset.y, len(dataset.classes), world).tolist())
        models = 2 if options.pooling_in_force == 1 else 1 + len(dataset.classes)
        width = _columns_with_values(dataset, world)
        pieces = _LANES * models * width / world.size
        arriving = 0.0
        if dataset.kind == "text":
            pieces += _INDEXED_ENTRY * values / world.size
            if subsets * world.size > 1:
                # A piece that has arrived is still held while it is laid out again.
                arriving = _ENTRY * values / max(subsets, world.size)
        # Only a triangle of each factor is touched, and by then the block of rows is gone.
        k = min(k, width)
        factors = 4.0 * k * k * models * max(subsets / world.size, 1) - _bytes_of(dataset)
        own = max(own, pieces + max(factors, arriving))
        if factors > pieces:
            remedy = "lower -k" + ", or start fewer ranks on each node" * (world.size > 1)
        if models > 3:
            remedy = f"use --pooling 1, or {remedy}"
    require("select", world, own, remedy=remedy)


def to_reduce(dataset: Dataset, columns: Ints | None, left_out: int, world: World) -> None:
    """Make sure of room for the table of cells: a rank's block, and all of it on each node."""
    if columns is None and dataset.kind == "text":
        return  # A whole vocabulary gets a better refusal from the reduction.
    row = 4 * ((dataset.n_features if columns is None else len(columns)) - left_out)
    whole = row * world.total(len(dataset.y)) * (world.size > 1)
    require("reduce", world, row * len(dataset.y), whole, "use --sample or fewer --features")


def to_train(options: Train, dataset: Dataset, columns: Ints | None, world: World) -> None:
    """Make sure of room for the view of the rows, and for the model."""
    width, rows = _width(dataset, columns), len(dataset.y)
    if isinstance(dataset.X, csr_array):
        # Counting the values in chosen columns would cost as much as taking them.
        values = dataset.X.size if columns is None else 0
        own, copy = 8.0 * values, _ENTRY * values
    else:
        own = copy = 8 * rows * width
    shared, remedy = 0, "choose fewer --features"
    if options.classifier == "svm":
        planes = len(dataset.classes) if len(dataset.classes) > 2 else 1
        own += width * (8 * planes + 5 * _LANES) + rows * 2 * _LANES
        remedy += ", or start fewer ranks on each of more nodes"
    elif options.classifier != "cascade" and world.size > 1:
        shared = world.total(copy)
    require("train", world, own, shared, remedy)


def to_compare(options: Compare, dataset: Dataset, world: World) -> None:
    """Make sure of room for one split of the rows beside all of them."""
    require("compare", world, 0 if options.test else _bytes_of(dataset), remedy=_MORE_NODES)


def _bytes_of(dataset: Dataset) -> int:
    return dataset.X.size * (_ENTRY if isinstance(dataset.X, csr_array) else 8)


def _width(dataset: Dataset, columns: Ints | None) -> int:
    """Count the columns of the numeric view, in which each category has one."""
    categories = dataset.preparation.categories
    count = dataset.n_features if columns is None else len(columns)
    return count + sum(
        len(categories[j]) - 1 for j in categories if columns is None or j in columns
    )


def _columns_with_values(dataset: Dataset, world: World) -> int:
    """Count the view's columns, less the empty ones that a wide matrix may be full of."""
    if not isinstance(dataset.X, csr_array) or dataset.preparation.vocabulary:
        return _width(dataset, None)
    used = np.zeros(dataset.n_features, np.uint8)
    used[dataset.X.indices] = 1
    return int(np.count_nonzero(world.reduce(used, "max")))
