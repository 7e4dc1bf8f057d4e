"""The chosen columns S of one subset, and the regression of other columns on them."""

from typing import NamedTuple

import numpy as np

from hpcfs.core.arrays import Floats, Ints, blocks
from hpcfs.selection.renyi.gaussians import Gaussians
from hpcfs.selection.renyi.kernels import LANES
from hpcfs.selection.renyi.products import Products, Shortlist

_PANEL = 64
"""The triangular factor is multiplied this many rows at a time, to skip most of its zeros."""


class ShortlistStatistics(NamedTuple):
    """What one subset knows of the shortlist, or with a first axis, what all subsets do."""

    covariance: Floats
    """Models × columns × columns, given the chosen columns."""
    log_determinants: Floats
    log_prior: Floats
    sums: Floats


class Regression:
    """Keeps, for each model, the inverse of the Cholesky factor of S's covariance.

    Row t of that inverse combines the chosen columns into the part of column t that the
    earlier ones do not explain, with unit variance. Every piece of a subset has the same copy.
    """

    def __init__(self, gaussians: Gaussians, products: Products, k: int) -> None:
        self.gaussians, self.products = gaussians, products
        self.size = 0
        self.log_determinants = np.zeros((LANES, gaussians.count))
        """Lanes × models: of S as it would be after each of the columns on trial."""
        self.lane = 0
        """The lane that stands for S as it is."""
        self.explained = np.zeros(0)
        """The share of the target's variance that each column on trial adds."""
        self._inverse = np.zeros((gaussians.count, k, k))
        self._means = np.zeros((k, gaussians.response.design_width + 1))

    def regress_shortlist(self, shortlist: Shortlist) -> None:
        """Regress the whole shortlist on S."""
        self._shortlist = shortlist
        self._shortlist_means = self.gaussians.means(shortlist.sums)
        covariance = self._covariance(shortlist.products.swapaxes(0, 1), self._means[: self.size])
        self._loadings = np.empty_like(covariance)
        for rows in blocks(self.size, 1, _PANEL):
            left = slice(rows.stop)
            self._loadings[..., rows] = covariance[..., left] @ self._inverse[:, rows, left].mT

    def shortlist_statistics(self) -> ShortlistStatistics:
        """Return the shortlist's covariance given S, with all else that guessing takes."""
        columns, sums, _ = self._shortlist
        covariance = self._covariance(self.products.among(columns), self._shortlist_means)
        ridge = self.gaussians.ridge * np.eye(len(sums))
        covariance = covariance + ridge - self._loadings @ self._loadings.mT
        log_determinants = self.log_determinants[self.lane]
        return ShortlistStatistics(covariance, log_determinants, self.gaussians.log_prior, sums)

    def try_columns(self, picks: Ints, factor: Floats) -> tuple[Floats, Floats]:
        """Put some of the shortlist on trial after S, one to a lane.

        `factor` is the Cholesky factor of their covariance given S. Returns the coefficients and
        offsets of their residuals, for `Products.project`.
        """
        old, new = self.size, self.size + len(picks)
        self.products.put_on_trial(self._shortlist.columns, picks)
        self._means[old:new] = self._shortlist_means[picks]
        corner = np.tril(np.linalg.inv(factor))
        mixed, added = -corner @ self._loadings[:, picks], self._inverse[:, old:new, :new]
        added[..., :old], added[..., old:] = 0, corner
        for rows in blocks(old, 1, _PANEL):
            added[..., : rows.stop] += mixed[..., rows] @ self._inverse[:, rows, : rows.stop]
        steps = np.zeros_like(self.log_determinants)
        steps[: len(picks)] = 2 * np.log(factor.diagonal(axis1=1, axis2=2)).T
        self.log_determinants = self.log_determinants[self.lane] + steps.cumsum(axis=0)
        means = added @ self._means[:new]
        self.explained = self.gaussians.explained(means[0])
        return added, self.gaussians.offsets(means)

    def accept(self, count: int) -> None:
        """Let the first `count` columns on trial join S, and forget the others."""
        self.products.accept(count)
        self.size, self.lane = self.size + count, count - 1

    def _covariance(self, products: Floats, means: Floats) -> Floats:
        """Centre the shortlist's products with columns that have these means."""
        weighted = self._shortlist_means * self.gaussians.mean_weight[:, np.newaxis]
        return products - weighted @ means.T
