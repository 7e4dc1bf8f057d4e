"""The chosen columns S of one subset, and the regression of other columns on them."""

from typing import NamedTuple, Self

import numpy as np

from hpcfs.core.arrays import Floats, Ints, blocks
from hpcfs.core.csr import Csr
from hpcfs.core.simd import aligned_zeros
from hpcfs.parallel.exchange import cut
from hpcfs.selection.renyi.gaussians import Gaussians
from hpcfs.selection.renyi.kernels import BAND_ROWS, LANES, Trial, cross_products, own_products
from hpcfs.selection.renyi.storage import GrowingRows

_PANEL = 64
"""The triangular factor is multiplied this many rows at a time, to skip most of its zeros."""


class Shortlist(NamedTuple):
    """Columns that may soon be chosen, as the pieces of a subset send them to each other."""

    columns: Csr
    """Each column as one sparse row."""
    class_sums: Floats
    products: Floats
    """Columns × weightings × S: the weighted sums of products with the chosen columns."""

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        columns, class_sums, products = zip(*parts, strict=True)
        return cls(Csr.joined(list(columns)), np.concatenate(class_sums), np.concatenate(products))


class ShortlistStatistics(NamedTuple):
    """What one subset knows of the shortlist, or with a first axis, what all subsets do."""

    covariance: Floats
    """Models × columns × columns, given the chosen columns."""
    log_determinants: Floats
    log_prior: Floats
    class_sums: Floats


class Regression:
    """Keeps, for each model, the inverse of the Cholesky factor of S's covariance.

    Row t of that inverse combines the chosen columns into the part of column t that the
    earlier ones do not explain, with unit variance. Every piece of a subset has the same copy.
    """

    def __init__(self, gaussians: Gaussians, y: Ints, k: int) -> None:
        self.gaussians, self.y = gaussians, y
        self.size = 0
        self.chosen = GrowingRows.with_room(np.zeros(len(y), np.int64))
        self.log_determinants = np.zeros((LANES, gaussians.count))
        """Lanes × models: of S as it would be after each of the columns on trial."""
        self.lane = 0
        """The lane that stands for S as it is."""
        self._inverse = np.zeros((gaussians.count, k, k))
        self._means = np.zeros((k, len(gaussians.sizes) + 1))
        weights = gaussians.row_weight
        self._weightings, self._weighting_of = np.unique(weights, axis=0, return_inverse=True)

    def shortlist_products(self, columns: Csr) -> Shortlist:
        """Relate some of this piece's columns to the classes and to S."""
        n_classes = len(self.gaussians.sizes)
        cell = np.repeat(np.arange(columns.n_rows) * n_classes, np.diff(columns.indptr))
        sums = np.bincount(cell + self.y[columns.indices], columns.data, columns.n_rows * n_classes)
        products = np.zeros((len(self._weightings), columns.n_rows, self.size))
        for weight, out in zip(self._weightings, products, strict=True):
            cross_products(columns, self.chosen, self.y, weight, out)
        class_sums = sums.astype(float).reshape(-1, n_classes)
        return Shortlist(columns, class_sums, products.swapaxes(0, 1))

    def regress_shortlist(self, shortlist: Shortlist) -> None:
        """Regress the whole shortlist on S."""
        self._shortlist = shortlist
        self._shortlist_means = self.gaussians.means(shortlist.class_sums)
        covariance = self._covariance(shortlist.products.swapaxes(0, 1), self._means[: self.size])
        self._loadings = np.empty_like(covariance)
        for rows in blocks(self.size, 1, _PANEL):
            left = slice(rows.stop)
            self._loadings[..., rows] = covariance[..., left] @ self._inverse[:, rows, left].mT

    def shortlist_statistics(self) -> ShortlistStatistics:
        """Return the shortlist's covariance given S, with all else that guessing takes."""
        columns, sums, _ = self._shortlist
        count, groups = columns.n_rows, -(-columns.n_rows // LANES)
        band = aligned_zeros(BAND_ROWS, groups, LANES)
        products = aligned_zeros(len(self._weightings), count, groups, LANES)
        for weight, out in zip(self._weightings, products, strict=True):
            own_products(columns, band, self.y, weight, out)
        lower = np.tril(products.reshape(-1, count, groups * LANES)[..., :count])
        covariance = self._covariance(lower + np.tril(lower, -1).mT, self._shortlist_means)
        ridge = self.gaussians.ridge * np.eye(count)
        covariance = covariance + ridge - self._loadings @ self._loadings.mT
        log_determinants = self.log_determinants[self.lane]
        return ShortlistStatistics(covariance, log_determinants, self.gaussians.log_prior, sums)

    def try_columns(self, picks: Ints, factor: Floats) -> Trial:
        """Put some of the shortlist on trial after S, one to a lane.

        `factor` is the Cholesky factor of their covariance given S.
        """
        old, new = self.size, self.size + len(picks)
        self._on_trial = cut(self._shortlist.columns, picks, 0, len(self.y))
        self.chosen = self.chosen.extended(self._on_trial, old, len(self._means))
        self._means[old:new] = self._shortlist_means[picks]
        corner = np.tril(np.linalg.inv(factor))
        mixed, added = -corner @ self._loadings[:, picks], self._inverse[:, old:new, :new]
        added[..., :old], added[..., old:] = 0, corner
        for rows in blocks(old, 1, _PANEL):
            added[..., : rows.stop] += mixed[..., rows] @ self._inverse[:, rows, : rows.stop]
        steps = np.zeros_like(self.log_determinants)
        steps[: len(picks)] = 2 * np.log(factor.diagonal(axis1=1, axis2=2)).T
        self.log_determinants = self.log_determinants[self.lane] + steps.cumsum(axis=0)
        offset = _in_lanes(self.gaussians.offsets(added @ self._means[:new]))
        return Trial(self.chosen, self.y, _in_lanes(added), self.gaussians.row_weight, offset)

    def accept(self, count: int) -> None:
        """Let the first `count` columns on trial join S, and forget the others."""
        self.chosen.drop(self._on_trial.indices[self._on_trial.indptr[count] :])
        self.size, self.lane = self.size + count, count - 1

    def _covariance(self, products: Floats, means: Floats) -> Floats:
        """Centre the shortlist's products with columns that have these means."""
        weighted = self._shortlist_means * self.gaussians.mean_weight[:, np.newaxis]
        return products[self._weighting_of] - weighted @ means.T


def _in_lanes(values: Floats) -> Floats:
    """Turn models × picks × items into items × models × lanes."""
    models, picks, items = values.shape
    lanes = aligned_zeros(items, models, LANES)
    lanes[..., :picks] = values.transpose(2, 0, 1)
    return lanes
