"""The record in a predictions file."""

from dataclasses import dataclass

from hpcfs.arrays import Floats, Ints, Mask, Strings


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
