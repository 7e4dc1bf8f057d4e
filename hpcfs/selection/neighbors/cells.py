"""The whole sample on every rank, in the two layouts that the kernels read.

The ranks each encode a slice of the columns, and the ranks of a node share one copy of the result.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from hpcfs.core import simd
from hpcfs.core.arrays import Array, Floats, Ints, Mask, blocks, read_only
from hpcfs.core.jit import kernel
from hpcfs.data.dataset import Dataset
from hpcfs.parallel.memory import Need
from hpcfs.parallel.world import World
from hpcfs.selection.neighbors.sample import Sample, column_count
from hpcfs.selection.protocol import Round, Task
from hpcfs.selection.univariate import points_to_by_column
from hpcfs.selection.usable import take_census, usable

LANES = 16
"""The columns of a tile, which in float32 fill one cache line."""
_BLOCK_CELLS = 1 << 16

load, splat = simd.vector_type(np.float32, LANES)


class Encoded(NamedTuple):
    """Some columns as a criterion measures them. `Cells` says what the fields mean."""

    columns: Floats
    unit: Floats
    limit: Floats
    missing: Floats


Encoder = Callable[[Floats, Mask, slice], Encoded]
"""Takes values as columns × rows, which of them are categories, and their place in the sample."""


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


class Choices(NamedTuple):
    """The sample's columns as features. Equal on every rank."""

    feature: Ints
    """The dataset's column behind each, ascending."""
    eligible: Mask
    """False for one that is excluded, or in the sample constant or a copy, unless included."""
    category: Ints
    points_to: Ints

    def place(self, features: Any) -> Ints:
        """Return where some of the dataset's columns are in the sample."""
        return np.searchsorted(self.feature, features)

    def round(self, places: Ints | int, scores: Floats | float) -> Round:
        """Return the round that chooses these columns."""
        return Round(self.feature[places], scores, self.category[places], self.points_to[places])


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


def share_cells(sample: Sample, encode: Encoder, task: Task, world: World) -> tuple[Cells, Choices]:
    """Encode the sample's columns, and give all of them to every rank."""
    width, n_rows = sample.table.n_features, len(sample.y)
    edges = LANES * (-(-width // LANES) * np.arange(world.size + 1) // world.size)
    parcels = np.split(sample.table.X, edges[1:-1], axis=1)
    X = np.concatenate(world.alltoall(parcels)) if world.size > 1 else parcels[0]
    first, padded = edges[world.rank], edges[world.rank + 1] - edges[world.rank]
    is_categorical = np.isin(np.arange(width), list(sample.table.preparation.categories))

    columns = np.zeros((padded, n_rows), np.float32)
    unit, limit, missing = np.ones((3, padded))
    is_plain, varies = np.ones(padded, bool), np.zeros(padded, bool)
    for block in blocks(X.shape[1], n_rows, _BLOCK_CELLS):
        place = slice(first + block.start, first + block.stop)
        values = np.ascontiguousarray(X[sample.order, block].T)
        encoded = encode(values, is_categorical[place], place)
        columns[block], unit[block], limit[block], missing[block] = encoded
        is_missing = np.isnan(values)
        is_plain[block] = ~(is_categorical[place] | is_missing.any(axis=1))
        varies[block] = np.fmin.reduce(values, axis=1) < np.fmax.reduce(values, axis=1)
        varies[block] |= is_missing.any(axis=1) & ~is_missing.all(axis=1)

    tiles = np.ascontiguousarray(columns.reshape(-1, LANES, n_rows).transpose(0, 2, 1))
    own = columns, tiles, unit, limit.astype(np.float32), missing.astype(np.float32), is_plain
    cells = Cells(*(read_only(world.replicate(array)) for array in own))
    return cells, _choices(sample, world.concatenate(varies)[:width], task, world)


def _choices(sample: Sample, varies: Mask, task: Task, world: World) -> Choices:
    eligible = usable(sample.columns, varies, take_census(sample.table.X, world).digest, task)
    if not eligible.any():
        return Choices(sample.columns, eligible, *np.zeros((2, len(eligible)), np.int64))
    unnamed = replace(task, include=(), exclude=())
    return Choices(sample.columns, eligible, *points_to_by_column(sample.table, unnamed, world))


def need(dataset: Dataset, task: Task, world: World) -> Need:
    """Count this rank's part of the sample in float64, and the node's two layouts in float32."""
    size = 8.0 * min(world.total(dataset.n_rows), task.options.sample_rows)
    size *= column_count(dataset, task)
    is_used_in_place = world.size == 1 and isinstance(dataset.X, np.ndarray)
    return Need(0 if is_used_in_place else size / world.size, size, "lower `sample_rows=`")
