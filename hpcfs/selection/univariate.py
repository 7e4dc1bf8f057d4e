"""The criteria that score each column once, from its values: df, tf, chi2 and anova."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from hpcfs.core.arrays import Floats, Ints
from hpcfs.core.csr import Csr
from hpcfs.core.errors import InputError
from hpcfs.data.dataset import Dataset
from hpcfs.data.preparation import Vocabulary
from hpcfs.parallel.exchange import Piece
from hpcfs.parallel.world import World
from hpcfs.selection.candidates import Candidates, numeric_columns
from hpcfs.selection.criteria import CRITERIA
from hpcfs.selection.moments import Moments, class_moments
from hpcfs.selection.protocol import Round, Task
from hpcfs.text.preparing import back_to_counts

Statistic = Callable[[Moments], Floats]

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


def _ranked(
    statistic: Statistic, dataset: Dataset, task: Task, world: World, known: Floats | None = None
) -> Iterator[Round]:
    """Return one round with the features in order of a statistic, or of scores that are `known`."""
    rows, candidates = numeric_columns(dataset, task, world, standardise=statistic is anova)
    if not CRITERIA[task.criterion].takes_negatives:
        _refuse_negative_values(rows, candidates, dataset, task, world)
    piece, moments = _moments(rows, candidates, dataset, world)
    scores = world.concatenate(statistic(moments)) if known is None else known
    top = candidates.top(scores, task)
    classes = points_to(top, piece, moments, world)
    return iter([Round(candidates.feature[top], scores[top], candidates.category[top], classes)])


by_df = partial(_ranked, lambda moments: moments.by_column(moments.cells.nonzeros))
by_chi2 = partial(_ranked, chi2)
by_anova = partial(_ranked, anova)


def by_tf(dataset: Dataset, task: Task, world: World) -> Iterator[Round]:
    """Rank by a column's total, which for weighted terms is that of their counts."""
    by_total = partial(_ranked, lambda moments: moments.total)
    vocabulary = dataset.preparation.vocabulary
    if vocabulary and _describes(vocabulary, Csr.of(dataset.X), world):
        return by_total(dataset, task, world, vocabulary.term_frequency)
    return by_total(back_to_counts(dataset), task, world)


def _describes(vocabulary: Vocabulary, rows: Csr, world: World) -> bool:
    """Tell whether a vocabulary was counted in these rows, and not in others, as with `like=`."""
    documents = world.reduce(np.bincount(rows.indices, minlength=len(vocabulary.idf)))
    return bool((documents == vocabulary.document_frequency)[vocabulary.idf > 0].all())


def points_to(columns: Ints, piece: Piece, moments: Moments, world: World) -> Ints:
    """Return the class in which each of some distinct columns has its highest mean. Collective."""
    mine = (piece.start <= columns) & (columns < piece.stop)
    classes = np.zeros(len(columns), np.int64)
    classes[mine] = moments.means_of(columns[mine] - piece.start).argmax(axis=1)
    return world.reduce(classes)


def points_to_by_column(table: Dataset, task: Task, world: World) -> tuple[Ints, Ints]:
    """Return, for each of a table's columns, its category of highest F and the class it favours."""
    rows, candidates = numeric_columns(table, task, world, standardise=True)
    piece, moments = _moments(rows, candidates, table, world)
    feature, scores = candidates.feature, world.concatenate(anova(moments))
    best = candidates.best_first(scores, np.arange(len(scores)))
    found = np.zeros((2, table.n_features), np.int64)
    found[:, feature[best]] = candidates.category[best], points_to(best, piece, moments, world)
    return found[0], found[1]


def _moments(
    rows: Csr, candidates: Candidates, dataset: Dataset, world: World
) -> tuple[Piece, Moments]:
    piece, rows, y = candidates.deliver_columns(rows, dataset.classes.y, world)
    return piece, class_moments(rows, piece.stop - piece.start, y, len(dataset.classes.names))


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
