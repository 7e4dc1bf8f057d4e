"""The table in fixed point, and the rule that makes two rows neighbours.

Integers keep a distance of exactly δ a tie, whatever the order in which it is summed.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from hpcfs.core.arrays import Floats, Ints, Mask, Matrix, blocks, read_only
from hpcfs.core.errors import InputError
from hpcfs.core.jit import kernel
from hpcfs.data.dataset import Dataset
from hpcfs.data.matrices import dense_columns
from hpcfs.parallel.world import World
from hpcfs.roughset.options import Metric

UNIT = 1 << 26
"""A column's range."""
SLACK = 64
"""Added to the radius, to cover the rounding of 63 columns."""
LARGEST = (1 << 30) - 1
"""Cells lie within ±LARGEST, so that every difference fits in 32 bits."""
MISSING = -LARGEST - 1
WIDEST_GAP = (1 << 31) - 1

CHEBYSHEV, MANHATTAN, EUCLIDEAN = range(3)
_METRICS = {"chebyshev": CHEBYSHEV, "manhattan": MANHATTAN, "euclidean": EUCLIDEAN}
_BLOCK_CELLS = 1 << 15


@dataclass(frozen=True)
class Scale:
    """The columns that a reduct is drawn from, each with its frozen range."""

    columns: Ints
    """Positions in the dataset."""
    categorical: Mask
    low: Floats
    span: Floats


class Neighborhood(NamedTuple):
    """Two rows are neighbours while the costs of their gaps add up to no more than `limit`."""

    limit: int
    metric: int
    """A gap costs itself, or its square if `EUCLIDEAN`, or nothing if `CHEBYSHEV`."""
    tolerance: Ints
    """The largest gap between neighbours in each column; 0 marks a categorical one."""


class Extent(NamedTuple):
    """Where the cells lie."""

    low: Ints
    high: Ints
    """Each column's lowest and highest cell that is not missing."""
    has_missing: bool

    @property
    def spread(self) -> Ints:
        """The widest gap in each column."""
        return np.maximum(self.high, self.low) - self.low

    def taking_in(self, cells: Ints) -> "Extent":
        low, high = self.low.copy(), self.high.copy()
        return Extent(low, high, _widen(cells, low, high) or self.has_missing)


@dataclass(frozen=True)
class Space:
    """All the rows, equal on every rank. Columns are numbered as in the table, not the dataset."""

    cells: Ints
    """int32, rows by columns: scaled numbers, category codes, or `MISSING`."""
    y: Ints
    scale: Scale
    metric: Metric
    delta: float

    def __post_init__(self) -> None:
        for name in ("cells", "y"):
            object.__setattr__(self, name, read_only(np.asarray(getattr(self, name), np.int32)))
        _ = self.neighborhood  # If it is to be refused, then now, on every rank.

    @property
    def all_columns(self) -> list[int]:
        return list(range(self.cells.shape[1]))

    @cached_property
    def neighborhood(self) -> Neighborhood:
        radius = round(min(self.delta, 2.0**35) * UNIT) + SLACK
        metric = _METRICS[self.metric]
        limit = radius**2 if metric == EUCLIDEAN else radius
        if limit >= 1 << 63:
            self._require_all_within(limit)
            limit, metric = WIDEST_GAP, CHEBYSHEV
        tolerance = np.where(self.scale.categorical, 0, min(radius, WIDEST_GAP))
        return Neighborhood(limit, metric, tolerance.astype(np.int32))

    @cached_property
    def extent(self) -> Extent:
        low = np.full(self.cells.shape[1], LARGEST, np.int32)
        return Extent(low, np.full_like(low, MISSING), False).taking_in(self.cells)

    def with_rows(self, cells: Ints, y: Ints) -> Self:
        """Return the space of a table that starts with these rows, looking only at the others."""
        longer = replace(self, cells=cells, y=y)
        vars(longer)["extent"] = self.extent.taking_in(longer.cells[len(self.y) :])
        return longer

    def _require_all_within(self, squared_radius: int) -> None:
        spreads = self.extent.spread[~self.scale.categorical].tolist()
        if sum(spread**2 for spread in spreads) > squared_radius:
            raise InputError(
                f"`delta={self.delta:g}` is too large for exact Euclidean distances over "
                f"{len(spreads):,} columns; use at most 45, or `metric=manhattan`"
            )


@kernel
def _widen(cells: Ints, low: Ints, high: Ints) -> bool:
    """Make each column's range take in its present cells, and tell whether any is missing."""
    has_missing = False
    for row in range(len(cells)):
        for column in range(len(low)):
            cell = cells[row, column]
            is_missing = cell == np.int32(MISSING)
            low[column] = min(low[column], np.int32(LARGEST) if is_missing else cell)
            high[column] = max(high[column], cell)
            has_missing |= is_missing
    return has_missing


def fit_scale(dataset: Dataset, columns: Ints, world: World) -> Scale:
    """Find the ranges of some columns over the rows of every rank."""
    low, high = np.full(len(columns), np.inf), np.full(len(columns), -np.inf)
    for _, values in _dense_blocks(dataset.X, columns):
        low = np.fmin(low, np.fmin.reduce(values))
        high = np.fmax(high, np.fmax.reduce(values))
    low, high = world.reduce(low, "min"), world.reduce(high, "max")
    categorical = np.isin(columns, list(dataset.preparation.categories))
    # A category's code is its cell, which a span of UNIT leaves as it is.
    span = np.where(categorical, UNIT, np.where(high > low, high - low, 1))
    return Scale(columns, categorical, np.where(categorical | np.isinf(low), 0, low), span)


def quantise(dataset: Dataset, scale: Scale) -> Ints:
    """Return a block of rows as cells. Values outside the frozen range are never clipped."""
    cells = np.empty((dataset.n_rows, len(scale.columns)), np.int32)
    for rows, values in _dense_blocks(dataset.X, scale.columns):
        with np.errstate(over="ignore"):
            units = np.rint((values - scale.low) / scale.span * UNIT)
        too_large = np.abs(units) > LARGEST
        if too_large.any():
            row, column = np.argwhere(too_large)[0]
            low, name = scale.low[column], dataset.preparation.names[scale.columns[column]]
            raise InputError(
                f"{values[row, column]:g} in column {name!r} is too far outside the reduct's "
                f"range, {low:g} to {low + scale.span[column]:g}; reduce all the rows afresh"
            )
        cells[rows] = np.fmax(units, MISSING)
    return cells


def _dense_blocks(X: Matrix, columns: Ints) -> Iterator[tuple[slice, Floats]]:
    is_all = np.array_equal(columns, np.arange(X.shape[1]))
    # Cutting a sparse matrix costs much for each block, so its blocks are larger.
    most = _BLOCK_CELLS if isinstance(X, np.ndarray) else 8 * _BLOCK_CELLS
    for rows in blocks(X.shape[0], len(columns), most):
        yield rows, dense_columns(X[rows], None if is_all else columns)
