"""The greedy loop that every criterion runs in."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib import import_module

import numpy as np

from hpcfs.arrays import Strings, strings
from hpcfs.data.dataset import Dataset
from hpcfs.data.labels import class_sizes
from hpcfs.errors import InputError
from hpcfs.options.selection import Criterion, Scoring
from hpcfs.parallel.world import World
from hpcfs.progress import progress
from hpcfs.selection.result import Round, Selection
from hpcfs.selection.task import Task

# Each module has `rounds(dataset, task, world)`, and is loaded only if its kernels are needed.
_MODULES = {
    "renyi": "renyi.rounds",
    **dict.fromkeys(("df", "tf", "chi2", "anova"), "univariate"),
    **dict.fromkeys(("ig", "pmi", "mrmr", "jmi", "cmim"), "counting"),
}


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
        return replace(latest, working=self._round.working() if self._round else None)


def select_features(
    dataset: Dataset,
    criterion: Criterion,
    k: int,
    scoring: Scoring,
    world: World,
    *,
    include: Sequence[int] = (),
    exclude: Sequence[int] = (),
) -> Selection:
    """Choose `k` features of a dataset that has been through `for_learning`."""
    states = selection_states(
        dataset, criterion, k, scoring, world, include=include, exclude=exclude
    )
    return deque(states, maxlen=1)[0]


def selection_states(
    dataset: Dataset,
    criterion: Criterion,
    k: int,
    scoring: Scoring,
    world: World,
    *,
    include: Sequence[int] = (),
    exclude: Sequence[int] = (),
    start: Selection | None = None,
) -> States:
    """Deliver the data to the ranks, and return the states after each round that `start` lacks.

    The last state is the result. The iterator keeps no hold on the dataset's matrix, so a
    caller that is short of memory can drop it.
    """
    names = dataset.preparation.names
    if both := sorted(set(include) & set(exclude)):
        raise InputError(f"{names[both[0]]!r} is named by both --include and --exclude")
    if len(include) > k:
        raise InputError(f"--include names {len(include)} features, more than -k {k}; raise -k")
    if start is not None and len(start.columns) >= k:
        return States(iter([(start.first(k), None)]))
    subsets = 1
    if criterion == "renyi":
        subsets = scoring.subset_count(class_sizes(dataset.y, len(dataset.classes), world).tolist())
    task = Task(criterion, k, scoring, subsets, tuple(include), tuple(exclude), start)
    rounds = import_module(f"hpcfs.selection.{_MODULES[criterion]}").rounds(dataset, task, world)
    return States(_states(rounds, task, names, dataset.classes))


def _states(
    rounds: Iterator[Round], task: Task, names: Strings, classes: Strings
) -> Iterator[tuple[Selection, Round | None]]:
    most = min(task.k, len(names))
    log = Selection(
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
    )
    earlier = 0 if task.start is None else len(task.start.columns)
    for name, array in vars(task.start).items() if earlier else ():
        if isinstance(array, np.ndarray) and name != "working":
            getattr(log, name)[:earlier] = array

    done = task.skipped
    with progress("selecting", most) as advance:
        advance(done)
        for chosen in rounds:
            new = slice(done, done + np.size(chosen.column))
            advance(new.stop - done)
            if (done := new.stop) <= earlier:
                continue
            log.features[new], log.columns[new] = names[chosen.column], chosen.column
            log.categories[new], log.scores[new] = chosen.category, chosen.score
            log.points_to[new], log.nominees[new] = classes[chosen.points_to], chosen.nominees
            log.votes[new] = (log.columns[new] == log.nominees[new].T).sum(axis=0)
            if done < task.k:
                yield log.first(done, "unfinished"), chosen
    yield log.first(done, "k" if done == task.k else "exhausted"), None
