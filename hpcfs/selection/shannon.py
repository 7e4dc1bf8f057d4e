"""The criteria that count: ig, pmi, mrmr, jmi and cmim, on presence or on a table's bins."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hpcfs.core.arrays import Floats, Ints
from hpcfs.core.csr import Csr
from hpcfs.data.dataset import Dataset
from hpcfs.data.number_target import NumberTarget
from hpcfs.data.preparation import NUMERIC
from hpcfs.data.targets import Target
from hpcfs.parallel.exchange import Piece
from hpcfs.parallel.world import World
from hpcfs.selection.candidates import Candidates, own_candidates, text_candidates
from hpcfs.selection.discrete import Discrete
from hpcfs.selection.discrete.listed import BOTH, ListedFeatures
from hpcfs.selection.discrete.tallies import Tallies
from hpcfs.selection.numbers import deliver_slice, numbers_of
from hpcfs.selection.protocol import TIE, Round, Task
from hpcfs.selection.relation import relation_of
from hpcfs.selection.response import Response, response_of
from hpcfs.selection.univariate import telling_categories
from hpcfs.selection.usable import take_census

Explain = Callable[[Ints], tuple[Ints, Ints]]
"""From features to their telling categories, and the labels that they point to. Collective."""


class _Delivered(NamedTuple):
    """This rank's piece of the columns, as discrete features."""

    features: Discrete
    piece: Piece
    candidates: Candidates
    explain: Explain
    counted: Response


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


def information_gain(features: Discrete | Tallies) -> Floats:
    """Return I(j;Y)."""
    return np.maximum(features.class_information(), 0)


def pointwise_information(features: Discrete | Tallies) -> Floats:
    """Return the largest log(P(c | level) / P(c)), over the classes and each feature's levels."""
    return np.log(features.largest_lifts())


def _deliver(dataset: Dataset, task: Task, world: World) -> _Delivered:
    return (_presence if dataset.kind == "text" else _binned)(dataset, task, world)


def _counted(target: Target, response: Response, task: Task, world: World) -> Response:
    """Return the labels that rows are counted by: the target's own, or a number's bins."""
    if not isinstance(target, NumberTarget):
        return response
    from hpcfs.selection.discrete.binning import binned_target

    return binned_target(target, response, task.options, world)


def _presence(text: Dataset, task: Task, world: World) -> _Delivered:
    candidates, whole = text_candidates(text.X, task, world), response_of(text.target, world)
    piece, rows, response = deliver_slice(Csr.of(text.X), candidates.nonzeros, whole, world)
    counted = _counted(text.target, whole, task, world).take(np.arange(rows.n_rows))
    first_item, roles = np.arange(piece.width + 1), np.full(piece.width, BOTH, np.uint8)
    features = ListedFeatures(rows, first_item, roles, counted.y, counted.n_classes)
    relation = relation_of(piece, rows, response, features.by_class if whole.is_plain else None)

    def explain(chosen: Ints) -> tuple[Ints, Ints]:
        return np.full(len(chosen), NUMERIC), relation.points_to(chosen, world)

    return _Delivered(features, piece, candidates, explain, counted)


def _binned(table: Dataset, task: Task, world: World) -> _Delivered:
    from hpcfs.selection.discrete.binning import binned

    numbers = numbers_of(table, task, world)
    category, favoured = telling_categories(numbers, world)
    whole = _counted(table.target, numbers.response, task, world)
    if kept := numbers.delivered:
        # Plain numbers have the same constants and copies as their view.
        piece, candidates = kept.piece, numbers.candidates
        counted = whole.take(np.arange(len(kept.y)))
        features, _ = binned(table, piece, kept.X, whole, task.options, world)
    else:
        del numbers
        census = take_census(table.X, world)
        rows = table.X if isinstance(table.X, np.ndarray) else Csr.of(table.X)
        piece, rows, counted = deliver_slice(rows, census.nonzeros, whole, world)
        features, n_levels = binned(table, piece, rows, whole, task.options, world)
        candidates = own_candidates(census, n_levels > 1, task)
    return _Delivered(
        features, piece, candidates, lambda top: (category[top], favoured[top]), counted
    )


def _ranked(
    score: Callable[[Discrete | Tallies], Floats], dataset: Dataset, task: Task, world: World
) -> Iterator[Round]:
    features, _, candidates, explain, counted = _deliver(dataset, task, world)
    if counted.is_plain:
        own = score(features)
    else:
        assert isinstance(features, ListedFeatures)
        own = score(Tallies(features, counted))
    scores = world.concatenate(own)
    top = candidates.top(scores, task)
    return iter([Round(top, scores[top], *explain(top))])


def _greedy(rule: _GreedyRule, dataset: Dataset, task: Task, world: World) -> Iterator[Round]:
    # Not a generator itself, which would keep hold of the dataset.
    return _rounds(rule, _deliver(dataset, task, world), task, world)


def _rounds(rule: _GreedyRule, delivered: _Delivered, task: Task, world: World) -> Iterator[Round]:
    """Yield the rounds, of which the first takes the best I(j;Y)."""
    features, piece, candidates, explain, _ = delivered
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
