"""Chosen columns as plain numbers: what Rényi selection and the classifiers see."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import Floats, Ints, Mask, Matrix, blocks, starts
from hpcfs.core.csr import ENTRY_BYTES, Csr
from hpcfs.data.dataset import Dataset
from hpcfs.data.matrices import MOSTLY_ZERO, dense_columns, is_mostly_zero
from hpcfs.data.preparation import NUMERIC, Preparation
from hpcfs.parallel.sums import column_sums
from hpcfs.parallel.world import World

if TYPE_CHECKING:
    from hpcfs.data.profile import Profile

LEAST_DAMPED_COLUMNS = 20
"""Fewer columns of a mostly-zero table are standardised, since a cosine would misjudge them."""
SPARSE_SHARE = 1 / 8
"""A classifier that can take a sparse table gets one, if it would store at most this share."""
_BLOCK_CELLS = 1 << 15


@dataclass(frozen=True)
class TextView:
    """Some terms of each document, scaled to unit length again."""

    columns: Ints
    """The dataset's column behind each column of the view, ascending."""

    def apply(self, X: csr_array) -> csr_array:
        """Return the view of some rows."""
        kept = X if len(self.columns) == X.shape[1] else X[:, self.columns]
        return unit_rows(kept)


@dataclass(frozen=True)
class TableView:
    """Standardised numbers, and one standardised indicator for each category."""

    columns: Ints
    """The dataset's column behind each column of the view, ascending."""
    category: Ints
    """The category that each column of the view indicates, or `NUMERIC`."""
    mean: Floats
    """What a missing number counts as."""
    deviation: Floats
    """What a column is divided by. Zero for a constant one."""
    low: Floats | None = None
    high: Floats | None = None
    """The bounds that cells are limited to. A model of format 1 has none."""
    centred: Mask | None = None
    """Makes the view sparse: only these columns have their mean taken off."""

    @classmethod
    def of(cls, profile: "Profile") -> Self:
        """Keep the limits of columns with wild cells, and give the others room for a long tail."""
        from hpcfs.data.wild_cells import GAP

        figures = profile.figures
        mean, deviation, low, high = (
            figures.mean,
            figures.deviation,
            figures.minimum,
            figures.maximum,
        )
        room = (GAP - 1) * np.maximum(high - mean, mean - low) * (figures.n_wild == 0)
        return cls(profile.columns, profile.category, mean, deviation, low - room, high + room)

    def mostly_filled(self, shares: Floats) -> Mask:
        """Tell which columns a sparse view should centre, given their shares of non-zeros."""
        return (shares > 0.5) & (self.category == NUMERIC)

    def apply(self, X: Matrix) -> Matrix:
        """Return the view of some rows."""
        if self.centred is not None:
            return self._sparse(X, self.centred)
        view, indicators = np.empty((X.shape[0], len(self.columns))), self.category != NUMERIC
        X, source = (X[:, self.columns], None) if isinstance(X, csr_array) else (X, self.columns)
        for rows in blocks(len(view), len(self.columns), _BLOCK_CELLS):
            values = dense_columns(X[rows], source)
            values[:, indicators] = values[:, indicators] == self.category[indicators]
            view[rows] = self._standardised(values, slice(None), self.mean)
        return view

    def _sparse(self, X: Matrix, centred: Mask) -> csr_array:
        """Add up the columns that are full, the indicators, and the other numbers."""
        n_rows, width = shape = X.shape[0], len(self.columns)
        full = np.flatnonzero(centred)
        values = self._standardised(dense_columns(X, self.columns[full]), full, self.mean[full])
        parts = values.ravel(), np.tile(full, n_rows), np.arange(n_rows + 1) * len(full)
        view = csr_array(parts, shape=shape)

        first = np.flatnonzero(self.category == 0)
        codes = dense_columns(X, self.columns[first])
        known = codes < np.searchsorted(self.columns, self.columns[first], "right") - first
        places = (first + codes)[known].astype(np.int64)
        values = self._standardised(np.ones(len(places)), places, 0)
        view += csr_array((values, places, starts(known.sum(axis=1))), shape=shape)

        rare = np.flatnonzero(~centred & (self.category == NUMERIC))
        cells = csr_array(X if len(rare) == width == X.shape[1] else X[:, self.columns[rare]])
        places = rare[cells.indices]
        values = self._standardised(cells.data.copy(), places, 0)
        view += csr_array((values, places, cells.indptr), shape=shape)
        return Csr.of(view).matrix(width)

    def _standardised(self, values: Floats, at: Ints | slice, centre: Floats | float) -> Floats:
        """Limit, fill and scale values that lie in the columns `at` of the view, in place."""
        if self.low is not None and self.high is not None:
            np.minimum(np.maximum(values, self.low[at], out=values), self.high[at], out=values)
        if (missing := np.isnan(values)).any():
            np.copyto(values, self.mean[at], where=missing)
        values -= centre
        values /= self._divisor[at]
        return values

    @cached_property
    def _divisor(self) -> Floats:
        return np.where(self.deviation > 0, self.deviation, np.inf)


