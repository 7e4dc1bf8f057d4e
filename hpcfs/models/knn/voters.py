"""The labels of all the training rows, and how the nearest rows vote for each form of target."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from hpcfs.core.arrays import Floats, Ints, Mask
from hpcfs.data.targets import Target
from hpcfs.models.prediction import Prediction
from hpcfs.parallel.world import World

NO_ROW = -1


class Nearest(NamedTuple):
    """Rows × k training rows, nearest first. `NO_ROW` pads, with a similarity of 0."""

    rows: Ints
    similarities: Floats


class Voters(NamedTuple):
    """For a row that has no neighbour, all training rows vote equally."""

    y: Any
    """Like a target's, for the rows of all ranks."""
    n_classes: int
    """How many classes or labels there are; 0 for numbers."""
    k: int

    @staticmethod
    def of(y: Any, n_classes: int, k: int) -> "Voters":
        """Return the voters that suit `y`. If there are fewer than k rows, all of them vote."""
        kind = SetVoters if sparse.issparse(y) else ClassVoters if n_classes else NumberVoters
        return kind(y, n_classes, min(k, y.shape[0]))

    @staticmethod
    def joined(target: Target, k: int, world: World) -> "Voters":
        """Join every rank's labels."""
        parts = world.allgather(target.y)
        y = sparse.vstack(parts, "csr") if sparse.issparse(target.y) else np.concatenate(parts)
        return Voters.of(y, len(target.names), k)

    def vote(self, found: Nearest, weights: Floats) -> Prediction:
        """Predict rows from their neighbours, each of which has a weight."""
        predicted, scores = self._decide(found.rows, weights, found.rows[:, 0] == NO_ROW)
        return Prediction(predicted, scores, neighbors=found.rows, similarities=found.similarities)

    def _decide(self, rows: Ints, weights: Floats, lonely: Mask) -> tuple[Any, Floats]:
        """Return a `Prediction`'s first two fields. `lonely` marks the rows with no neighbour."""
        raise NotImplementedError


class ClassVoters(Voters):
    """A class scores its share of the weight, and the largest share wins."""

    def _decide(self, rows: Ints, weights: Floats, lonely: Mask) -> tuple[Any, Floats]:
        cells = np.arange(len(rows))[:, None] * self.n_classes + self.y[rows]
        votes = np.bincount(cells.ravel(), weights.ravel(), len(rows) * self.n_classes)
        votes = votes.reshape(len(rows), self.n_classes)
        votes[lonely] = np.bincount(self.y, minlength=self.n_classes)
        return votes.argmax(axis=1), votes / votes.sum(axis=1, keepdims=True)


class NumberVoters(Voters):
    """The prediction is the weighted mean."""

    def _decide(self, rows: Ints, weights: Floats, lonely: Mask) -> tuple[Any, Floats]:
        means = (weights * self.y[rows]).sum(axis=1) / (weights.sum(axis=1) + lonely)
        if lonely.any():
            means[lonely] = self.y.mean()
        return means, np.empty((len(rows), 0))


class SetVoters(Voters):
    """A label scores its share of the weight, and is predicted if that is over a half."""

    def _decide(self, rows: Ints, weights: Floats, lonely: Mask) -> tuple[Any, Floats]:
        parts = weights.ravel(), rows.ravel().clip(0), np.arange(len(rows) + 1) * self.k
        ballots = sparse.csr_array(parts, shape=(len(rows), self.y.shape[0]))
        shares = (ballots @ self.y).toarray() / (weights.sum(axis=1) + lonely)[:, None]
        if lonely.any():
            shares[lonely] = self.y.sum(axis=0) / self.y.shape[0]
        return sparse.csr_array(shares > 0.5), shares
