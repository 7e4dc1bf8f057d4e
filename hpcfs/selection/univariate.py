"""The criteria that score each column once, from its values: df, tf, chi2 and anova."""

from collections.abc import Callable, Iterator

import numpy as np

from hpcfs.core.arrays import Floats, Ints
from hpcfs.core.csr import Csr
from hpcfs.core.errors import InputError
from hpcfs.data.dataset import Dataset
from hpcfs.parallel.world import World
from hpcfs.selection.candidates import Candidates, numeric_columns
from hpcfs.selection.criteria import CRITERIA
from hpcfs.selection.moments import Moments, class_moments
from hpcfs.selection.protocol import Round, Task
from hpcfs.selection.ranking import PointsTo, by_rank, deliver_columns, top_columns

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


def by_df(dataset: Dataset, task: Task, world: World) -> Iterator[Round]:
    """Rank by how many rows hold a column."""
    return _ranked(lambda moments: moments.by_column(moments.cells.nonzeros), dataset, task, world)


def by_tf(dataset: Dataset, task: Task, world: World) -> Iterator[Round]:
    """Rank by a column's total, which for weighted terms is that of their counts."""
    vocabulary = dataset.preparation.vocabulary
    counted = vocabulary.term_frequency if vocabulary else None
    return _ranked(lambda moments: moments.total, dataset, task, world, instead=counted)


def by_chi2(dataset: Dataset, task: Task, world: World) -> Iterator[Round]:
    return _ranked(chi2, dataset, task, world)


def by_anova(dataset: Dataset, task: Task, world: World) -> Iterator[Round]:
    return _ranked(anova, dataset, task, world, standardise=True)


def _ranked(
    statistic: Callable[[Moments], Floats],
    dataset: Dataset,
    task: Task,
    world: World,
    standardise: bool = False,
    instead: Floats | None = None,
) -> Iterator[Round]:
    """Return one round with the features in order of a statistic, or of scores known `instead`."""
    rows, candidates = numeric_columns(dataset, task, world, standardise=standardise)
    if not CRITERIA[task.criterion].takes_negatives:
        _refuse_negative_values(rows, candidates, dataset, task, world)
    scores, points_to = _score(statistic, rows, candidates, dataset, world)
    scores = scores if instead is None else instead
    top = top_columns(scores, candidates, task)
    features, categories = candidates.feature[top], candidates.category[top]
    return iter([Round(features, scores[top], categories, points_to.of(top))])


def points_to_by_column(table: Dataset, task: Task, world: World) -> tuple[Ints, Ints]:
    """Return, for each of a table's columns, its category of highest F and the class it favours."""
    rows, candidates = numeric_columns(table, task, world, standardise=True)
    scores, points_to = _score(anova, rows, candidates, table, world)
    best = by_rank(scores, np.arange(len(scores)), candidates.feature)
    found = np.zeros((2, table.n_features), np.int64)
    found[:, candidates.feature[best]] = candidates.category[best], points_to.of(best)
    return found[0], found[1]


def _score(
    statistic: Callable[[Moments], Floats],
    rows: Csr,
    candidates: Candidates,
    dataset: Dataset,
    world: World,
) -> tuple[Floats, PointsTo]:
    part = deliver_columns(rows, dataset.classes.y, candidates, world)
    moments = class_moments(part.rows, part.width, part.y, len(dataset.classes.names))
    return world.concatenate(statistic(moments)), PointsTo(part.piece, moments, world)


def _refuse_negative_values(
    rows: Csr, candidates: Candidates, dataset: Dataset, task: Task, world: World
) -> None:
    negative = rows.indices[rows.data < 0].astype(np.int64)
    width = len(candidates.feature)
    first = negative[candidates.eligible[negative]].min(initial=width, keepdims=True)
    if (column := world.reduce(first, "min")[0]) < width:
        name = dataset.preparation.names[candidates.feature[column]]
        raise InputError(
            f"{task.criterion} needs counts or weights, and column {name!r} has a negative value; "
            "use `criterion=anova`"
        )


def _quotient(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.zeros_like(above), where=below > 0)
