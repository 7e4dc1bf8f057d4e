"""One criterion on one split: choose features from the training rows, and score them."""

import math
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Literal, NamedTuple, Self, TypeAlias

import numpy as np
from scipy import sparse

from hpcfs.core.arrays import Ints
from hpcfs.core.timing import stopwatch
from hpcfs.data.dataset import Dataset
from hpcfs.data.metrics import Metrics
from hpcfs.evaluation.comparison_record import ALL, REDUCT, Figures
from hpcfs.evaluation.splits import Split
from hpcfs.models.classifiers import Training
from hpcfs.models.model import fit_model
from hpcfs.parallel.world import World
from hpcfs.roughset.options import Metric, Reducing
from hpcfs.selection.criteria import CRITERIA, DEFAULT_CRITERION, Scoring
from hpcfs.selection.protocol import Task
from hpcfs.selection.select import select_features, selection_states, task_of


@dataclass(frozen=True)
class Design:
    """What to try on every split."""

    criteria: tuple[str, ...]
    """Criteria of selection, `REDUCT` or `ALL`."""
    ks: tuple[int, ...]
    """Ascending."""
    scoring: Scoring = field(default_factory=Scoring)
    training: Training = field(default_factory=Training)
    deltas: tuple[float | Literal["auto"], ...] = ("auto",)
    tolerances: tuple[float, ...] = (0.0,)
    metric: Metric = "manhattan"
    reduct_terms: int = 500
    """How many Rényi terms a reduct of a sparse matrix starts from."""
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    """Names, which count in the splits whose vocabulary has them."""

    def with_include_exclude(self, first: list[int], never: list[int], data: Dataset) -> Self:
        """Add the columns to include and exclude. No k can be less than the number included."""
        include, exclude = (tuple(data.preparation.names[at].tolist()) for at in (first, never))
        ks = tuple(sorted({max(k, len(include)) for k in self.ks}))
        return replace(self, ks=ks, include=include, exclude=exclude)

    def ks_of(self, criterion: str) -> tuple[int, ...]:
        """Return the k of each of a criterion's settings, or 0 where it has none."""
        n_reducts = len(self.deltas) * len(self.tolerances)
        return {ALL: (0,), REDUCT: (0,) * n_reducts}.get(criterion, self.ks)

    def task(self, train: Dataset, criterion: str, k: int, world: World) -> Task:
        include, exclude = self.include_exclude_columns(train)
        return task_of(train, criterion, k, self.scoring, world, include=include, exclude=exclude)

    def include_exclude_columns(self, train: Dataset) -> tuple[list[int], list[int]]:
        """Return the columns to include, and those to exclude."""
        names = train.preparation.names
        include, exclude = (
            [int(column) for name in named for column in np.flatnonzero(names == name)]
            for named in (self.include, self.exclude)
        )
        return include, exclude


class Chosen(NamedTuple):
    columns: Ints
    seconds: float = 0.0
    delta: float = math.nan
    tolerance: float = math.nan


Trial: TypeAlias = tuple[Ints, Figures]


def trials(split: Split, criterion: str, design: Design, world: World) -> Iterator[Trial]:
    """Yield the columns and the figures of each of a criterion's settings."""
    if np.count_nonzero(split.train.classes.sizes(world)) > 1:
        split = split._replace(train=split.train.for_learning(world))
        choices = _choices(split.train, criterion, design, world)
    else:
        choices = [Chosen(np.empty(0, np.int64))] * len(design.ks_of(criterion))
    scored = None
    for columns, select_seconds, delta, tolerance in choices:
        if scored is None or not np.array_equal(columns, scored):
            with stopwatch() as elapsed:
                metrics, without_repeats = score_columns(split, columns, design.training, world)
                scored, classify_seconds = columns, elapsed()
        n_left = without_repeats.n_rows
        figures = Figures(
            delta=delta,
            n_features=len(columns),
            accuracy=metrics.accuracy,
            macro_f1=metrics.macro_f1,
            select_seconds=select_seconds,
            classify_seconds=classify_seconds,
            n_scored=metrics.n_rows,
            n_repeated=metrics.n_rows - n_left,
            accuracy_without_repeats=without_repeats.accuracy if n_left else math.nan,
            macro_f1_without_repeats=without_repeats.macro_f1 if n_left else math.nan,
            tolerance=tolerance,
        )
        yield columns, figures


def score_columns(
    split: Split, columns: Ints, training: Training, world: World
) -> tuple[Metrics, Metrics]:
    """Train on some columns; score all the test rows, and those that repeat no training row.

    With no column, every row gets the largest class.
    """
    train, test, repeated = split
    if len(columns):
        model = fit_model(train, columns, training, world)
        known, predicted = model.classes, model.predictor(world)(test.X).predicted
    else:
        largest = train.classes.sizes(world).argmax()
        known, predicted = train.classes.names, np.full(test.n_rows, largest)
    truth = test.classes.renumbered_as(known)
    return truth.score(predicted, world), truth.take(~repeated).score(predicted[~repeated], world)


def _choices(train: Dataset, criterion: str, design: Design, world: World) -> list[Chosen]:
    if criterion == ALL:
        _, exclude = design.include_exclude_columns(train)
        return [Chosen(np.delete(np.arange(train.n_features), exclude))]
    if criterion == REDUCT:
        return _reducts(train, design, world)
    return _selections(train, criterion, design, world)


def _selections(train: Dataset, criterion: str, design: Design, world: World) -> list[Chosen]:
    """Select for the largest k and note when each smaller one was reached, if picks are nested."""
    if not CRITERIA[criterion].nested and len(design.ks) > 1:
        each = (replace(design, ks=(k,)) for k in design.ks)
        return [_selections(train, criterion, one, world)[0] for one in each]
    reached: list[float] = []
    with stopwatch() as elapsed:
        task = design.task(train, criterion, design.ks[-1], world)
        for state in selection_states(train, task, world):
            passed = bisect_right(design.ks, len(state.columns))
            reached += [elapsed()] * (passed - len(reached))
        # The candidates may have run out.
        reached += [elapsed()] * (len(design.ks) - len(reached))
    return [Chosen(state.columns[:k], at) for k, at in zip(design.ks, reached, strict=True)]


def _reducts(train: Dataset, design: Design, world: World) -> list[Chosen]:
    from hpcfs.roughset.reduce import find_reduct

    include, exclude = design.include_exclude_columns(train)
    offered = Chosen(np.delete(np.arange(train.n_features), exclude))
    if sparse.issparse(train.X) and train.n_features > design.reduct_terms:
        with stopwatch() as elapsed:
            task = design.task(train, DEFAULT_CRITERION, design.reduct_terms, world)
            offered = Chosen(select_features(train, task, world).columns, elapsed())
    if not len(offered.columns):
        return [offered] * len(design.ks_of(REDUCT))
    choices, rule = [], Reducing(metric=design.metric, classic=design.scoring.classic)
    for tolerance, delta in product(design.tolerances, design.deltas):
        reducing = replace(rule, delta=delta, tolerance=tolerance)
        with stopwatch() as elapsed:
            reduct = find_reduct(train, reducing, world, offered.columns, include)
            seconds = offered.seconds + elapsed()
        choices.append(Chosen(reduct.columns, seconds, reduct.delta, tolerance))
    return choices
