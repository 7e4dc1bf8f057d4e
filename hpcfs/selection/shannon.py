"""The criteria that count: ig, pmi, mrmr, jmi and cmim, on presence or on a table's bins."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hpcfs.core.arrays import Floats, Ints, starts
from hpcfs.core.csr import Csr
from hpcfs.data.dataset import Dataset
from hpcfs.data.numeric import NUMERIC
from hpcfs.parallel.exchange import Piece
from hpcfs.parallel.world import World
from hpcfs.selection.candidates import Candidates, own_columns
from hpcfs.selection.entropy import Discrete, Levels
from hpcfs.selection.protocol import TIE, Round, Task
from hpcfs.selection.univariate import points_to, points_to_by_column

Explain = Callable[[Ints], tuple[Ints, Ints]]
"""From features to their telling categories, and the classes that they point to. Collective."""


class _Delivered(NamedTuple):
    """This rank's piece of the columns, as discrete features."""

    features: Discrete
    piece: Piece
    candidates: Candidates
    explain: Explain


class _GreedyRule(NamedTuple):
    """A greedy criterion, as one running figure for each candidate j over the chosen features s."""

    start: float
    update: Callable[[Floats, "_Pair"], Floats]
    """Takes in the newest s."""
    score: Callable[[Floats, Floats, int], Floats] = lambda running, relevance, done: running


class _Pair(NamedTuple):
    """The informations of every candidate j together with one chosen feature s."""

    features: Discrete
    entropy: Floats
    """H(j)."""
    levels: Levels
    relevance: float
    """I(s;Y)."""

    def redundancy(self) -> Floats:
        """Return I(j;s)."""
        return self.entropy - self.features.entropy(self.levels)

    def added(self) -> Floats:
        """Return I(j;Y|s)."""
        entropy = self.features.entropy
        return entropy(self.levels) - entropy(self.levels, given_class=True)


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


def _deliver(dataset: Dataset, task: Task, world: World) -> _Delivered:
    return (_presence if dataset.kind == "text" else _binned)(dataset, task, world)


def _presence(text: Dataset, task: Task, world: World) -> _Delivered:
    rows = Csr.of(text.X)
    candidates = own_columns(rows, text.n_features, task, world)
    piece, rows, y = candidates.deliver_columns(rows, text.classes.y, world)
    first_item = np.arange(piece.stop - piece.start + 1)
    features = Discrete(rows, first_item, True, y, len(text.classes.names))

    def explain(chosen: Ints) -> tuple[Ints, Ints]:
        return np.full(len(chosen), NUMERIC), points_to(chosen, piece, features.by_class, world)

    return _Delivered(features, piece, candidates, explain)


def _binned(table: Dataset, task: Task, world: World) -> _Delivered:
    # As infinity, a missing cell equals another missing cell and nothing else.
    comparable = Csr.of(np.nan_to_num(table.X, nan=np.inf))
    candidates = own_columns(comparable, table.n_features, task, world)
    del comparable
    category, favoured = points_to_by_column(table, task, world)
    levels, counts = bin_table(table, task.options.bins, world)
    piece, rows, y = candidates.deliver_columns(Csr.of(levels), table.classes.y, world)
    first_item = starts(counts[piece.start : piece.stop])
    items = rows._replace(indices=(first_item[rows.indices] + rows.data - 1).astype(np.int32))
    features = Discrete(items, first_item, False, y, len(table.classes.names))
    return _Delivered(features, piece, candidates, lambda top: (category[top], favoured[top]))


def _ranked(
    score: Callable[[Discrete], Floats], dataset: Dataset, task: Task, world: World
) -> Iterator[Round]:
    features, _, candidates, explain = _deliver(dataset, task, world)
    scores = world.concatenate(score(features))
    top = candidates.top(scores, task)
    return iter([Round(top, scores[top], *explain(top))])


def _greedy(rule: _GreedyRule, dataset: Dataset, task: Task, world: World) -> Iterator[Round]:
    # Not a generator itself, which would keep hold of the dataset.
    return _rounds(rule, _deliver(dataset, task, world), task, world)


def _rounds(rule: _GreedyRule, delivered: _Delivered, task: Task, world: World) -> Iterator[Round]:
    """Yield the rounds, of which the first takes the best I(j;Y)."""
    features, piece, candidates, explain = delivered
    owners, forced = candidates.plan(1, world), task.forced_columns
    eligible = candidates.eligible[piece.start : piece.stop].copy()
    entropy, relevance = features.entropy(), information_gain(features)
    running = np.full(len(entropy), rule.start)
    if task.resume_state is not None:
        running = task.resume_state[piece.start : piece.stop]
        eligible[np.isin(np.arange(piece.start, piece.stop), forced[: task.first_round])] = False
    for done in range(task.first_round, min(task.k, candidates.count_features())):
        scores = rule.score(running, relevance, done) if done else relevance
        if done < len(forced):
            winner = forced[done]
        else:
            winner = _best(np.where(eligible, scores, -np.inf), piece, world)
        owner = next(other.rank for other in owners if winner < other.stop)
        news: Any = None
        if world.rank == owner:
            place = winner - piece.start
            eligible[place] = False
            news = features.levels(place), scores[place], relevance[place]
        levels, score, its_relevance = world.broadcast(news, owner)

        running = rule.update(running, _Pair(features, entropy, levels, its_relevance))
        (category,), (favoured,) = explain(np.array([winner]))
        yield Round(winner, score, category, favoured, None, partial(world.concatenate, running))


def _best(scores: Floats, piece: Piece, world: World) -> int:
    """Return the lowest column of any rank that is tied with the best."""
    best = world.reduce(scores.max(initial=-np.inf, keepdims=True), "max")
    tied = piece.start + np.flatnonzero(scores >= best - TIE)
    return int(world.reduce(tied.min(initial=np.iinfo(np.int64).max, keepdims=True), "min")[0])


# mRMR scores by I(j;Y) − mean I(j;s), JMI by Σ I(j,s;Y), and CMIM by min I(j;Y|s).
_MRMR = _GreedyRule(
    0.0,
    lambda running, pair: running + pair.redundancy(),
    lambda running, relevance, done: relevance - running / done,
)
_JMI = _GreedyRule(0.0, lambda running, pair: running + pair.relevance + pair.added())
_CMIM = _GreedyRule(np.inf, lambda running, pair: np.minimum(running, pair.added()))

by_ig, by_pmi = partial(_ranked, information_gain), partial(_ranked, pointwise_information)
by_mrmr, by_jmi, by_cmim = partial(_greedy, _MRMR), partial(_greedy, _JMI), partial(_greedy, _CMIM)
