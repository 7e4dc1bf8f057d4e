"""`hpcfs predict`: classify rows a batch at a time, and score them if they have labels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from hpcfs.arrays import Ints, Mask, Matrix, Strings, strings
from hpcfs.classify.model import Model, predictor
from hpcfs.classify.prediction import REGIONS, Prediction
from hpcfs.data.dataset import UNLABELLED
from hpcfs.data.documents import Place
from hpcfs.data.labels import ordered, renumber
from hpcfs.data.provenance import unrecorded
from hpcfs.errors import InputError
from hpcfs.evaluation.metrics import MOST_MATRIX_CLASSES, confusion_cells, confusion_matrix
from hpcfs.evaluation.predictions import Predictions
from hpcfs.evaluation.repeats import repeated
from hpcfs.io.results import read_result
from hpcfs.options.commands import Predict
from hpcfs.progress import progress
from hpcfs.steps.context import Context
from hpcfs.steps.inputs import batches_like
from hpcfs.steps.predict_summary import summarise
from hpcfs.steps.summary import Summary


@dataclass(frozen=True)
class _Batch:
    """All that is kept of a batch of rows."""

    place: Place
    prediction: Prediction
    ids: Strings | None
    classes: Strings
    y: Ints
    repeated: Mask
    empty: Mask
    notes: tuple[str, ...]
    unrecorded: list[str]


def run(options: Predict, context: Context) -> Summary:
    world = context.world
    with world.together():
        model = _read_model(options) if world.is_root else None
    with context.timed("compute"):
        predict = predictor(model, world, options.keep_neighbors)
    batches = [
        b for part in world.gather(_classify(options, model, predict, context)) for b in part
    ]
    batches.sort(key=lambda batch: batch.place)

    record, summary = None, Summary({}, [])
    with context.timed("compute"), world.together():
        if model:
            record = _assemble(batches, model)
            notes = dict.fromkeys(note for batch in batches for note in batch.notes)
            unchecked = dict.fromkeys([*unrecorded(model.provenance), *batches[0].unrecorded])
            summary = summarise(record, model, list(notes), list(unchecked))
    return context.save(options.output, "predictions", record, world.broadcast(summary))


def _read_model(options: Predict) -> Model:
    model = read_result(options.model, Model, "model")
    if options.keep_neighbors and not model.has_neighbors:
        raise InputError(
            f"--keep-neighbors needs a knn or rsknn model, and {options.model} was trained "
            f"with --classifier {model.training.classifier}"
        )
    return model


def _classify(
    options: Predict, model: Model | None, predict: Callable[[Matrix], Prediction], context: Context
) -> list[_Batch]:
    """Read and classify this rank's batches."""
    world, batches = context.world, []
    outline: Any = model and (model.preparation, model.view, model.row_digests, model.provenance)
    preparation, view, trained_on, provenance = world.broadcast(outline)
    with progress("rows predicted") as advance:
        for place, rows in batches_like(
            options.data, preparation, context, view.columns, provenance
        ):
            with context.timed("compute"):
                found = predict(rows.X), rows.ids, rows.classes, rows.y
                marks = repeated(rows, trained_on, provenance), _empty_rows(rows.X, view.columns)
                unchecked = unrecorded(rows.preparation.provenance)
                batches.append(_Batch(place, *found, *marks, rows.notes, unchecked))
                advance(world.total(len(rows.y)))
    return batches


def _empty_rows(X: Matrix, columns: Ints) -> Mask:
    """Mark the documents with none of these terms, or a table's rows with all of them missing."""
    if isinstance(X, csr_array):
        return np.diff(X[:, columns].indptr) == 0
    return np.count_nonzero(~np.isnan(X)[:, columns], axis=1) == 0


def _assemble(batches: list[_Batch], model: Model) -> Predictions:
    """Join the batches, which are in the order of their source."""
    batches = [batch for batch in batches if len(batch.y)]
    if not batches:
        raise InputError("the data has no rows to predict")
    whole = Prediction.join([batch.prediction for batch in batches])
    classes, y = _true_classes(batches, model.classes)
    known, labelled = len(model.classes), (y != UNLABELLED).any()
    cells = confusion_cells(y, whole.predicted) if labelled else None
    is_small = len(classes) <= MOST_MATRIX_CLASSES
    starts = np.cumsum([0, *(len(batch.y) for batch in batches)])
    ids = [
        strings(np.arange(start, start + len(batch.y))) if batch.ids is None else batch.ids
        for start, batch in zip(starts, batches, strict=False)
    ]
    return Predictions(
        id=np.concatenate(ids),
        predicted=model.classes[whole.predicted],
        classes=model.classes,
        scores=whole.scores,
        repeated=np.concatenate([batch.repeated for batch in batches]),
        empty=np.concatenate([batch.empty for batch in batches]),
        unseen=classes[known:],
        label=_named(y, classes) if labelled else None,
        confusion=confusion_matrix(cells, np.arange(len(classes)), np.arange(known))
        if cells is not None and is_small
        else None,
        confusion_cells=cells,
        region=_named(whole.regions, strings(REGIONS)),
        compared=whole.compared,
        neighbor_ids=_named(whole.neighbors, model.row_ids),
        similarities=whole.similarities,
    )


def _true_classes(batches: list[_Batch], known: Strings) -> tuple[Strings, Ints]:
    """Return the known classes followed by the unseen ones, and each row's place among them."""
    used = (batch.classes[np.unique(batch.y[batch.y != UNLABELLED])] for batch in batches)
    labels = strings(ordered({label for some in used for label in some.tolist()}))
    classes = renumber(np.empty(0, np.int32), labels, known)[0]
    return classes, np.concatenate([renumber(b.y, b.classes, classes)[1] for b in batches])


def _named(positions: Ints | None, names: Strings | None) -> Strings | None:
    """Look up names by position, where -1 stands for none."""
    if positions is None or names is None:
        return None
    return np.concatenate([names, strings([""])])[positions]
