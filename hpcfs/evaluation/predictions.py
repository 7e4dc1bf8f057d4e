"""Applying a model to rows a batch at a time, and scoring what it says."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain
from operator import itemgetter

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import Floats, Ints, Mask, Matrix, Strings, strings
from hpcfs.core.errors import InputError
from hpcfs.core.progress import progress
from hpcfs.core.timing import timed
from hpcfs.data.dataset import Dataset
from hpcfs.data.metrics import Metrics
from hpcfs.data.provenance import merged, unrecorded
from hpcfs.data.targets import UNLABELLED, Classes, ordered, refuse_similar
from hpcfs.evaluation.confusion import confusion_cells, confusion_matrix
from hpcfs.evaluation.splits import repeated
from hpcfs.models.model import Model
from hpcfs.models.prediction import REGIONS, Prediction
from hpcfs.parallel.world import World
from hpcfs.text.documents import BlockKey

MOST_MATRIX_CLASSES = 500
"""With more classes, only the cells of the confusion matrix that are not zero are kept."""


@dataclass(frozen=True)
class Predictions:
    """What a model said about some rows. Entries with one item to a row are in input order."""

    id: Strings
    predicted: Strings
    classes: Strings
    """The model's classes: the columns of `scores` and of `confusion`."""
    scores: Floats
    """Rows × classes; larger is likelier."""
    repeated: Mask
    """Whether the row equals one whose label the model, or a step behind it, has seen."""
    empty: Mask
    """Whether the row has no value in any feature that the model uses."""
    unseen: Strings
    """Labels that the model was not trained on."""
    label: Strings | None = None
    """The true labels, with "" for none; absent when no row has one."""
    confusion: Ints | None = None
    """Labelled rows by true class (down: `classes`, then `unseen`) and predicted class."""
    confusion_cells: Ints | None = None
    """Its cells that are not zero, as row, column and count. With many classes, these are all."""
    region: Strings | None = None
    """RS-KNN only: "positive", "boundary" or "negative"."""
    compared: Floats | None = None
    """RS-KNN only: the share of the training rows that the row was compared with."""
    neighbor_ids: Strings | None = None
    """KNN, on request: rows × k ids of training rows, nearest first; "" pads."""
    similarities: Floats | None = None
    """Beside `neighbor_ids`."""
    notes: tuple[str, ...] = ()
    """What was understood in reading. Not stored, except in the summary."""
    unchecked: tuple[str, ...] = ()
    """The files behind the model and the data that do not record their rows. Not stored."""

    def metrics(self, rows: Mask | slice = slice(None)) -> Metrics:
        """Score those of some rows that have labels."""
        assert self.label is not None
        names = np.concatenate([self.classes, self.unseen])
        place = {name: place for place, name in enumerate(names.tolist())} | {"": UNLABELLED}
        y, predicted = (
            np.array([place[name] for name in labels[rows].tolist()], np.int32)
            for labels in (self.label, self.predicted)
        )
        return Classes(y, names).score(predicted, World())


def predictions_of(
    model: Model, batches: Iterable[tuple[BlockKey, Dataset]], keep_neighbors: bool, world: World
) -> Predictions | None:
    """Classify batches that were prepared like the model's data, and join them on rank 0."""
    with timed("compute"):
        predict, mine = model.predictor(world, keep_neighbors), []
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
        assert model.row_digests is not None
        self.prediction, self.n_rows = prediction, rows.n_rows
        self.ids, self.truth, self.notes = rows.ids, rows.classes, rows.notes
        self.repeated = repeated(rows, model.row_digests, model.provenance)
        self.empty = _empty_rows(rows.X, model.view.columns)
        self.unchecked = unrecorded(merged(model.provenance, rows.preparation.provenance))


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
    classes, y = _true_classes(batches, model.classes)
    known, labelled = len(model.classes), ((y != UNLABELLED) & (y < len(model.classes))).any()
    if labelled and batches[0].truth.similar is None:
        refuse_similar(classes[known:].tolist(), model.classes.tolist())
    cells = confusion_cells(y, whole.predicted) if labelled else None
    matrix = None
    if cells is not None and len(classes) <= MOST_MATRIX_CLASSES:
        matrix = confusion_matrix(cells, np.arange(len(classes)), np.arange(known))
    starts = np.cumsum([0, *(batch.n_rows for batch in batches)])
    ids = [
        strings(np.arange(start, start + batch.n_rows)) if batch.ids is None else batch.ids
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
        confusion=matrix,
        confusion_cells=cells,
        region=_named(whole.regions, strings(REGIONS)),
        compared=whole.compared,
        neighbor_ids=_named(whole.neighbors, model.row_ids),
        similarities=whole.similarities,
        notes=tuple(notes),
        unchecked=tuple(batches[0].unchecked),
    )


def _true_classes(batches: list[_Batch], known: Strings) -> tuple[Strings, Ints]:
    """Return the known classes followed by the unseen ones, and each row's place among them."""
    # Whether to ask about similar labels is decided once all rows are in.
    truths = [replace(batch.truth, similar=batch.truth.similar or "keep") for batch in batches]
    used = (truth.names[np.unique(truth.y[truth.labelled])] for truth in truths)
    labels = strings(ordered({label for some in used for label in some.tolist()}))
    classes = Classes(np.empty(0, np.int32), labels, truths[0].similar).renumbered_as(known).names
    return classes, np.concatenate([truth.renumbered_as(classes).y for truth in truths])


def _named(positions: Ints | None, names: Strings | None) -> Strings | None:
    """Look up names by position, where -1 stands for none."""
    if positions is None or names is None:
        return None
    return np.concatenate([names, strings([""])])[positions]
