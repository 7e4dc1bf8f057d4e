"""The whole sample on every rank, in the two layouts that the kernels read.

The ranks each encode a slice of the columns, and the ranks of a node share one copy of the result.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from hpcfs.core import simd
from hpcfs.core.arrays import Array, Floats, Ints, Mask, blocks, read_only
from hpcfs.core.jit import kernel
from hpcfs.data.dataset import Dataset
from hpcfs.parallel.exchange import Piece, deliver
from hpcfs.parallel.memory import Need
from hpcfs.parallel.world import World
from hpcfs.selection.neighbors.sample import Sample, column_count, part_of
from hpcfs.selection.protocol import Task
from hpcfs.selection.usable import take_census, usable

LANES = 16
"""The columns of a tile, which in float32 fill one cache line."""
_BLOCK_CELLS = 1 << 16

load, splat = simd.vector_type(np.float32, LANES)


class Slice(NamedTuple):
    """All the sampled rows, before they are shuffled, on this rank's share of the columns."""

    columns: Ints
    """Their places in the sample."""
    table: Dataset


class Encoded(NamedTuple):
    """Some columns as a criterion measures them. `Cells` says what the fields mean."""

    columns: Floats
    unit: Floats
    limit: Floats
    missing: Floats


Encoder = Callable[[Floats, Mask, slice], Encoded]
"""Takes values as columns × rows, which of them are categories, and their place in the slice."""


class Cells(NamedTuple):
    """Equal on every rank. Each array is padded to whole tiles with columns of zeros."""

    columns: Array
    """Columns × rows, in float32. NaN is a missing cell."""
    tiles: Array
    """The same numbers as tiles × rows × `LANES`, to read many columns of a row at once."""
    unit: Floats
    """For each column: the gap between two cells that counts as 1."""
    limit: Array
    """The widest gap. Two categories are further apart than this, so they are all equally far."""
    missing: Array
    """The gap between a missing cell and any other."""
    is_plain: Mask
    """Whether the column has neither categories nor missing cells."""


@kernel(inline="always")
def gaps(a: Any, b: Any, limit: Any, missing: Any, is_plain: bool) -> Any:
    """Return how far apart two vectors of cells are, lane by lane."""
    gap = simd.absolute(a - b)
    return gap if is_plain else simd.unless_nan(simd.smaller(limit, gap), missing)


@kernel(inline="always")
def tile_is_plain(cells: Cells, tile: int) -> bool:
    return bool(cells.is_plain[tile * LANES : (tile + 1) * LANES].all())


def unequal_share(categories: Floats) -> float:
    """Return the chance that two random cells differ, of those that are not missing."""
    counts = np.bincount(categories[~np.isnan(categories)].astype(np.int64))
    return float(1 - (counts @ counts) / counts.sum() ** 2) if counts.any() else 0.0


def own_slice(sample: Sample, world: World) -> Slice:
    """Exchange the ranks' sampled rows for slices of the columns, cut between tiles."""
    table, width = sample.table, sample.table.n_features
    edges = np.minimum(
        LANES * (-(-width // LANES) * np.arange(world.size + 1) // world.size), width
    )
    pieces = [Piece(rank, 0, *ends) for rank, ends in enumerate(pairwise(edges.tolist()))]
    y, columns = table.target.y, np.arange(width)[pieces[world.rank].columns]
    arrived = list(deliver(table.X, y, np.zeros_like(y), [p for p in pieces if p.width], world))
    X, y = arrived[0][1:] if arrived else (np.empty((len(sample.y), 0)), sample.y)
    return Slice(columns, part_of(table, columns, X, replace(table.target, y=y)))


def share_cells(
    sample: Sample, own: Slice, encode: Encoder, task: Task, world: World
) -> tuple[Cells, Mask]:
    """Encode this rank's slice. Return all ranks' cells, and which columns may be chosen.

    Whether a column is constant, or a copy of another, is judged in the sample.
    """
    width, n_rows = len(own.columns), len(sample.y)
    padded = -(-width // LANES) * LANES
    is_categorical = np.isin(np.arange(width), list(own.table.preparation.categories))
    columns = np.zeros((padded, n_rows), np.float32)
    unit, limit, missing = np.ones((3, padded))
    is_plain, varies = np.ones(padded, bool), np.zeros(width, bool)
    for block in blocks(width, n_rows, _BLOCK_CELLS):
        values = np.ascontiguousarray(own.table.X[sample.order, block].T)
        encoded = encode(values, is_categorical[block], block)
        columns[block], unit[block], limit[block], missing[block] = encoded
        is_missing = np.isnan(values)
        is_plain[block] = ~(is_categorical[block] | is_missing.any(axis=1))
        varies[block] = np.fmin.reduce(values, axis=1) < np.fmax.reduce(values, axis=1)
        varies[block] |= is_missing.any(axis=1) & ~is_missing.all(axis=1)

    tiles = np.ascontiguousarray(columns.reshape(-1, LANES, n_rows).transpose(0, 2, 1))
    arrays = columns, tiles, unit, limit.astype(np.float32), missing.astype(np.float32), is_plain
    cells = Cells(*(read_only(world.replicate(array)) for array in arrays))
    digest = take_census(sample.table.X, world).digest
    return cells, usable(sample.columns, world.concatenate(varies), digest, task)


def need(dataset: Dataset, task: Task, world: World) -> Need:
    """Count this rank's part of the sample in float64, and the node's two layouts in float32."""
    size = 8.0 * min(world.total(dataset.n_rows), task.options.sample_rows)
    size *= column_count(dataset, task)
    is_used_in_place = world.size == 1 and isinstance(dataset.X, np.ndarray)
    return Need(0 if is_used_in_place else size / world.size, size, "lower `sample_rows=`")
