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
from hpcfs.parallel.world import World
from hpcfs.selection.criteria import CRITERIA
from hpcfs.selection.numbers import Numbers, numbers_of
from hpcfs.selection.protocol import Round, Task
from hpcfs.selection.relation import Relation
from hpcfs.text.preparing import back_to_counts

Statistic = Callable[[Relation, Numbers], Floats]
"""From a slice of some numbers' columns to their scores."""

_LEAST_WITHIN = 1e-12
"""The share of its spread that a column is taken to keep within classes, so that F is finite."""


def df(relation: Relation, numbers: Numbers) -> Floats:
    """Return the weight of the rows in which each column is not zero."""
    piece, rows, weights = relation.piece, relation.rows, relation.response.weights
    if numbers.profile:
        return numbers.profile.figures.nonzeros[piece.columns]
    if weights is None:
        return numbers.candidates.nonzeros[piece.columns].astype(float)
    assert isinstance(rows, Csr)
    return rows._replace(data=np.ones(len(rows.data))).matrix(piece.width).T @ weights


def tf(relation: Relation, numbers: Numbers) -> Floats:
    """Return each column's total."""
    offset, scale = numbers.offset[relation.piece.columns], numbers.scale[relation.piece.columns]
    return numbers.response.weight * offset + scale * relation.moments.total


def chi2(relation: Relation, numbers: Numbers) -> Floats:
    """Return Σ_c (observed − expected)² / expected, of each column's sums by class."""
    scale = numbers.scale[relation.piece.columns]
    mean = tf(relation, numbers) / numbers.response.weight
    return _quotient(scale * relation.between(), mean) * scale


def anova(relation: Relation, numbers: Numbers) -> Floats:
    """Return each column's F statistic."""
    rows, groups, between = numbers.response.weight, relation.n_groups, relation.between()
    within = np.maximum(relation.within(), _LEAST_WITHIN * between)
    return _quotient(between, within) * max(rows - groups, 1) / (groups - 1)


def _ranked(statistic: Statistic, dataset: Dataset, task: Task, world: World) -> Iterator[Round]:
    """Return one round with the features in order of a statistic."""
    numbers = numbers_of(dataset, task, world)
    if not CRITERIA[task.criterion].takes_negatives:
        _refuse_negative_values(numbers, dataset, task, world)
    relation = numbers.relation(world)
    scores = world.concatenate(statistic(relation, numbers))
    candidates = numbers.candidates
    top = candidates.top(scores, task)
    labels = relation.points_to(top, world)
    return iter([Round(candidates.feature[top], scores[top], candidates.category[top], labels)])


by_df, by_chi2, by_anova = partial(_ranked, df), partial(_ranked, chi2), partial(_ranked, anova)


def by_tf(dataset: Dataset, task: Task, world: World) -> Iterator[Round]:
    """Rank by a column's total, which for TF-IDF is that of their counts."""
    vocabulary = dataset.preparation.vocabulary
    is_unweighted = dataset.target.weights is None
    if vocabulary and is_unweighted and _describes(vocabulary, Csr.of(dataset.X), world):
        counts = vocabulary.term_frequency
        return _ranked(lambda relation, _: counts[relation.piece.columns], dataset, task, world)
    return _ranked(tf, back_to_counts(dataset), task, world)


def _describes(vocabulary: Vocabulary, rows: Csr, world: World) -> bool:
    """Tell whether a vocabulary was counted in these rows, and not in others, as with `like=`."""
    documents = world.reduce(np.bincount(rows.indices, minlength=len(vocabulary.idf)))
    return bool((documents == vocabulary.document_frequency)[vocabulary.idf > 0].all())


def points_to_by_column(table: Dataset, task: Task, world: World) -> tuple[Ints, Ints]:
    """Return, for each of a table's columns, its category of highest F and the label it favours."""
    return telling_categories(numbers_of(table, task, world), world)


def telling_categories(numbers: Numbers, world: World) -> tuple[Ints, Ints]:
    """Do as `points_to_by_column`, given the table's numbers."""
    relation, candidates = numbers.relation(world), numbers.candidates
    best: Ints = np.arange(len(numbers.scale))
    if (candidates.category != NUMERIC).any():
        scores = world.concatenate(anova(relation, numbers))
        best = candidates.best_first(scores, best)
    found, feature = np.zeros((2, numbers.n_features), np.int64), candidates.feature
    found[:, feature[best]] = candidates.category[best], relation.points_to(best, world)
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
