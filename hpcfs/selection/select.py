"""The greedy loop that every criterion runs in."""

from collections.abc import Iterator
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

import numpy as np

from hpcfs.core.arrays import Strings, strings
from hpcfs.core.errors import InputError
from hpcfs.core.methods import function_for
from hpcfs.core.progress import progress
from hpcfs.data.dataset import Dataset
from hpcfs.data.targets import Target
from hpcfs.parallel import memory
from hpcfs.parallel.world import World
from hpcfs.selection.criteria import CRITERIA, Scoring
from hpcfs.selection.protocol import NOBODY, Round, Selection, Task
from hpcfs.selection.response import pointed_names


class States(Iterator[Selection]):
    """A selection after each of its rounds."""

    def __init__(self, states: Iterator[tuple[Selection, Round | None]]) -> None:
        self._states = states
        self._round: Round | None = None

    def __next__(self) -> Selection:
        state, self._round = next(self._states)
        return state

    def resumable(self, latest: Selection) -> Selection:
        """Add what lets a later call carry on from the latest state at once. Collective."""
        return replace(latest, resume_state=self._round.gather_state() if self._round else None)


def task_of(
    dataset: Dataset, criterion: str, k: int, scoring: Scoring, world: World, **more: Any
) -> Task:
    """Give a criterion its own options, and count its subsets. `more` go to the `Task`."""
    entry = CRITERIA[criterion]
    options = entry.options.of(scoring)
    subsets = entry.subsets(options, _stratum_sizes(dataset.target, world)) if entry.subsets else 1
    return Task(criterion, k, options, subsets, seed=scoring.seed, **more)


def _stratum_sizes(target: Target, world: World) -> list[int]:
    strata = target.strata(world)[target.labelled]
    count = world.reduce(np.array([strata.max(initial=0) + 1], np.int64), "max")[0]
    sizes = world.reduce(np.bincount(strata, minlength=count))
    return sizes[sizes > 0].tolist()


def select_features(dataset: Dataset, task: Task, world: World) -> Selection:
    """Choose features of a dataset that has been through `for_learning`."""
    return next(selection_states(dataset, task, world, only_last=True))


def selection_states(dataset: Dataset, task: Task, world: World, only_last: bool = False) -> States:
    """Deliver the data to the ranks, and return the state after each round that is new.

    The last state is the result. The iterator keeps no hold on the dataset's matrix, so a
    caller that is short of memory can drop it.
    """
    if (count := len(task.include)) > task.k:
        raise InputError(f"`include=` names {count} features, more than `k={task.k}`; raise `k=`")
    if task.start is not None and len(task.start.columns) >= task.k:
        return States(iter([(task.start.first(task.k), None)]))
    target = dataset.target
    run = function_for(CRITERIA, task.criterion, target.form, target.weights is not None)
    names = dataset.preparation.names, pointed_names(target)
    return States(_states(run(dataset, task, world), task, *names, only_last))


def require_memory(dataset: Dataset, task: Task, world: World) -> None:
    """Refuse a selection that cannot fit in memory."""
    estimate = CRITERIA[task.criterion].memory
    need = resolve_name(estimate)(dataset, task, world) if estimate else memory.Need()
    # A table is copied to spell out its categories, to sort it if sparse, and to share it out.
    is_copied = dataset.preparation.categories or dataset.preparation.sparse or world.size > 1
    copy = dataset.n_bytes if dataset.kind == "table" and is_copied else 0
    memory.check_fits("select", need._replace(own=max(need.own, copy)), world)


def _states(
    rounds: Iterator[Round], task: Task, names: Strings, pointed: Strings, only_last: bool
) -> Iterator[tuple[Selection, Round | None]]:
    most = min(task.k, len(names))
    result = Selection(
        features=strings([""] * most),
        columns=np.zeros(most, np.int64),
        categories=np.zeros(most, np.int64),
        scores=np.zeros(most),
        points_to=strings([""] * most),
        votes=np.zeros(most, np.int64),
        nominees=np.zeros((most, task.subsets), np.int64),
        n_features=len(names),
        criterion=task.criterion,
        stop_reason="unfinished",
        explained=np.zeros(most) if CRITERIA[task.criterion].explains else None,
    )
    earlier = 0 if task.start is None else len(task.start.columns)
    for name, array in task.start.per_round().items() if task.start else ():
        getattr(result, name)[:earlier] = array

    done, labels = task.first_round, np.append(pointed, "")
    with progress("selecting", most) as advance:
        advance(done)
        for chosen in rounds:
            new = slice(done, done + np.size(chosen.column))
            advance(new.stop - done)
            if (done := new.stop) <= earlier:
                continue
            result.features[new], result.columns[new] = names[chosen.column], chosen.column
            result.categories[new], result.scores[new] = chosen.category, chosen.score
            result.points_to[new] = labels[chosen.points_to]
            if result.explained is not None:
                result.explained[new] = result.explained[: new.start][-1:].sum() + chosen.explained
            unopposed = result.columns[new, np.newaxis]
            result.nominees[new] = unopposed if chosen.nominees is None else chosen.nominees
            result.nominees[: len(task.include)] = NOBODY
            result.votes[new] = (result.columns[new] == result.nominees[new].T).sum(axis=0)
            if done < task.k and not only_last:
                yield result.first(done, "unfinished"), chosen
    yield result.first(done, "k" if done == task.k else "exhausted"), None