@dataclass(frozen=True)
class DampedView:
    """A mostly-zero table, weighted as documents are: by log(1 + |x|), in rows of unit length."""

    table: TableView
    """Sparse, with each rare column in units of its typical non-zero."""

    @property
    def columns(self) -> Ints:
        return self.table.columns

    def apply(self, X: Matrix) -> csr_array:
        """Return the view of some rows."""
        rows = csr_array(self.table.apply(X))
        np.copysign(np.log1p(np.abs(rows.data)), rows.data, out=rows.data)
        return unit_rows(rows)


View: TypeAlias = TextView | TableView | DampedView


def fit_view(
    dataset: Dataset, columns: Ints | None, world: World, may_be_sparse: bool = False
) -> View:
    """Learn the view of some columns, or of all, from the weighted rows of every rank.

    Its rows are sparse and of unit length, or else a standardised table, which is dense unless
    it `may_be_sparse`.
    """
    columns = np.arange(dataset.n_features) if columns is None else np.sort(columns)
    if dataset.kind == "text":
        return TextView(columns)
    from hpcfs.data.profile import profile_of

    is_damped = _is_damped(dataset, len(columns), world)
    table = replace(dataset, X=csr_array(dataset.X)) if is_damped else dataset
    profile = profile_of(table, columns, world)
    view, shares = TableView.of(profile), profile.figures.nonzeros / profile.weight
    centred = view.mostly_filled(shares)
    if is_damped:
        # Standardised, a common flag would drown the rare ones in a row of unit length.
        centred &= ~((profile.figures.maximum == 1) & np.isclose(view.mean, shares))
        unit = np.where(centred, view.deviation, profile.figures.typical)
        return DampedView(replace(view, deviation=unit, centred=centred))
    is_sparse = may_be_sparse and np.where(centred, 1, shares).mean() <= SPARSE_SHARE
    return replace(view, centred=centred) if is_sparse else view


def fit_table_view(table: Dataset, columns: Ints, world: World) -> TableView:
    """Learn the dense view of a table's ascending `columns`."""
    from hpcfs.data.profile import profile_of

    return TableView.of(profile_of(table, columns, world))


def has_rare_columns(table: Dataset, world: World, most: float = MOSTLY_ZERO) -> bool:
    """Tell whether a table is mostly zeros, like one-hot columns or counts of genes."""
    if table.preparation.categories:
        return False
    if (weights := table.target.weights) is None:
        return is_mostly_zero(table.X, world, most)
    X = table.X
    filled = np.diff(X.indptr) if isinstance(X, csr_array) else np.count_nonzero(X, axis=1)
    nonzeros, rows = column_sums(np.column_stack([weights * filled, weights]), world)
    return bool(nonzeros <= most * rows * table.n_features)


def _is_damped(table: Dataset, n_columns: int, world: World) -> bool:
    return n_columns >= LEAST_DAMPED_COLUMNS and has_rare_columns(table, world)


def view_bytes(dataset: Dataset, columns: Ints | None, world: World, may_be_sparse: bool) -> int:
    """Return the least that this rank's rows will take in `fit_view`'s view. Collective."""
    count = dataset.n_features if columns is None else len(columns)
    width, is_sparse = view_width(dataset.preparation, columns), isinstance(dataset.X, csr_array)
    if dataset.kind == "text" or _is_damped(dataset, count, world) or (is_sparse and may_be_sparse):
        # Counting the values in some columns would cost as much as taking them.
        return dataset.n_bytes if is_sparse and columns is None else 0
    if may_be_sparse and count <= SPARSE_SHARE * width:
        return ENTRY_BYTES * dataset.n_rows * count
    return 8 * dataset.n_rows * width


def unit_rows(X: csr_array) -> csr_array:
    """Return X with each row scaled to unit length; an empty row stays empty."""
    sizes = np.diff(X.indptr)
    data = np.square(X.data)
    lengths = np.sqrt(np.add.reduceat(data, X.indptr[:-1][sizes > 0]))
    np.divide(X.data, np.repeat(np.where(lengths > 0, lengths, 1), sizes[sizes > 0]), out=data)
    return csr_array((data, X.indices, X.indptr), shape=X.shape)


def view_width(preparation: Preparation, columns: Ints | None = None) -> int:
    """Count the columns of the view of some columns, or of all. Each category has one."""
    count = len(preparation.names if columns is None else columns)
    categories = preparation.categories.items()
    return count + sum(len(own) - 1 for j, own in categories if columns is None or j in columns)
