"""Euclidean KNN for tables: scikit-learn finds the candidates, and ties go to the lower row.

scikit-learn's own choice among equally distant rows, and its rounding, vary with the blocks and
threads that it works in. So its candidates are measured again here, one pair at a time.
"""

import numpy as np
from sklearn.neighbors import NearestNeighbors

from hpcfs.core.arrays import Floats, Ints, blocks, squared_lengths
from hpcfs.models.knn.neighbors import BLOCK_CELLS, Predictor
from hpcfs.models.knn.voters import Nearest, Voters
from hpcfs.models.prediction import Prediction

_SPARE_CANDIDATES = 4
_WIDENING = 4
_FARTHEST = 1e150
"""Squares of larger values overflow."""


class EuclideanKnn(Predictor):
    """KNN on standardised rows, with equal votes. A similarity is 1 / (1 + distance)."""

    def __init__(self, rows: Floats, voters: Voters) -> None:
        self.voters = voters
        self.positions = _first_copies(rows, voters.k)
        self.rows = rows if len(self.positions) == len(rows) else rows[self.positions]
        self.largest_square = squared_lengths(self.rows).max()
        self.finder = NearestNeighbors().fit(self.rows)

    def _predict_block(self, X: Floats) -> Prediction:
        X, k = X.clip(-_FARTHEST, _FARTHEST), self.voters.k
        nearest, squares = np.empty((len(X), k), np.int64), np.empty((len(X), k))
        unsure, width = np.arange(len(X)), k + _SPARE_CANDIDATES
        while len(unsure):
            width = min(width, len(self.rows))
            tied = []
            for block in blocks(len(unsure), width, BLOCK_CELLS):
                some = unsure[block]
                candidates, distances = self._candidates(X[some], width)
                nearest[some], squares[some] = candidates[:, :k], distances[:, :k]
                gap = distances[:, -1] - distances[:, k - 1]
                tied.append(some[(gap <= self._rounding(X[some])) & (width < len(self.rows))])
            unsure, width = np.concatenate(tied), width * _WIDENING
        found = Nearest(self.positions[nearest], 1 / (1 + np.sqrt(squares)))
        return self.voters.vote(found, np.ones(nearest.shape))

    def _candidates(self, X: Floats, width: int) -> tuple[Ints, Floats]:
        """Return each row's `width` nearest rows in order, and their squared distances."""
        found = np.sort(self.finder.kneighbors(X, width, return_distance=False))
        squares = np.empty(found.shape)
        for block in blocks(len(X), width * X.shape[1], BLOCK_CELLS):
            squares[block] = squared_lengths(self.rows[found[block]] - X[block, np.newaxis])
        order = np.argsort(squares, kind="stable")
        return np.take_along_axis(found, order, 1), np.take_along_axis(squares, order, 1)

    def _rounding(self, X: Floats) -> Floats:
        """Bound the error of comparing two squared distances found as |x|² − 2 x·y + |y|²."""
        steps = 8 * (X.shape[1] + 2)
        return steps * np.finfo(float).eps * (squared_lengths(X) + self.largest_square)


def _first_copies(rows: Floats, k: int) -> Ints:
    """Return the rows that have fewer than k earlier copies; no other can be a neighbour."""
    whole = np.ascontiguousarray(rows).view(f"V{rows.shape[1] * rows.itemsize}").ravel()
    order = np.argsort(whole, kind="stable")
    surplus = order[k:][whole[order[k:]] == whole[order[:-k]]]
    return np.delete(np.arange(len(rows)), surplus)
