"""The criteria that score each column once, from its values: df, tf, chi2 and anova."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from hpcfs.core.arrays import Floats, Ints
from hpcfs.core.csr import Csr
from hpcfs.core.errors import InputError
from hpcfs.data.dataset import Dataset
from hpcfs.data.preparation import NUMERIC
from hpcfs.data.vocabulary import Vocabulary
from hpcfs.parallel.exchange import Piece
from hpcfs.parallel.world import World
from hpcfs.selection.criteria import CRITERIA
from hpcfs.selection.moments import Moments
from hpcfs.selection.numbers import Numbers, numbers_of
from hpcfs.selection.protocol import Round, Task
from hpcfs.text.preparing import back_to_counts

Statistic = Callable[[Moments, Numbers, slice], Floats]
"""From the moments of a slice of some numbers' columns to their scores."""

_LEAST_WITHIN = 1e-12
"""The share of its spread that a column is taken to keep within classes, so that F is finite."""


def df(moments: Moments, numbers: Numbers, columns: slice) -> Floats:
    """Return the rows in which each column is not zero."""
    return numbers.candidates.nonzeros[columns].astype(float)


def tf(moments: Moments, numbers: Numbers, columns: slice) -> Floats:
    """Return each column's total."""
    return moments.sizes.sum() * numbers.offset[columns] + numbers.scale[columns] * moments.total


def chi2(moments: Moments, numbers: Numbers, columns: slice) -> Floats:
    """Return Σ_c (observed − expected)² / expected, of each column's sums by class."""
    scale, mean = numbers.scale[columns], tf(moments, numbers, columns) / moments.sizes.sum()
    return _quotient(scale * moments.between(), mean) * scale


def anova(moments: Moments, numbers: Numbers, columns: slice) -> Floats:
    """Return each column's F statistic."""
    rows, classes = moments.sizes.sum(), len(moments.sizes)
    between = moments.between()
    within = np.maximum(moments.by_column(moments.within()), _LEAST_WITHIN * between)
    return _quotient(between, within) * max(rows - classes, 1) / (classes - 1)


def _ranked(statistic: Statistic, dataset: Dataset, task: Task, world: World) -> Iterator[Round]:
    """Return one round with the features in order of a statistic."""
    numbers = numbers_of(dataset, task, world)
    if not CRITERIA[task.criterion].takes_negatives:
        _refuse_negative_values(numbers, dataset, task, world)
    piece, moments = numbers.column_moments(world)
    scores = world.concatenate(statistic(moments, numbers, piece.columns))
    candidates = numbers.candidates
    top = candidates.top(scores, task)
    classes = points_to(top, piece, moments, world)
    return iter([Round(candidates.feature[top], scores[top], candidates.category[top], classes)])


by_df, by_chi2, by_anova = partial(_ranked, df), partial(_ranked, chi2), partial(_ranked, anova)


def by_tf(dataset: Dataset, task: Task, world: World) -> Iterator[Round]:
    """Rank by a column's total, which for weighted terms is that of their counts."""
    vocabulary = dataset.preparation.vocabulary
    if vocabulary and _describes(vocabulary, Csr.of(dataset.X), world):
        counts = vocabulary.term_frequency
        return _ranked(lambda _, __, columns: counts[columns], dataset, task, world)
    return _ranked(tf, back_to_counts(dataset), task, world)


def _describes(vocabulary: Vocabulary, rows: Csr, world: World) -> bool:
    """Tell whether a vocabulary was counted in these rows, and not in others, as with `like=`."""
    documents = world.reduce(np.bincount(rows.indices, minlength=len(vocabulary.idf)))
    return bool((documents == vocabulary.document_frequency)[vocabulary.idf > 0].all())


def points_to(columns: Ints, piece: Piece, moments: Moments, world: World) -> Ints:
    """Return the class in which each of some distinct columns has its highest mean. Collective."""
    mine = (piece.start <= columns) & (columns < piece.stop)
    classes = np.zeros(len(columns), np.int64)
    sums = moments.sums_of(columns[mine] - piece.start)
    classes[mine] = (sums / np.maximum(moments.sizes, 1)).argmax(axis=1)
    return world.reduce(classes)


def points_to_by_column(table: Dataset, task: Task, world: World) -> tuple[Ints, Ints]:
    """Return, for each of a table's columns, its category of highest F and the class it favours."""
    return telling_categories(numbers_of(table, task, world), world)


def telling_categories(numbers: Numbers, world: World) -> tuple[Ints, Ints]:
    """Do as `points_to_by_column`, given the table's numbers."""
    piece, moments = numbers.column_moments(world)
    candidates = numbers.candidates
    best: Ints = np.arange(len(numbers.scale))
    if (candidates.category != NUMERIC).any():
        scores = world.concatenate(anova(moments, numbers, piece.columns))
        best = candidates.best_first(scores, best)
    found, feature = np.zeros((2, numbers.n_features), np.int64), candidates.feature
    found[:, feature[best]] = candidates.category[best], points_to(best, piece, moments, world)
    return found[0], found[1]


def _refuse_negative_values(numbers: Numbers, dataset: Dataset, task: Task, world: World) -> None:
    candidates = numbers.candidates
    if len(columns := np.flatnonzero(numbers.has_negatives(world) & candidates.eligible)):
        name = dataset.preparation.names[candidates.feature[columns[0]]]
        raise InputError(
            f"{task.criterion} needs counts or weights, and column {name!r} has a negative value; "
            "use `criterion=anova`"
        )


def _quotient(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.zeros_like(above), where=below > 0)
