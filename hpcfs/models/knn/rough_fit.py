"""Learning RS-KNN's approximations, and checking them against plain KNN."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csr_array

from hpcfs.core.arrays import Floats, Ints, Mask, blocks, evenly_spaced
from hpcfs.core.csr import Csr
from hpcfs.models.knn.approximations import BINS, Approximations, RoughSets, SelfCheck
from hpcfs.models.knn.neighbors import BLOCK_CELLS
from hpcfs.models.knn.rough import CentroidRatios, centroid_cosines, centroid_ratios
from hpcfs.models.knn.search import CosineKnn, search
from hpcfs.models.knn.voters import Nearest
from hpcfs.parallel.world import World

BETAS = (0.05, 0.02, 0.01, 0.005, 0.002)
CHECKED_ROWS = 1000

_NOISE = 1e-10
"""What rounding can leave of a class's sum when a row is taken out of it."""


class _Histograms(NamedTuple):
    """Counts over the training rows, by bin. They are integers, and add exactly across ranks."""

    pairs: Ints
    """Pairs of a row and a class other than its best, by their ratio."""
    true_pairs: Ints
    """Those where the class is the row's own."""
    rows: Ints
    """Classes × bins: rows by their best class and their runner-up's ratio."""
    wrong_rows: Ints
    """Those whose best class is not their own."""


class _Training(NamedTuple):
    """All the training rows, any of which can be treated as if it had been left out."""

    knn: CosineKnn
    X: csr_array
    y: Ints
    centroids: Csr
    sum_lengths: Floats
    """The length of the sum of each class's rows."""

    def ratios(self, rows: Ints) -> CentroidRatios:
        """Place some rows among the centroids, with each one taken out of its own.

        With s the class's sum, x·(s − x) = x·s − |x|², and |s − x|² = |s|² − 2 x·(s − x) − |x|².
        |x|² is 1, or 0 for an empty row.
        """
        X, own = self.X[rows], (np.arange(len(rows)), self.y[rows])
        cosines = centroid_cosines(X, self.centroids, len(self.sum_lengths))
        length, square = self.sum_lengths[self.y[rows]], np.diff(X.indptr) > 0
        with_others = cosines[own] * length - square
        others_square = length**2 - 2 * with_others - square
        real = (abs(with_others) > _NOISE) & (others_square > _NOISE)
        cosines[own] = np.where(real, with_others, 0) / np.sqrt(np.where(real, others_square, 1))
        return centroid_ratios(cosines)

    def vote(self, rows: Ints, allowed: Mask | None = None) -> Ints:
        """Return the class that each of some rows gets from the other rows."""
        found = search(self.knn.index, self.X[rows], self.knn.voters.k + 1, allowed)
        others = np.argsort(found.rows == rows[:, np.newaxis], kind="stable")[:, :-1]
        found = Nearest._make(np.take_along_axis(part, others, axis=1) for part in found)
        return self.knn.voters.vote(found, found.similarities).predicted


def fit_rough_sets(knn: CosineKnn, world: World) -> RoughSets:
    """Learn the boldest approximations that pass the self-check, for KNN grouped by class."""
    X = knn.index.rows.matrix(knn.index.width)
    y, n_classes = knn.voters.y, knn.voters.n_classes
    centroids, sum_lengths = _centroids(X, y, n_classes, world)
    training = _Training(knn, X, y, Csr.of(centroids).unsigned(), sum_lengths)
    histograms = _histograms(training, world)

    checked = evenly_spaced(len(y), CHECKED_ROWS)
    mine = checked[world.rank :: world.size]
    to_centroids, plain_right = training.ratios(mine), training.vote(mine) == y[mine]
    for beta in BETAS:
        bounds = _approximations(histograms, beta)
        voted = training.vote(mine, to_centroids.to_search(bounds))
        right = np.where(to_centroids.certain(bounds), to_centroids.best, voted) == y[mine]
        lost, won = (plain_right & ~right).sum(), (right & ~plain_right).sum()
        check = SelfCheck(len(checked), world.total(lost), world.total(won))
        if check.passed:
            return RoughSets(centroids, bounds, check)
    return RoughSets(centroids, Approximations(0.0, 0, np.zeros(n_classes, np.int64)), check)


def _centroids(X: csr_array, y: Ints, n_classes: int, world: World) -> tuple[csr_array, Floats]:
    """Return terms × classes unit centroids, and the lengths of the classes' sums.

    One rank adds up all of a class, so the order of addition is the same on any number.
    """
    each = np.arange(len(y), dtype=np.int32)
    membership = csr_array((np.ones(len(y)), (y, each)), shape=(n_classes, len(y)))
    sums = membership[world.block(n_classes)] @ X
    sums = sparse.vstack(world.allgather(sums), format="csr").T.tocsr()
    lengths = np.sqrt(np.bincount(sums.indices, np.square(sums.data), n_classes))
    sums.data /= np.where(lengths > 0, lengths, 1)[sums.indices]
    return sums, lengths


def _histograms(training: _Training, world: World) -> _Histograms:
    n_classes = len(training.sum_lengths)
    pairs, true_pairs = np.zeros((2, BINS + 1), np.int64)
    rows, wrong_rows = np.zeros((2, n_classes, BINS), np.int64)
    mine = np.arange(len(training.y))[world.block(len(training.y))]
    for block in blocks(len(mine), n_classes + training.knn.voters.k, BLOCK_CELLS):
        to_centroids = training.ratios(mine[block])
        best, ratios, runner_up, _ = (part[to_centroids.placed] for part in to_centroids)
        y = training.y[mine[block]][to_centroids.placed]
        pairs += np.bincount(ratios.ravel(), minlength=BINS + 1)
        true_pairs += np.bincount(ratios[np.arange(len(y)), y], minlength=BINS + 1)
        np.add.at(rows, (best, runner_up), 1)
        np.add.at(wrong_rows, (best[best != y], runner_up[best != y]), 1)
    return _Histograms(*map(world.reduce, (pairs[:BINS], true_pairs[:BINS], rows, wrong_rows)))


def _approximations(counts: _Histograms, beta: float) -> Approximations:
    """Choose the thresholds of least expected cost; among equals, those that prune least."""
    mistake = round(1 / beta)  # in comparisons, which keeps the sums whole
    upper = int(_best_threshold(counts.pairs - mistake * counts.true_pairs))
    lower = _best_threshold(counts.rows - mistake * counts.wrong_rows)
    return Approximations(beta, upper, np.maximum(lower, upper))


def _best_threshold(gains: Ints) -> Ints:
    """Return the threshold for which the bins below it gain most in all."""
    return np.cumulative_sum(gains, axis=-1, include_initial=True).argmax(axis=-1)
