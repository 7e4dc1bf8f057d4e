"""Every criterion on every fold, in a loop that can stop and carry on."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from hpcfs.core.arrays import Floats, Ints, Mask, Strings, strings
from hpcfs.core.progress import progress
from hpcfs.evaluation.comparison_record import ALL, Comparison, Figures, Scheme
from hpcfs.evaluation.splits import Fold
from hpcfs.evaluation.trials import Design, trials
from hpcfs.parallel.world import World

FINE_LADDER = (1, 2, 3, 4, 5, 6, 8, 10, 15, 20, 30, 50, 70, 100, 150, 200, 300, 500, 700, 1000)
_COARSE_LADDER = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000)
_NARROW = 30
_MOST_COARSE_RUNGS = 8


@dataclass(frozen=True)
class ComparisonState:
    """The trials so far, equal on every rank. Features are numbered as before any split."""

    done: int
    """How many pairs of a fold and a criterion are finished."""
    figures: Floats
    """A row of `Figures` for each trial: fold by fold, and within a fold setting by setting."""
    picks: Ints
    """A row for each time that a feature was chosen: the setting, and the feature."""
    offered: Mask
    """The features that some fold had to choose from."""


Checkpointer: TypeAlias = Callable[[Iterable[ComparisonState]], Iterable[ComparisonState]]


def default_ladder(width: int) -> tuple[int, ...]:
    """Return the numbers of features that are worth trying on data of this width."""
    if width <= _NARROW:
        return tuple(k for k in FINE_LADDER if k < max(width, 2))
    return tuple(k for k in _COARSE_LADDER if k < width)[-_MOST_COARSE_RUNGS:]


def compare(
    folds: Sequence[Fold],
    scheme: Scheme,
    names: Strings,
    design: Design,
    world: World,
    start: ComparisonState | None = None,
    checkpointed: Checkpointer = iter,
) -> Comparison:
    """Try a design on some folds, whose features are all among `names`.

    The state after each criterion of each fold passes through `checkpointed`, and any of them can
    be the `start` of a later call, on any number of ranks.
    """
    figures, picks = np.empty((0, len(Figures._fields))), np.empty((0, 2), np.int64)
    state = start or ComparisonState(0, figures, picks, np.zeros(len(names), bool))
    with progress("criteria tried", len(folds) * len(design.criteria) - state.done) as advance:
        for state in checkpointed(_states(folds, names, design, world, state)):  # noqa: B007, B020
            advance(1)
    return _conclude(state, len(folds), scheme, design)


def _states(
    folds: Sequence[Fold], names: Strings, design: Design, world: World, state: ComparisonState
) -> Iterator[ComparisonState]:
    position = {name: column for column, name in enumerate(names.tolist())}
    n_criteria = len(design.criteria)
    n_settings = sum(len(design.ks_of(criterion)) for criterion in design.criteria)
    for fold in folds[state.done // n_criteria :]:
        split = fold()
        features = np.array([position[name] for name in split.train.preparation.names.tolist()])
        offered = state.offered.copy()
        offered[features] = True
        for criterion in design.criteria[state.done % n_criteria :]:
            figures, picks = [state.figures], [state.picks]
            found = trials(split, criterion, design, world)
            for setting, (columns, own) in enumerate(found, len(state.figures) % n_settings):
                # Rank 0's clock speaks for all.
                figures.append(world.broadcast(np.array(own)))
                chosen = features[columns if criterion != ALL else slice(0)]
                picks.append(np.column_stack([np.full_like(chosen, setting), chosen]))
            state = ComparisonState(state.done + 1, np.vstack(figures), np.vstack(picks), offered)
            yield state
        del split


def _conclude(state: ComparisonState, n_folds: int, scheme: Scheme, design: Design) -> Comparison:
    settings = [(criterion, k) for criterion in design.criteria for k in design.ks_of(criterion)]
    setting, feature = state.picks.T
    stability = [
        nogueira_index(np.bincount(feature[setting == at]), n_folds, int(state.offered.sum()))
        for at in range(len(settings))
    ]
    by_fold = state.figures.T.reshape(-1, n_folds, len(settings))
    figures: dict[str, Any] = {
        name: array.astype(np.int64) if name.startswith("n_") else array
        for name, array in zip(Figures._fields, by_fold, strict=True)
    }
    return Comparison(
        criterion=strings(criterion for criterion, _ in settings),
        k=np.array([k for _, k in settings]),
        stability=np.array(stability),
        scheme=scheme,
        **figures,
    )


def nogueira_index(times_chosen: Ints, runs: int, n_features: int) -> float:
    """Return 1 for the same choice in every run, and about 0 for choices at random.

    With p the share of the runs that chose a feature, and k their mean size, this is
    1 − Σ p (1 − p) · runs / (runs − 1) / (k (1 − k / n_features)): Nogueira, Sechidis and Brown
    (2018). It is NaN for one run, and when every run chose nothing or everything.
    """
    total = int(times_chosen.sum())
    if runs < 2 or total in (0, runs * n_features):
        return math.nan
    shares, size = times_chosen / runs, total / runs
    variance = float((shares * (1 - shares)).sum()) * runs / (runs - 1)
    return 1 - variance / (size * (1 - size / n_features))
