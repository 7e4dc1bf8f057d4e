"""The rounds of Rényi selection, many to each pass over the data.

A round needs one pass to condition every candidate on the last winner, and a pass can serve
`LANES` rounds for little more than the cost of one. So rank 0 guesses the next winners from a
shortlist, a sweep conditions all candidates on the guesses, and the subsets vote on every round
as if the guesses before it were right. Rounds are kept up to the first wrong guess, where the
vote has the true winner. Guesses decide the speed, and never the result.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hpcfs.core.arrays import Floats, Ints, order_by_class
from hpcfs.core.csr import Csr
from hpcfs.core.errors import InputError
from hpcfs.data.dataset import Dataset
from hpcfs.data.numeric import has_rare_columns
from hpcfs.data.row_weights import RowWeights
from hpcfs.parallel.exchange import Piece
from hpcfs.parallel.sums import column_sums
from hpcfs.parallel.world import World
from hpcfs.selection.candidates import Candidates
from hpcfs.selection.numbers import Numbers, numbers_of
from hpcfs.selection.protocol import TIE, Round, Task
from hpcfs.selection.renyi import voting
from hpcfs.selection.renyi.gaussians import Gaussians
from hpcfs.selection.renyi.kernels import LANES, sum_squares
from hpcfs.selection.renyi.layout import Layout
from hpcfs.selection.renyi.piece import NO_COLUMN, PieceScores, by_ratio
from hpcfs.selection.renyi.products import Shortlist
from hpcfs.selection.renyi.regression import Regression, ShortlistStatistics
from hpcfs.selection.response import Response

MOST_ROUNDS = 20_000
"""Each subset keeps at least two k × k factors, 6 GiB at this k."""
SHORTLIST = range(24, 65)
"""Its length grows after a wrong guess, and shrinks slowly after a sweep without one."""
MOST_SAVED_VARIANCES = 1 << 24
"""Every rank holds a checkpoint's variances for a moment: 128 MiB at most."""

RARE_UNITS_SHARE = 0.2
"""In a table with at most this share of non-zeros, a column's unit allows for its rarity."""
_LEAST_RIDGE = 1e-10
"""A smaller ridge, against a variance of 1, is lost in rounding."""


class Vote(NamedTuple):
    winner: int
    score: float
    nominees: Ints


def by_renyi(dataset: Dataset, task: Task, world: World) -> Iterator[Round]:
    """Deliver the subsets, and return the rounds to come."""
    numbers = numbers_of(dataset, task, world)
    candidates, response = numbers.candidates, numbers.response
    models = Gaussians if response.has_classes else _label_models(dataset, task)
    k = min(task.k, candidates.count_features())
    if k > MOST_ROUNDS:
        raise InputError(
            f"Rényi selection chooses at most {MOST_ROUNDS:,} features; "
            "lower `k=`, or rank them with `criterion=anova`"
        )
    if not k:
        return iter(())
    factor, unit = _units(dataset, numbers, world)
    # ridge = smoothing · √subsets / rows, in units of a typical value's square.
    strength = task.options.smoothing_in_force * (np.sqrt(task.subsets) / response.weight)
    ridge = float(np.clip(max(strength, _LEAST_RIDGE) * unit, 1e-300, 1e300))
    subset_of, pooling = (
        voting.deal_rows(dataset.target, task.subsets, world),
        task.options.pooling_in_force,
    )
    hands = np.split(order_by_class(subset_of), np.bincount(subset_of).cumsum()[:-1])
    gaussians = [models.of(response.take(rows), pooling, ridge) for rows in hands]
    subset_of = subset_of[world.own_rows(dataset.n_rows)]

    plan, laid_out = Layout(numbers, factor, subset_of, gaussians, k, world).pieces()
    pieces = [
        PieceScores(piece, Regression(gaussians[piece.subset], products, k), candidates.eligible)
        for piece, products in laid_out
    ]
    rounds = _RenyiRounds(
        task, k, candidates, response, gaussians[0].count, ridge, plan, pieces, world
    )
    # The leaders change quickly in a table of few rows and many columns. And there, the products
    # among √width columns cost only as much as one column's with all. Pooled ones are cheapest.
    width = 0 if isinstance(numbers.rows, Csr) else len(numbers.scale)
    least = int((2 if pooling == 1 else 1) * math.sqrt(width * min(width / len(response.y), 1)))
    return rounds.rounds(max(least, SHORTLIST[0]), max(least, SHORTLIST[-1]))


