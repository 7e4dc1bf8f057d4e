"""Every criterion on every fold, in a loop that can stop and carry on."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, product
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from hpcfs.core.arrays import Floats, Ints, Mask, Strings, stacked
from hpcfs.core.progress import progress
from hpcfs.evaluation.comparison_record import ALL
from hpcfs.evaluation.splits import Fold
from hpcfs.evaluation.trials import Design, Figures, Trial, trials
from hpcfs.parallel.world import World

FINE_LADDER = (1, 2, 3, 4, 5, 6, 8, 10, 15, 20, 30, 50, 70, 100, 150, 200, 300, 500, 700, 1000)
_COARSE_LADDER = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000)
_NARROW = 30
_MOST_COARSE_RUNGS = 8


@dataclass(frozen=True)
class ComparisonState:
    """The trials so far, fold by fold and within a fold setting by setting. Equal on every rank.

    Features are numbered as before any split.
    """

    done: int
    """How many pairs of a fold and a criterion are finished."""
    figures: Floats
    """A row of `Figures` for each trial."""
    picks: Ints
    """A row for each time that a feature was chosen: the trial, and the feature."""
    offered: Mask
    """The features that some fold had to choose from."""
    repeated: Mask
    """Each fold's `repeated`, end to end."""
    predicted: Any = None
    """Each trial's predictions, end to end."""


Checkpointer: TypeAlias = Callable[[Iterable[ComparisonState]], Iterable[ComparisonState]]


class _Outcome(NamedTuple):
    """One criterion on one fold, with features numbered as before any split."""

    trials: list[Trial]
    offered: Ints
    repeated: Mask
    """Empty but for a fold's first criterion."""


def default_ladder(width: int) -> tuple[int, ...]:
    """Return the numbers of features that are worth trying on data of this width."""
    if width <= _NARROW:
        return tuple(k for k in FINE_LADDER if k < max(width, 2))
    return tuple(k for k in _COARSE_LADDER if k < width)[-_MOST_COARSE_RUNGS:]


def try_design(
    folds: Sequence[Fold],
    names: Strings,
    design: Design,
    world: World,
    start: ComparisonState | None = None,
    checkpointed: Checkpointer = iter,
) -> ComparisonState:
    """Try a design on some folds, whose features are all among `names`.

    Each new state passes through `checkpointed`, and any of them can be the `start` of a later
    call, on any number of ranks.
    """
    figures, picks = np.empty((0, len(Figures._fields))), np.empty((0, 2), np.int32)
    offered, repeated = np.zeros(len(names), bool), np.empty(0, bool)
    state = start or ComparisonState(0, figures, picks, offered, repeated)
    tasks = list(product(range(len(folds)), design.criteria))[state.done :]
    with progress("criteria tried", len(tasks)) as advance:
        for later in checkpointed(_states(tasks, folds, names, design, world, state)):
            advance(later.done - state.done)
            state = later
    return state


def _states(
    tasks: list[tuple[int, str]],
    folds: Sequence[Fold],
    names: Strings,
    design: Design,
    world: World,
    state: ComparisonState,
) -> Iterator[ComparisonState]:
    """Work on each task together or, if every rank has all the rows, on a fold each."""
    position = {name: column for column, name in enumerate(names.tolist())}
    if folds[0].world is world:
        for outcome in _outcomes(tasks, folds, position, design):
            yield (state := _extended(state, [outcome]))
        return
    step = world.size * len(design.criteria)
    for first in range(0, len(tasks), step):
        some = tasks[first : first + step]
        with world.together():
            own = list(_outcomes(some[world.block(len(some))], folds, position, design))
        yield (state := _extended(state, list(chain(*world.allgather(own)))))


def _outcomes(
    tasks: list[tuple[int, str]], folds: Sequence[Fold], position: dict[str, int], design: Design
) -> Iterator[_Outcome]:
    for fold, own in groupby(tasks, itemgetter(0)):
        split, world = folds[fold](), folds[fold].world
        features = np.array([position[n] for n in split.train.preparation.names.tolist()], np.int32)
        for _, criterion in own:
            listed = slice(0 if criterion == ALL else None)  # No use in naming them all.
            found = [
                trial._replace(columns=features[trial.columns[listed]])
                for trial in trials(split, criterion, design, world, fold)
            ]
            repeated = split.repeated[: None if criterion == design.criteria[0] else 0]
            yield _Outcome(found, features, world.concatenate(repeated))
        del split


def _extended(state: ComparisonState, outcomes: list[_Outcome]) -> ComparisonState:
    new, offered = [trial for outcome in outcomes for trial in outcome.trials], state.offered.copy()
    for outcome in outcomes:
        offered[outcome.offered] = True
    picks = (
        np.column_stack([np.full_like(trial.columns, number), trial.columns])
        for number, trial in enumerate(new, len(state.figures))
    )
    earlier = [state.predicted] if state.done else []
    return ComparisonState(
        done=state.done + len(outcomes),
        figures=np.vstack([state.figures, *(trial.figures for trial in new)]),
        picks=np.vstack([state.picks, *picks]),
        offered=offered,
        repeated=np.concatenate([state.repeated, *(outcome.repeated for outcome in outcomes)]),
        predicted=stacked(earlier + [trial.predicted for trial in new]),
    )
