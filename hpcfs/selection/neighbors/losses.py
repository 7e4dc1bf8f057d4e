"""How Parzen selection judges a window, for classes and for a number.

A query's *loss* is its mean miss (see `windows`), or for a number the square of that.
"""

import numpy as np

from hpcfs.core.arrays import Floats, Mask
from hpcfs.parallel.sums import column_sums
from hpcfs.parallel.world import World
from hpcfs.selection.neighbors.sample import Sample
from hpcfs.selection.neighbors.windows import Neighborhoods
from hpcfs.selection.protocol import TIE

PRIOR_SHARE = 0.05
"""Mixed into p when the sharpness is fitted, so that one query without hits cannot decide it."""

_LEAST_HIT_SHARE = 1e-6
"""Keeps the score finite when no query has a neighbour of its class."""
_ROUGH_ERROR = 2e-4
"""Bounds the error between two mean misses in float32, each of two sums of 512 terms, as a share
of the misses' mean size."""


class ClassLoss:
    """The score is log(mean p / mean prior), where p is the window's share of the query's class."""

    is_squared = False

    def __init__(self, sample: Sample, world: World) -> None:
        prior = np.bincount(sample.y)[sample.y] / len(sample.y)
        self.y, self._mean_prior = sample.y.astype(float), prior[sample.is_query].mean()
        self._prior = prior[sample.own_queries(world), np.newaxis]

    def fits(self, misses: Floats) -> Floats:
        """Return what the sharpness maximises the sum of, given queries × windows of misses."""
        return np.log((1 - PRIOR_SHARE) * (1 - misses) + PRIOR_SHARE * self._prior)

    def scores(self, losses: Floats) -> Floats:
        return np.log(np.maximum(1 - losses, _LEAST_HIT_SHARE) / self._mean_prior)

    def could_be_least(self, rough: Floats, near: Neighborhoods) -> Mask:
        """Tell which mean losses could be the least, in spite of float32's rounding. Collective."""
        return rough <= rough.min() * (1 + _ROUGH_ERROR) + 2 * TIE


class NumberLoss:
    """The score is the R² of the window's average. Its methods are those of `ClassLoss`."""

    is_squared = True

    def __init__(self, sample: Sample, world: World) -> None:
        self.y = (sample.y - sample.y.min()) / (np.ptp(sample.y) or 1)
        self._variance = self.y[sample.is_query].var() or self.y.var() or 1.0
        self._count, self._world = int(sample.is_query.sum()), world

    def fits(self, misses: Floats) -> Floats:
        return -np.square(misses)

    def scores(self, losses: Floats) -> Floats:
        return 1 - losses / self._variance

    def could_be_least(self, rough: Floats, near: Neighborhoods) -> Mask:
        largest = np.square(near.misses).max(axis=1, keepdims=True)
        error = _ROUGH_ERROR * np.sqrt(column_sums(largest, self._world)[0] / self._count)
        return rough <= (np.sqrt(rough.min()) + error) ** 2 + 2 * TIE * self._variance