def _label_models(dataset: Dataset, task: Task) -> type[Gaussians]:
    from hpcfs.selection.renyi.label_gaussians import LabelGaussians

    if task.options.classic or task.options.pooling_in_force < 1:
        option = "classic=" if task.options.classic else "pooling="
        raise InputError(
            f"`{option}` gives each class its own covariance, and the label is "
            f"{dataset.target.form}, not classes; drop it"
        )
    return LabelGaussians


def _units(dataset: Dataset, numbers: Numbers, world: World) -> tuple[Floats | None, float]:
    """Return what brings each of a table's columns to one unit, and the square of that unit."""
    if numbers.profile is None:
        return None, _mean_square(
            Csr.of(dataset.X), RowWeights.of(dataset.target, world).own, world
        )
    figures = numbers.profile.figures
    factor = numbers.scale / np.where(figures.deviation > 0, figures.deviation, np.inf)
    if has_rare_columns(dataset, world, RARE_UNITS_SHARE):
        # A rare column has little variance, which alone would give it no ridge to speak of.
        factor *= np.sqrt(figures.nonzeros / numbers.profile.weight)
    return factor, 1.0


def _mean_square(rows: Csr, weights: Floats | None, world: World) -> float:
    """Return the mean square of all ranks' non-zeros."""
    squares = np.zeros(rows.n_rows)
    sum_squares(rows, squares)
    if weights is None:
        shares: Floats | float = 1 / world.total(len(rows.data))
    else:
        shares = weights / column_sums((weights * np.diff(rows.indptr))[:, np.newaxis], world)
    return column_sums((squares * shares)[:, np.newaxis], world)[0]


