"""Products of a dense table's columns."""

from abc import ABC, abstractmethod

import numpy as np

from hpcfs.core.arrays import Array, Floats, Ints
from hpcfs.data.sorted_columns import gather_columns
from hpcfs.selection.moments import Moments
from hpcfs.selection.renyi.combinations import combine_rows
from hpcfs.selection.renyi.gaussians import Gaussians
from hpcfs.selection.renyi.products import Shortlist


def weighted_products(rows: Floats, y: Ints, gaussians: Gaussians) -> Floats:
    """Return weightings × columns × columns of some rows' products."""
    overall, *others = gaussians.weightings
    weighted = (rows * np.sqrt(weight)[y, np.newaxis] for weight in others)
    return np.array([overall[0] * (rows.T @ rows), *(each.T @ each for each in weighted)])


class _KeptProducts(ABC):
    """Keeps every column's products with the chosen ones, of which a covariance is a sum."""

    def __init__(self, sums: Floats, gaussians: Gaussians, k: int) -> None:
        self.held: Ints = np.arange(sums.shape[1])
        self._sums, self._gaussians, self._size = sums, gaussians, 0
        self._with_chosen = np.empty((len(gaussians.weightings), k, len(self.held)))

    @abstractmethod
    def _columns(self, places: Ints) -> Array:
        """Return what the subset's other pieces need of some columns."""

    @abstractmethod
    def _multiply(self, columns: Array, out: Floats) -> None:
        """Fill weightings × columns × places with products."""

    def shortlist(self, places: Ints) -> Shortlist:
        products = self._with_chosen[:, : self._size, places].transpose(2, 0, 1)
        return Shortlist(self._columns(places), self._sums[:, places].T, products)

    def put_on_trial(self, columns: Array, picks: Ints) -> None:
        self._multiply(columns[picks], self._with_chosen[:, self._size :][:, : len(picks)])

    def project(self, coefficients: Floats, offsets: Floats, covariance: Floats) -> None:
        # The models that share a weighting lie side by side, and take one pass.
        n_picks, size = coefficients.shape[1:]
        shape = len(self._with_chosen), len(coefficients) // len(self._with_chosen) * n_picks
        coefficients, offsets = (each.reshape(*shape, -1) for each in (coefficients, offsets))
        found = np.empty((len(self.held), *shape))
        for w, products in enumerate(self._with_chosen):
            terms = (coefficients[w], products[:size]), (offsets[w], self._sums)
            combine_rows(found[:, w].T, *terms)
        covariance[: len(found), :, :n_picks] = found.reshape(len(found), -1, n_picks)

    def accept(self, count: int) -> None:
        self._size += count


class DenseProducts(_KeptProducts):
    """A sweep multiplies the rows by the columns on trial. Column j counts `factor[j]` times."""

    def __init__(
        self, rows: Floats, factor: Floats, moments: Moments, gaussians: Gaussians, k: int
    ) -> None:
        rows = gaussians.response.scaled(rows)
        sums, variances = gaussians.of_dense(rows, moments)
        super().__init__(sums * factor, gaussians, k)
        self.variances = variances * factor[:, np.newaxis] ** 2
        self._rows, self._y, self._factor = rows, gaussians.response.y, factor

    def among(self, columns: Floats) -> Floats:
        return weighted_products(columns.T, self._y, self._gaussians)

    def _columns(self, places: Ints) -> Floats:
        columns = gather_columns(self._rows, places)
        columns *= self._factor[places, np.newaxis]
        return columns

    def _multiply(self, columns: Floats, out: Floats) -> None:
        for weight, products in zip(self._gaussians.weightings, out, strict=True):
            combine_rows(products, (columns * weight[self._y], self._rows))
            products *= self._factor


class GramProducts(_KeptProducts):
    """For a narrow table, all of whose products were found in one pass."""

    def __init__(self, gram: Floats, sums: Floats, gaussians: Gaussians, k: int) -> None:
        super().__init__(sums, gaussians, k)
        centring = gaussians.means(sums.T) ** 2 @ gaussians.mean_weight.T
        self.variances = np.maximum(gram.diagonal(axis1=1, axis2=2).T - centring, 0)
        self._gram = gram

    def among(self, columns: Ints) -> Floats:
        return self._gram[:, columns[:, np.newaxis], columns]

    def _columns(self, places: Ints) -> Ints:
        return places

    def _multiply(self, columns: Ints, out: Floats) -> None:
        out[:] = self._gram[:, columns]
