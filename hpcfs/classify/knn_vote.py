"""From neighbours to a prediction, a bounded block of rows at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from typing import NamedTuple

import numpy as np

from hpcfs.arrays import Floats, Ints, Matrix
from hpcfs.classify.prediction import Prediction

NO_ROW = -1
BLOCK_CELLS = 1 << 19
"""Working arrays hold about this many entries, however many rows there are."""


class Neighbors(NamedTuple):
    """Rows × k training rows, nearest first. `NO_ROW` pads, with a similarity of 0."""

    rows: Ints
    similarities: Floats


@dataclass(frozen=True)
class Electorate:
    """The training rows as voters."""

    row_classes: Ints
    n_classes: int

    @property
    def class_sizes(self) -> Ints:
        return np.bincount(self.row_classes, minlength=self.n_classes)

    def vote(self, found: Neighbors, weights: Floats) -> Prediction:
        """Score each class by its share of the weight, or without neighbours of the training rows."""
        count = len(found.rows)
        cells = np.arange(count)[:, None] * self.n_classes + self.row_classes[found.rows]
        votes = np.bincount(cells.ravel(), weights.ravel(), count * self.n_classes)
        votes = votes.reshape(count, self.n_classes)
        votes[found.rows[:, 0] == NO_ROW] = self.class_sizes
        return Prediction(
            predicted=votes.argmax(axis=1),
            scores=votes / votes.sum(axis=1, keepdims=True),
            neighbors=found.rows,
            similarities=found.similarities,
        )


def blocks(count: int, cells_per_row: int) -> Iterator[slice]:
    """Cover `count` rows with at least one block."""
    step = max(BLOCK_CELLS // cells_per_row, 1)
    return (slice(start, start + step) for start in range(0, max(count, 1), step))


def in_blocks(
    predict: Callable[[Matrix], Prediction], cells_per_row: int, keep_neighbors: bool, X: Matrix
) -> Prediction:
    """Predict X block by block."""
    parts = []
    for block in blocks(X.shape[0], cells_per_row):
        part = predict(X if block.stop - block.start >= X.shape[0] else X[block])
        parts.append(part if keep_neighbors else replace(part, neighbors=None, similarities=None))
    names = [f.name for f in fields(Prediction) if getattr(parts[0], f.name) is not None]
    return Prediction(**{n: np.concatenate([getattr(part, n) for part in parts]) for n in names})
