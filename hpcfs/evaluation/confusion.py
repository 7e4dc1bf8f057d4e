"""Confusion matrices, kept as their cells that are not zero."""

import numpy as np

from hpcfs.core.arrays import Ints
from hpcfs.data.targets import UNLABELLED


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
