"""A model's reasons for its predictions, as a frame."""

from collections.abc import Callable
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from hpcfs.core.arrays import Array, Matrix
from hpcfs.core.errors import InputError
from hpcfs.models.explaining import best_labels
from hpcfs.models.model import Model
from hpcfs.models.prediction import Prediction

if TYPE_CHECKING:
    import polars as pl


def explanation_of(
    model: Model, classify: Callable[..., Prediction], labels: Array, X: Matrix, n: int
) -> "pl.DataFrame":
    """Return up to `n` lines for each row of X. `classify` is the classifier's, with neighbours."""
    if not isinstance(n, Integral) or n < 1:
        raise InputError(f"n cannot be {n!r}: give a whole number from 1")
    has_neighbors = model.training.entry.has_neighbors
    prediction: Any = model.apply(classify, X, explain=None if has_neighbors else n)
    if has_neighbors:
        reasons, amounts = prediction.neighbors[:, :n], prediction.similarities[:, :n]
        names, headings = model.row_ids, ("neighbor", "similarity")
    else:
        reasons, amounts = prediction.telling, prediction.contributions
        names, headings = model.preparation.names, ("feature", "contribution")
    row, place = at = np.nonzero(reasons >= 0)
    columns = {"row": row, "rank": place + 1}
    if len(model.classes):
        columns["label"] = labels[best_labels(prediction)[row]]
    named = reasons[at] if names is None else names[reasons[at]]
    return frame_of_arrays(columns | dict(zip(headings, (named, amounts[at]), strict=True)))


def frame_of_arrays(columns: dict[str, Array]) -> "pl.DataFrame":
    import polars as pl

    return pl.DataFrame(
        pl.Series(
            name,
            cells.tolist() if cells.dtype.kind in "OT" else cells,
            pl.String if cells.dtype.kind == "T" else None,
        )
        for name, cells in columns.items()
    )
