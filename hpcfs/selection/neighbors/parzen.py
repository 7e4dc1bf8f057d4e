"""Greedy selection by Rényi information, estimated with a Parzen window over neighbours.

With p the share of a query's own class among its neighbours, each weighted by the window,

    I(S;Y) = log(mean p / mean prior)

For a numeric target, the score is the R² of the window's average of the neighbours' numbers.

Each round finds the neighbours under the columns S chosen so far, fits the window's sharpness s,
and scores every candidate j on those same pairs with the weight

    exp(−s / 2 · squared distance under S) / (1 + s / 8 · squared gap in j)⁴
"""

from collections.abc import Iterator

import numpy as np

from hpcfs.core.arrays import Floats, Ints, Mask, blocks
from hpcfs.core.jit import kernel
from hpcfs.data.dataset import Dataset
from hpcfs.data.targets import Classes
from hpcfs.parallel.memory import Need
from hpcfs.parallel.sums import column_sums
from hpcfs.parallel.world import World
from hpcfs.selection.neighbors import cells as layouts
from hpcfs.selection.neighbors import windows
from hpcfs.selection.neighbors.cells import Cells, Encoded, own_slice, share_cells
from hpcfs.selection.neighbors.losses import ClassLoss, NumberLoss
from hpcfs.selection.neighbors.nearest import nearest
from hpcfs.selection.neighbors.sample import Sample, draw_sample
from hpcfs.selection.neighbors.windows import MEAN_SQUARED_GAP, SHARPNESSES, Neighborhoods
from hpcfs.selection.protocol import TIE, Round, Task

NEIGHBORS = 128
EARLY_NEIGHBORS, EARLY_ROUNDS = 512, 3
"""A few columns say little of which rows will be near under one more, so more are looked at."""
FIRST_SHARPNESS = 4.0

_BLOCK_CELLS = 1 << 20


def by_parzen(dataset: Dataset, task: Task, world: World) -> Iterator[Round]:
    # Not a generator itself, which would keep hold of the dataset.
    sample = draw_sample(dataset, task, world)
    cells, eligible = share_cells(sample, own_slice(sample, world), _as_ranks, task, world)
    category, favoured = sample.points_to(np.arange(len(eligible)), task, world)
    picks = _picks(
        _Queries(cells, sample, world), eligible, sample.places(task.forced_columns), task
    )
    columns = sample.columns
    return (Round(columns[j], score, category[j], favoured[j]) for j, score in picks)


def need(dataset: Dataset, task: Task, world: World) -> Need:
    """Count the sample, and the distances from this rank's queries to its rows."""
    sample = layouts.need(dataset, task, world)
    rows = min(world.total(dataset.n_rows), task.options.sample_rows)
    distances = 8.0 * rows * min(rows, task.options.queries) / world.size
    return sample._replace(own=max(sample.own, distances))


def _picks(
    queries: "_Queries", left: Mask, forced: Ints, task: Task
) -> Iterator[tuple[int, float]]:
    """Yield each winner and its score. An earlier run's winners only add to the distances."""
    earlier_scores = () if task.start is None else task.start.scores
    for done in range(min(task.k, int(left.sum()))):
        if done < len(earlier_scores):
            winner, score = int(forced[done]), earlier_scores[done]
        else:
            candidates = forced[done : done + 1] if done < len(forced) else np.flatnonzero(left)
            winner, score = queries.best(candidates, done)
        yield winner, score
        left[winner] = False
        queries.add(winner)


