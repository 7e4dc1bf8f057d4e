"""Newton directions, by preconditioned conjugate gradients.

The preconditioner is the Hessian that the active rows would have if their columns were
uncorrelated. Unlike the Hessian's diagonal, it knows of their mean, which ties the bias to every
column. Vectors stay in lanes, as the Hessian's product takes them, with the bias last.
"""

import numpy as np

from hpcfs.core.arrays import Floats, Mask
from hpcfs.core.jit import kernel
from hpcfs.core.simd import add_to, larger, store
from hpcfs.models.linear.lanes import add_up, by_plane, in_lanes, load, splat, zero_lanes
from hpcfs.models.linear.rows import Rows
from hpcfs.parallel.world import World


class ConjugateGradients:
    """A direction that approaches the solution of Hessian · direction = −gradient, from zero.

    The Hessian is I + Σ weight · x xᵀ, and `moments` are those of all ranks' `Rows`. For each
    hyperplane, r is the residual and z the preconditioned residual.
    """

    def __init__(
        self, rows: Rows, weight: Floats, moments: Floats, gradient: Floats, world: World
    ) -> None:
        self._rows, self._weight, self._world, self._planes = rows, weight, world, len(gradient)
        self._vectors = zero_lanes(self._planes, 6, rows.width)
        _precondition(moments, self._vectors[4], self._vectors[5])
        self._search, self._product, self.direction, residual = self._vectors[:4]
        np.negative(gradient, out=by_plane(residual, self._planes))
        self._move(np.zeros(self._planes))
        _update_search(zero_lanes(self._planes, 1), self._search, self._product)

    def step(self, unsolved: Mask) -> None:
        """Improve the unsolved hyperplanes' directions. Collective."""
        self._rows.hessian_times(self._weight, self._search, unsolved, self._product)
        add_up(self._product, self._planes, self._world)
        curvature, previous = zero_lanes(self._planes, 1), self.r_dot_z
        _find_curvature(self._search, self._product, curvature)
        self._move(np.where(unsolved, self.r_dot_z / curvature.ravel()[: self._planes], 0))
        beta = np.where(unsolved, self.r_dot_z / previous, 0)
        _update_search(in_lanes(beta[:, None]), self._search, self._product)

    def _move(self, alpha: Floats) -> None:
        sums = zero_lanes(self._planes, 2)
        _move(in_lanes(alpha[:, None]), self._vectors, sums)
        self.r_dot_z, self.r_dot_r = by_plane(sums, self._planes).T


@kernel
def _precondition(moments: Floats, mean: Floats, inverse: Floats) -> None:
    """Set the columns' weighted means, and the inverse of the Hessian's diagonal about them."""
    one, bias = splat(mean, 1.0), len(mean) - 1
    count = one + load(moments, 3 * bias + 1)
    for at in range(bias):
        total, squares = load(moments, 3 * at + 1), load(moments, 3 * at + 2)
        store(mean, at, total / count)
        store(inverse, at, one / (one + larger(squares - load(mean, at) * total, splat(mean, 0.0))))
    store(inverse, bias, one / count)


@kernel
def _find_curvature(search: Floats, product: Floats, curvature: Floats) -> None:
    """Set `curvature` to search · Hessian · search, given the loss's part of the product."""
    total = splat(search, 0.0)
    for at in range(len(search)):
        total += load(search, at) * (load(product, at) + load(search, at))
    store(curvature, 0, total)


@kernel
def _move(alpha: Floats, vectors: Floats, sums: Floats) -> None:
    """Go `alpha` along `search`; leave z in `product`, and r · z and r · r in `sums`."""
    search, product, direction, residual = vectors[0], vectors[1], vectors[2], vectors[3]
    mean, inverse, bias, step = vectors[4], vectors[5], len(search) - 1, load(alpha, 0)
    last = load(residual, bias) - step * (load(product, bias) + load(search, bias))
    scaled_last, r_dot_z, r_dot_r = last * load(inverse, bias), splat(search, 0.0), last * last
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
        store(product, at, splat(search, 0.0))
