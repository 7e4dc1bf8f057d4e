"""One criterion on one split: choose features from the training rows, and score them."""

import math
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, cast

import numpy as np

from hpcfs.arrays import Ints
from hpcfs.classify.model import fit_model, predictor
from hpcfs.data.dataset import Dataset
from hpcfs.data.labels import class_sizes, for_learning, renumber
from hpcfs.evaluation.comparison import ALL, REDUCT
from hpcfs.evaluation.metrics import Metrics, metrics_of
from hpcfs.evaluation.splits import Split
from hpcfs.evaluation.stopwatch import stopwatch
from hpcfs.options.reduction import Metric, Reducing
from hpcfs.options.selection import Criterion, Scoring
from hpcfs.options.training import Training
from hpcfs.parallel.world import World
from hpcfs.selection.select import select_features, selection_states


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
    metric: Metric = "manhattan"
    reduct_terms: int = 500
    """How many Rényi terms a reduct of text starts from."""
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    """Names, which count in the splits whose vocabulary has them."""

    def ks_of(self, criterion: str) -> tuple[int, ...]:
        """Return the k of each of a criterion's settings, or 0 where it has none."""
        return {ALL: (0,), REDUCT: (0,) * len(self.deltas)}.get(criterion, self.ks)

    def named_in(self, train: Dataset) -> tuple[list[int], list[int]]:
        """Return the columns to include, and those to exclude."""
        names = train.preparation.names
        include, exclude = (
            [int(column) for name in named for column in np.flatnonzero(names == name)]
            for named in (self.include, self.exclude)
        )
        return include, exclude


class Choice(NamedTuple):
    columns: Ints
    seconds: float = 0.0
    delta: float = math.nan


class Trial(NamedTuple):
    choice: Choice
    metrics: Metrics
    without_repeats: Metrics
    classify_seconds: float


def trials(split: Split, criterion: str, design: Design, world: World) -> Iterator[Trial]:
    """Yield the outcome of each of a criterion's settings."""
    sizes = class_sizes(split.train.y, len(split.train.classes), world)
    if np.count_nonzero(sizes) > 1:
        split = split._replace(train=for_learning(split.train, world))
        choices = _choices(split.train, criterion, design, world)
    else:
        choices = [Choice(np.empty(0, np.int64))] * len(design.ks_of(criterion))
    last = None
    for choice in choices:
        if last is None or not np.array_equal(choice.columns, last.choice.columns):
            with stopwatch() as elapsed:
                metrics = score_columns(split, choice.columns, design.training, world)
                last = Trial(choice, *metrics, elapsed())
        yield last._replace(choice=choice)


def score_columns(
    split: Split, columns: Ints, training: Training, world: World
) -> tuple[Metrics, Metrics]:
    """Train on some columns; score all the test rows, and those that repeat no training row.

    With no column, every row gets the largest class.
    """
    train, test, repeated = split
    if len(columns):
        model = fit_model(train, columns, training, world)
        known, predicted = model.classes, predictor(model, world)(test.X).predicted
    else:
        largest = class_sizes(train.y, len(train.classes), world).argmax()
        known, predicted = train.classes, np.full(len(test.y), largest)
    classes, y = renumber(test.y, test.classes, known)
    return (
        metrics_of(y, predicted, len(classes), world),
        metrics_of(y[~repeated], predicted[~repeated], len(classes), world),
    )


def _choices(train: Dataset, criterion: str, design: Design, world: World) -> list[Choice]:
    if criterion == ALL:
        return [Choice(np.delete(np.arange(train.n_features), design.named_in(train)[1]))]
    if criterion == REDUCT:
        return _reducts(train, design, world)
    return _selections(train, cast(Criterion, criterion), design, world)


def _selections(train: Dataset, criterion: Criterion, design: Design, world: World) -> list[Choice]:
    """Select once, for the largest k, and note when each smaller one was reached."""
    include, exclude = design.named_in(train)
    reached: list[float] = []
    with stopwatch() as elapsed:
        for state in selection_states(
            train, criterion, design.ks[-1], design.scoring, world, include=include, exclude=exclude
        ):
            passed = bisect_right(design.ks, len(state.columns))
            reached += [elapsed()] * (passed - len(reached))
        # The candidates may have run out.
        reached += [elapsed()] * (len(design.ks) - len(reached))
    return [Choice(state.columns[:k], at) for k, at in zip(design.ks, reached, strict=True)]


def _reducts(train: Dataset, design: Design, world: World) -> list[Choice]:
    from hpcfs.roughset.reduce import find_reduct

    include, exclude = design.named_in(train)
    offered = Choice(np.delete(np.arange(train.n_features), exclude))
    if train.kind == "text" and train.n_features > design.reduct_terms:
        with stopwatch() as elapsed:
            k, scoring = design.reduct_terms, design.scoring
            terms = select_features(train, "renyi", k, scoring, world, exclude=exclude)
            offered = Choice(terms.columns, elapsed())
    if not len(offered.columns):
        return [offered] * len(design.deltas)
    choices = []
    for delta in design.deltas:
        reducing = Reducing(delta=delta, metric=design.metric, classic=design.scoring.classic)
        with stopwatch() as elapsed:
            reduct = find_reduct(train, reducing, world, offered.columns, include)
            choices.append(Choice(reduct.columns, offered.seconds + elapsed(), reduct.delta))
    return choices
