"""Applying a model to rows a batch at a time, and joining what it says."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import Ints, Mask, Matrix, Strings, stacked, strings
from hpcfs.core.errors import InputError
from hpcfs.core.progress import progress
from hpcfs.core.timing import timed
from hpcfs.data.dataset import Dataset
from hpcfs.data.digests import BY_NAME, EMPTY_DOCUMENT
from hpcfs.data.provenance import equal_to_seen, merged, unrecorded
from hpcfs.data.targets import UNLABELLED, Classes, ordered, refuse_similar
from hpcfs.evaluation.confusion import confusion_cells, confusion_matrix
from hpcfs.evaluation.predictions import Predictions
from hpcfs.evaluation.splits import repeated
from hpcfs.models.model import Model
from hpcfs.models.prediction import REGIONS, Prediction
from hpcfs.parallel.world import World
from hpcfs.text.documents import BlockKey

MOST_MATRIX_CLASSES = 500
"""With more classes, only the cells of the confusion matrix that are not zero are kept."""


def predictions_of(
    model: Model, batches: Iterable[tuple[BlockKey, Dataset]], world: World, **wanted: Any
) -> Predictions | None:
    """Predict batches that were prepared like the model's data, and join them on rank 0.

    `wanted` goes to the model's `predictor`.
    """
    with timed("compute"):
        predict, mine = model.predictor(world, **wanted), []
    with progress("rows predicted") as advance:
        for key, rows in batches:
            with timed("compute"):
                mine.append((key, _Batch(rows, predict(rows.X), model)))
                advance(world.total(rows.n_rows))
    done = [batch for _, batch in sorted(chain(*world.gather(mine)), key=itemgetter(0))]
    with timed("compute"):
        return world.on_root(lambda: _assemble(done, model), share=False)


class _Batch:
    """All that is kept of a batch of rows."""

    def __init__(self, rows: Dataset, prediction: Prediction, model: Model) -> None:
        self.prediction, self.n_rows = prediction, rows.n_rows
        self.ids, self.groups, self.notes = rows.ids, rows.groups, rows.notes
        self.truth: Any = rows.target
        provenance = merged(model.provenance, rows.preparation.provenance)
        if model.row_digests is None:  # A few terms cannot tell documents apart, but texts can.
            is_blank = rows.digests[:, BY_NAME] == EMPTY_DOCUMENT
            self.repeated = equal_to_seen(provenance, rows.digests) & ~is_blank
        else:
            self.repeated = repeated(rows, model.row_digests, model.provenance)
        self.empty = _empty_rows(rows.X, model.view.columns)
        self.unchecked = unrecorded(provenance)


def _empty_rows(X: Matrix, columns: Ints) -> Mask:
    """Mark the documents with none of these terms, or a table's rows with all of them missing."""
    if isinstance(X, csr_array):
        return np.diff(X[:, columns].indptr) == 0
    return np.count_nonzero(~np.isnan(X)[:, columns], axis=1) == 0


def _assemble(batches: list[_Batch], model: Model) -> Predictions:
    """Join the batches, which are in the order of their source."""
    notes = dict.fromkeys(note for batch in batches for note in batch.notes)
    batches = [batch for batch in batches if batch.n_rows]
    if not batches:
        raise InputError("the data has no rows to predict")
    whole = Prediction.join([batch.prediction for batch in batches])
    starts = np.cumsum([0, *(batch.n_rows for batch in batches)])
    ids = [
        strings(np.arange(start, start + batch.n_rows)) if batch.ids is None else batch.ids
        for start, batch in zip(starts, batches, strict=False)
    ]
    groups = [batch.groups for batch in batches if batch.groups is not None]
    truths = [batch.truth for batch in batches]
    if (form := truths[0].form) != model.target:
        raise InputError(f"the data's label is {form}, and the model predicts {model.target}")
    return Predictions(
        id=np.concatenate(ids),
        classes=model.classes,
        scores=whole.scores,
        repeated=np.concatenate([batch.repeated for batch in batches]),
        empty=np.concatenate([batch.empty for batch in batches]),
        target=model.target,
        probabilities=whole.probabilities,
        region=_named(whole.regions, strings(REGIONS)),
        compared=whole.compared,
        neighbor_ids=_named(whole.neighbors, model.row_ids),
        similarities=whole.similarities,
        telling=_named(whole.telling, model.preparation.names),
        contributions=whole.contributions,
        groups=np.concatenate(groups) if len(groups) == len(batches) else None,
        notes=tuple(notes),
        unchecked=tuple(batches[0].unchecked),
        **_LABEL_ENTRIES[model.target](whole.predicted, truths, model.classes),
    )


def _of_classes(predicted: Ints, truths: list[Classes], known: Strings) -> dict[str, Any]:
    classes, y = _all_true_labels(truths, known)
    entries = {"predicted": known[predicted], "unseen": classes[len(known) :]}
    if not ((y != UNLABELLED) & (y < len(known))).any():
        return entries
    if truths[0].similar is None:
        refuse_similar(entries["unseen"].tolist(), known.tolist())
    cells, matrix = confusion_cells(y, predicted), None
    if len(classes) <= MOST_MATRIX_CLASSES:
        matrix = confusion_matrix(cells, np.arange(len(classes)), np.arange(len(known)))
    return entries | {"label": _named(y, classes), "confusion": matrix, "confusion_cells": cells}


def _of_sets(predicted: csr_array, truths: list[Any], known: Strings) -> dict[str, Any]:
    labels, y = _all_true_labels(truths, known)
    entries = {"predicted": predicted, "unseen": labels[len(known) :]}
    labelled = np.concatenate([truth.labelled for truth in truths])
    is_scored = (y.indices < len(known)).any() or (labelled.any() and not y.nnz)
    return entries | {"label": y, "labelled": labelled} if is_scored else entries


def _of_numbers(predicted: Ints, truths: list[Any], known: Strings) -> dict[str, Any]:
    y = np.concatenate([truth.y for truth in truths])
    return {"predicted": predicted, "unseen": known, "label": None if np.isnan(y).all() else y}


_LABEL_ENTRIES: dict[str, Any] = {"classes": _of_classes, "sets": _of_sets, "numbers": _of_numbers}
"""What gives the entries that depend on the form of the target."""


def _all_true_labels(truths: list[Any], known: Strings) -> tuple[Strings, Any]:
    """Return the known labels followed by the unseen ones, and all the rows' `y` over those."""
    # Whether to ask about similar labels is decided once all rows are in.
    truths = [replace(truth, similar=truth.similar or "keep") for truth in truths]
    used = [truth.names[truth.sizes(World()) > 0] for truth in truths]
    labels = strings(ordered({label for some in used for label in some.tolist()}))
    names = (
        Classes(np.empty(0, np.int32), labels, similar=truths[0].similar).renumbered_as(known).names
    )
    parts = [truth.renumbered_as(names).y for truth in truths]
    # A batch may have names that none of its rows has.
    return names, stacked([y[:, : len(names)] if y.ndim == 2 else y for y in parts])


def _named(positions: Ints | None, names: Strings | None) -> Strings | None:
    """Look up names by position, where -1 stands for none."""
    if positions is None or names is None:
        return None
    return np.concatenate([names, strings([""])])[positions]
