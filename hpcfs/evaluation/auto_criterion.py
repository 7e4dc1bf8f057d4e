"""The criterion whose features classify best, found on folds of the training rows alone."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from hpcfs.core.arrays import Ints
from hpcfs.core.progress import progress
from hpcfs.data.dataset import Dataset
from hpcfs.evaluation.auto_k import inner_folds
from hpcfs.evaluation.splits import Fold, Split
from hpcfs.evaluation.trials import Design
from hpcfs.evaluation.verdict import Contest, Verdict, decide
from hpcfs.models.classifiers import Training
from hpcfs.models.model import fit_model
from hpcfs.parallel.world import World
from hpcfs.selection.criteria import CONTESTANTS, DEFAULT_CRITERION, Scoring
from hpcfs.selection.neighbors.sample import draw_evenly
from hpcfs.selection.select import select_features

JUDGES = ("svm", "knn")
"""Unless one is named, each criterion is judged by the better of these."""
MOST_ROWS = 20_000
"""A larger table is stood in for by a sample."""
LADDER = (2, 3, 5, 10, 20, 50)
"""Where k is still open, each criterion is judged at the best of these."""


@dataclass(frozen=True)
class ContestState:
    """The predictions so far, equal on every rank."""

    done: int
    """How many pairs of a fold and a criterion are finished."""
    truth: Ints
    """The class of each held-out row, fold by fold."""
    predicted: Ints
    """Criteria × ks × classifiers × held-out rows."""


Checkpointer: TypeAlias = Callable[[Iterable[ContestState]], Iterable[ContestState]]


def contest_design(data: Dataset, k: int, scoring: Scoring, k_is_open: bool = False) -> Design:
    """Try the contestants at k, or at sizes up to it if it is open or would keep every column."""
    most = max(min(k, data.n_features - 1), 1)
    if k_is_open or k >= data.n_features:
        return Design(CONTESTANTS, tuple(sorted({min(rung, most) for rung in LADDER})), scoring)
    return Design(CONTESTANTS, (k,), scoring)


def choose_criterion(
    data: Dataset,
    design: Design,
    judge: str | None,
    world: World,
    start: ContestState | None = None,
    checkpointed: Checkpointer = iter,
) -> Verdict:
    """Choose among a design's criteria on rows that all have labels. Text takes the default."""
    if data.kind == "text":
        return Verdict(DEFAULT_CRITERION)
    judges = (judge,) if judge else JUDGES
    # The usual judges are heard in any case, to tell whether one of them would do better.
    classifiers = tuple(dict.fromkeys((*judges, *JUDGES)))
    return decide(hold_contest(data, design, classifiers, world, start, checkpointed), judges)


def hold_contest(
    table: Dataset,
    design: Design,
    classifiers: tuple[str, ...],
    world: World,
    start: ContestState | None = None,
    checkpointed: Checkpointer = iter,
) -> Contest:
    """Predict held-out rows with each classifier, from each criterion's first k for every k.

    The state after each criterion of each fold passes through `checkpointed`, and any of them can
    be the `start` of a later call, on any number of ranks.
    """
    seed = design.scoring.seed
    table = table.take(draw_evenly(table.classes, MOST_ROWS, np.random.default_rng(seed), world))
    folds = inner_folds(table, seed, world)
    shape = len(design.criteria), len(design.ks), len(classifiers), 0
    state = start or ContestState(0, np.empty(0, np.int32), np.empty(shape, np.int32))
    with progress("criteria tried", len(folds) * len(design.criteria) - state.done) as advance:
        for state in checkpointed(_states(folds, design, classifiers, world, state)):  # noqa: B007, B020
            advance(1)
    truth = replace(table.classes, y=state.truth)
    return Contest(design.criteria, design.ks, classifiers, truth, state.predicted, len(folds))


def _states(
    folds: Sequence[Fold],
    design: Design,
    classifiers: tuple[str, ...],
    world: World,
    state: ContestState,
) -> Iterator[ContestState]:
    count = len(design.criteria)
    for fold in folds[state.done // count :]:
        split = fold()
        truth = world.concatenate(split.test.classes.y)
        if state.done % count == 0:
            room = np.pad(state.predicted, [(0, 0), (0, 0), (0, 0), (0, len(truth))])
            state = ContestState(state.done, np.append(state.truth, truth), room)
        known: dict[frozenset[int], list[Ints]] = {}  # Criteria often choose the same columns.
        for place in range(state.done % count, count):
            order = _order_of_choice(split.train, design.criteria[place], design, world)
            predicted = state.predicted.copy()
            for rung, k in enumerate(design.ks):
                if (columns := frozenset(order[:k].tolist())) not in known:
                    known[columns] = [_predict(split, order[:k], c, world) for c in classifiers]
                predicted[place, rung, :, len(state.truth) - len(truth) :] = known[columns]
            state = ContestState(state.done + 1, state.truth, predicted)
            yield state


def _order_of_choice(train: Dataset, criterion: str, design: Design, world: World) -> Ints:
    """Return the columns for the largest k. The contestants' picks are nested."""
    if np.count_nonzero(train.classes.sizes(world)) < 2:
        return np.empty(0, np.int64)
    train = train.for_learning(world)
    return select_features(
        train, design.task(train, criterion, design.ks[-1], world), world
    ).columns


def _predict(split: Split, columns: Ints, classifier: str, world: World) -> Ints:
    """Return the class of every rank's held-out rows. With no column, that is the largest."""
    sizes = split.train.classes.sizes(world)
    if not len(columns):
        return np.full(world.total(split.test.n_rows), sizes.argmax())
    model = fit_model(split.train, columns, Training(classifier=classifier), world)
    # A model numbers only the classes that it has seen.
    return world.concatenate(np.flatnonzero(sizes)[model.predictor(world)(split.test.X).predicted])
