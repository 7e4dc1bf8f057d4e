"""The chosen columns S of one subset, and the regression of other columns on them."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from hpcfs.arrays import Floats, Ints
from hpcfs.parallel.exchange import Rows
from hpcfs.selection.renyi.gaussians import Gaussians
from hpcfs.selection.renyi.kernels import cross_products
from hpcfs.selection.renyi.lanes import LANES, lane_rows
from hpcfs.selection.renyi.storage import GrowingRows


class Shortlist(NamedTuple):
    """Columns that may soon be chosen, as the slices of a subset send them to each other."""

    columns: Rows
    """Each column as one sparse row."""
    class_sums: Floats
    products: Floats
    """Columns × weightings × S: the weighted sums of products with the chosen columns."""

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        columns, class_sums, products = zip(*parts, strict=True)
        return cls(Rows.joined(list(columns)), np.concatenate(class_sums), np.concatenate(products))


class Regression:
    """Keeps, for each model, the inverse of the Cholesky factor of S's covariance.

    Row t of that inverse combines the chosen columns into the part of column t that the
    earlier ones do not explain, with unit variance. Every slice of a subset has the same copy.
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
        self._weightings, self._weighting_of = np.unique(
            gaussians.row_weight, axis=0, return_inverse=True
        )

    def describe(self, columns: Rows) -> Shortlist:
        """Relate some of this slice's columns to the classes and to S."""
        n_classes = len(self.gaussians.sizes)
        cell = np.repeat(np.arange(columns.n_rows) * n_classes, np.diff(columns.indptr))
        sums = np.bincount(cell + self.y[columns.indices], columns.data, columns.n_rows * n_classes)
        products = self._products(columns, self.chosen, self.size)
        return Shortlist(columns, sums.reshape(-1, n_classes), products)

    def consider(self, shortlist: Shortlist) -> None:
        """Regress the whole shortlist on S."""
        self._shortlist = shortlist
        self._shortlist_means = self.gaussians.means(shortlist.class_sums)
        covariance = self._covariance(shortlist.products, self._means[: self.size])
        self._loadings = covariance @ self._inverse[:, : self.size, : self.size].mT

    def conditional_covariance(self) -> Floats:
        """Return the shortlist's covariance given S, as models × columns × columns."""
        columns = self._shortlist.columns
        by_row = GrowingRows.with_room(np.bincount(columns.indices, minlength=len(self.y)))
        products = self._products(columns, by_row.extended(columns, 0), columns.n_rows)
        covariance = self._covariance(products, self._shortlist_means)
        ridge = self.gaussians.ridge * np.eye(columns.n_rows)
        return covariance + ridge - self._loadings @ self._loadings.mT

    def try_columns(self, picks: Ints, factor: Floats) -> Iterator[tuple[Floats, Floats]]:
        """Put some of the shortlist on trial after S, one to a lane.

        `factor` is the Cholesky factor of their covariance given S. Yields, for each model, the
        coefficients and the offsets that make their residuals out of the chosen columns.
        """
        old, new = self.size, self.size + len(picks)
        self._trial = self._shortlist.columns.cut(picks, 0, len(self.y))
        self.chosen = self.chosen.extended(self._trial, old)
        self._means[old:new] = self._shortlist_means[picks]
        corner = np.tril(np.linalg.inv(factor))
        self._inverse[:, old:new, old:new] = corner
        self._inverse[:, old:new, :old] = (
            -corner @ self._loadings[:, picks] @ self._inverse[:, :old, :old]
        )
        steps = np.zeros_like(self.log_determinants)
        steps[: len(picks)] = 2 * np.log(factor.diagonal(axis1=1, axis2=2)).T
        self.log_determinants = self.log_determinants[self.lane] + steps.cumsum(axis=0)

        for model, inverse in enumerate(self._inverse):
            coefficients = lane_rows(new)
            coefficients[:, : len(picks)] = inverse[old:new, :new].T
            yield coefficients, self.gaussians.offsets(model, coefficients.T @ self._means[:new])

    def accept(self, count: int) -> None:
        """Let the first `count` columns on trial join S, and forget the others."""
        self.chosen.drop(self._trial.indices[self._trial.indptr[count] :])
        self.size, self.lane = self.size + count, count - 1

    def _products(self, columns: Rows, rows: GrowingRows, width: int) -> Floats:
        products = np.zeros((len(self._weightings), columns.n_rows, width))
        for weight, out in zip(self._weightings, products, strict=True):
            cross_products(columns, rows, self.y, weight, out)
        return products.swapaxes(0, 1)

    def _covariance(self, products: Floats, means: Floats) -> Floats:
        """Centre the shortlist's products with columns that have these means."""
        weighted = self._shortlist_means * self.gaussians.mean_weight[:, np.newaxis]
        return products.swapaxes(0, 1)[self._weighting_of] - weighted @ means.T
