"""How each chosen feature differs between the rows that it points to and the others."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import Floats, Ints, Mask, Matrix, blocks
from hpcfs.data.dataset import Dataset
from hpcfs.data.label_sets import LabelSets
from hpcfs.data.matrices import FULLEST_SPARSE
from hpcfs.data.numeric import has_rare_columns
from hpcfs.data.preparation import NUMERIC
from hpcfs.data.row_weights import RowWeights, or_ones
from hpcfs.data.targets import Classes, Target
from hpcfs.parallel.sums import column_sums
from hpcfs.parallel.world import World
from hpcfs.selection.protocol import Selection
from hpcfs.selection.response import pointed_names

_BLOCK_CELLS, _BLOCK_VALUES = 1 << 17, 1 << 21
_ROUNDING = 1e-12


class Effects(NamedTuple):
    """One entry for each feature, or NaN. Missing cells are left out."""

    effect_sizes: Floats
    """Cohen's d: the difference of the two means, over the pooled standard deviation."""
    shares_inside: Floats
    """The share of the rows pointed to that have the feature.

    A row has a term, a category, a value that is not zero in a mostly-zero table, or else a value
    above the column's mean.
    """
    shares_outside: Floats
    """That share of the other rows."""


def effects_of(selection: Selection, data: Dataset, world: World) -> Effects:
    """Measure the features on all the rows that they were chosen from. Collective."""
    names = pointed_names(data.target).tolist()
    place = {name: at for at, name in enumerate(names)} | {"": len(names)}
    pointed = np.array([place[name] for name in selection.points_to.tolist()], int)
    weights = or_ones(RowWeights.of(data.target, world).own, data.n_rows)
    used, group = np.unique_inverse(pointed)
    members = _members(data.target, weights, world)
    members.resize(data.n_rows, len(names) + 1)
    members = csr_array(members[:, used] * weights[:, np.newaxis])

    # Figures × (rows pointed to, all rows) × features.
    sums, each = np.zeros((4, 2, len(pointed))), np.arange(len(pointed))
    for rows, figures in _cell_figures(data, selection, world):
        by_group = members[rows].T.tocsr()
        for own, cells in zip(sums, figures, strict=True):
            own += (by_group @ cells)[group, each], weights[rows] @ cells
    sums[0, 0] = members.sum(axis=0)[group] - sums[0, 0]
    sums[0, 1] = weights.sum() - sums[0, 1]
    sums = world.stack(sums).sum(axis=0)
    sums[:, 1] -= sums[:, 0]
    count, total, squares, having = sums
    with np.errstate(divide="ignore", invalid="ignore"):
        within = (squares - total**2 / count).sum(axis=0)
        within[~(within > _ROUNDING * squares.sum(axis=0))] = np.nan
        difference = total[0] / count[0] - total[1] / count[1]
        size = difference / np.sqrt(within / (count.sum(axis=0) - 2))
        return Effects(size, *(having / count).clip(0, 1))


def _members(target: Target, weights: Floats, world: World) -> csr_array:
    """Return rows × what a feature can point to. A number is "higher" if it is above its mean."""
    if isinstance(target, LabelSets):
        return target.y.astype(float)
    y = target.y
    if not isinstance(target, Classes):
        total, weight = column_sums(np.column_stack([weights * y, weights]), world)
        y = (y <= total / weight).astype(np.int32)
    shape = len(y), len(pointed_names(target))
    return csr_array((np.ones(len(y)), y, np.arange(len(y) + 1)), shape)


def _cell_figures(
    data: Dataset, selection: Selection, world: World
) -> Iterator[tuple[slice, list[Matrix]]]:
    """Yield blocks of rows, with each cell's being missing, value, square and being had."""
    columns, category = selection.columns, selection.categories
    if isinstance(data.X, csr_array):
        for rows in blocks(data.n_rows, data.X.nnz // max(data.n_rows, 1), _BLOCK_VALUES):
            cells = data.X[rows][:, columns]
            figures = _figures(cells.data, np.abs(cells.data) > 0)
            yield rows, [csr_array((f, cells.indices, cells.indptr), cells.shape) for f in figures]
        return
    cuts = list(blocks(data.n_rows, len(columns), _BLOCK_CELLS))
    is_mostly_zero = has_rare_columns(data, world, FULLEST_SPARSE)
    is_coded, mean = category != NUMERIC, _means(data.X, columns, cuts, world)
    for rows in cuts:
        cells = data.X[rows].take(columns, axis=1)
        have = np.abs(cells) > 0 if is_mostly_zero else cells > mean
        have[:, is_coded] = cells[:, is_coded] == category[is_coded]
        values = cells - mean
        values[:, is_coded] = have[:, is_coded] + 0 * cells[:, is_coded]  # NaN stays NaN.
        yield rows, _figures(values, have)


def _figures(values: Floats, have: Mask) -> list[Floats]:
    missing = np.isnan(values)
    values = np.where(missing, 0, values)
    return [missing.astype(float), values, np.square(values), have.astype(float)]


def _means(X: Floats, columns: Ints, cuts: list[slice], world: World) -> Floats:
    """Return some columns' means, a little high so that rounding puts no value above its equal."""
    sums = np.zeros((3, len(columns)))
    for rows in cuts:
        cells = X[rows].take(columns, axis=1)
        present = ~np.isnan(cells)
        cells[~present] = 0
        sums += present.sum(axis=0), cells.sum(axis=0), np.abs(cells).sum(axis=0)
    count, total, size = world.stack(sums).sum(axis=0)
    return (total + _ROUNDING * size) / np.maximum(count, 1)
