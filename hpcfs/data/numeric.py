"""Chosen columns as plain numbers: what Rényi selection and the classifiers see."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import Floats, Ints, Matrix
from hpcfs.data.dataset import Dataset
from hpcfs.data.preparation import Preparation
from hpcfs.parallel.sums import column_sums
from hpcfs.parallel.world import World

NUMERIC = -1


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
    deviation: Floats
    """Zero for a constant column."""

    def unscaled(self, X: Floats) -> Floats:
        """Return the view in its own units, with a missing number as its column's mean."""
        values = _indicate(X, self.columns, self.category)
        np.copyto(values, self.mean, where=np.isnan(values))
        return values

    def apply(self, X: Floats) -> Floats:
        """Return the view of some rows."""
        values = self.unscaled(X)
        values -= self.mean
        values /= np.where(self.deviation > 0, self.deviation, np.inf)
        return values


def fit_view(dataset: Dataset, columns: Ints | None, world: World) -> TextView | TableView:
    """Learn the view of some columns, or of all, from the rows of every rank."""
    columns = np.arange(dataset.n_features) if columns is None else np.sort(columns)
    return TextView(columns) if dataset.kind == "text" else fit_table_view(dataset, columns, world)


def fit_table_view(table: Dataset, columns: Ints, world: World) -> TableView:
    """Learn the means and deviations of a table's ascending `columns`."""
    categories = table.preparation.categories
    parts = [range(len(categories[j])) if j in categories else [NUMERIC] for j in columns.tolist()]
    columns = np.repeat(columns, [len(part) for part in parts])
    category = np.array([value for part in parts for value in part], np.int64)

    values = _indicate(table.X, columns, category)
    missing = np.isnan(values)
    present = np.maximum(world.reduce(len(values) - missing.sum(axis=0)), 1)
    # Measuring from the minimum keeps a constant column exact, and 1e9 + 1 apart from 1e9.
    low = world.reduce(np.fmin.reduce(values, axis=0, initial=np.inf), "min")
    low[np.isinf(low)] = 0
    values -= low
    values[missing] = 0
    above_low = column_sums(values, world) / present
    values -= above_low
    values[missing] = 0
    variance = column_sums(np.square(values, out=values), world) / world.total(len(values))
    return TableView(columns, category, low + above_low, np.sqrt(variance))


def unit_rows(X: csr_array) -> csr_array:
    """Return X with each row scaled to unit length; an empty row stays empty."""
    sizes = np.diff(X.indptr)
    data = np.square(X.data)
    lengths = np.sqrt(np.add.reduceat(data, X.indptr[:-1][sizes > 0]))
    np.divide(X.data, np.repeat(np.where(lengths > 0, lengths, 1), sizes[sizes > 0]), out=data)
    return csr_array((data, X.indices, X.indptr), shape=X.shape)


def _indicate(X: Matrix, columns: Ints, category: Ints) -> Floats:
    values = np.take(X, columns, axis=1)
    indicators = category != NUMERIC
    values[:, indicators] = values[:, indicators] == category[indicators]
    return values


def view_width(preparation: Preparation, columns: Ints | None = None) -> int:
    """Count the columns of the view of some columns, or of all. Each category has one."""
    count = len(preparation.names if columns is None else columns)
    categories = preparation.categories.items()
    return count + sum(len(own) - 1 for j, own in categories if columns is None or j in columns)
