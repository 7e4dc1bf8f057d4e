"""The subsets' vote, and guessing its next winners by playing the rounds on a shortlist alone."""

import numpy as np

from hpcfs.core.arrays import Floats, Ints
from hpcfs.data.folds import deal_by_class
from hpcfs.data.targets import Target
from hpcfs.parallel.world import World
from hpcfs.selection.protocol import TIE
from hpcfs.selection.renyi.gaussians import information
from hpcfs.selection.renyi.regression import ShortlistStatistics


def deal_rows(target: Target, subsets: int, world: World) -> Ints:
    """Return the subset of every rank's rows: they are sorted by stratum, and dealt out."""
    if subsets == 1:
        return np.zeros(world.total(target.n_rows), np.int32)
    return deal_by_class(world.concatenate(target.strata(world)), subsets)


def lowest_best(scores: Floats) -> Ints:
    """Return the first position along the last axis that is tied with the best."""
    return (scores >= scores.max(axis=-1, keepdims=True) - TIE).argmax(axis=-1)


def winning_subset(nominees: Ints, information: Floats, own_voters: bool) -> int:
    """Return a subset whose nominee wins: most votes, then most information, then lowest index.

    `information[a, b]` is what subset a scores the nominee of subset b. It is summed over all
    subsets, or with `own_voters` over those that voted for the nominee.
    """
    if len(nominees) == 1:
        return 0
    agree = nominees[:, np.newaxis] == nominees
    votes = agree.sum(axis=0)
    totals = information.sum(axis=0, where=agree if own_voters else True)
    totals[votes < votes.max()] = -np.inf
    by_index = nominees.argsort()
    return int(by_index[lowest_best(totals[by_index])])


def look_ahead(
    statistics: ShortlistStatistics,
    feature: Ints,
    given: Ints,
    rounds: int,
    ridge: float,
    own_voters: bool,
) -> tuple[Ints, Floats]:
    """Return up to `rounds` winners, starting with those `given`, as places in the shortlist.

    Also returns the Cholesky factor of their covariance, as subsets × models × picks × picks.
    Columns of one `feature` rule each other out.
    """
    variance = statistics.covariance.diagonal(axis1=2, axis2=3)
    log_determinants = statistics.log_determinants[..., np.newaxis]
    log_prior = statistics.log_prior[:, np.newaxis]
    factor = np.zeros((*variance.shape, rounds))
    penalty = np.zeros(len(feature))
    picks: list[int] = []
    for done in range(min(rounds, len(set(feature.tolist())))):
        variance = np.maximum(variance, ridge)
        extended = log_determinants + np.log(variance)
        if done < len(given):
            pick = given[done]
        else:
            scores = information(extended.mT, log_prior) + penalty
            nominees = lowest_best(scores)
            pick = nominees[winning_subset(nominees, scores[:, nominees], own_voters)]
        picks.append(pick)
        penalty[feature == feature[pick]] = -np.inf

        pivot = np.sqrt(variance[..., pick, np.newaxis])
        column = (statistics.covariance[:, :, pick] - np.matvec(factor, factor[:, :, pick])) / pivot
        column[..., pick] = pivot[..., 0]
        factor[..., done] = column
        variance = variance - column * column
        log_determinants = extended[..., pick, np.newaxis]
    return np.array(picks), np.tril(factor[:, :, picks, : len(picks)])
