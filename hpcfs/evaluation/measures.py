"""What each form of target is scored by, and what can be scored without any feature."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import Array, Ints
from hpcfs.data.metrics import (
    ACCURACY,
    MACRO_F1,
    MICRO_F1,
    R2,
    RMSE,
    Metrics,
    NumberMetrics,
    Score,
    SetMetrics,
)
from hpcfs.data.row_weights import or_ones
from hpcfs.parallel.sums import column_sums
from hpcfs.parallel.world import World


class Measure(ABC):
    """The scoring of one form of target. Every target that it is given is fully labelled."""

    scores: tuple[Score, ...]
    """In the order that they are shown."""
    main: Score
    """The one that decides, and is tested. Larger is better."""
    baseline: str
    """The name of the `guess`."""
    guessed: str
    """What the `guess` gives every row."""

    @property
    def main_first(self) -> list[Score]:
        return sorted(self.scores, key=lambda score: score != self.main)

    @abstractmethod
    def guess(self, train: Any, n_rows: int, world: World) -> Any:
        """Return one answer for each of `n_rows`, from the training labels alone. Collective."""

    @abstractmethod
    def chance(self, truth: Any) -> float:
        """Return the highest main score that can be expected without looking at a row."""

    @abstractmethod
    def tallies(self, truth: Any, predicted: Any, blocks: Ints, count: int) -> Array:
        """Return, for each of `count` blocks of rows, the sums that the scores follow from."""

    @abstractmethod
    def metrics(self, tally: Array) -> Any:
        """Score the sum of some `tallies`."""

    def of_fold(self, of_all_folds: Any, truth: Any, predicted: Any) -> Any:
        """Score the rows of one fold."""
        return truth.score(predicted, World())


class _OfClasses(Measure):
    scores, main = (ACCURACY, MACRO_F1), MACRO_F1
    baseline, guessed = "majority", "the largest class"

    def guess(self, train: Any, n_rows: int, world: World) -> Ints:
        return np.full(
            n_rows, _label_weights(train, np.arange(train.n_rows), train.y, world).argmax()
        )

    def chance(self, truth: Any) -> float:
        # Naming each class as often as it occurs scores this, which the largest class does not.
        return 1 / len(np.unique(truth.y))

    def tallies(self, truth: Any, predicted: Ints, blocks: Ints, count: int) -> Array:
        y, right = truth.y, truth.y == predicted
        pairs = (blocks[right], y[right]), (blocks, predicted), (blocks, y)
        return _count_by_block(pairs, count, len(truth.names))

    def metrics(self, tally: Array) -> Metrics:
        return Metrics.of(*tally)


class _OfSets(Measure):
    scores, main = (MICRO_F1, MACRO_F1), MICRO_F1
    baseline, guessed = "commonest", "the commonest labels"

    def guess(self, train: Any, n_rows: int, world: World) -> csr_array:
        rows, labels = train.y.nonzero()
        sizes = _label_weights(train, rows, labels, world)
        labels, _ = _best_set(
            sizes, column_sums(or_ones(train.weights, train.n_rows)[:, np.newaxis], world)[0]
        )
        starts = np.arange(n_rows + 1) * len(labels)
        parts = np.ones(starts[-1], bool), np.tile(labels, n_rows), starts
        return csr_array(parts, shape=(n_rows, len(sizes)))

    def chance(self, truth: Any) -> float:
        return _best_set(truth.sizes(World()), truth.n_rows)[1]

    def tallies(self, truth: Any, predicted: csr_array, blocks: Ints, count: int) -> Array:
        called = csr_array((predicted.data, predicted.indices, predicted.indptr), truth.y.shape)
        cells = (part.nonzero() for part in (truth.y.multiply(called), called, truth.y))
        pairs = [(blocks[rows], labels) for rows, labels in cells]
        return _count_by_block(pairs, count, len(truth.names))

    def metrics(self, tally: Array) -> SetMetrics:
        right, called, support = tally
        return SetMetrics.of(right, called, support, n_rows=0)


class _OfNumbers(Measure):
    scores, main = (R2, RMSE), R2
    baseline, guessed = "mean", "the mean"

    def guess(self, train: Any, n_rows: int, world: World) -> Array:
        weights = or_ones(train.weights, train.n_rows)
        total, weight = column_sums(np.column_stack([weights * train.y, weights]), world)
        return np.full(n_rows, total / weight)

    def chance(self, truth: Any) -> float:
        return 0.0

    def tallies(self, truth: Any, predicted: Array, blocks: Ints, count: int) -> Array:
        centred = truth.y - truth.y.mean()
        terms = None, centred, np.square(centred), np.square(truth.y - predicted)
        return np.column_stack([np.bincount(blocks, term, count) for term in terms])

    def of_fold(self, of_all_folds: Any, truth: Any, predicted: Array) -> NumberMetrics:
        # A fold of one row, or of one group, may have no variance of its own.
        error = float(np.square(truth.y - predicted).sum())
        return NumberMetrics.of(error, truth.n_rows * of_all_folds.y.var(), n_rows=truth.n_rows)

    def metrics(self, tally: Array) -> NumberMetrics:
        n_rows, total, squares, error = tally.tolist()
        spread = squares - total**2 / n_rows
        is_rounding = spread <= 1e-9 * squares
        return NumberMetrics.of(max(error, 0), 0 if is_rounding else spread, n_rows=int(n_rows))


MEASURES: dict[str, Measure] = {
    "classes": _OfClasses(),
    "numbers": _OfNumbers(),
    "sets": _OfSets(),
}
"""By a target's `form`."""


def measure_in(values: dict[str, Any]) -> Measure:
    """Return the measure of a summary's values. Format 1 has only classes, and names no target."""
    return MEASURES[values.get("target", "classes")]


def _label_weights(target: Any, rows: Ints, labels: Ints, world: World) -> Array:
    """Add up the weight of each label's rows, in an order that the ranks do not affect."""
    if target.weights is None:
        return target.sizes(world)
    labels, weights = world.concatenate(labels), world.concatenate(target.weights[rows])
    return np.bincount(labels, weights, len(target.names))


def _best_set(sizes: Array, n_rows: float) -> tuple[Ints, float]:
    """Return the one set of labels that scores the best micro-F1 on all rows, and that score."""
    order = np.argsort(-sizes, kind="stable")
    f1 = 2 * np.cumsum(sizes[order]) / (n_rows * np.arange(1, len(order) + 1) + sizes.sum())
    return np.sort(order[: f1.argmax() + 1]), float(f1.max())


def _count_by_block(pairs: Any, count: int, n_labels: int) -> Ints:
    """Count some lists of (block, label), as blocks × lists × labels."""
    cells = (block.astype(np.int64) * n_labels + label for block, label in pairs)
    counts = [np.bincount(some, minlength=count * n_labels) for some in cells]
    return np.stack(counts).reshape(-1, count, n_labels).swapaxes(0, 1)
