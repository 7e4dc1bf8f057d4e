"""The logistic loss of a few independent hyperplanes: cost · log(1 + exp(−sign · score))."""

from typing import Any

import numpy as np

from hpcfs.core.arrays import Floats
from hpcfs.core.jit import kernel
from hpcfs.core.simd import absolute, larger, store, where_positive
from hpcfs.models.linear.exponential import LEAST_EXPONENT, exp_of_negative, log_of_one_plus
from hpcfs.models.linear.lanes import add_up, in_lanes, load, splat, weight_of, zero_lanes
from hpcfs.models.linear.loss import Loss, Sides, Value
from hpcfs.parallel.world import World

GOAL = 1e-9
"""Probabilities need a smaller gap than labels do."""


class Logistic(Loss):
    """Starts from the best bias for weights of zero: the log of the odds."""

    goal = GOAL

    def __init__(self, sides: Sides, world: World) -> None:
        self.planes, self._world = len(sides.sign), world
        self._scores, self.weight, self.change = zero_lanes(self.planes, 3, len(sides.kinds))
        above, below = ((sides.cost * (sides.sign == sign)) @ sides.sizes for sign in (1, -1))
        self.first_bias = np.log(above / below).clip(LEAST_EXPONENT, -LEAST_EXPONENT)
        self._scores[:] = in_lanes(self.first_bias[:, None])
        # A label that all rows have, or none, has no finite minimum, and is left as it starts.
        cost = sides.cost * ((above > 0) & (below > 0))[:, None]
        self._sides = sides._replace(sign=in_lanes(sides.sign), cost=in_lanes(cost))

    def advance(self, step: Floats | float) -> Value:
        steps, sums = in_lanes(np.full(self.planes, step)[:, None]), zero_lanes(self.planes, 1)
        _advance(self._sides, self._scores, self.change, steps, self.weight, sums)
        [loss] = add_up(sums, self.planes, self._world).T
        return Value(loss, loss)

    def along(self, step: Floats) -> Floats:
        sums = zero_lanes(self.planes, 2)
        _differentiate(self._sides, self._scores, self.change, in_lanes(step[:, None]), sums)
        return add_up(sums, self.planes, self._world).T


@kernel(inline="always")
def _row_terms(sides: Sides, row: int, score: Any) -> tuple[Any, ...]:
    """Return a row's loss, and its first two derivatives by the score."""
    sign, kind = sides.sign, sides.kinds[row]
    zero, one = splat(sign, 0.0), splat(sign, 1.0)
    cost = load(sides.cost, kind) * weight_of(sign, sides.row_weights, row)
    margin = load(sign, kind) * score
    odds = exp_of_negative(sign, zero - absolute(margin))
    likelier = one / (one + odds)
    # The chance of the wrong side, in a form that keeps its digits when it is tiny.
    wrong = likelier * (where_positive(margin, odds) + (one - where_positive(margin, one)))
    loss = log_of_one_plus(sign, odds) + larger(zero - margin, zero)
    return cost * loss, zero - cost * wrong * load(sign, kind), cost * odds * likelier * likelier


@kernel
def _advance(
    sides: Sides, scores: Floats, change: Floats, step: Floats, weight: Floats, sums: Floats
) -> None:
    total = splat(sums, 0.0)
    for row in range(len(scores)):
        score = load(scores, row) + load(step, 0) * load(change, row)
        loss, first, second = _row_terms(sides, row, score)
        store(scores, row, score)
        store(change, row, first)
        store(weight, row, second)
        total += loss
    store(sums, 0, total)


@kernel
def _differentiate(
    sides: Sides, scores: Floats, change: Floats, step: Floats, sums: Floats
) -> None:
    slope = curvature = splat(sums, 0.0)
    for row in range(len(scores)):
        gain = load(change, row)
        _, first, second = _row_terms(sides, row, load(scores, row) + load(step, 0) * gain)
        slope += first * gain
        curvature += second * gain * gain
    store(sums, 0, slope)
    store(sums, 1, curvature)
