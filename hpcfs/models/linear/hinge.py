"""The squared hinge loss of a few hyperplanes, as a function of the rows' scores alone.

A row's slack is 1 − sign · score, and it adds ½ · cost · slack² to the loss where that is
positive: there it is *active*.

Newton's method crawls when cost · |x|² is large, as on wide tables: each step is cut short by the
first row that becomes active. So it is given an augmented Lagrangian in place of the loss. There a
row pays a *capped* cost, on a slack that is *shifted* to make up for the cap. The row's multiplier
is capped cost · max(0, shifted slack), and its next shift is multiplier · (1 / capped − 1 / cost).
Where the shifts have settled, the two have the same minimum. A cost below the cap has no shift.

A row's weight multiplies all that it adds, as copies of the row would.
In the kernels all arrays are in lanes.
"""

from typing import NamedTuple

import numpy as np

from hpcfs.core.arrays import Floats, Ints, Mask
from hpcfs.core.jit import kernel
from hpcfs.core.simd import store, where_positive
from hpcfs.models.linear.coordinates import descend, descent_pays
from hpcfs.models.linear.lanes import add_up, in_lanes, load, splat, weight_of, zero_lanes
from hpcfs.models.linear.loss import Loss, Sides, Value
from hpcfs.models.linear.rows import Rows
from hpcfs.models.linear.sparse import SparseRows
from hpcfs.parallel.world import World

FIRST_CAP = 8
"""The first cap, times the rows' mean |x|²."""
FEW_ACTIVE = 3
"""Costs are capped once there are at most this many active rows for each column."""
FULL_STEP = 0.9
"""A step this long shows that Newton's method is near its minimum, so the shifts may move."""
SLOW = 0.5
"""The cap grows when moving the shifts has left more than this share of `Value.unsettled`."""
CAP_GROWTH = 2


class _ByKind(NamedTuple):
    sign: Floats
    cost: Floats
    capped: Floats
    give: Floats
    """1 / capped − 1 / cost: the shift for a multiplier of one."""


class SquaredHinge(Loss):
    """Follows the rows' slack from scores of zero."""

    bias_penalty = 1.0

    def __init__(self, sides: Sides, world: World) -> None:
        self.planes, self._y, self._world = len(sides.sign), sides.kinds, world
        self._sides, self._cost = sides, 2 * sides.cost
        arrays = zero_lanes(self.planes, 4, len(self._y))
        self._shifted, self._shift, self.weight, self.change = arrays
        self._shifted[:] = 1
        self._unsettled = np.full(self.planes, np.inf)
        self._set_cap(np.full(self.planes, np.inf))

    def better_start(self, rows: Rows) -> Floats | None:
        if isinstance(rows, SparseRows) and descent_pays(len(self._y), rows.width, self._world):
            return descend(rows, self._sides, self.goal)
        return None

    def advance(self, step: Floats | float) -> Value:
        lanes, sums = zero_lanes(self.planes, 1), zero_lanes(self.planes, len(Value._fields))
        lanes.ravel()[: self.planes] = step
        _advance(*self._state, lanes, self._shift, bool(self.is_capped.any()), self.weight, sums)
        return Value(*add_up(sums, self.planes, self._world).T)

    def along(self, step: Floats) -> Floats:
        sums = zero_lanes(self.planes, 2)
        _differentiate(*self._state, in_lanes(step[:, None]), sums)
        return add_up(sums, self.planes, self._world).T

    def adapt(self, value: Value, step: Floats, moments: Floats) -> Mask:
        """After a Newton step, move caps and shifts where that is due, and say where. Collective.

        `moments` are those of the active rows, by hyperplane. A step of zero changes nothing.
        """
        squares = moments[:, 2::3]
        first = FIRST_CAP * squares[:, -1] / np.einsum("pc->p", squares)
        begins = np.isinf(self._cap) & (value.active <= FEW_ACTIVE * squares.shape[1]) & (step > 0)
        begins &= first < self._cost.max(axis=1)
        moves = self.is_capped & (step > FULL_STEP)
        grows = moves & (value.unsettled > SLOW * self._unsettled)
        cap = np.select([begins, grows], [first, CAP_GROWTH * self._cap], self._cap)
        # Rank 0 decides, since the ranks must share one loss.
        cap, begins, moves = self._world.broadcast((cap, begins, moves))
        self._unsettled = np.where(moves, value.unsettled, self._unsettled)
        capped = self._by_kind.capped
        if (begins | moves).any():
            self._set_cap(cap)
        if moves.any():
            rate = capped * self._by_kind.give
            _shift(self._y, rate, in_lanes(moves[:, None]), self._shifted, self._shift)
        return begins | moves

    def _set_cap(self, cap: Floats) -> None:
        capped = np.minimum(self._cost, cap[:, None])
        self._cap, self.is_capped = cap, cap < self._cost.max(axis=1)
        tables = self._sides.sign, self._cost, capped, 1 / capped - 1 / self._cost
        self._by_kind = _ByKind(*map(in_lanes, tables))
        self._state = self._y, self._sides.row_weights, self._by_kind, self._shifted, self.change


