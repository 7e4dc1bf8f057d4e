"""The criteria that score each column once, from its values: df, tf, chi2 and anova."""

from collections.abc import Callable, Iterator

import numpy as np

from hpcfs.arrays import Floats, Ints
from hpcfs.data.dataset import Dataset
from hpcfs.errors import InputError
from hpcfs.parallel.exchange import Rows
from hpcfs.parallel.world import World
from hpcfs.selection.candidates import Candidates, numeric_columns
from hpcfs.selection.moments import Moments, class_moments
from hpcfs.selection.ranking import Pointers, by_rank, one_round, slice_columns, top_columns
from hpcfs.selection.result import Round
from hpcfs.selection.task import Task

_LEAST_WITHIN = 1e-12
"""The share of its spread that a column is taken to keep within classes, so that F is finite."""


def chi2(moments: Moments) -> Floats:
    """Return Σ_c (observed − expected)² / expected, of each column's sums by class."""
    mean = moments.total / moments.sizes.sum()
    return _quotient(moments.between(), mean)


def anova(moments: Moments) -> Floats:
    """Return each column's F statistic."""
    rows, classes = moments.sizes.sum(), len(moments.sizes)
    between = moments.between()
    within = np.maximum(moments.by_column(moments.within()), _LEAST_WITHIN * between)
    return _quotient(between, within) * max(rows - classes, 1) / (classes - 1)


_STATISTICS: dict[str, Callable[[Moments], Floats]] = {
    "df": lambda moments: moments.by_column(moments.cells.nonzeros),
    "tf": lambda moments: moments.total,
    "chi2": chi2,
    "anova": anova,
}


def rounds(dataset: Dataset, task: Task, world: World) -> Iterator[Round]:
    """Return the features in order of score."""
    rows, candidates = numeric_columns(dataset, task, world, standardise=task.criterion == "anova")
    if task.criterion == "chi2":
        _refuse_negative_values(rows, candidates, dataset, world)
    scores, pointers = _score(_STATISTICS[task.criterion], rows, candidates, dataset, world)
    if task.criterion == "tf" and (vocabulary := dataset.preparation.vocabulary):
        scores = vocabulary.term_frequency
    top = top_columns(scores, candidates, task)
    features, categories = candidates.feature[top], candidates.category[top]
    return one_round(features, categories, scores[top], pointers.of(top), task)


def telling_values(table: Dataset, task: Task, world: World) -> tuple[Ints, Ints]:
    """Return, for each of a table's columns, its category of highest F and the class it favours."""
    rows, candidates = numeric_columns(table, task, world, standardise=True)
    scores, pointers = _score(anova, rows, candidates, table, world)
    best = by_rank(scores, np.arange(len(scores)), candidates.feature)
    found = np.zeros((2, table.n_features), np.int64)
    found[:, candidates.feature[best]] = candidates.category[best], pointers.of(best)
    return found[0], found[1]


def _score(
    statistic: Callable[[Moments], Floats],
    rows: Rows,
    candidates: Candidates,
    dataset: Dataset,
    world: World,
) -> tuple[Floats, Pointers]:
    part = slice_columns(rows, dataset.y, candidates, world)
    moments = class_moments(part.rows, part.width, part.y, len(dataset.classes))
    return world.concatenate(statistic(moments)), Pointers(part.piece, moments, world)


def _refuse_negative_values(
    rows: Rows, candidates: Candidates, dataset: Dataset, world: World
) -> None:
    negative = rows.indices[rows.data < 0].astype(np.int64)
    width = len(candidates.feature)
    first = negative[candidates.eligible[negative]].min(initial=width, keepdims=True)
    if (column := world.reduce(first, "min")[0]) < width:
        name = dataset.preparation.names[candidates.feature[column]]
        raise InputError(
            f"chi2 needs counts or weights, and column {name!r} has a negative value; "
            "use the criterion anova"
        )


def _quotient(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.zeros_like(above), where=below > 0)
