"""The criteria that count: ig, pmi, mrmr, jmi and cmim, on presence or on a table's bins."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from hpcfs.arrays import Floats, Ints
from hpcfs.data.dataset import Dataset
from hpcfs.data.numeric import NUMERIC
from hpcfs.parallel.exchange import Piece, Rows
from hpcfs.parallel.world import World
from hpcfs.selection.candidates import Candidates, own_columns
from hpcfs.selection.entropy import Discrete
from hpcfs.selection.ranking import Pointers, one_round, slice_columns, top_columns
from hpcfs.selection.result import NOBODY, Round
from hpcfs.selection.task import TIE, Task
from hpcfs.selection.univariate import telling_values

Explain = Callable[[Ints], tuple[Ints, Ints]]
"""From features to their telling categories, and the classes that they point to. Collective."""


def rounds(dataset: Dataset, task: Task, world: World) -> Iterator[Round]:
    """Deliver the columns, and return the rounds to come."""
    prepare = _presence if dataset.kind == "text" else _binned
    features, piece, candidates, explain = prepare(dataset, task, world)
    if task.criterion not in ("ig", "pmi"):
        return _greedy(features, piece, candidates, explain, task, world)
    score = information_gain if task.criterion == "ig" else pointwise_information
    scores = world.concatenate(score(features))
    top = top_columns(scores, candidates, task)
    categories, points_to = explain(top)
    return one_round(top, categories, scores[top], points_to, task)


def information_gain(features: Discrete) -> Floats:
    """Return I(j;Y)."""
    return np.maximum(features.entropy() - features.entropy(given_class=True), 0)


def pointwise_information(features: Discrete) -> Floats:
    """Return the largest log(P(c | level) / P(c)), over the classes and each feature's levels."""
    moments = features.by_class
    cells, best = moments.cells, np.ones(moments.width)
    holding = moments.by_column(cells.nonzeros)[cells.column]
    lift = cells.nonzeros * len(features.y) / (holding * moments.cell_size)
    np.maximum.at(best, cells.column, lift)
    return np.log(features.by_feature(np.maximum, best))


def bin_table(table: Dataset, bins: int, world: World) -> tuple[Floats, Ints]:
    """Return each cell's level, from 1, and each column's count of levels. Missing is the last."""
    X = np.asarray(table.X)
    low = world.reduce(np.fmin.reduce(X, axis=0, initial=np.inf), "min")
    span = world.reduce(np.fmax.reduce(X, axis=0, initial=-np.inf), "max") - low
    levels = np.minimum(np.floor(bins * ((X - low) / np.where(span > 0, span, 1))), bins - 1)
    counts = np.full(table.n_features, bins)
    for column, values in table.preparation.categories.items():
        levels[:, column], counts[column] = X[:, column], len(values)
    return np.where(np.isnan(X), counts, levels) + 1, counts + 1


def _presence(
    text: Dataset, task: Task, world: World
) -> tuple[Discrete, Piece, Candidates, Explain]:
    rows = Rows.of(text.X)
    candidates = own_columns(rows, text.n_features, task, world)
    part = slice_columns(rows, text.y, candidates, world)
    features = Discrete(part.rows, np.arange(part.width + 1), True, part.y, len(text.classes))
    pointers = Pointers(part.piece, features.by_class, world)

    def explain(chosen: Ints) -> tuple[Ints, Ints]:
        return np.full(len(chosen), NUMERIC), pointers.of(chosen)

    return features, part.piece, candidates, explain


def _binned(
    table: Dataset, task: Task, world: World
) -> tuple[Discrete, Piece, Candidates, Explain]:
    # As infinity, a missing cell equals another missing cell and nothing else.
    comparable = Rows.of(np.nan_to_num(table.X, nan=np.inf))
    candidates = own_columns(comparable, table.n_features, task, world)
    del comparable
    category, points_to = telling_values(table, task, world)
    levels, counts = bin_table(table, task.scoring.bins, world)
    piece, rows, y = slice_columns(Rows.of(levels), table.y, candidates, world)
    first_item = np.concatenate([[0], np.cumsum(counts[piece.start : piece.stop])])
    items = rows._replace(indices=(first_item[rows.indices] + rows.data - 1).astype(np.int32))
    features = Discrete(items, first_item, False, y, len(table.classes))
    return features, piece, candidates, lambda chosen: (category[chosen], points_to[chosen])


def _greedy(
    features: Discrete,
    piece: Piece,
    candidates: Candidates,
    explain: Explain,
    task: Task,
    world: World,
) -> Iterator[Round]:
    """Yield the rounds of mRMR, JMI or CMIM, keeping a running sum or minimum over S."""
    owners, settled = candidates.plan(1, world), task.settled
    eligible = candidates.eligible[piece.start : piece.stop].copy()
    entropy, relevance = features.entropy(), information_gain(features)
    running = np.full(len(entropy), np.inf if task.criterion == "cmim" else 0.0)
    if task.working is not None:
        running = task.working[piece.start : piece.stop]
        eligible[np.isin(np.arange(piece.start, piece.stop), settled[: task.skipped])] = False
    for done in range(task.skipped, min(task.k, candidates.count_features())):
        scores = running if done else relevance
        if done and task.criterion == "mrmr":
            scores = relevance - running / done
        if done < len(settled):
            winner = settled[done]
        else:
            winner = _best(np.where(eligible, scores, -np.inf), piece, world)
        owner = next(other.rank for other in owners if winner < other.stop)
        news: Any = None
        if world.rank == owner:
            place = winner - piece.start
            eligible[place] = False
            news = features.levels(place), scores[place], relevance[place]
        levels, score, its_relevance = world.broadcast(news, owner)

        given_winner = features.entropy(levels)
        if task.criterion == "mrmr":
            running = running + (entropy - given_winner)
        else:
            added = given_winner - features.entropy(levels, given_class=True)
            is_jmi = task.criterion == "jmi"
            running = running + its_relevance + added if is_jmi else np.minimum(running, added)
        (category,), (points_to,) = explain(np.array([winner]))
        named = NOBODY if done < len(settled) else winner
        yield Round(winner, category, score, points_to, named, partial(world.concatenate, running))


def _best(scores: Floats, piece: Piece, world: World) -> int:
    """Return the lowest column of any rank that is tied with the best."""
    best = world.reduce(scores.max(initial=-np.inf, keepdims=True), "max")
    tied = piece.start + np.flatnonzero(scores >= best - TIE)
    return int(world.reduce(tied.min(initial=np.iinfo(np.int64).max, keepdims=True), "min")[0])
