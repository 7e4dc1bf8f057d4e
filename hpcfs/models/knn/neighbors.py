"""What the KNNs share: all ranks' training rows, their vote, and predicting block by block."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import Floats, Ints, Matrix, blocks, starts
from hpcfs.core.csr import Csr
from hpcfs.data.targets import Classes
from hpcfs.models.prediction import Prediction
from hpcfs.parallel.world import World

NO_ROW = -1
BLOCK_CELLS = 1 << 19
"""Working arrays hold about this many entries, however many rows there are."""


class Nearest(NamedTuple):
    """Rows × k training rows, nearest first. `NO_ROW` pads, with a similarity of 0."""

    rows: Ints
    similarities: Floats


class TrainingClasses(NamedTuple):
    """The classes of all the training rows, of which the nearest k vote."""

    row_classes: Ints
    n_classes: int
    k: int

    @classmethod
    def joined(cls, target: Classes, k: int, world: World) -> Self:
        """Join every rank's classes. If there are fewer than k rows, all of them vote."""
        row_classes = world.concatenate(target.y.astype(np.int32))
        return cls(row_classes, len(target.names), min(k, len(row_classes)))

    @property
    def class_sizes(self) -> Ints:
        return np.bincount(self.row_classes, minlength=self.n_classes)

    def vote(self, found: Nearest, weights: Floats) -> Prediction:
        """Score a class by its share of the weight; with no neighbours, by its share of rows."""
        count = len(found.rows)
        cells = np.arange(count)[:, None] * self.n_classes + self.row_classes[found.rows]
        votes = np.bincount(cells.ravel(), weights.ravel(), count * self.n_classes)
        votes = votes.reshape(count, self.n_classes)
        votes[found.rows[:, 0] == NO_ROW] = self.class_sizes
        best, shares = votes.argmax(axis=1), votes / votes.sum(axis=1, keepdims=True)
        return Prediction(best, shares, neighbors=found.rows, similarities=found.similarities)


class Predictor(ABC):
    """Predicts any number of rows, without communicating."""

    classes: TrainingClasses

    def predict(self, X: Matrix, keep_neighbors: bool = False) -> Prediction:
        """Predict X block by block."""
        dropped: Any = {} if keep_neighbors else {"neighbors": None, "similarities": None}
        cuts = list(blocks(X.shape[0], self.classes.n_classes + self.classes.k, BLOCK_CELLS))
        pieces = (X[cut] for cut in cuts) if len(cuts) > 1 else [X]
        return Prediction.join([replace(self._predict_block(x), **dropped) for x in pieces])

    @abstractmethod
    def _predict_block(self, X: Any) -> Prediction:
        """Predict a block of rows, and name their neighbours."""


def all_rows(block: csr_array, world: World) -> Csr:
    """Return all ranks' rows, in rank order and with unsigned indices."""
    indptr, indices, data = Csr.of(block).unsigned()
    sizes = world.replicate(np.diff(indptr))
    return Csr(starts(sizes, np.uint64), world.replicate(indices), world.replicate(data))
