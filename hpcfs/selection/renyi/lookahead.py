"""Guessing the next winners, by playing the rounds on a shortlist alone."""

from typing import NamedTuple

import numpy as np

from hpcfs.core.arrays import Floats, Ints
from hpcfs.selection.renyi.gaussians import information
from hpcfs.selection.vote import lowest_best, winning_subset


class ShortlistStatistics(NamedTuple):
    """What one subset knows of the shortlist, or with a first axis, what all subsets do."""

    covariance: Floats
    """Models × columns × columns, given the chosen columns."""
    log_determinants: Floats
    log_prior: Floats
    class_sums: Floats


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
