"""How good predictions are, all from one confusion matrix."""

from dataclasses import dataclass

import numpy as np

from hpcfs.arrays import Floats, Ints
from hpcfs.data.dataset import UNLABELLED


@dataclass(frozen=True)
class Metrics:
    """Shares from 0 to 1, with one entry per true class in the arrays. 0 / 0 counts as 0."""

    accuracy: float
    macro_f1: float
    """The mean F1 of the classes that occur or are predicted, as in scikit-learn."""
    precision: Floats
    recall: Floats
    f1: Floats
    support: Ints
    """How many rows truly belong to each class."""


def confusion_matrix(y: Ints, predicted: Ints, n_classes: int, n_unseen: int = 0) -> Ints:
    """Count labelled rows by true class (down) and predicted class (across).

    A class never seen in training can't be predicted, so it has a row and no column. The
    matrices of several blocks of rows add up to that of the whole.
    """
    labelled = y != UNLABELLED
    cells = y[labelled].astype(np.int64) * n_classes + predicted[labelled]
    return np.bincount(cells, minlength=(n_classes + n_unseen) * n_classes).reshape(-1, n_classes)


def metrics_of(confusion: Ints) -> Metrics:
    """Return the figures of a confusion matrix."""
    unseen = (0, confusion.shape[0] - confusion.shape[1])
    right, called = np.pad(confusion.diagonal(), unseen), np.pad(confusion.sum(axis=0), unseen)
    support = confusion.sum(axis=1)
    f1 = 2 * right / np.maximum(support + called, 1)
    return Metrics(
        accuracy=float(right.sum() / max(support.sum(), 1)),
        macro_f1=float(f1.sum() / max(np.count_nonzero(support + called), 1)),
        precision=right / np.maximum(called, 1),
        recall=right / np.maximum(support, 1),
        f1=f1,
        support=support,
    )
