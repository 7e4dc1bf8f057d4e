"""Selecting again and again, on half-samples and on shuffled labels, in a loop that can resume."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pkgutil import resolve_name

import numpy as np

from hpcfs.core.arrays import Floats, Ints
from hpcfs.core.errors import InputError
from hpcfs.core.progress import progress
from hpcfs.data.dataset import Dataset
from hpcfs.evaluation.options import Selecting
from hpcfs.evaluation.resamples import Resamples
from hpcfs.evaluation.resuming import Resume
from hpcfs.evaluation.splits import replicated
from hpcfs.parallel.world import World
from hpcfs.selection.criteria import CRITERIA, Scoring
from hpcfs.selection.gains import gains_of
from hpcfs.selection.per_class import with_every_class
from hpcfs.selection.protocol import Picks, Resample, Selection, Task
from hpcfs.selection.select import select_features, task_of

MOST_BYTES_DEALT = 1 << 28
"""Up to this size every rank gets all the rows, and takes whole resamples."""

_JOINT_BATCH = 50
_BATCH_BYTES, _MOST_IN_BATCH = 1 << 24, 10
"""A rank takes several resamples of small data before the ranks wait for each other."""

Outcome = tuple[Ints, float, float]
"""A run's columns, its largest gain in a round, and the share of variance that it explains."""


@dataclass(frozen=True)
class ResamplingState:
    """The runs so far, of which the half-samples come first. Equal on every rank."""

    done: int
    times_chosen: Ints
    """In how many half-samples each of the dataset's columns was chosen."""
    largest_gains: Floats
    explained: Floats
    """Of each run on shuffled labels."""


def resample(
    data: Dataset, task: Task, options: Selecting, world: World, resume: Resume
) -> ResamplingState:
    """Repeat a task on as many half-samples and shuffles as `options` ask for."""
    runs = _Runs(data, replace(task, start=None), options, world)
    start, checkpointed = resume("resamples", ResamplingState)
    state = start or ResamplingState(0, np.zeros(data.n_features, np.int64), *np.empty((2, 0)))
    with progress("resamples", runs.count) as advance:
        advance(done := state.done)
        for state in checkpointed(runs.states(state), always=False):  # noqa: B020
            advance(state.done - done)
            done = state.done
    return state


class _Runs:
    def __init__(self, data: Dataset, task: Task, options: Selecting, world: World) -> None:
        self._task, self._scoring, self._world = task, Scoring.of(options), world
        self._per_class, self._halves = options.per_class, options.stability
        self._may_grow = options.k == "auto"
        self.count = options.stability + options.permutations
        n_bytes = world.total(data.n_bytes)
        self._is_dealt = n_bytes <= MOST_BYTES_DEALT
        self._own_world = World() if self._is_dealt else world
        self._data = replicated(data, world) if self._is_dealt and world.size > 1 else data
        self._resamples = Resamples(self._data, task.seed, self._own_world)
        batches = CRITERIA[task.criterion].batches
        may_batch = batches and self._is_dealt and not self._per_class
        self._select_batch: Callable | None = (
            resolve_name(batches)(self._data, task) if batches and may_batch else None
        )
        # A batch that is run as one is of the same resamples on any ranks, so that it rounds alike.
        fitting = min(_BATCH_BYTES // max(n_bytes, 1), _MOST_IN_BATCH, self.count // world.size)
        self._batch = _JOINT_BATCH if self._select_batch else max(fitting, 1)

    def states(self, state: ResamplingState) -> Iterator[ResamplingState]:
        """Yield the state after each rank has done a batch. Collective."""
        world = self._world
        while state.done < self.count:
            first = state.done + self._batch * world.rank * self._is_dealt
            numbers = range(first, min(first + self._batch, self.count))
            if self._is_dealt:
                with world.together():
                    mine = self._outcomes(numbers)
                outcomes = [outcome for theirs in world.allgather(mine) for outcome in theirs]
            else:
                outcomes = self._outcomes(numbers)
            times_chosen, n_halves = state.times_chosen.copy(), max(self._halves - state.done, 0)
            for columns, _, _ in outcomes[:n_halves]:
                times_chosen[columns] += 1
            gains, shares = np.reshape([run[1:] for run in outcomes[n_halves:]], (-1, 2)).T
            state = ResamplingState(
                state.done + len(outcomes),
                times_chosen,
                np.append(state.largest_gains, gains),
                np.append(state.explained, shares),
            )
            yield state

    def _outcomes(self, numbers: Sequence[int]) -> list[Outcome]:
        draw, halves = self._resamples, self._halves
        batch = [draw.half(n) if n < halves else draw.shuffle(n - halves) for n in numbers]
        if self._select_batch and batch:
            return [
                self._outcome(picks, self._data, self._task) for picks in self._select_batch(batch)
            ]
        return list(map(self._run, batch))

    def _run(self, resample: Resample) -> Outcome:
        world, whole = self._own_world, self._task
        try:
            rows = self._resamples.block_of(resample).for_learning(world)
        except InputError:  # Its label is the same in every row.
            return np.empty(0, np.int64), -np.inf, 0.0
        named = {"include": whole.include, "exclude": whole.exclude}
        task = task_of(rows, whole.criterion, whole.k, self._scoring, world, **named)
        found = select_features(rows, task, world)
        found = with_every_class(found, self._per_class, self._may_grow, rows, task, world)
        return self._outcome(found, rows, task)

    def _outcome(self, found: Picks | Selection, rows: Dataset, task: Task) -> Outcome:
        gains = gains_of(found.columns, found.scores, rows, task, self._own_world)
        explained = 0.0 if found.explained is None else float(found.explained[-1:].sum())
        return found.columns, float(gains.max(initial=-np.inf)), explained
