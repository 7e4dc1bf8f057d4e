"""Ridge regression: the minimum of alpha · |w|² + Σ weight · (y − w · x − bias)²."""

import numpy as np
from scipy import linalg

from hpcfs.core.arrays import Floats, Matrix, blocks
from hpcfs.core.errors import InputError
from hpcfs.data.dataset import Dataset
from hpcfs.data.number_target import NumberTarget
from hpcfs.data.row_weights import or_ones
from hpcfs.models.classifiers import RidgeOptions
from hpcfs.models.linear.fitted import RidgeModel
from hpcfs.models.linear.loss import Loss, Value
from hpcfs.models.linear.solver import Solution, Solver, Work
from hpcfs.parallel.memory import Need
from hpcfs.parallel.world import World

MOST_DIRECT_COLUMNS = 1000
"""With more, Xᵀ X costs about as much as the products that it saves."""
_ROUNDING = 1e-13
_BLOCK_CELLS = 1 << 15
_LEAST_BLOCK_ROWS = 1024


class SquaredError(Loss):
    """½ · cost · (score − y)², where `costs` has an entry for each row."""

    planes = 1
    goal = 1e-10
    cg_tolerance = 1e-8
    """The Hessian never changes, so there is nothing to gain by starting again."""

    def __init__(self, y: Floats, costs: Floats, world: World) -> None:
        self._errors, self.weight, self.change, self._world = -y, costs, np.zeros(len(y)), world

    def advance(self, step: Floats | float) -> Value:
        self._errors += step * self.change
        np.multiply(self.weight, self._errors, out=self.change)
        loss = self._world.reduce(np.array([self.change @ self._errors / 2]))
        return Value(loss, loss)

    def along(self, step: Floats) -> Floats:
        rates = self.weight * self.change
        slope, curvature = self._world.reduce(np.array([rates @ self._errors, rates @ self.change]))
        return np.array([slope + step * curvature, [curvature]])


def fit_ridge(X: Matrix, target: NumberTarget, options: RidgeOptions, world: World) -> RidgeModel:
    """Train on every rank's block, and give each the model."""
    weights = or_ones(target.weights, target.n_rows)
    with np.errstate(all="ignore"):
        total, y_sum = world.reduce(np.array([weights.sum(), weights @ target.y]))
        shares, y = weights / total, target.y - y_sum / total
        # The solution is proportional to the label, whose unit might overflow a square.
        unit = world.reduce(np.abs(y).max(initial=0, keepdims=True), "max")[0] or 1.0
        y, mean = y / unit, world.reduce(shares @ X)
        alpha, found = options.alpha, None
        if isinstance(X, np.ndarray) and _is_narrow(world.total(len(y)), X.shape[1]):
            covariance = world.reduce(_covariance(X, mean, y, shares))
            alpha = _strength(options, covariance.diagonal()[:-1], mean)
            found = world.on_root(lambda: _solve_directly(covariance, mean, alpha / total))
        if found is None:
            alpha = _strength(options, _variances(X, mean, shares, world), mean)
            found = Solver(X, 1, world).solve(SquaredError(y, weights / alpha, world))
        w, steps, gap = found
        w = w * unit
    if not (np.isfinite(alpha) and np.isfinite(gap).all() and np.isfinite(w).all()):
        raise InputError("the ridge's objective overflows; raise `alpha=`, or scale the columns")
    return RidgeModel(w[:, :-1].T.copy(), w[:, -1] + y_sum / total, steps, gap, float(alpha))


def need(dataset: Dataset, width: int, view_bytes: int, world: World) -> Need:
    """Count the numbers for each row, and either Xᵀ X or the solver's. Collective."""
    n_rows = world.total(dataset.n_rows)
    if world.total(view_bytes) == 8 * n_rows * width and _is_narrow(n_rows, width):
        return Need(8 * (3 * dataset.n_rows + 2 * width**2), remedy="choose fewer `features=`")
    return Work(planes=1, together=1, row_arrays=6).need(dataset, width, view_bytes, world)


def _is_narrow(n_rows: int, width: int) -> bool:
    return width <= min(MOST_DIRECT_COLUMNS, 2 * n_rows)


def _strength(options: RidgeOptions, variances: Floats, mean: Floats) -> float:
    """Return alpha. For "scale" that is 1 if all columns are constant, to within rounding."""
    if options.alpha != "scale":
        return options.alpha
    return 1.0 if (np.sqrt(variances) <= _ROUNDING * np.abs(mean)).all() else variances.sum()


def _variances(X: Matrix, mean: Floats, shares: Floats, world: World) -> Floats:
    if not isinstance(X, np.ndarray):
        squares = world.reduce(shares @ X.power(2))
        return np.where(mean**2 < (1 - _ROUNDING) * squares, squares - mean**2, 0)
    total = np.zeros(len(mean))
    for rows in blocks(len(X), len(mean), _BLOCK_CELLS):
        centred = X[rows] - mean
        total += shares[rows] @ np.square(centred, out=centred)
    return world.reduce(total)


def _covariance(X: Floats, mean: Floats, y: Floats, shares: Floats) -> Floats:
    """Return this rank's part of the covariance of the columns and, last, the centred label."""
    width = X.shape[1] + 1
    covariance = np.zeros((width, width))
    for rows in blocks(len(X), width, max(_BLOCK_CELLS, _LEAST_BLOCK_ROWS * width)):
        block = np.empty((len(y[rows]), width))
        np.subtract(X[rows], mean, out=block[:, :-1])
        block[:, -1] = y[rows]
        block *= np.sqrt(shares[rows, None])
        covariance += block.T @ block
    return covariance


def _solve_directly(covariance: Floats, mean: Floats, ridge: float) -> Solution | None:
    """Solve the normal equations, unless rounding has made them singular."""
    system = covariance[:-1, :-1].copy()
    system[np.diag_indices(len(mean))] += ridge
    try:
        w = linalg.cho_solve(linalg.cho_factor(system.T, overwrite_a=True), covariance[-1, :-1])
    except ValueError:
        return None
    return Solution(np.r_[w, -w @ mean][None], np.zeros(1, np.int64), np.zeros(1))
