"""The squared hinge loss of a few hyperplanes, one in each lane, summed over all ranks' rows.

In the kernels, `sign` (±1) and `cost` have a row per class, `slack` and `gain` one per training
row, and a vector one per column, followed by one for the bias. A row's slack is
1 − sign · (w · x + bias), and it adds ½ · cost · slack² to the loss where that is positive: there
it is *active*.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import Floats, Ints, Mask, Matrix
from hpcfs.core.csr import Csr
from hpcfs.core.jit import kernel
from hpcfs.core.simd import above, add_to, aligned_zeros, store, vector_type, where_positive
from hpcfs.parallel.world import World

LANES = 8
load, splat = vector_type(np.float64, LANES)


@kernel(inline="always")
def _row_times(X: Csr, row: int, vector: Floats) -> Any:
    """Return x · vector for one row, with the bias."""
    dot = load(vector, len(vector) - 1)
    for at in range(X.indptr[row], X.indptr[row + 1]):
        dot += splat(X.data[at]) * load(vector, X.indices[at])
    return dot


@kernel
def add_loss_terms(
    X: Csr, y: Ints, sign: Floats, cost: Floats, slack: Floats, terms: Floats
) -> None:
    """Add to `terms`, for each column: the loss's gradient, Σ cost · x and Σ cost · x².

    The bias's three rows hold its gradient, Σ cost and twice the loss. Only active rows count.
    """
    bias = len(terms) - 3
    for row in range(len(y)):
        weight = where_positive(load(slack, row), load(cost, y[row]))
        if not above(weight, splat(0.0)):
            continue
        push = weight * load(slack, row)
        pull = splat(-1.0) * push * load(sign, y[row])
        for at in range(X.indptr[row], X.indptr[row + 1]):
            first, value = 3 * X.indices[at], splat(X.data[at])
            add_to(terms, first, pull * value)
            add_to(terms, first + 1, weight * value)
            add_to(terms, first + 2, weight * value * value)
        add_to(terms, bias, pull)
        add_to(terms, bias + 1, weight)
        add_to(terms, bias + 2, push * load(slack, row))


@kernel
def add_hessian_product(
    X: Csr, y: Ints, cost: Floats, slack: Floats, vector: Floats, product: Floats
) -> None:
    """Add Σ cost · x · (x · vector) over the active rows to `product`."""
    bias = len(vector) - 1
    for row in range(len(y)):
        weight = where_positive(load(slack, row), load(cost, y[row]))
        if not above(weight, splat(0.0)):
            continue
        dot = weight * _row_times(X, row, vector)
        for at in range(X.indptr[row], X.indptr[row + 1]):
            add_to(product, X.indices[at], splat(X.data[at]) * dot)
        add_to(product, bias, dot)


@kernel
def find_gains(X: Csr, y: Ints, sign: Floats, direction: Floats, gain: Floats) -> None:
    """Set `gain` to the slack that each row loses in a unit step along `direction`."""
    for row in range(len(y)):
        store(gain, row, load(sign, y[row]) * _row_times(X, row, direction))


@kernel
def find_line_terms(y: Ints, cost: Floats, slack: Floats, gain: Floats, line: Floats) -> None:
    """Set `line[1]` and `line[2]` to the loss's two derivatives, at a step of `line[0]`."""
    step, slope, curvature = load(line, 0), splat(0.0), splat(0.0)
    for row in range(len(y)):
        left = load(slack, row) - step * load(gain, row)
        rate = where_positive(left, load(cost, y[row]) * load(gain, row))
        slope -= rate * left
        curvature += rate * load(gain, row)
    store(line, 1, slope)
    store(line, 2, curvature)


@kernel
def take_step(slack: Floats, gain: Floats, line: Floats) -> None:
    """Update `slack` for a step of `line[0]`."""
    for row in range(len(slack)):
        store(slack, row, load(slack, row) - load(line, 0) * load(gain, row))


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
        self, rows: Csr, y: Ints, width: int, sign: Floats, cost: Floats, world: World
    ) -> None:
        self.shape = (sign.shape[1], width + 1)
        self._y, self._world = y.astype(np.int32), world
        self._rows = rows.unsigned(), self._y
        self._sign, self._cost = in_lanes(sign.T), in_lanes(2 * cost.T)
        self._slack, self._gain = aligned_zeros(2, len(y), LANES)
        self._slack[:] = 1

    def terms(self) -> Terms:
        """Return the loss and its derivatives at the current weights."""
        terms = aligned_zeros(3 * self.shape[1], LANES)
        add_loss_terms(*self._rows, self._sign, self._cost, self._slack, terms)
        gradient, first, second = self._total(terms.reshape(-1, 3, LANES)).swapaxes(0, 1)
        return Terms(second[:, -1] / 2, gradient, (first[:, -1:], first[:, :-1], second[:, :-1]))

    def hessian_times(self, vector: Floats, unsolved: Mask, product: Floats) -> None:
        """Fill the zeros of `product` for the unsolved hyperplanes. Both vectors are in lanes."""
        cost = self._cost.copy()
        cost[:, : len(unsolved)] *= unsolved
        add_hessian_product(*self._rows, cost, self._slack, vector, product)
        used = product[:, : len(unsolved)]
        used[:] = self._world.reduce(used)

    def aim(self, direction: Floats) -> None:
        """Choose the line that `along` looks at and `advance` follows."""
        find_gains(*self._rows, self._sign, in_lanes(direction), self._gain)

    def along(self, step: Floats) -> tuple[Floats, Floats]:
        """Return the loss's first and second derivatives, this far along the line."""
        line = in_lanes(np.outer(step, [1, 0, 0]))
        find_line_terms(self._y, self._cost, self._slack, self._gain, line)
        _, slope, curvature = self._total(line).T
        return slope, curvature

    def advance(self, step: Floats) -> None:
        """Move this far along the line."""
        take_step(self._slack, self._gain, in_lanes(step[:, None]))

    def _total(self, lanes: Floats) -> Floats:
        """Add up the ranks' lanes, and put the hyperplanes on the first axis."""
        return self._world.reduce(lanes.T[: self.shape[0]].copy())


def as_rows(X: Matrix) -> Csr:
    """Lay out sparse or dense rows for the kernels, without copying their values."""
    if isinstance(X, csr_array):
        return Csr.of(X)
    indices = np.tile(np.arange(X.shape[1], dtype=np.int32), len(X))
    return Csr(np.arange(len(X) + 1) * X.shape[1], indices, X.reshape(-1))


def in_lanes(by_hyperplane: Floats) -> Floats:
    """Return a copy with the hyperplanes on the last axis, padded to `LANES`."""
    lanes = aligned_zeros(by_hyperplane.shape[1], LANES)
    lanes[:, : len(by_hyperplane)] = by_hyperplane.T
    return lanes
