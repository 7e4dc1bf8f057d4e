"""The fewest features that score within a tolerance of the best, from training rows alone."""

import math
from dataclasses import dataclass
from itertools import chain, count, takewhile

import numpy as np

from hpcfs.core.arrays import Floats, Ints
from hpcfs.core.errors import InputError
from hpcfs.data.dataset import Dataset
from hpcfs.evaluation.compare import FINE_LADDER, Checkpointer, ComparisonState, try_design
from hpcfs.evaluation.conclusion import Tried, conclude
from hpcfs.evaluation.measures import MEASURES, Measure
from hpcfs.evaluation.splits import Fold, cross_validation, whole_if_small
from hpcfs.evaluation.trials import Design
from hpcfs.evaluation.uncertainty import Chance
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
    scores: Floats
    """The mean of the main score over the folds, for each k."""
    folds: int
    tolerance: float
    n_repeated: int = 0
    """The held-out rows that repeat a training row."""
    without_repeats: tuple[float | None, ...] = ()
    """The score of the other rows, for each k."""
    target: str = "classes"
    chance: Chance | None = None
    """Whether any k scores more than guessing."""

    @property
    def measure(self) -> Measure:
        return MEASURES[self.target]

    @property
    def chosen(self) -> int:
        """The place of the least k that is within the tolerance of the best."""
        enough = self.scores.max() - self.tolerance - _LEAST_ROUNDING
        return int(np.argmax(self.scores >= enough))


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
    whole, own_world = whole_if_small(raw, _fold_counts(raw, world)[1], world)
    folds, names = inner_folds(whole, seed, own_world), raw.preparation.names
    state = try_design(folds, names, design, world, start, checkpointed)
    found = conclude([Tried(design, names, state)], folds, "folds")
    # Past the first k at which every fold ran out of candidates, the scores only repeat.
    end = np.count_nonzero(found.k < found.n_features.max()) + 1
    averages, main = found.averages()[:end], found.measure.main.name
    return Curve(
        k=found.k[:end],
        scores=np.array([average.scores[main] for average in averages]),
        folds=len(folds),
        tolerance=tolerance,
        n_repeated=found.repeated_rows()[0],
        without_repeats=tuple(average.scores[f"{main}_without_repeats"] for average in averages),
        target=found.target,
        chance=Chance(found.chance or 0.0, bool(found.beats_chance)),
    )


def inner_folds(raw: Dataset, seed: int, world: World) -> list[Fold]:
    """Return the folds of the training rows that an automatic choice is scored on."""
    parts, n_scored = _fold_counts(raw, world)
    return cross_validation(raw, parts, seed, world)[:n_scored]


def _fold_counts(raw: Dataset, world: World) -> tuple[int, int]:
    """Return how many folds the rows are cut into, and how many of those are scored."""
    n_rows = units = world.total(raw.n_rows)
    if raw.groups is not None:
        units = len(set().union(*world.allgather(set(raw.groups.tolist()))))
    if units < 2:
        raise InputError("auto holds out whole groups, and `group=` has only one value")
    parts = min(FOLDS, units)
    return parts, min(math.ceil(ENOUGH_ROWS * parts / n_rows), parts)
