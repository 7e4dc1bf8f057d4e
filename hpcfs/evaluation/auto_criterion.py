"""The criterion whose features predict best, found on folds of the training rows alone."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from hpcfs.core.arrays import Array, Ints, starts, strings
from hpcfs.core.progress import progress
from hpcfs.data.dataset import Dataset
from hpcfs.data.targets import Classes
from hpcfs.evaluation.auto_k import inner_folds
from hpcfs.evaluation.splits import Fold, ScoredRows
from hpcfs.evaluation.trials import Design, learnable, predict_with, takes
from hpcfs.evaluation.verdict import Contest, Verdict, decide
from hpcfs.models.classifiers import CLASSIFIERS, DEFAULT_CLASSIFIERS, Training
from hpcfs.parallel.world import World
from hpcfs.selection.criteria import CONTESTANTS, CRITERIA, DEFAULT_CRITERION, Scoring
from hpcfs.selection.neighbors.sample import draw_evenly
from hpcfs.selection.select import select_features

JUDGES = {form: (default, "knn") for form, default in DEFAULT_CLASSIFIERS.items()}
"""Unless one is named, each criterion is judged by the better of those for the target's form."""
MOST_ROWS = 20_000
"""A larger table is stood in for by a sample."""
LADDER = (2, 3, 5, 10, 20, 50)
"""Where k is still open, each criterion is judged at the best of these."""


@dataclass(frozen=True)
class ContestState:
    """The predictions so far, equal on every rank."""

    done: int
    """How many pairs of a fold and a criterion are finished."""
    predicted: Array
    """Criteria × ks × classifiers × held-out rows, fold by fold."""


Checkpointer: TypeAlias = Callable[[Iterable[ContestState]], Iterable[ContestState]]


def contest_design(data: Dataset, k: int, scoring: Scoring, k_is_open: bool = False) -> Design:
    """Try the contestants at k, or at sizes up to it if it is open or would keep every column."""
    able = (name for name in CONTESTANTS if takes(CRITERIA[name], data.target))
    criteria = tuple(able) or (DEFAULT_CRITERION,)
    most = max(min(k, data.n_features - 1), 1)
    if k_is_open or k >= data.n_features:
        return Design(criteria, tuple(sorted({min(rung, most) for rung in LADDER})), scoring)
    return Design(criteria, (k,), scoring)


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
        return Verdict(DEFAULT_CRITERION, unopposed="On text")
    if len(design.criteria) == 1:
        return Verdict(design.criteria[0], unopposed="As no other contestant takes this target")
    usual = [name for name in JUDGES[data.target.form] if takes(CLASSIFIERS[name], data.target)]
    judges = [judge] if judge else usual
    # The usual judges are heard in any case, to tell whether one of them would do better.
    classifiers = tuple(dict.fromkeys((*judges, *usual)))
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
    stratum = table.target.strata(world)
    count = max(world.allgather(int(stratum.max(initial=0)))) + 1
    strata = Classes(stratum, strings(range(count)))
    table = table.take(draw_evenly(strata, MOST_ROWS, np.random.default_rng(seed), world))
    folds = inner_folds(table, seed, world)
    truth, _, units = ScoredRows.join([fold.scored for fold in folds])
    shape = len(design.criteria), len(design.ks), len(classifiers), truth.n_rows
    state = start or ContestState(0, np.zeros(shape, truth.y.dtype))
    with progress("criteria tried", len(folds) * len(design.criteria) - state.done) as advance:
        for state in checkpointed(_states(folds, design, classifiers, world, state)):  # noqa: B007, B020
            advance(1)
    entrants = design.criteria, design.ks, classifiers
    return Contest(*entrants, truth, state.predicted, len(folds), folds[0].ratio, units)


def _states(
    folds: Sequence[Fold],
    design: Design,
    classifiers: tuple[str, ...],
    world: World,
    state: ContestState,
) -> Iterator[ContestState]:
    count, trainings = len(design.criteria), [Training(classifier=name) for name in classifiers]
    first_rows = starts(np.array([fold.scored.truth.n_rows for fold in folds]))
    for fold in range(state.done // count, len(folds)):
        split, rows = folds[fold](), slice(*first_rows[fold : fold + 2])
        known: dict[frozenset[int], list[Array]] = {}  # Criteria often choose the same columns.
        for place in range(state.done % count, count):
            order = _order_of_choice(split.train, design.criteria[place], design, world)
            predicted = state.predicted.copy()
            for rung, k in enumerate(design.ks):
                if (columns := frozenset(order[:k].tolist())) not in known:
                    known[columns] = [predict_with(split, order[:k], t, world) for t in trainings]
                predicted[place, rung, :, rows] = known[columns]
            state = ContestState(state.done + 1, predicted)
            yield state


def _order_of_choice(rows: Dataset, criterion: str, design: Design, world: World) -> Ints:
    """Return the columns for the largest k. The contestants' picks are nested."""
    if not (train := learnable(rows, world)):
        return np.empty(0, np.int64)
    task = design.task(train, criterion, design.ks[-1], world)
    return select_features(train, task, world).columns
