"""Newton's method on ½ |w|² + a loss of the scores of rows that stay on their ranks."""

import numpy as np

from hpcfs.core.arrays import Floats, Ints, Mask
from hpcfs.models.linear.directions import ConjugateGradients
from hpcfs.models.linear.lanes import add_up, by_plane
from hpcfs.models.linear.loss import Loss
from hpcfs.models.linear.rows import Rows
from hpcfs.parallel.world import World

MOST_CG_STEPS = 300
MOST_LINE_STEPS = 50
LINE_TOLERANCE = 0.03
"""The line search stops when it would change the step by less than this share."""


def minimise(
    rows: Rows, loss: Loss, w: Floats, goal: float, most_steps: int, world: World
) -> tuple[Ints, Floats]:
    """Improve `w`, whose scores the loss holds, in place. It is hyperplanes × `rows.width`.

    Return the Newton steps taken, and the duality gap over the objective. It stops at `goal`.
    """
    steps, unsolved = np.zeros(len(w), np.int64), np.ones(len(w), bool)
    value, stalled, least_gap = loss.advance(0), ~unsolved, np.full(len(w), np.inf)
    solver: ConjugateGradients | None = None
    while True:
        # `advance` has left each row's two derivatives in `change` and `weight`.
        moments = rows.moments(loss.change, loss.weight, len(w))
        sums = add_up(moments, len(w), world)
        gradient = w + sums[:, ::3]
        gradient[:, -1] = loss.bias_penalty * w[:, -1] + sums[:, -3]
        penalty = _penalty_dot(loss, w, w) / 2
        objective = value.loss + penalty
        # The duality gap bounds how far the objective is from its minimum.
        gap = value.gap + _squared_size(loss, gradient, sums) / 2
        gap = np.where(gap == 0, 0, gap / objective)
        # The gradient can still shrink when rounding hides the objective's fall.
        hopeful = (~stalled | (gap < least_gap / 2)) & (steps < most_steps) & np.isfinite(gap)
        unsolved = _agreed(unsolved & hopeful & (gap > goal), world)
        least_gap = np.minimum(gap, least_gap)
        if not unsolved.any():
            return steps, gap
        # A residual this small would close the gap with room to spare.
        enough = np.where(loss.is_capped, 0, goal * objective / 2)
        solver = solver or ConjugateGradients(rows, loss, world)
        solver.restart(moments, gradient)
        _cg_solve(solver, loss.cg_tolerance, enough, unsolved, world)
        rows.times(solver.direction, unsolved, loss.change)
        direction, before = by_plane(solver.direction, len(w)).copy(), value.capped + penalty
        step = _line_search(loss, w, direction, world)
        value = loss.advance(step)
        w += step[:, None] * direction
        steps += unsolved
        stalled = ~(value.capped + _penalty_dot(loss, w, w) / 2 < before)
        # A hyperplane that rounding has stalled is as near its minimum as after a full step.
        adapted = loss.adapt(value, np.where(stalled, 1, step) * unsolved, sums)
        del moments, sums, gradient, direction
        if adapted.any():
            value, stalled = loss.advance(0), stalled & ~adapted


def _penalty_dot(loss: Loss, a: Floats, b: Floats) -> Floats:
    """Return a · b over what is regularised, for each hyperplane's problem."""
    return loss.pooled(np.vecdot(a[:, :-1], b[:, :-1]) + loss.bias_penalty * a[:, -1] * b[:, -1])


def _squared_size(loss: Loss, gradient: Floats, moments: Floats) -> Floats:
    """Return |gradient|², which is at least twice what the objective can still fall by.

    A free bias has only the loss's curvature, so it is taken to its best value first. For a loss
    that is not quadratic, that makes the bound an estimate.
    """
    if loss.bias_penalty:
        return np.vecdot(gradient, gradient)
    bias_step = np.where(moments[:, -2] > 0, gradient[:, -1] / moments[:, -2], 0)
    rest = gradient[:, :-1] - bias_step[:, None] * moments[:, 1:-3:3]
    return loss.pooled(np.vecdot(rest, rest) + bias_step * gradient[:, -1])


def _cg_solve(
    solver: ConjugateGradients, share: float, enough: Floats, unsolved: Mask, world: World
) -> None:
    """Solve Hessian · direction = −gradient roughly."""
    goal = share**2 * solver.r_dot_z
    for _ in range(MOST_CG_STEPS):
        solver.step(unsolved)
        unsolved = _agreed(unsolved & (solver.r_dot_z > goal) & (solver.r_dot_r > enough), world)
        if not unsolved.any():
            break


def _line_search(loss: Loss, w: Floats, direction: Floats, world: World) -> Floats:
    """Return the step that minimises the objective: Newton's method, kept within a bracket."""
    offset, length = _penalty_dot(loss, w, direction), _penalty_dot(loss, direction, direction)
    step, low, high = np.ones(len(w)), np.zeros(len(w)), np.full(len(w), np.inf)
    unsolved = loss.pooled(np.vecdot(direction, direction)) > 0
    for _ in range(MOST_LINE_STEPS):
        slope, curvature = loss.along(step)
        slope = slope + offset + step * length
        low, high = np.where(slope < 0, step, low), np.where(slope > 0, step, high)
        guess = step - slope / (curvature + length)
        near = np.abs(guess - step) <= LINE_TOLERANCE * step
        inside = (low < guess) & (guess < high)
        step = np.where(unsolved, np.where(inside | near, guess, (low + high) / 2), step)
        unsolved = _agreed(unsolved & ~near, world)
        if not unsolved.any():
            break
    return step


def _agreed(decision: Mask, world: World) -> Mask:
    """Return rank 0's decision: different CPUs round differently, and must not part ways."""
    return world.broadcast_array(decision)
