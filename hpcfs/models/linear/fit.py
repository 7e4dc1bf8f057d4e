"""The one-vs-rest linear SVM, by Newton's method on rows that stay on their ranks.

Each hyperplane minimises ½ |w|² + Σ C · max(0, 1 − sign · w · x)², where x ends with a 1 for the
bias. Hyperplanes are independent; they are solved side by side only to share passes over the rows.
"""

import numpy as np

from hpcfs.core.arrays import Floats, Ints, Mask, Matrix, blocks
from hpcfs.core.errors import InputError
from hpcfs.core.progress import progress
from hpcfs.data.dataset import Dataset
from hpcfs.data.targets import Classes
from hpcfs.models.classifiers import SvmOptions
from hpcfs.models.linear.directions import ConjugateGradients
from hpcfs.models.linear.fitted import TOLERANCE, LinearModel
from hpcfs.models.linear.loss import LANES, Loss, as_rows
from hpcfs.parallel.memory import Need
from hpcfs.parallel.world import World

MOST_NEWTON_STEPS = 300
MOST_CG_STEPS = 300
MOST_LINE_STEPS = 50
CG_TOLERANCE = 0.1
"""Conjugate gradients stop when the preconditioned residual has shrunk to this share."""
LINE_TOLERANCE = 1e-3
"""The line search stops when it would change the step by less than this share."""

_dot = np.vecdot


def fit_svm(
    X: Matrix, target: Classes, options: SvmOptions, world: World, scale: Floats | float = 1
) -> LinearModel:
    """Train on every rank's block, and give each the model. `scale` multiplies C, by class."""
    costs = scale * np.array(options.class_costs(target.sizes(world).tolist()))
    rows, n_classes = as_rows(X), len(target.names)
    planes = np.arange(n_classes) if n_classes > 2 else np.array([1])
    weights, bias = np.empty((X.shape[1], len(planes))), np.empty(len(planes))
    iterations, gap = np.empty(len(planes), np.int64), np.empty(len(planes))
    with progress("hyperplanes", len(planes)) as advance, np.errstate(all="ignore"):
        for some in blocks(len(planes), 1, LANES):
            own = np.arange(n_classes)[:, None] == planes[some]
            # As in LinearSVC, "the rest" has no class weight unless it is one class.
            cost = np.where(own | (n_classes == 2), costs[:, None], options.C)
            loss = Loss(rows, target.y, X.shape[1], np.where(own, 1.0, -1.0), cost, world)
            w, iterations[some], gap[some] = _minimise(loss, world)
            weights[:, some], bias[some] = w[:, :-1].T, w[:, -1]
            advance(len(w))
    if not np.isfinite(gap).all():
        raise InputError("the SVM's objective overflows; lower C, or scale the columns")
    return LinearModel(weights, bias, iterations, gap)


def need(dataset: Dataset, width: int, view_bytes: int, world: World) -> Need:
    """Count the weights, and the solver's vectors: ten for each column and four for each row."""
    n_classes = len(dataset.classes.names)
    weights = 8 * width * (n_classes if n_classes > 2 else 1)
    remedy = "choose fewer `features=`, or start fewer ranks on each of more nodes"
    return Need(weights + 8 * LANES * (10 * width + 4 * dataset.n_rows), remedy=remedy)


def _minimise(loss: Loss, world: World) -> tuple[Floats, Ints, Floats]:
    """Return the weights, the Newton steps taken, and the duality gap over the objective."""
    w, iterations = np.zeros(loss.shape), np.zeros(loss.shape[0], np.int64)
    previous = np.full(len(w), np.inf)
    while True:
        terms = loss.terms()
        objective, gradient = terms.value + _dot(w, w) / 2, terms.gradient + w
        # The objective is 1-strongly convex, so it is within ½ |gradient|² of its minimum.
        gap = _dot(gradient, gradient) / (2 * objective)
        improving = (objective < previous) & (iterations < MOST_NEWTON_STEPS) & np.isfinite(gap)
        unsolved = _agreed((gap > TOLERANCE) & improving, world)
        if not unsolved.any():
            return w, iterations, gap
        # A residual this small would close the gap with room to spare.
        enough = TOLERANCE * objective / 2
        direction = _cg_solve(ConjugateGradients(loss, terms, gradient), enough, unsolved, world)
        step = _line_search(loss, w, direction, world)
        loss.advance(step)
        w += step[:, None] * direction
        previous = objective
        iterations += unsolved


def _cg_solve(solver: ConjugateGradients, enough: Floats, unsolved: Mask, world: World) -> Floats:
    """Solve Hessian · direction = −gradient roughly."""
    goal = CG_TOLERANCE**2 * solver.r_dot_z
    for _ in range(MOST_CG_STEPS):
        solver.step(unsolved)
        unsolved = _agreed(unsolved & (solver.r_dot_z > goal) & (solver.r_dot_r > enough), world)
        if not unsolved.any():
            break
    return solver.direction


def _line_search(loss: Loss, w: Floats, direction: Floats, world: World) -> Floats:
    """Return the step that minimises the objective: Newton's method, kept within a bracket."""
    loss.aim(direction)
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
