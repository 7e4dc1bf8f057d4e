"""The linear SVM's Newton directions, by preconditioned conjugate gradients.

The preconditioner is the Hessian that the active rows would have if their columns were
uncorrelated. Unlike the Hessian's diagonal, it knows of their mean, which ties the bias to every
column. Vectors stay in lanes, as the Hessian's product takes them, with the bias last.
"""

import numpy as np

from hpcfs.core.arrays import Floats, Mask
from hpcfs.core.jit import kernel
from hpcfs.core.simd import add_to, aligned_zeros, store
from hpcfs.models.linear.loss import LANES, Loss, Terms, in_lanes, load, spread


class Conjugate:
    """A direction that approaches the solution of Hessian · direction = −gradient, from zero.

    `size` is each hyperplane's residual times its preconditioned self, and `square` the residual's
    squared length.
    """

    def __init__(self, loss: Loss, terms: Terms, gradient: Floats) -> None:
        count, total, squares = terms.moments
        mean = total / (1 + count)
        diagonal = 1 + np.hstack([np.maximum(squares - mean * total, 0), count])
        self._mean, self._inverse = in_lanes(mean), in_lanes(1 / diagonal)
        self._loss, self._count, self._residual = loss, len(gradient), in_lanes(-gradient)
        self._direction, self._search, self._product = aligned_zeros(3, loss.shape[1], LANES)
        self._move(np.zeros(self._count))
        self._turn(np.zeros(self._count))

    @property
    def direction(self) -> Floats:
        """Hyperplanes × (columns + 1)."""
        return self._direction.T[: self._count].copy()

    def step(self, wanted: Mask) -> None:
        """Improve the wanted hyperplanes' directions. Collective."""
        self._loss.hessian_times(self._search, wanted, self._product)
        curvature, previous = np.empty(LANES), self.size
        _find_curvature(self._search, self._product, curvature)
        self._move(np.where(wanted, self.size / curvature[: self._count], 0))
        self._turn(np.where(wanted, self.size / previous, 0))

    def _move(self, length: Floats) -> None:
        sums = np.empty((2, LANES))
        vectors = self._search, self._product, self._direction, self._residual
        _move(in_lanes(length[:, None]), *vectors, self._mean, self._inverse, sums)
        self.size, self.square = sums[:, : self._count]

    def _turn(self, share: Floats) -> None:
        _turn(in_lanes(share[:, None]), self._search, self._product)


@kernel
def _find_curvature(search: Floats, product: Floats, curvature: Floats) -> None:
    """Set `curvature` to search · Hessian · search, given the loss's part of the product."""
    total = spread(0.0)
    for at in range(len(search)):
        total += load(search, at) * (load(product, at) + load(search, at))
    store(curvature, 0, total)


@kernel
def _move(
    length: Floats,
    search: Floats,
    product: Floats,
    direction: Floats,
    residual: Floats,
    mean: Floats,
    inverse: Floats,
    sums: Floats,
) -> None:
    """Go `length` along `search`; leave the preconditioned residual in `product`, and its sums."""
    bias, step = len(mean), load(length, 0)
    last = load(residual, bias) - step * (load(product, bias) + load(search, bias))
    scaled_last, size, square = last * load(inverse, bias), spread(0.0), last * last
    for at in range(bias):
        add_to(direction, at, step * load(search, at))
        left = load(residual, at) - step * (load(product, at) + load(search, at))
        scaled = (left - load(mean, at) * last) * load(inverse, at)
        store(residual, at, left)
        store(product, at, scaled)
        scaled_last -= load(mean, at) * scaled
        size += left * scaled
        square += left * left
    add_to(direction, bias, step * load(search, bias))
    store(residual, bias, last)
    store(product, bias, scaled_last)
    store(sums, 0, size + last * scaled_last)
    store(sums, 1, square)


@kernel
def _turn(share: Floats, search: Floats, product: Floats) -> None:
    """Set `search` to `product` plus a share of itself, and clear `product`."""
    for at in range(len(search)):
        store(search, at, load(product, at) + load(share, 0) * load(search, at))
        store(product, at, spread(0.0))
