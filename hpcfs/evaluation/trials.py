"""One criterion on one split: choose features from the training rows, and predict the others."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from scipy import sparse

from hpcfs.core.arrays import Ints, stacked
from hpcfs.core.errors import InputError
from hpcfs.core.methods import Entry
from hpcfs.core.timing import stopwatch
from hpcfs.data.dataset import Dataset
from hpcfs.data.targets import Target
from hpcfs.evaluation.comparison_record import ALL, GUESSES, RANDOM, REDUCT
from hpcfs.evaluation.measures import MEASURES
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
    """Criteria of selection, names of `lists`, `REDUCT`, `RANDOM`, one of `GUESSES`, or `ALL`."""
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
    lists: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Names of features that were chosen elsewhere, under the name of each list."""

    @property
    def settings(self) -> list[tuple[str, int]]:
        """Each criterion with each of its ks."""
        return [(criterion, k) for criterion in self.criteria for k in self.ks_of(criterion)]

    def with_include_exclude(self, first: list[int], never: list[int], data: Dataset) -> Self:
        """Add the columns to include and exclude. No k can be less than the number included."""
        include, exclude = (tuple(data.preparation.names[at].tolist()) for at in (first, never))
        ks = tuple(sorted({max(k, len(include)) for k in self.ks}))
        return replace(self, ks=ks, include=include, exclude=exclude)

    def ks_of(self, criterion: str) -> tuple[int, ...]:
        """Return the k of each of a criterion's settings, or 0 where it has none."""
        if criterion == ALL or criterion in GUESSES:
            return (0,)
        if criterion == REDUCT:
            return (0,) * len(self.deltas) * len(self.tolerances)
        if criterion in self.lists:
            return (len(self.listed(criterion)),)
        # A list is tested against as many features of the first criterion.
        lists = self.lists if criterion == self.criteria[0] else ()
        return tuple(sorted({*self.ks, *(len(self.listed(name)) for name in lists)} - {0}))

    def listed(self, name: str) -> list[str]:
        """Return a list's features, with those to include and without those to exclude."""
        excluded = set(self.exclude)
        return [
            one for one in dict.fromkeys(self.include + self.lists[name]) if one not in excluded
        ]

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


class Figures(NamedTuple):
    """What is noted of one setting on one fold. `Comparison` explains them."""

    delta: float
    tolerance: float
    n_features: int
    select_seconds: float
    classify_seconds: float


class Trial(NamedTuple):
    columns: Ints
    figures: Figures
    predicted: Any
    """For the test rows of all ranks."""


def trials(
    split: Split, criterion: str, design: Design, world: World, fold: int
) -> Iterator[Trial]:
    """Yield the outcome of each of a criterion's settings, on the fold of this number."""
    choices = [Chosen(np.empty(0, np.int64))] * len(design.ks_of(criterion))
    if criterion not in GUESSES and (train := learnable(split.train, world)):
        choices = _choices(train, criterion, design, world, fold)
    scored = None
    for columns, select_seconds, delta, tolerance in choices:
        if scored is None or not np.array_equal(columns, scored):
            with stopwatch() as elapsed:
                predicted = predict_with(split, columns, design.training, world)
                scored, classify_seconds = columns, elapsed()
        figures = Figures(delta, tolerance, len(columns), select_seconds, classify_seconds)
        # Rank 0's clock speaks for all.
        yield Trial(columns, world.broadcast(figures), predicted)


def takes(entry: Entry, target: Target) -> bool:
    """Tell whether a method accepts a target, with its weights."""
    return target.form in entry.targets and (target.weights is None or entry.takes_weights)


def learnable(train: Dataset, world: World) -> Dataset | None:
    """Return the rows to learn from, or None if a fold was left with only one label."""
    try:
        return train.for_learning(world)
    except InputError:
        return None


def predict_with(split: Split, columns: Ints, training: Training, world: World) -> Any:
    """Train on some columns, or with none guess, and predict the test rows of all ranks.

    Labels are numbered as in the test rows' target.
    """
    train, test, _ = split
    if len(columns):
        model = fit_model(train, columns, training, world)
        known, predicted = model.classes, model.predictor(world)(test.X).predicted
    else:
        target = train.target.take(train.target.labelled)
        known, predicted = target.names, MEASURES[target.form].guess(target, test.n_rows, world)
    predicted = type(test.target)(predicted, known).renumbered_as(test.target.names).y
    if predicted.dtype.kind == "i":  # Many are kept, so a class takes as few bytes as it can.
        predicted = predicted.astype(np.min_scalar_type(-len(test.target.names)))
    return stacked(world.allgather(predicted))


def _choices(
    train: Dataset, criterion: str, design: Design, world: World, fold: int
) -> list[Chosen]:
    if criterion in CRITERIA:
        return _selections(train, criterion, design.ks_of(criterion), design, world)
    if criterion == REDUCT:
        return _reducts(train, design, world)
    if criterion in design.lists:
        position = {name: column for column, name in enumerate(train.preparation.names.tolist())}
        listed = [position[name] for name in design.listed(criterion) if name in position]
        return [Chosen(np.array(listed, np.int64))]
    include, exclude = design.include_exclude_columns(train)
    if criterion == RANDOM:
        free = np.delete(np.arange(train.n_features), include + exclude)
        drawn = np.random.default_rng([design.scoring.seed, fold]).permutation(free)
        order = np.concatenate([np.array(include, np.int64), drawn])
        return [Chosen(order[:k]) for k in design.ks_of(criterion)]
    return [Chosen(np.delete(np.arange(train.n_features), exclude))]


def _selections(
    train: Dataset, criterion: str, ks: tuple[int, ...], design: Design, world: World
) -> list[Chosen]:
    """Select for the largest k and note when each smaller one was reached, if picks are nested."""
    if not CRITERIA[criterion].nested and len(ks) > 1:
        return [_selections(train, criterion, (k,), design, world)[0] for k in ks]
    reached: list[float] = []
    with stopwatch() as elapsed:
        task = design.task(train, criterion, ks[-1], world)
        for state in selection_states(train, task, world):
            passed = bisect_right(ks, len(state.columns))
            reached += [elapsed()] * (passed - len(reached))
        # The candidates may have run out.
        reached += [elapsed()] * (len(ks) - len(reached))
    return [Chosen(state.columns[:k], at) for k, at in zip(ks, reached, strict=True)]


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
