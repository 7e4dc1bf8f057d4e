"""RS-KNN: compare a row only with the classes whose upper approximation holds it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import Floats, Ints, Mask
from hpcfs.core.csr import Csr
from hpcfs.core.jit import kernel
from hpcfs.models.knn.approximations import BINS, Approximations, RoughSets
from hpcfs.models.knn.neighbors import Predictor
from hpcfs.models.knn.search import CosineKnn, search
from hpcfs.models.knn.voters import NO_ROW
from hpcfs.models.prediction import REGIONS, Prediction

POSITIVE, BOUNDARY, NEGATIVE = map(REGIONS.index, ("positive", "boundary", "negative"))


class CentroidRatios(NamedTuple):
    """How some rows lie among the classes' centroids."""

    best: Ints
    """t: the class of the most similar centroid."""
    ratios: Ints
    """Rows × classes: r_c in `BINS`, where only the best class has the full count."""
    runner_up: Ints
    """ρ: the second largest ratio."""
    placed: Mask
    """False when no centroid has a positive similarity, so that the rest says nothing."""

    def certain(self, bounds: Approximations) -> Mask:
        """Mark the rows in their best class's lower approximation."""
        return self.placed & (self.runner_up < bounds.lower[self.best])

    def to_search(self, bounds: Approximations) -> Mask:
        """Return rows × classes: the classes that each row must be compared with."""
        possible = (self.ratios >= bounds.upper) | ~self.placed[:, np.newaxis]
        return possible & ~self.certain(bounds)[:, np.newaxis]


class RoughKnn(Predictor):
    """RS-KNN on rows of unit length, given plain KNN whose groups are the classes."""

    def __init__(self, knn: CosineKnn, rough_sets: RoughSets) -> None:
        self.index, self.voters, self.bounds = knn.index, knn.voters, rough_sets.approximations
        self.centroids = Csr.of(rough_sets.centroids).unsigned()

    def _predict_block(self, X: csr_array) -> Prediction:
        sizes = np.bincount(self.voters.y, minlength=self.voters.n_classes)
        to_centroids = centroid_ratios(centroid_cosines(X, self.centroids, len(sizes)))
        searched, certain = to_centroids.to_search(self.bounds), to_centroids.certain(self.bounds)
        found = search(self.index, X, self.voters.k, searched)
        voted = self.voters.vote(found, found.similarities)
        negative = ~to_centroids.placed & (found.rows[:, 0] == NO_ROW)
        voted.predicted[certain] = to_centroids.best[certain]
        voted.scores[certain] = to_centroids.ratios[certain] == BINS
        regions = np.select([certain, negative], [POSITIVE, NEGATIVE], BOUNDARY)
        compared = np.where(negative, 0, searched @ sizes) / sizes.sum()
        return replace(voted, regions=regions, compared=compared)


def centroid_ratios(cosines: Floats) -> CentroidRatios:
    """Rank the classes for each row, given rows × classes similarities to their centroids."""
    each, best = np.arange(len(cosines)), cosines.argmax(axis=1)
    highest = cosines[each, best]
    placed = highest > 0
    scaled = cosines.clip(min=0) / np.where(placed, highest, 1)[:, np.newaxis] * BINS
    ratios = np.minimum(scaled.astype(np.int32), BINS - 1)
    ratios[each, best] = 0
    runner_up = ratios.max(axis=1)
    ratios[each, best] = BINS
    return CentroidRatios(best, ratios, runner_up, placed)


def centroid_cosines(X: csr_array, centroids: Csr, n_classes: int) -> Floats:
    """Return rows × classes similarities, given the centroids as terms × classes."""
    cosines = np.zeros((X.shape[0], n_classes))
    _add_products(Csr.of(X).unsigned().read_only(), centroids.read_only(), cosines)
    return cosines


@kernel(_nrt=False)
def _add_products(rows: Csr, centroids: Csr, cosines: Floats) -> None:
    """Add rows @ centroids to `cosines`."""
    classes = centroids.indices
    for row in range(len(cosines)):
        sums = cosines[row]
        for entry in range(rows.indptr[row], rows.indptr[row + 1]):
            term, value = rows.indices[entry], rows.data[entry]
            first, last = centroids.indptr[term], centroids.indptr[term + 1]
            if last - first == len(sums):  # in every class, which makes the loop contiguous
                for label in range(last - first):
                    sums[label] += value * centroids.data[first + label]
            else:
                for at in range(first, last):
                    sums[classes[at]] += value * centroids.data[at]