@dataclass(frozen=True)
class _RenyiRounds:
    """One rank's part in the rounds. Every method is collective."""

    task: Task
    k: int
    candidates: Candidates
    response: Response
    n_models: int
    ridge: float
    plan: list[Piece]
    pieces: list[PieceScores]
    world: World

    def rounds(self, shortest: int, longest: int) -> Iterator[Round]:
        feature, category = self.candidates.feature, self.candidates.category
        forced = self._forced_columns()
        done, length = self.task.first_round, shortest
        if self.task.resume_state is not None:
            self._restore(forced[:done], self.task.resume_state)
        next_vote = self._vote(forced[done : done + 1])[0]
        while done < self.k:
            given = forced[done : done + LANES] or [next_vote.winner]
            shortlist = self._shortlist(given, length)
            picks, factors, points_to = self._guess(shortlist, given, min(LANES, self.k - done))
            guesses = shortlist[picks]
            for scores in self.pieces:
                scores.sweep(picks, factors[scores.piece.subset], self._excluded_ranges(guesses))

            votes = [next_vote, *self._vote(forced[done + 1 : done + 1 + LANES])]
            kept, explained = 0, self._explained(len(guesses))
            while kept < len(guesses) and guesses[kept] == votes[kept].winner:
                winner, score, nominees = votes[kept]
                chosen = feature[winner], score, category[winner], points_to[kept]
                state = partial(self._variances, kept)
                yield Round(*chosen, feature[nominees], state, explained[kept])
                kept += 1
            for scores in self.pieces:
                scores.accept(kept)
            next_vote, done = votes[kept], done + kept
            length += -2 if kept == len(guesses) else LANES
            length = min(max(length, shortest), longest)

    def _explained(self, count: int) -> Floats:
        """Return the share of the target's variance that each guess adds, as the subsets' mean."""
        shares = np.zeros((self.task.subsets, count))
        for scores in self.pieces:
            shares[scores.piece.subset] = scores.regression.explained
        return self.world.reduce(shares, "max").mean(axis=0)

    def _excluded_ranges(self, columns: Ints | list[int]) -> Ints:
        """Return the start and stop of the columns that each of these rules out."""
        feature = self.candidates.feature
        return np.searchsorted(feature, feature[columns][:, np.newaxis] + [0, 1])

    def _variances(self, lane: int) -> Floats | None:
        """Return subsets × columns × models of conditional variances, unless they are too many."""
        shape = self.task.subsets, len(self.candidates.feature), self.n_models
        if math.prod(shape) > MOST_SAVED_VARIANCES:
            return None
        variances = np.zeros(shape)
        for scores in self.pieces:
            scores.save_variances(lane, variances[scores.piece.subset])
        return self.world.reduce(variances, "max")

    def _restore(self, chosen: list[int], variances: Floats) -> None:
        """Factor the chosen columns again, which takes no pass over the candidates."""
        for first in range(0, len(chosen), LANES):
            given = chosen[first : first + LANES]
            picks, factors, _ = self._guess(np.sort(given), given, len(given))
            for scores in self.pieces:
                scores.skip(picks, factors[scores.piece.subset], self._excluded_ranges(given))
        for scores in self.pieces:
            scores.restore_variances(variances[scores.piece.subset])

    def _forced_columns(self) -> list[int]:
        """Return the scored column of each forced round; an included feature takes its best."""
        start, columns = self.task.start, []
        for place, feature in enumerate(self.task.forced_columns):
            span = self.candidates.of_feature(feature)
            if start is not None and place < len(start.columns):
                columns.append(span.start + max(start.categories[place], 0))
            else:
                values = np.arange(span.start, span.stop)
                scores = self._information(values, np.zeros_like(values))
                columns.append(values[voting.lowest_best(scores.sum(axis=0))])
        return columns

    def _shortlist(self, given: list[int], length: int) -> Ints:
        """Return the given columns and the leaders of every subset, ascending."""
        if len(given) == LANES:
            return np.sort(given)
        # Subsets share many leaders, so each may name more than its part.
        each = max(2 * length // (self.task.subsets + 1), 1)
        found = defaultdict(list)
        mine = [(scores.piece.subset, scores.leaders(each)) for scores in self.pieces]
        for theirs in self.world.allgather(mine):
            for subset, leaders in theirs:
                found[subset].append(leaders)
        shortlist = [np.array(given)]
        for subset in range(min(self.task.subsets, 2 * length)):
            columns, ratios = map(np.concatenate, zip(*found[subset], strict=True))
            shortlist.append(columns[by_ratio(columns, ratios)[:each]])
        return np.unique(np.concatenate(shortlist))

    def _guess(self, shortlist: Ints, given: list[int], count: int) -> tuple[Ints, Floats, Ints]:
        """Have rank 0 guess winners; return their places, factors and the labels they point to."""
        mine = []
        for scores, products in zip(self.pieces, self._share(shortlist), strict=True):
            scores.regression.regress_shortlist(products)
            if scores.piece.start == 0:
                mine.append(scores.regression.shortlist_statistics())
        gathered = [statistics for theirs in self.world.gather(mine) for statistics in theirs]
        guessed: Any = None
        if self.world.is_root:
            joined = ShortlistStatistics(*map(np.array, zip(*gathered, strict=True)))
            feature, first = self.candidates.feature[shortlist], np.searchsorted(shortlist, given)
            classic = self.task.options.classic
            picks, factors = voting.look_ahead(joined, feature, first, count, self.ridge, classic)
            guessed = picks, factors, self.response.points_to(joined.sums[:, picks].sum(axis=0))
        return self.world.broadcast(guessed)

    def _share(self, shortlist: Ints) -> list[Shortlist]:
        """Give each piece the whole shortlist on its subset's rows, from the subset's pieces."""
        mine = {scores.piece.subset: scores.shortlist_products(shortlist) for scores in self.pieces}
        if len(self.plan) == self.task.subsets:
            return list(mine.values())
        parcels: list[dict[int, Shortlist]] = [{} for _ in range(self.world.size)]
        for piece in self.plan:
            if piece.subset in mine:
                parcels[piece.rank][piece.subset] = mine[piece.subset]
        arrived = self.world.alltoall(parcels)
        return [Shortlist.joined([got[s] for got in arrived if s in got]) for s in mine]

    def _vote(self, forced: list[int]) -> list[Vote]:
        """Hold the vote of every lane. The first lanes' winners may be forced."""
        best = np.zeros((self.task.subsets, LANES))
        for scores in self.pieces:
            best[scores.piece.subset] = scores.best_ratios()
        best = self.world.reduce(best, "max")
        tied = np.where(best > 0, best * np.exp(-2 * TIE), np.inf)

        nominees = np.full((LANES, self.task.subsets), NO_COLUMN)
        mine = [(s.piece.subset, s.first_reaching(tied[s.piece.subset])) for s in self.pieces]
        for theirs in self.world.allgather(mine):
            for subset, columns in theirs:
                np.minimum(nominees[:, subset], columns, out=nominees[:, subset])
        nominees[: len(forced)] = np.array(forced)[:, np.newaxis]

        information = self._information(nominees, np.arange(LANES)[:, np.newaxis])
        means = information.mean(axis=0)
        votes, classic = [], self.task.options.classic
        for lane, named in enumerate(nominees):
            subset = voting.winning_subset(named, information[:, lane], classic)
            votes.append(Vote(named[subset], means[lane, subset], named))
        return votes

    def _information(self, columns: Ints, lanes: Ints) -> Floats:
        """Return every subset's score of columns in their lanes, along a new first axis."""
        found = np.zeros((self.task.subsets, *columns.shape))
        for scores in self.pieces:
            found[scores.piece.subset] = scores.information(columns, lanes)
        return self.world.reduce(found)
