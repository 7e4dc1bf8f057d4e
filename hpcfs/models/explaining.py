"""What a linear model goes by: its weights, and the features that decided each row."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array, issparse

from hpcfs.core.arrays import Array, Floats, Ints, Matrix, blocks, strings
from hpcfs.data.numeric import DampedView, TableView, View
from hpcfs.data.preparation import NUMERIC, Preparation
from hpcfs.models.linear.fitted import LinearModel
from hpcfs.models.prediction import Prediction

NO_FEATURE = -1
BIAS = "(bias)"

_BLOCK_CELLS = 1 << 20


def explained(
    prediction: Prediction, fitted: LinearModel, rows: Matrix, view: View, most: int
) -> Prediction:
    """Add the features that add most to each row's best score, or move its number most.

    A feature's contribution is its value in the view times its weight. The indicators of one
    column count together.
    """
    weights = fitted.weights
    is_number = not prediction.scores.shape[1]
    if weights.shape[1] < prediction.scores.shape[1]:  # Two classes share one hyperplane.
        weights = np.hstack([-weights, weights])
    best = np.zeros(rows.shape[0], int) if is_number else best_labels(prediction)
    features, feature_of = np.unique_inverse(view.columns)
    shape = rows.shape[0], min(most, len(features))
    telling, contributions = np.full(shape, NO_FEATURE), np.zeros(shape)
    for block in blocks(shape[0], rows.size // max(shape[0], 1), _BLOCK_CELLS):
        cells = csr_array(rows[block]).tocoo()
        products = cells.data * weights[cells.col, best[block][cells.row]]
        sums = csr_array((products, (cells.row, feature_of[cells.col])), cells.shape).tocoo()
        order = np.lexsort((-(np.abs(sums.data) if is_number else sums.data), sums.row))
        order = order[sums.data[order] != 0]
        row = sums.row[order]
        place = np.arange(len(row)) - np.searchsorted(row, row)
        kept, at = order[place < most], (row[place < most], place[place < most])
        telling[block][at], contributions[block][at] = features[sums.col[kept]], sums.data[kept]
    return replace(prediction, telling=telling, contributions=contributions)


def best_labels(prediction: Prediction) -> Ints:
    """Return each row's class, or the likeliest label of its set."""
    if prediction.predicted.ndim == 1:
        return prediction.predicted
    scores = prediction.scores
    return scores.argmax(axis=1, explicit=True) if issparse(scores) else scores.argmax(axis=1)


def weight_columns(
    fitted: LinearModel, view: View, preparation: Preparation, labels: list[str]
) -> dict[str, Array]:
    """Return a table with a row for each column of the view, and a last one for the bias."""
    table = {"feature": strings([*preparation.names[view.columns].tolist(), BIAS])}
    scales = view.table if isinstance(view, DampedView) else view
    if isinstance(scales, TableView):
        table |= _scale_columns(scales, preparation)
    # With two classes there is one hyperplane, the second's.
    names = [f"weight_{label}" for label in labels[-len(fitted.bias) :]] or ["weight"]
    return table | dict(zip(names, np.vstack([fitted.weights, fitted.bias]).T, strict=True))


def _scale_columns(view: TableView, preparation: Preparation) -> dict[str, Array]:
    """Say what a weight multiplies: (value − centre) / scale."""
    pairs = zip(view.columns.tolist(), view.category.tolist(), strict=True)
    categories = ["" if at == NUMERIC else preparation.categories[j][at] for j, at in pairs]
    centre: Floats = view.mean if view.centred is None else view.mean * view.centred
    return {
        "category": strings([*categories, ""]),
        "centre": np.append(centre, np.nan),
        "scale": np.append(view.deviation, np.nan),
    }
