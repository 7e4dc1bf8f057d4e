"""Newton directions, by preconditioned conjugate gradients.

The preconditioner is the Hessian that the active rows would have if their columns were
uncorrelated. Unlike the Hessian's diagonal, it knows of their mean, which ties the bias to every
column. Vectors stay in lanes, as the Hessian's product takes them, with the bias last.
"""

import numpy as np

from hpcfs.core.arrays import Floats, Mask
from hpcfs.core.jit import kernel
from hpcfs.core.simd import add_to, larger, store
from hpcfs.models.linear.lanes import add_up, by_plane, groups_of, load, splat, zero_lanes
from hpcfs.models.linear.loss import Loss
from hpcfs.models.linear.rows import Rows
from hpcfs.parallel.world import World

_LEAST_COUNT = 1e-300
"""Keeps a lane without a hyperplane finite."""


class ConjugateGradients:
    """A direction that approaches the solution of Hessian · direction = −gradient.

    The Hessian is the penalty's plus the loss's, and `moments` are those of all ranks' `Rows`. For
    each hyperplane, r is the residual and z the preconditioned residual.
    """

    def __init__(self, rows: Rows, loss: Loss, world: World) -> None:
        self._rows, self._loss, self._world, self._planes = rows, loss, world, loss.planes
        self._vectors = zero_lanes(self._planes, 6, rows.width)
        self._search, self._product, self.direction = self._vectors[:3]
        # What the kernels take and give for each hyperplane, in lanes and as plain views.
        self._rate, self._sums = zero_lanes(self._planes, 1), zero_lanes(self._planes, 2)
        self._plane_rate = by_plane(self._rate, self._planes)[:, 0]
        self._plane_sums = by_plane(self._sums, self._planes).T

    def restart(self, moments: Floats, gradient: Floats) -> None:
        """Begin on a new system, from a direction of zero."""
        _precondition(moments, self._loss.bias_penalty, self._vectors[4], self._vectors[5])
        np.negative(gradient, out=by_plane(self._vectors[3], self._planes))
        self.direction[:] = self._plane_rate[:] = 0
        self._move()
        _update_search(self._rate, self._search, self._product)

    def step(self, unsolved: Mask) -> None:
        """Improve the unsolved hyperplanes' directions. Collective."""
        self._loss.hessian_times(self._rows, self._search, unsolved, self._product)
        add_up(self._product, self._planes, self._world)
        _find_curvature(self._search, self._product, self._loss.bias_penalty, self._sums)
        curvature, previous = self._loss.pooled(self._plane_sums[0]), self.r_dot_z
        self._plane_rate[:] = np.where(unsolved, previous / curvature, 0)
        self._move()
        self._plane_rate[:] = np.where(unsolved, self.r_dot_z / previous, 0)
        _update_search(self._rate, self._search, self._product)

    def _move(self) -> None:
        _move(self._rate, self._loss.bias_penalty, self._vectors, self._sums)
        self._loss.confine(self._product)
        self.r_dot_z, self.r_dot_r = map(self._loss.pooled, self._plane_sums.copy())


@kernel
def _precondition(moments: Floats, bias_penalty: float, mean: Floats, inverse: Floats) -> None:
    """Set the columns' weighted means, and the inverse of the Hessian's diagonal about them."""
    zero, one, groups, bias = splat(mean, 0.0), splat(mean, 1.0), groups_of(mean), len(mean) - 1
    for group in range(groups):
        count = splat(mean, bias_penalty) + load(moments, (3 * bias + 1) * groups + group)
        count = larger(count, splat(mean, _LEAST_COUNT))
        for column in range(bias):
            at, first = column * groups + group, (3 * column + 1) * groups + group
            total, squares = load(moments, first), load(moments, first + groups)
            store(mean, at, total / count)
            store(inverse, at, one / (one + larger(squares - load(mean, at) * total, zero)))
        store(inverse, bias * groups + group, one / count)


@kernel
def _find_curvature(search: Floats, product: Floats, bias_penalty: float, sums: Floats) -> None:
    """Set `sums` to search · Hessian · search, given the loss's part of the product."""
    groups, penalty = groups_of(search), splat(search, bias_penalty)
    for group in range(groups):
        total, bias = splat(search, 0.0), (len(search) - 1) * groups + group
        for column in range(len(search) - 1):
            at = column * groups + group
            total += load(search, at) * (load(product, at) + load(search, at))
        last = load(search, bias)
        store(sums, group, total + last * (load(product, bias) + penalty * last))


@kernel
def _move(alpha: Floats, bias_penalty: float, vectors: Floats, sums: Floats) -> None:
    """Go `alpha` along `search`; leave z in `product`, and r · z and r · r in `sums`."""
    search, product, direction, residual = vectors[0], vectors[1], vectors[2], vectors[3]
    mean, inverse, penalty = vectors[4], vectors[5], splat(search, bias_penalty)
    groups = groups_of(search)
    for group in range(groups):
        bias, step = (len(search) - 1) * groups + group, load(alpha, group)
        last = load(residual, bias) - step * (load(product, bias) + penalty * load(search, bias))
        scaled_last, r_dot_z, r_dot_r = last * load(inverse, bias), splat(search, 0.0), last * last
        for column in range(len(search) - 1):
            at = column * groups + group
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
        store(sums, group, r_dot_z + last * scaled_last)
        store(sums, groups + group, r_dot_r)


@kernel
def _update_search(beta: Floats, search: Floats, product: Floats) -> None:
    """Set `search` to `product` plus `beta` times itself, and clear `product`."""
    groups = groups_of(search)
    for column in range(len(search)):
        for group in range(groups):
            at = column * groups + group
            store(search, at, load(product, at) + load(beta, group) * load(search, at))
            store(product, at, splat(search, 0.0))
