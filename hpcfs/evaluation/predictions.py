"""The record in a predictions file, and its scores."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hpcfs.core.arrays import Floats, Ints, Mask, Strings
from hpcfs.data.label_sets import LabelSets
from hpcfs.data.number_target import NumberTarget
from hpcfs.data.targets import UNLABELLED, Classes, Target


@dataclass(frozen=True)
class Predictions:
    """What a model said about some rows. Entries with one item to a row are in input order."""

    id: Strings
    predicted: Any
    """Labels as text, or numbers, or for sets a boolean CSR of rows × `classes`."""
    classes: Strings
    """The model's labels: the columns of `scores` and of `confusion`. Numbers have none."""
    scores: Any
    """Rows × classes; larger is likelier. For sets it is CSR, with each row's likeliest labels."""
    repeated: Mask
    """Whether the row equals one whose label the model, or a step behind it, has seen."""
    empty: Mask
    """Whether the row has no value in any feature that the model uses."""
    unseen: Strings
    """Labels that the model was not trained on."""
    target: str = "classes"
    """The form of the target."""
    label: Any = None
    """The truth, like `predicted`, with "" or NaN for none; absent when no row has a label.

    The columns of sets are `classes`, then `unseen`.
    """
    labelled: Mask | None = None
    """For sets: the rows whose set is known."""
    probabilities: Any = None
    """Beside `scores`, if the model estimates them."""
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
    telling: Strings | None = None
    """A linear model, on request: each row's most telling features, best first; "" pads."""
    contributions: Floats | None = None
    """Beside `telling`: what each added to the row's best score, or to its number."""
    groups: Strings | None = None
    """Not stored. The rows of a group are not independent, which widens the intervals."""
    notes: tuple[str, ...] = ()
    """What was understood in reading. Not stored, except in the summary."""
    unchecked: tuple[str, ...] = ()
    """The files behind the model and the data that do not record their rows. Not stored."""

    def truth_and_answers(self) -> tuple[Target, Any]:
        """Return the true labels, and the predictions as the target's `score` takes them."""
        names = np.concatenate([self.classes, self.unseen])
        if self.target == "numbers":
            return NumberTarget(self.label), self.predicted
        if self.labelled is not None:
            return LabelSets(self.label, names, ~self.labelled), self.predicted
        place = {name: place for place, name in enumerate(names.tolist())} | {"": UNLABELLED}
        y, predicted = (
            np.array([place[name] for name in labels.tolist()], np.int32)
            for labels in (self.label, self.predicted)
        )
        return Classes(y, names), predicted
