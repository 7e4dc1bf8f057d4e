"""The rows that a neighbour criterion looks at, and which of them are its queries."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hpcfs.core.arrays import Array, Floats, Ints, Mask, order_by_class, starts, strings
from hpcfs.core.errors import InputError
from hpcfs.data.dataset import Dataset
from hpcfs.data.matrices import dense_columns
from hpcfs.data.preparation import Preparation
from hpcfs.data.targets import Classes, Target
from hpcfs.parallel.world import World
from hpcfs.selection.criteria import DEFAULT_CRITERION, Scoring
from hpcfs.selection.protocol import Task
from hpcfs.selection.select import select_features, task_of
from hpcfs.selection.univariate import points_to_by_column


@dataclass(frozen=True)
class Sample:
    """A seeded sample of all ranks' rows. Only `table` differs from rank to rank."""

    table: Dataset
    """The rows that came from this rank's block, as a dense table."""
    columns: Ints
    """The dataset's column behind each of that table's, ascending."""
    order: Ints
    """Row i of the sample is row `order[i]` of all the ranks' tables, laid end to end."""
    y: Array
    """The rows' classes, or their numbers."""
    is_query: Mask

    def own_queries(self, world: World) -> Ints:
        """Return the rows that this rank compares with their neighbours."""
        queries = np.flatnonzero(self.is_query)
        return queries[world.block(len(queries))]

    def places(self, columns: Sequence[int]) -> Ints:
        """Return where some of the dataset's columns are in the sample."""
        return np.searchsorted(self.columns, columns)

    def points_to(self, places: Ints, task: Task, world: World) -> tuple[Ints, Ints]:
        """Return some columns' most telling categories, and the labels that they favour."""
        if not len(places):
            return places, places
        X = dense_columns(self.table.X, places)
        some = part_of(self.table, places, X, self.table.target)
        return points_to_by_column(some, replace(task, include=(), exclude=()), world)

    def by_class(self) -> Self:
        """Put the rows of each class together, in the order that they had."""
        rows = np.argsort(self.y, kind="stable")
        return replace(self, order=self.order[rows], y=self.y[rows], is_query=self.is_query[rows])


def draw_sample(dataset: Dataset, task: Task, world: World) -> Sample:
    """Draw the rows evenly from the classes and shuffle them. Each class's first are queries."""
    rng = np.random.default_rng(task.seed)
    rows = dataset.take(
        draw_evenly(_as_classes(dataset.target), task.options.sample_rows, rng, world)
    )
    X = rows.X
    columns: Ints = np.arange(dataset.n_features)
    if column_count(dataset, task) < dataset.n_features:
        columns = _shortlist(dataset, task, world)
        X = X[:, columns]
    table = part_of(dataset, columns, dense_columns(X, None), rows.target)

    y = world.concatenate(table.target.y)
    order, is_query = rng.permutation(len(y)), np.zeros(len(y), bool)
    classes = world.concatenate(_as_classes(table.target).y)[order]
    for label, count in enumerate(even_shares(np.bincount(classes), task.options.queries)):
        is_query[np.flatnonzero(classes == label)[:count]] = True
    return Sample(table, columns, order, y[order], is_query)


def _as_classes(target: Target) -> Classes:
    """Rows that have no classes are drawn as if they were all of one."""
    if isinstance(target, Classes):
        return target
    return Classes(np.zeros(target.n_rows, np.int32), strings([""]))


def part_of(dataset: Dataset, columns: Ints, X: Floats, target: Target) -> Dataset:
    """Return a table of the cells X, which come from some of a dataset's columns."""
    known = dataset.preparation.categories
    places = np.flatnonzero(np.isin(columns, list(known))).tolist()
    categories = {place: known[int(columns[place])] for place in places}
    names = dataset.preparation.names[columns]
    return Dataset(X, target, None, Preparation("table", names, categories=categories))


def column_count(dataset: Dataset, task: Task) -> int:
    """Return the most columns that the sample can have."""
    width = dataset.n_features
    return min(width, task.options.shortlist) if dataset.kind == "text" else width


def draw_evenly(classes: Classes, most: int, rng: np.random.Generator, world: World) -> Mask:
    """Mark this rank's part of at most `most` random rows, as many of one class as of another."""
    y, count = classes.y, len(classes.names)
    held = world.stack(np.bincount(y, minlength=count))
    sizes, on_lower_ranks, own = held.sum(axis=0), held[: world.rank].sum(axis=0), held[world.rank]
    by_class, first = order_by_class(y), starts(own)
    drawn = np.zeros(len(y), bool)
    for label, share in enumerate(even_shares(sizes, most)):
        places = rng.choice(sizes[label], share, replace=False) - on_lower_ranks[label]
        drawn[by_class[first[label] + places[(places >= 0) & (places < own[label])]]] = True
    return drawn


def even_shares(sizes: Ints, total: int) -> Ints:
    """Share `total` equally among classes. What a small class cannot fill goes to the others."""
    shares = np.zeros_like(sizes)
    for served, label in enumerate(np.argsort(sizes, kind="stable")):
        shares[label] = min(sizes[label], total // (len(sizes) - served))
        total -= int(shares[label])
    return shares


def _shortlist(text: Dataset, task: Task, world: World) -> Ints:
    """Return the terms that the default criterion chooses from all the rows."""
    if task.k > (size := task.options.shortlist):
        raise InputError(
            f"on text, {task.criterion} chooses among a shortlist of {size:,} terms, which cannot "
            f"give {task.k:,}; raise `shortlist=`"
        )
    named = {"include": task.include, "exclude": task.exclude}
    first = task_of(text, DEFAULT_CRITERION, size, Scoring(), world, **named)
    return np.sort(select_features(text, first, world).columns)
