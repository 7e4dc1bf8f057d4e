"""The criteria that count: ig, pmi, mrmr, jmi and cmim, on presence or on a table's bins."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hpcfs.core.arrays import Floats, Ints
from hpcfs.core.csr import Csr
from hpcfs.data.dataset import Dataset
from hpcfs.data.preparation import NUMERIC
from hpcfs.parallel.exchange import Piece, deliver_columns
from hpcfs.parallel.world import World
from hpcfs.selection.candidates import Candidates, own_candidates, plan_columns, text_candidates
from hpcfs.selection.discrete import Discrete
from hpcfs.selection.discrete.listed import BOTH, ListedFeatures
from hpcfs.selection.numbers import numbers_of
from hpcfs.selection.protocol import TIE, Round, Task
from hpcfs.selection.univariate import points_to, telling_categories
from hpcfs.selection.usable import take_census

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
    levels: Any
    relevance: float
    """I(s;Y)."""

    def redundancy(self) -> Floats:
        """Return I(j;s)."""
        return self.entropy - self.features.entropy(self.levels)

    def added(self) -> Floats:
        """Return I(j;Y|s)."""
        return self.features.class_information(self.levels)


def information_gain(features: Discrete) -> Floats:
    """Return I(j;Y)."""
    return np.maximum(features.class_information(), 0)


def pointwise_information(features: Discrete) -> Floats:
    """Return the largest log(P(c | level) / P(c)), over the classes and each feature's levels."""
    return np.log(features.largest_lifts())


def _deliver(dataset: Dataset, task: Task, world: World) -> _Delivered:
    return (_presence if dataset.kind == "text" else _binned)(dataset, task, world)


def _presence(text: Dataset, task: Task, world: World) -> _Delivered:
    candidates = text_candidates(text.X, task, world)
    plan = plan_columns(text.X, candidates.nonzeros, world)
    piece, rows, y = deliver_columns(Csr.of(text.X), text.classes.y, plan, world)
    first_item, roles = np.arange(piece.width + 1), np.full(piece.width, BOTH, np.uint8)
    features = ListedFeatures(rows, first_item, roles, y, len(text.classes.names))

    def explain(chosen: Ints) -> tuple[Ints, Ints]:
        return np.full(len(chosen), NUMERIC), points_to(chosen, piece, features.by_class, world)

    return _Delivered(features, piece, candidates, explain)


def _binned(table: Dataset, task: Task, world: World) -> _Delivered:
    from hpcfs.selection.discrete.binning import binned

    numbers = numbers_of(table, task, world)
    category, favoured = telling_categories(numbers, world)
    if kept := numbers.delivered:
        # Plain numbers have the same constants and copies as their view.
        piece, candidates = kept.piece, numbers.candidates
        features, _ = binned(table, piece, kept.X, kept.y, task.options, world)
    else:
        del numbers
        census = take_census(table.X, world)
        rows = table.X if isinstance(table.X, np.ndarray) else Csr.of(table.X)
        plan = plan_columns(rows, census.nonzeros, world)
        piece, rows, y = deliver_columns(rows, table.classes.y, plan, world)
        features, n_levels = binned(table, piece, rows, y, task.options, world)
        candidates = own_candidates(census, n_levels > 1, task)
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
    owners, forced = world.allgather(piece), task.forced_columns
    eligible = candidates.eligible[piece.columns].copy()
    entropy, relevance = features.entropy(), information_gain(features)
    running = np.full(len(entropy), rule.start)
    if task.resume_state is not None:
        running = task.resume_state[piece.columns]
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
