"""The multinomial loss: a row pays cost · −log of its class's share of exp(scores).

It ties all classes into one problem, so they are in lanes together, in as many groups as it takes.
"""

from typing import NamedTuple

import numpy as np

from hpcfs.core.arrays import Floats, Ints, Mask
from hpcfs.core.jit import kernel
from hpcfs.core.simd import larger, store
from hpcfs.models.linear.exponential import exp_of_negative
from hpcfs.models.linear.lanes import LANES, add_lanes, by_plane, groups_of, load, splat, zero_lanes
from hpcfs.models.linear.logistic import GOAL
from hpcfs.models.linear.loss import Loss, Value
from hpcfs.models.linear.rows import Rows
from hpcfs.parallel.world import World

_NEVER = -1e300
"""The score in a lane that has no class."""
_LEAST_CURVATURE = 1e-30
"""Keeps `Rows` from skipping a row whose wrong class is certain."""


class _State(NamedTuple):
    y: Ints
    costs: Floats
    scores: Floats
    change: Floats


class Softmax(Loss):
    """Starts from the best biases for weights of zero. `costs` has an entry for each row."""

    goal = GOAL

    def __init__(self, y: Ints, costs: Floats, n_classes: int, world: World) -> None:
        self.planes, self._world = n_classes, world
        scores, self._shares, self.weight, self.change = zero_lanes(n_classes, 4, len(y))
        logs = np.log(world.reduce(np.bincount(y, costs, n_classes).astype(float)))
        self.first_bias = logs - logs.mean()
        scores[:, :n_classes], scores[:, n_classes:] = self.first_bias, _NEVER
        self._state = _State(y.astype(np.int32), costs, scores, self.change)

    def advance(self, step: Floats | float) -> Value:
        own = _advance(self._state, float(np.max(step)), self._shares, self.weight)
        loss = self._world.reduce(np.array([own])).repeat(self.planes)
        return Value(loss, loss)

    def along(self, step: Floats) -> Floats:
        sums = self._world.reduce(np.array(_differentiate(self._state, step[0])))
        return sums[:, None].repeat(self.planes, axis=1)

    def hessian_times(self, rows: Rows, vector: Floats, wanted: Mask, product: Floats) -> None:
        rows.tied_hessian_times(self._state.costs, self._shares, vector, product)

    def pooled(self, sums: Floats) -> Floats:
        return np.full(self.planes, sums.sum())

    def confine(self, vector: Floats) -> None:
        """Adding one number to a column's weights for all classes adds only to the penalty."""
        used = by_plane(vector, self.planes)
        used -= np.full(self.planes, 1 / self.planes) @ used


@kernel(inline="always")
def _exponentials(state: _State, row: int, step: float, out: Floats) -> tuple[float, float]:
    """Set `out` to exp(a row's moved scores − the largest). Return the largest, and their sum."""
    groups = groups_of(out)
    largest, total = splat(out, _NEVER), splat(out, 0.0)
    for group in range(groups):
        at = row * groups + group
        score = load(state.scores, at) + splat(out, step) * load(state.change, at)
        store(out, group, score)
        largest = larger(largest, score)
    store(out, groups, largest)
    top = out[1, 0]
    for lane in range(1, LANES):
        top = max(top, out[1, lane])
    for group in range(groups):
        power = exp_of_negative(out, load(out, group) - splat(out, top))
        store(out, group, power)
        total += power
    return top, add_lanes(total, out)


@kernel
def _advance(state: _State, step: float, shares: Floats, weight: Floats) -> float:
    """Take the step, leave each row's probabilities and derivatives, and return the loss."""
    y, costs, scores, change = state
    powers, groups, loss = np.empty((2, scores.shape[1])), groups_of(scores), 0.0
    for row in range(len(y)):
        top, total = _exponentials(state, row, step, powers)
        cost = splat(scores, costs[row])
        for group in range(groups):
            at, share = row * groups + group, load(powers, group) * splat(scores, 1 / total)
            store(scores, at, load(scores, at) + splat(scores, step) * load(change, at))
            store(shares, at, share)
            store(change, at, cost * share)
            store(weight, at, cost * larger(share - share * share, splat(scores, _LEAST_CURVATURE)))
        change[row, y[row]] -= costs[row]
        loss += costs[row] * (top - scores[row, y[row]] + np.log(total))
    return loss


@kernel
def _differentiate(state: _State, step: float) -> tuple[float, float]:
    y, costs, scores, change = state
    powers, groups = np.empty((2, scores.shape[1])), groups_of(scores)
    slope = curvature = 0.0
    for row in range(len(y)):
        _, total = _exponentials(state, row, step, powers)
        first = second = splat(scores, 0.0)
        for group in range(groups):
            # Relative to the row's own class, so that nothing cancels when that is certain.
            gain = load(change, row * groups + group) - splat(scores, change[row, y[row]])
            first += load(powers, group) * gain
            second += load(powers, group) * gain * gain
        mean = add_lanes(first, powers) / total
        slope += costs[row] * mean
        curvature += costs[row] * max(add_lanes(second, powers) / total - mean * mean, 0.0)
    return slope, curvature
