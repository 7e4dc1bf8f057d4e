"""The fewest features that score within a tolerance of the best, from training rows alone."""

import math
from dataclasses import dataclass
from itertools import chain, count, takewhile

import numpy as np

from hpcfs.core.arrays import Floats, Ints
from hpcfs.core.errors import InputError
from hpcfs.data.dataset import Dataset
from hpcfs.evaluation.compare import FINE_LADDER, Checkpointer, ComparisonState, compare
from hpcfs.evaluation.splits import Fold, cross_validation
from hpcfs.evaluation.trials import Design
from hpcfs.parallel.world import World

FOLDS = 5
ENOUGH_ROWS = 4000
"""Folds are scored until this many rows have been held out, so large data needs only one."""

_LEAST_ROUNDING = 1e-12


@dataclass(frozen=True)
class Curve:
    """The held-out scores that decided k."""

    k: Ints
    """Ascending."""
    macro_f1: Floats
    """The mean over the folds, for each k."""
    folds: int
    tolerance: float
    n_repeated: int = 0
    """The held-out rows that repeat a training row."""
    without_repeats: tuple[float | None, ...] = ()
    """The macro-F1 of the other rows, for each k."""

    @property
    def chosen(self) -> int:
        """The place of the least k that is within the tolerance of the best."""
        enough = self.macro_f1.max() - self.tolerance - _LEAST_ROUNDING
        return int(np.argmax(self.macro_f1 >= enough))


def ladder(most: int) -> tuple[int, ...]:
    """Return steps of about one and a half times, from 1 to `most`."""
    thousands = (step * 10**power for power in count(2) for step in (15, 20, 30, 50, 70, 100))
    return (*takewhile(lambda k: k < most, chain(FINE_LADDER, thousands)), most)


def score_ladder(
    raw: Dataset,
    design: Design,
    tolerance: float,
    seed: int,
    world: World,
    start: ComparisonState | None = None,
    checkpointed: Checkpointer = iter,
) -> Curve:
    """Score each k of a design's one criterion, on folds of rows that all have labels."""
    folds = inner_folds(raw, seed, world)
    scores = compare(folds, "folds", raw.preparation.names, design, world, start, checkpointed)
    # Past the first k at which every fold ran out of candidates, the scores only repeat.
    end = np.count_nonzero(scores.k < scores.n_features.max()) + 1
    without_repeats = tuple(average.macro_f1_without_repeats for average in scores.averages()[:end])
    macro_f1, (n_repeated, _) = scores.macro_f1.mean(axis=0)[:end], scores.repeats()
    return Curve(scores.k[:end], macro_f1, len(folds), tolerance, n_repeated, without_repeats)


def inner_folds(raw: Dataset, seed: int, world: World) -> list[Fold]:
    """Return the folds of the training rows that an automatic choice is scored on."""
    n_rows = units = world.total(raw.n_rows)
    if raw.groups is not None:
        units = len(set().union(*world.allgather(set(raw.groups.tolist()))))
    if units < 2:
        raise InputError("auto holds out whole groups, and `group=` has only one value")
    folds = cross_validation(raw, min(FOLDS, units), seed, world)
    return folds[: math.ceil(ENOUGH_ROWS * len(folds) / n_rows)]
