"""Newton directions, by preconditioned conjugate gradients.

The preconditioner is the Hessian that the active rows would have if their columns were
uncorrelated. Unlike the Hessian's diagonal, it knows of their mean, which ties the bias to every
column. Vectors stay in lanes, as the Hessian's product takes them, with the bias last.
"""

import numpy as np

from hpcfs.core.arrays import Floats, Mask
from hpcfs.core.jit import kernel
from hpcfs.core.simd import add_to, store
from hpcfs.models.linear.lanes import by_plane, in_lanes, load, splat, zero_lanes
from hpcfs.models.linear.rows import Rows
from hpcfs.parallel.world import World


class ConjugateGradients:
    """A direction that approaches the solution of Hessian · direction = −gradient, from zero.

    The Hessian is I + Σ weight · x xᵀ, and `moments` are those of `Rows`, with the objective's
    gradient first. For each hyperplane, r is the residual and z the preconditioned residual.
    """

    def __init__(self, rows: Rows, weight: Floats, moments: Floats, world: World) -> None:
        gradient, total, squares = moments[:, 0], moments[:, 1, :-1], moments[:, 2, :-1]
        count = moments[:, 1, -1:]
        mean = total / (1 + count)
        diagonal = 1 + np.hstack([np.maximum(squares - mean * total, 0), count])
        self._mean, self._inverse = in_lanes(mean), in_lanes(1 / diagonal)
        self._rows, self._weight, self._world, self._planes = rows, weight, world, len(moments)
        self._vectors = zero_lanes(self._planes, 4, rows.width)
        self._search, self._product, self.direction, residual = self._vectors
        np.negative(gradient, out=by_plane(residual, self._planes))
        self._move(np.zeros(self._planes))
        _update_search(zero_lanes(self._planes, 1), self._search, self._product)

    def step(self, unsolved: Mask) -> None:
        """Improve the unsolved hyperplanes' directions. Collective."""
        self._rows.hessian_times(self._weight, self._search, unsolved, self._product)
        used = by_plane(self._product, self._planes).T
        used[:] = self._world.reduce(used)
        curvature, previous = zero_lanes(self._planes, 1), self.r_dot_z
        _find_curvature(self._search, self._product, curvature)
        self._move(np.where(unsolved, self.r_dot_z / curvature.ravel()[: self._planes], 0))
        beta = np.where(unsolved, self.r_dot_z / previous, 0)
        _update_search(in_lanes(beta[:, None]), self._search, self._product)

    def _move(self, alpha: Floats) -> None:
        sums = zero_lanes(self._planes, 2)
        _move(in_lanes(alpha[:, None]), self._vectors, self._mean, self._inverse, sums)
        self.r_dot_z, self.r_dot_r = by_plane(sums, self._planes).T


@kernel
def _find_curvature(search: Floats, product: Floats, curvature: Floats) -> None:
    """Set `curvature` to search · Hessian · search, given the loss's part of the product."""
    total = splat(search, 0.0)
    for at in range(len(search)):
        total += load(search, at) * (load(product, at) + load(search, at))
    store(curvature, 0, total)


@kernel
def _move(alpha: Floats, vectors: Floats, mean: Floats, inverse: Floats, sums: Floats) -> None:
    """Go `alpha` along `search`; leave z in `product`, and r · z and r · r in `sums`."""
    search, product, direction, residual = vectors[0], vectors[1], vectors[2], vectors[3]
    bias, step = len(mean), load(alpha, 0)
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