@kernel
def _advance(
    y: Ints,
    row_weights: Floats,
    by_kind: _ByKind,
    shifted: Floats,
    change: Floats,
    step: Floats,
    shift: Floats,
    any_capped: bool,
    weight: Floats,
    sums: Floats,
) -> None:
    """Take the step, leave the rows' derivatives, and set `sums` to the fields of a `Value`."""
    zero, one, half = splat(sums, 0.0), splat(sums, 1.0), splat(sums, 0.5)
    loss = capped = gap = unsettled = active = zero
    for row in range(len(y)):
        sign, times = load(by_kind.sign, y[row]), weight_of(sums, row_weights, row)
        left = load(shifted, row) - load(step, 0) * sign * load(change, row)
        curvature = where_positive(left, load(by_kind.capped, y[row]))
        multiplier = curvature * left
        store(shifted, row, left)
        store(change, row, zero - times * multiplier * sign)
        store(weight, row, times * curvature)
        capped += half * times * multiplier * left
        active += where_positive(left, one)
        if any_capped:
            cost, give = load(by_kind.cost, y[row]), load(by_kind.give, y[row])
            slack = left - load(shift, row)
            inside = where_positive(slack, slack)
            error, move = cost * inside - multiplier, give * multiplier - load(shift, row)
            loss += half * times * cost * inside * inside
            gap += times * (half * error * error / cost + multiplier * (inside - slack))
            unsettled += where_positive(give, times * move * move / give)
    for at, total in enumerate((loss if any_capped else capped, capped, gap, unsettled, active)):
        store(sums, at, total)


@kernel
def _differentiate(
    y: Ints,
    row_weights: Floats,
    by_kind: _ByKind,
    shifted: Floats,
    change: Floats,
    step: Floats,
    sums: Floats,
) -> None:
    slope = curvature = splat(sums, 0.0)
    for row in range(len(y)):
        gain = load(by_kind.sign, y[row]) * load(change, row)
        left = load(shifted, row) - load(step, 0) * gain
        rate = where_positive(left, load(by_kind.capped, y[row]) * gain)
        rate = rate * weight_of(sums, row_weights, row)
        slope -= rate * left
        curvature += rate * gain
    store(sums, 0, slope)
    store(sums, 1, curvature)


@kernel
def _shift(y: Ints, rate: Floats, chosen: Floats, shifted: Floats, shift: Floats) -> None:
    """In the chosen lanes, make each shift `rate` times the positive part of the shifted slack."""
    for row in range(len(y)):
        left, old = load(shifted, row), load(shift, row)
        move = load(chosen, 0) * (where_positive(left, load(rate, y[row]) * left) - old)
        store(shift, row, old + move)
        store(shifted, row, left + move)
