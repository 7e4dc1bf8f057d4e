"""Newton's method on ½ |w|² + a loss of the scores of rows that stay on their ranks."""

import numpy as np

from hpcfs.core.arrays import Floats, Ints, Mask
from hpcfs.models.linear.directions import ConjugateGradients
from hpcfs.models.linear.fitted import TOLERANCE
from hpcfs.models.linear.lanes import add_up, by_plane
from hpcfs.models.linear.loss import SquaredHinge
from hpcfs.models.linear.rows import Rows
from hpcfs.parallel.world import World

MOST_CG_STEPS = 300
MOST_LINE_STEPS = 50
CG_TOLERANCE = 0.1
"""Conjugate gradients stop when the preconditioned residual has shrunk to this share."""
LINE_TOLERANCE = 0.03
"""The line search stops when it would change the step by less than this share."""

_dot = np.vecdot


def minimise(
    rows: Rows, loss: SquaredHinge, w: Floats, most_steps: int, world: World
) -> tuple[Ints, Floats]:
    """Improve `w`, whose scores the loss holds, in place. It is hyperplanes × `rows.width`.

    Return the Newton steps taken, and the duality gap over the objective.
    """
    steps, unsolved = np.zeros(len(w), np.int64), np.ones(len(w), bool)
    value, stalled = loss.advance(0), ~unsolved
    while True:
        # `advance` has left each row's two derivatives in `change` and `weight`.
        moments = rows.moments(loss.change, loss.weight, len(w))
        gradient = w + add_up(moments, len(w), world)[:, ::3]
        penalty = _dot(w, w) / 2
        objective = value.loss + penalty
        # The duality gap bounds how far the objective is from its minimum.
        gap = (value.gap + _dot(gradient, gradient) / 2) / objective
        hopeful = ~stalled & (steps < most_steps) & np.isfinite(gap)
        unsolved = _agreed(unsolved & hopeful & (gap > TOLERANCE), world)
        if not unsolved.any():
            return steps, gap
        # A residual this small would close the gap with room to spare.
        enough = np.where(loss.is_capped, 0, TOLERANCE * objective / 2)
        solver = ConjugateGradients(rows, loss.weight, moments, gradient, world)
        _cg_solve(solver, enough, unsolved, world)
        rows.times(solver.direction, unsolved, loss.change)
        direction, before = by_plane(solver.direction, len(w)).copy(), value.capped + penalty
        # The active rows' mean |x|², by which `adapt` judges whether to cap the costs.
        squared_length = np.ravel(moments[2::3].sum(axis=0) / moments[-1])[: len(w)]
        del solver, moments, gradient
        step = _line_search(loss, w, direction, world)
        value = loss.advance(step)
        w += step[:, None] * direction
        steps += unsolved
        stalled = ~(value.capped + _dot(w, w) / 2 < before)
        # A hyperplane that rounding has stalled is as near its minimum as after a full step.
        step = np.where(stalled, 1, step) * unsolved
        adapted = loss.adapt(value, step, squared_length, rows.width)
        if adapted.any():
            value, stalled = loss.advance(0), stalled & ~adapted


def _cg_solve(solver: ConjugateGradients, enough: Floats, unsolved: Mask, world: World) -> None:
    """Solve Hessian · direction = −gradient roughly."""
    goal = CG_TOLERANCE**2 * solver.r_dot_z
    for _ in range(MOST_CG_STEPS):
        solver.step(unsolved)
        unsolved = _agreed(unsolved & (solver.r_dot_z > goal) & (solver.r_dot_r > enough), world)
        if not unsolved.any():
            break


def _line_search(loss: SquaredHinge, w: Floats, direction: Floats, world: World) -> Floats:
    """Return the step that minimises the objective: Newton's method, kept within a bracket."""
    offset, length = _dot(w, direction), _dot(direction, direction)
    step, low, high = np.ones(len(w)), np.zeros(len(w)), np.full(len(w), np.inf)
    unsolved = length > 0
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
