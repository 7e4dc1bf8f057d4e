"""A start for the SVM on wide sparse rows, by coordinate descent on the dual.

The dual has a multiplier m ≥ 0 for each row, with w = Σ m · sign · x, and maximises
Σ (m − m² / (2 · cost)) − ½ |w|², where cost is 2 C. Where rows are nearly orthogonal their
multipliers hardly affect each other, so a few sweeps settle them all, with none of the work for
each column that Newton's method does in each step.

Each row must see what the one before has changed, so this is for a single rank.
"""

import numpy as np

from hpcfs.core.arrays import Floats, Ints
from hpcfs.core.csr import Csr
from hpcfs.core.jit import kernel
from hpcfs.core.simd import above, absolute, larger, store
from hpcfs.models.linear.lanes import by_plane, in_lanes, load, splat, weight_of, zero_lanes
from hpcfs.models.linear.loss import Sides
from hpcfs.models.linear.sparse import SparseRows, add_row, row_times
from hpcfs.parallel.world import World

MOST_SWEEPS = 40
SLOW = 0.6
"""Newton's method takes over once two sweeps leave more than this share of the gap."""
ROOM = 0.3
"""The gap is only estimated here, so it is taken to this share of the goal."""


def descent_pays(n_rows: int, width: int, world: World) -> bool:
    """Tell whether sparse rows of this shape are best begun by `descend`."""
    return world.size == 1 and width > 2 * n_rows


def descend(rows: SparseRows, sides: Sides, goal: float) -> Floats:
    """Return hyperplanes × `rows.width` weights, as near the minimum as quick progress goes."""
    planes, n_rows = len(sides.sign), len(sides.kinds)
    sides = sides._replace(sign=in_lanes(sides.sign), cost=in_lanes(2 * sides.cost))
    w, multipliers, sums = (zero_lanes(planes, count) for count in (rows.width, n_rows, 2))
    random, gaps = np.random.default_rng(0), [np.inf, np.inf]
    for _ in range(MOST_SWEEPS):
        _sweep(
            rows.X, rows.squared_lengths, sides, random.permutation(n_rows), multipliers, w, sums
        )
        gaps.append(np.divide(*by_plane(sums, planes).T).max())
        if not ROOM * goal < gaps[-1] < SLOW * gaps[-3]:
            break
    return by_plane(w, planes).copy()


@kernel
def _sweep(
    X: Csr, lengths: Floats, sides: Sides, order: Ints, multipliers: Floats, w: Floats, sums: Floats
) -> None:
    """Take each row's multiplier to its best value in turn.

    `sums` gets estimates of twice the duality gap, and of twice the objective.
    """
    zero, one = splat(w, 0.0), splat(w, 1.0)
    gap = objective = zero
    for row in order:
        sign, old = load(sides.sign, sides.kinds[row]), load(multipliers, row)
        cost = load(sides.cost, sides.kinds[row]) * weight_of(w, sides.row_weights, row)
        length, slack = splat(w, lengths[row]), one - sign * row_times(X, row, w, 1, 0)
        change = larger((cost * slack - old) / (cost * length + one), zero - old)
        if above(absolute(change), zero):
            store(multipliers, row, old + change)
            add_row(X, row, sign * change, w, 1, 0)
        error = cost * larger(slack, zero) - old
        gap += error * error * length
        objective += old + change
    store(sums, 0, gap)
    store(sums, 1, objective)
