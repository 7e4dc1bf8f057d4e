"""How good predictions are, in time and memory that follow the rows and not classes²."""

from dataclasses import dataclass

import numpy as np

from hpcfs.arrays import Floats, Ints
from hpcfs.data.dataset import UNLABELLED
from hpcfs.parallel.world import World

MOST_MATRIX_CLASSES = 500
"""With more classes, only the cells of the confusion matrix that are not zero are kept."""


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

    @property
    def n_rows(self) -> int:
        return int(self.support.sum())


def metrics_of(y: Ints, predicted: Ints, n_classes: int, world: World) -> Metrics:
    """Score the labelled rows of every rank. Collective."""
    y, predicted = y[y != UNLABELLED], predicted[y != UNLABELLED]
    counts = [np.bincount(part, minlength=n_classes) for part in (y[y == predicted], predicted, y)]
    right, called, support = world.reduce(np.array(counts))
    f1 = 2 * right / np.maximum(support + called, 1)
    return Metrics(
        accuracy=float(right.sum() / max(support.sum(), 1)),
        macro_f1=float(f1.sum() / max(np.count_nonzero(support + called), 1)),
        precision=right / np.maximum(called, 1),
        recall=right / np.maximum(support, 1),
        f1=f1,
        support=support,
    )


def confusion_cells(y: Ints, predicted: Ints) -> Ints:
    """Return a row of true class, predicted class and count for each pair that occurs."""
    base = int(predicted.max(initial=0)) + 1
    pairs = (y.astype(np.int64) * base + predicted)[y != UNLABELLED]
    found, counts = np.unique(pairs, return_counts=True)
    return np.column_stack([*np.divmod(found, base), counts])


def confusion_matrix(cells: Ints, down: Ints, across: Ints) -> Ints:
    """Spell out the counts of some ascending true classes and predicted classes."""
    true, called, count = cells[np.isin(cells[:, 0], down) & np.isin(cells[:, 1], across)].T
    matrix = np.zeros((len(down), len(across)), np.int64)
    matrix[np.searchsorted(down, true), np.searchsorted(across, called)] = count
    return matrix


def commonest_mistakes(cells: Ints) -> Ints:
    """Return the cells off the diagonal, largest first."""
    wrong = cells[cells[:, 0] != cells[:, 1]]
    return wrong[np.argsort(-wrong[:, 2], kind="stable")]
