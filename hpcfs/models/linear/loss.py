"""The squared hinge loss of a few hyperplanes, summed over the rows of all ranks."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import Floats, Ints, Mask, Matrix
from hpcfs.core.csr import Rows
from hpcfs.core.simd import aligned_zeros
from hpcfs.models.linear import kernels
from hpcfs.models.linear.kernels import LANES
from hpcfs.parallel.world import World


class Terms(NamedTuple):
    """The loss around the current weights, by hyperplane."""

    value: Floats
    gradient: Floats
    """By column, and then for the bias."""
    moments: tuple[Floats, Floats, Floats]
    """Σ cost, Σ cost · x and Σ cost · x² over the active rows: the Hessian's edge and diagonal."""


class Loss:
    """Follows up to `LANES` hyperplanes from zero. All methods are collective.

    `sign` and `cost` are classes × hyperplanes, and every vector is hyperplanes × (columns + 1).
    """

    def __init__(
        self, rows: Rows, y: Ints, width: int, sign: Floats, cost: Floats, world: World
    ) -> None:
        self.shape = (sign.shape[1], width + 1)
        self._y, self._world = y.astype(np.int32), world
        self._rows = *rows.unsigned(), self._y
        self._sign, self._cost = in_lanes(sign.T), in_lanes(2 * cost.T)
        self._slack, self._gain = aligned_zeros(2, len(y), LANES)
        self._slack[:] = 1

    def terms(self) -> Terms:
        """Return the loss and its derivatives at the current weights."""
        terms = aligned_zeros(3 * self.shape[1], LANES)
        kernels.add_loss_terms(*self._rows, self._sign, self._cost, self._slack, terms)
        gradient, first, second = self._total(terms.reshape(-1, 3, LANES)).swapaxes(0, 1)
        return Terms(second[:, -1] / 2, gradient, (first[:, -1:], first[:, :-1], second[:, :-1]))

    def hessian_times(self, vector: Floats, wanted: Mask, product: Floats) -> None:
        """Fill the zeros of `product` for the wanted hyperplanes. Both vectors are in lanes."""
        cost = self._cost.copy()
        cost[:, : len(wanted)] *= wanted
        kernels.add_hessian_product(*self._rows, cost, self._slack, vector, product)
        used = product[:, : len(wanted)]
        used[:] = self._world.reduce(used)

    def aim(self, direction: Floats) -> None:
        """Choose the line that `along` looks at and `advance` follows."""
        kernels.find_gains(*self._rows, self._sign, in_lanes(direction), self._gain)

    def along(self, step: Floats) -> tuple[Floats, Floats]:
        """Return the loss's first and second derivatives, this far along the line."""
        line = in_lanes(np.outer(step, [1, 0, 0]))
        kernels.find_line_terms(self._y, self._cost, self._slack, self._gain, line)
        _, slope, curvature = self._total(line).T
        return slope, curvature

    def advance(self, step: Floats) -> None:
        """Move this far along the line."""
        kernels.take_step(self._slack, self._gain, in_lanes(step[:, None]))

    def _total(self, lanes: Floats) -> Floats:
        """Add up the ranks' lanes, and put the hyperplanes on the first axis."""
        return self._world.reduce(lanes.T[: self.shape[0]].copy())


def as_rows(X: Matrix) -> Rows:
    """Lay out sparse or dense rows for the kernels, without copying their values."""
    if isinstance(X, csr_array):
        return Rows.of(X)
    indices = np.tile(np.arange(X.shape[1], dtype=np.int32), len(X))
    return Rows(np.arange(len(X) + 1) * X.shape[1], indices, X.reshape(-1))


def in_lanes(by_hyperplane: Floats) -> Floats:
    """Return a copy with the hyperplanes on the last axis, padded to `LANES`."""
    lanes = aligned_zeros(by_hyperplane.shape[1], LANES)
    lanes[:, : len(by_hyperplane)] = by_hyperplane.T
    return lanes
