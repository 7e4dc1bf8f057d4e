"""Minimising a loss on given rows: how they are stored, where to start, and how far to go."""

from typing import NamedTuple

import numpy as np

from hpcfs.core.arrays import Floats, Ints, Matrix
from hpcfs.data.dataset import Dataset
from hpcfs.models.linear.dense import DenseRows
from hpcfs.models.linear.lanes import in_lanes, lane_count
from hpcfs.models.linear.loss import Loss
from hpcfs.models.linear.newton import minimise
from hpcfs.models.linear.rows import Rows
from hpcfs.models.linear.span import BLOCK_COLUMNS, Span, span_pays
from hpcfs.models.linear.sparse import SparseRows
from hpcfs.parallel.memory import Need
from hpcfs.parallel.world import World

MOST_NEWTON_STEPS = 300
TINY = 40
TINY_GOAL = 1e-22
"""With at most `TINY` rows and columns, it costs little to go on until rounding shows."""


class Solution(NamedTuple):
    """An entry for each hyperplane."""

    w: Floats
    """Its weights, with the bias last."""
    steps: Ints
    gap: Floats
    """The duality gap, as a share of the objective."""


class Solver:
    """Minimises ½ |w|² + a loss on all ranks' rows, for `planes` hyperplanes in all. Collective."""

    def __init__(self, X: Matrix, planes: int, world: World) -> None:
        self._rows = DenseRows(X) if isinstance(X, np.ndarray) else SparseRows(X)
        self._span = Span.of(X, planes, world) if isinstance(X, np.ndarray) else None
        self._is_tiny, self._world = max(world.total(X.shape[0]), X.shape[1]) <= TINY, world

    def solve(self, loss: Loss) -> Solution:
        if self._span is None:
            if (w := loss.better_start(self._rows)) is not None:
                _add_scores(loss, self._rows, w, 1.0)
            return self._minimise(self._rows, loss, w)
        short, first_steps, _ = self._minimise(self._span.rows, loss)
        # The span loses digits, so it gives only a start. The gap is proven on the rows themselves.
        w = self._span.expand(short)
        _add_scores(loss, self._span.rows, short, -1.0)
        _add_scores(loss, self._rows, w, 1.0)
        w, steps, gap = self._minimise(self._rows, loss, w)
        return Solution(w, first_steps + steps, gap)

    def _minimise(self, rows: Rows, loss: Loss, w: Floats | None = None) -> Solution:
        if w is None:
            w = np.zeros((loss.planes, rows.width))
            w[:, -1] = loss.first_bias
        goal = TINY_GOAL if self._is_tiny else loss.goal
        return Solution(w, *minimise(rows, loss, w, goal, MOST_NEWTON_STEPS, self._world))


def _add_scores(loss: Loss, rows: Rows, w: Floats, times: float) -> None:
    rows.times(in_lanes(w), np.ones(loss.planes, bool), loss.change)
    loss.advance(times)


class Work(NamedTuple):
    """What decides the solver's memory, besides the data's shape."""

    planes: int
    together: int
    """The hyperplanes of one loss."""
    row_arrays: int
    """The arrays in lanes that have an entry for each row."""

    def need(
        self, dataset: Dataset, width: int, view_bytes: int, world: World, may_skip: bool = False
    ) -> Need:
        """Count the large arrays. `may_skip` if the start may need no Newton step. Collective."""
        n_rows, lanes = world.total(dataset.n_rows), lane_count(self.together)
        numbers = self.planes * width + self.row_arrays * lanes * dataset.n_rows
        checking = (3 * lanes + 2 * self.together) * width
        if world.total(view_bytes) == 8 * n_rows * width and span_pays(n_rows, width):
            numbers += n_rows**2 + max(checking, n_rows * min(width, BLOCK_COLUMNS))
        else:
            numbers += checking + (0 if may_skip else (6 * lanes + self.together) * width)
        remedy = "choose fewer `features=`, or start fewer ranks on each of more nodes"
        label_bytes = 4 * dataset.n_rows
        return Need(8 * numbers + label_bytes, remedy=remedy)
