"""The linear SVM and logistic regression, by Newton's method on rows that stay on their ranks.

Each minimises ½ |w|² + Σ C · loss. Hyperplanes against the rest are independent; they are solved
side by side only to share passes over the rows.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from hpcfs.core.arrays import Floats, Matrix
from hpcfs.core.errors import InputError
from hpcfs.core.progress import progress
from hpcfs.data.dataset import Dataset
from hpcfs.data.label_sets import LabelSets
from hpcfs.data.row_weights import or_ones
from hpcfs.data.targets import Classes, Target
from hpcfs.models.classifiers import CostOptions
from hpcfs.models.linear.coordinates import descent_pays
from hpcfs.models.linear.fitted import LinearModel, LinearSetModel, LogisticModel, LogisticSetModel
from hpcfs.models.linear.hinge import SquaredHinge
from hpcfs.models.linear.lanes import LANES
from hpcfs.models.linear.logistic import Logistic
from hpcfs.models.linear.loss import Loss
from hpcfs.models.linear.sides import plane_count, sides_of, weighted_sizes
from hpcfs.models.linear.softmax import Softmax
from hpcfs.models.linear.solver import Solver, Work
from hpcfs.parallel.memory import Need
from hpcfs.parallel.world import World


def fit_svm(
    X: Matrix,
    target: Classes | LabelSets,
    options: CostOptions,
    world: World,
    scale: Floats | float = 1,
) -> LinearModel:
    """Train on every rank's block, and give each the model. `scale` multiplies C, by class."""
    losses = (SquaredHinge(sides, world) for sides in sides_of(target, options, scale, world))
    model = LinearSetModel if isinstance(target, LabelSets) else LinearModel
    return model(*_solve(X, target, losses, world))


def fit_logistic(
    X: Matrix,
    target: Classes | LabelSets,
    options: CostOptions,
    world: World,
    scale: Floats | float = 1,
) -> LogisticModel:
    """Train as `fit_svm` does. More than two classes are one multinomial problem."""
    if _is_multinomial(target):
        n_classes = len(target.names)
        weights = or_ones(target.weights, target.n_rows)
        sizes = weighted_sizes(target.y, weights, n_classes, world)
        costs = (scale * np.array(options.class_costs(sizes.tolist())))[target.y] * weights
        return LogisticModel(
            *_solve(X, target, [Softmax(target.y, costs, n_classes, world)], world)
        )
    losses = (Logistic(sides, world) for sides in sides_of(target, options, scale, world))
    model = LogisticSetModel if isinstance(target, LabelSets) else LogisticModel
    return model(*_solve(X, target, losses, world))


def svm_need(dataset: Dataset, width: int, view_bytes: int, world: World) -> Need:
    """Count the weights, and the solver's numbers for each row and each column. Collective."""
    planes, is_sparse = plane_count(dataset.target), view_bytes != 8 * dataset.n_rows * width
    # The rows' shifts are left out: they take no memory while they stay zero.
    work = Work(planes, min(planes, LANES), row_arrays=3)
    may_start_solved = is_sparse and descent_pays(dataset.n_rows, width, world)
    return work.need(dataset, width, view_bytes, world, may_start_solved)


def logistic_need(dataset: Dataset, width: int, view_bytes: int, world: World) -> Need:
    """Count as for the SVM, but with all classes together if there are more than two."""
    planes, is_tied = plane_count(dataset.target), _is_multinomial(dataset.target)
    work = Work(planes, planes, 4) if is_tied else Work(planes, min(planes, LANES), 3)
    return work.need(dataset, width, view_bytes, world)


def _is_multinomial(target: Target) -> bool:
    return isinstance(target, Classes) and len(target.names) > 2


def _solve(X: Matrix, target: Target, losses: Iterable[Loss], world: World) -> tuple[Any, ...]:
    """Return the fields of a `LinearModel`, given losses that cover its hyperplanes in order."""
    planes, done = plane_count(target), 0
    weights, bias = np.empty((X.shape[1], planes)), np.empty(planes)
    iterations, gap = np.empty(planes, np.int64), np.empty(planes)
    with progress("hyperplanes", planes) as advance, np.errstate(all="ignore"):
        solver = Solver(X, planes, world)
        for loss in losses:
            some = slice(done, done := done + loss.planes)
            w, iterations[some], gap[some] = solver.solve(loss)
            weights[:, some], bias[some] = w[:, :-1].T, w[:, -1]
            advance(len(w))
            del loss, w
    if not np.isfinite(gap).all():
        raise InputError("the objective overflows; lower C, or scale the columns")
    return weights, bias, iterations, gap
