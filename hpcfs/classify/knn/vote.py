"""From neighbours to a prediction, a bounded block of rows at a time."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from hpcfs.arrays import Floats, Ints, Matrix
from hpcfs.classify.prediction import Prediction
from hpcfs.parallel.world import World

NO_ROW = -1
BLOCK_CELLS = 1 << 19
"""Working arrays hold about this many entries, however many rows there are."""


class Neighbors(NamedTuple):
    """Rows × k training rows, nearest first. `NO_ROW` pads, with a similarity of 0."""

    rows: Ints
    similarities: Floats


@dataclass(frozen=True)
class Electorate:
    """The training rows as voters, of whom the nearest k decide."""

    row_classes: Ints
    n_classes: int
    k: int

    @classmethod
    def joined(cls, y: Ints, n_classes: int, k: int, world: World) -> Self:
        """Enrol every rank's rows. If there are fewer than k, all of them decide."""
        row_classes = world.concatenate(y.astype(np.int32))
        return cls(row_classes, n_classes, min(k, len(row_classes)))

    @property
    def class_sizes(self) -> Ints:
        return np.bincount(self.row_classes, minlength=self.n_classes)

    def vote(self, found: Neighbors, weights: Floats) -> Prediction:
        """Score a class by its share of the weight; with no neighbours, by its share of rows."""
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


class Predictor(ABC):
    """Predicts any number of rows, without communicating."""

    electorate: Electorate

    def predict(self, X: Matrix, keep_neighbors: bool = False) -> Prediction:
        """Predict X block by block."""
        dropped: dict[str, Any] = (
            {} if keep_neighbors else {"neighbors": None, "similarities": None}
        )
        cuts = list(blocks(X.shape[0], self.electorate.n_classes + self.electorate.k))
        pieces = (X[cut] for cut in cuts) if len(cuts) > 1 else [X]
        return Prediction.join([replace(self._predict_block(x), **dropped) for x in pieces])

    @abstractmethod
    def _predict_block(self, X: Any) -> Prediction:
        """Predict a block of rows, and name their neighbours."""


def blocks(count: int, cells_per_row: int) -> Iterator[slice]:
    """Cover `count` rows with at least one block."""
    step = max(BLOCK_CELLS // cells_per_row, 1)
    return (slice(start, start + step) for start in range(0, max(count, 1), step))
