"""The linear SVM's Newton directions, by preconditioned conjugate gradients.

The preconditioner is the Hessian that the active rows would have if their columns were
uncorrelated. Unlike the Hessian's diagonal, it knows of their mean, which ties the bias to every
column. Vectors stay in lanes, as the Hessian's product takes them, with the bias last.
"""

import numpy as np

from hpcfs.core.arrays import Floats, Mask
from hpcfs.core.jit import kernel
from hpcfs.core.simd import add_to, aligned_zeros, store
from hpcfs.models.linear.loss import LANES, Loss, Terms, in_lanes, load, splat


class ConjugateGradients:
    """A direction that approaches the solution of Hessian · direction = −gradient, from zero.

    For each hyperplane, r is the residual and z the preconditioned residual.
    """

    def __init__(self, loss: Loss, terms: Terms, gradient: Floats) -> None:
        count, total, squares = terms.moments
        mean = total / (1 + count)
        diagonal = 1 + np.hstack([np.maximum(squares - mean * total, 0), count])
        self._mean, self._inverse = in_lanes(mean), in_lanes(1 / diagonal)
        self._loss, self._count = loss, len(gradient)
        self._vectors = aligned_zeros(4, loss.shape[1], LANES)
        self._search, self._product, self._direction, residual = self._vectors
        residual[:] = in_lanes(-gradient)
        self._move(np.zeros(self._count))
        _update_search(np.zeros((1, LANES)), self._search, self._product)

    @property
    def direction(self) -> Floats:
        """Hyperplanes × (columns + 1)."""
        return self._direction.T[: self._count].copy()

    def step(self, unsolved: Mask) -> None:
        """Improve the unsolved hyperplanes' directions. Collective."""
        self._loss.hessian_times(self._search, unsolved, self._product)
        curvature, previous = np.empty(LANES), self.r_dot_z
        _find_curvature(self._search, self._product, curvature)
        self._move(np.where(unsolved, self.r_dot_z / curvature[: self._count], 0))
        beta = np.where(unsolved, self.r_dot_z / previous, 0)
        _update_search(in_lanes(beta[:, None]), self._search, self._product)

    def _move(self, alpha: Floats) -> None:
        sums = np.empty((2, LANES))
        _move(in_lanes(alpha[:, None]), self._vectors, self._mean, self._inverse, sums)
        self.r_dot_z, self.r_dot_r = sums[:, : self._count]


@kernel
def _find_curvature(search: Floats, product: Floats, curvature: Floats) -> None:
    """Set `curvature` to search · Hessian · search, given the loss's part of the product."""
    total = splat(0.0)
    for at in range(len(search)):
        total += load(search, at) * (load(product, at) + load(search, at))
    store(curvature, 0, total)


@kernel
def _move(alpha: Floats, vectors: Floats, mean: Floats, inverse: Floats, sums: Floats) -> None:
    """Go `alpha` along `search`; leave z in `product`, and r · z and r · r in `sums`."""
    search, product, direction, residual = vectors[0], vectors[1], vectors[2], vectors[3]
    bias, step = len(mean), load(alpha, 0)
    last = load(residual, bias) - step * (load(product, bias) + load(search, bias))
    scaled_last, r_dot_z, r_dot_r = last * load(inverse, bias), splat(0.0), last * last
    for at in range(bias):
        add_to(direction, at, step * load(search, at))
        left = load(residual, at) - step * (load(product, at) + load(search, at))
        scaled = (left - load(mean, at) * last) * load(inverse, at)
        store(residual, at, left)
        store(product, at, scaled)
        scaled_last -= load(mean, at) * scaled
        r_dot_z += left * scaled
        r_dot_r += left * left
    add_to(direction, bias, step * load(search, bias))
    store(residual, bias, last)
    store(product, bias, scaled_last)
    store(sums, 0, r_dot_z + last * scaled_last)
    store(sums, 1, r_dot_r)


@kernel
def _update_search(beta: Floats, search: Floats, product: Floats) -> None:
    """Set `search` to `product` plus `beta` times itself, and clear `product`."""
    for at in range(len(search)):
        store(search, at, load(product, at) + load(beta, 0) * load(search, at))
        store(product, at, splat(0.0))