class _Queries:
    """This rank's queries, with their squared distances to all rows under the chosen columns."""

    def __init__(self, cells: Cells, sample: Sample, world: World) -> None:
        self._cells, self._world = cells, world
        self._own, self._count = sample.own_queries(world), int(sample.is_query.sum())
        has_classes = isinstance(sample.table.target, Classes)
        self._loss = ClassLoss(sample, world) if has_classes else NumberLoss(sample, world)
        self._distances = np.zeros((len(self._own), len(sample.y)))
        self._distances[np.arange(len(self._own)), self._own] = np.inf  # Not its own neighbour.

    def add(self, column: int) -> None:
        windows.add_distances(self._cells, column, self._own, self._distances)

    def best(self, candidates: Ints, done: int) -> tuple[int, float]:
        """Return the lowest candidate that is tied with the best, and its score. Collective."""
        loss, n_rows = self._loss, len(self._loss.y)
        count = min(EARLY_NEIGHBORS if done < EARLY_ROUNDS else NEIGHBORS, n_rows - 1)
        found = nearest(self._distances, np.array([0, n_rows]), np.array([count]), self._own)
        near = windows.neighborhoods(self._own, found, self._distances, loss.y, not loss.is_squared)
        sharpness = self._fitted_sharpness(near) if done else FIRST_SHARPNESS
        window = np.exp(-sharpness / 2 * near.excess)
        if len(candidates) > 1:
            candidates = self._contenders(candidates, near, window, sharpness)
        totals = []
        for block in blocks(len(candidates), self._count, _BLOCK_CELLS):
            misses = windows.mean_misses(self._cells, candidates[block], near, window, sharpness)
            totals.append(column_sums(misses**2 if loss.is_squared else misses, self._world))
        scores = loss.scores(np.concatenate(totals) / self._count)
        first = np.argmax(scores >= scores.max() - TIE)
        return int(candidates[first]), float(scores[first])

    def _fitted_sharpness(self, near: Neighborhoods) -> float:
        """Return the sharpness under which the window best predicts the queries' labels."""
        fits = self._loss.fits(windows.misses_by_sharpness(near))
        return float(SHARPNESSES[column_sums(fits, self._world).argmax()])

    def _contenders(
        self, candidates: Ints, near: Neighborhoods, window: Floats, sharpness: float
    ) -> Ints:
        """Score in float32, and keep the candidates that could be best in spite of its rounding."""
        own = windows.rough_losses(self._cells, near, window, sharpness, self._loss.is_squared)
        # As integers, so that all ranks are sure to get one sum, and to keep the same candidates.
        whole = np.rint(own[candidates] / self._count * 2.0**60).astype(np.int64)
        return candidates[self._loss.could_be_least(self._world.reduce(whole) / 2.0**60, near)]


def _as_ranks(values: Floats, is_categorical: Mask, place: slice) -> Encoded:
    """Encode columns so that in each, two random cells are `MEAN_SQUARED_GAP` apart."""
    columns, variance = np.empty(values.shape), np.empty(len(values))
    _rank(values, np.argsort(values, axis=1), columns, variance)
    for j in np.flatnonzero(is_categorical):
        # Unequal categories are 1 apart, which their codes times two are sure to reach.
        columns[j], variance[j] = 2 * values[j], layouts.unequal_share(values[j]) / MEAN_SQUARED_GAP
    unit = np.sqrt(np.where(variance > 0, variance, 1))
    limit = np.where(is_categorical, 1, np.inf)
    return Encoded(columns, unit, limit, np.sqrt(MEAN_SQUARED_GAP) * unit)


@kernel
def _rank(values: Floats, order: Ints, ranks: Floats, variance: Floats) -> None:
    """Fill in each column's ranks less their mean, and their variance. Ties share a mean rank."""
    for j in range(len(values)):
        x, ascending = values[j], order[j]
        present = len(x) - np.isnan(x).sum()
        ranks[j] = np.nan
        start, squares = 0, 0.0
        for stop in range(1, present + 1):
            if stop == present or x[ascending[stop]] != x[ascending[start]]:
                rank = (start + stop - present) / 2
                for at in range(start, stop):
                    ranks[j, ascending[at]] = rank
                squares += (stop - start) * rank * rank
                start = stop
        variance[j] = squares / max(present, 1)
