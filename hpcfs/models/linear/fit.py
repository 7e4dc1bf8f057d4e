"""The one-vs-rest linear SVM, by Newton's method on rows that stay on their ranks.

Each hyperplane minimises ½ |w|² + Σ C · max(0, 1 − sign · w · x)², where x ends with a 1 for the
bias. Hyperplanes are independent; they are solved side by side only to share passes over the rows.
"""

import numpy as np

from hpcfs.core.arrays import Floats, Ints, Matrix, blocks
from hpcfs.core.errors import InputError
from hpcfs.core.progress import progress
from hpcfs.data.dataset import Dataset
from hpcfs.data.targets import Classes
from hpcfs.models.classifiers import SvmOptions
from hpcfs.models.linear.dense import DenseRows
from hpcfs.models.linear.fitted import LinearModel
from hpcfs.models.linear.lanes import LANES, in_lanes
from hpcfs.models.linear.loss import SquaredHinge
from hpcfs.models.linear.newton import minimise
from hpcfs.models.linear.rows import Rows
from hpcfs.models.linear.span import BLOCK_COLUMNS, Span, span_pays
from hpcfs.models.linear.sparse import SparseRows
from hpcfs.parallel.memory import Need
from hpcfs.parallel.world import World

MOST_NEWTON_STEPS = 300


def fit_svm(
    X: Matrix, target: Classes, options: SvmOptions, world: World, scale: Floats | float = 1
) -> LinearModel:
    """Train on every rank's block, and give each the model. `scale` multiplies C, by class."""
    costs = scale * np.array(options.class_costs(target.sizes(world).tolist()))
    rows = DenseRows(X) if isinstance(X, np.ndarray) else SparseRows(X)
    n_classes = len(target.names)
    planes = np.arange(n_classes) if n_classes > 2 else np.array([1])
    weights, bias = np.empty((X.shape[1], len(planes))), np.empty(len(planes))
    iterations, gap = np.empty(len(planes), np.int64), np.empty(len(planes))
    with progress("hyperplanes", len(planes)) as advance, np.errstate(all="ignore"):
        span = Span.of(X, world) if isinstance(X, np.ndarray) else None
        for some in blocks(len(planes), 1, LANES):
            own = planes[some, None] == np.arange(n_classes)
            # As in LinearSVC, "the rest" has no class weight unless it is one class.
            cost = np.where(own | (n_classes == 2), costs, options.C)
            loss = SquaredHinge(target.y, np.where(own, 1.0, -1.0), cost, world)
            w, iterations[some], gap[some] = _solve(rows, span, loss, world)
            weights[:, some], bias[some] = w[:, :-1].T, w[:, -1]
            advance(len(w))
            del loss, w
    if not np.isfinite(gap).all():
        raise InputError("the SVM's objective overflows; lower C, or scale the columns")
    return LinearModel(weights, bias, iterations, gap)


def need(dataset: Dataset, width: int, view_bytes: int, world: World) -> Need:
    """Count the weights, and the solver's numbers for each row and each column. Collective."""
    n_classes, n_rows = len(dataset.classes.names), world.total(dataset.n_rows)
    all_planes = n_classes if n_classes > 2 else 1
    planes, lanes = min(all_planes, LANES), LANES if n_classes > 2 else 1
    # The rows' shifts are left out: they take no memory while they stay zero.
    numbers = all_planes * width + 3 * lanes * dataset.n_rows
    if world.total(view_bytes) == 8 * n_rows * width and span_pays(n_rows, width):
        numbers += n_rows**2 + max(3 * (lanes + planes) * width, n_rows * min(width, BLOCK_COLUMNS))
    else:
        numbers += (9 * lanes + 3 * planes) * width
    remedy = "choose fewer `features=`, or start fewer ranks on each of more nodes"
    label_bytes = 4 * dataset.n_rows
    return Need(8 * numbers + label_bytes, remedy=remedy)


def _solve(
    rows: Rows, span: Span | None, loss: SquaredHinge, world: World
) -> tuple[Floats, Ints, Floats]:
    """Return the weights, the Newton steps taken, and the duality gap over the objective."""
    if span is None:
        w = np.zeros((loss.planes, rows.width))
        return w, *minimise(rows, loss, w, MOST_NEWTON_STEPS, world)
    short, first_steps, _ = _solve(span.rows, None, loss, world)
    # The span loses digits, so it gives only a start. The gap is proven on the rows themselves.
    w = span.expand(short)
    for basis, weights, step in ((span.rows, short, -1.0), (rows, w, 1.0)):
        basis.times(in_lanes(weights), np.ones(loss.planes, bool), loss.change)
        loss.advance(step)
    steps, gap = minimise(rows, loss, w, MOST_NEWTON_STEPS, world)
    return w, first_steps + steps, gap
