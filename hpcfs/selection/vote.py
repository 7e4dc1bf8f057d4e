"""Splitting the rows into subsets, and counting the subsets' votes."""

import numpy as np

from hpcfs.core.arrays import Floats, Ints
from hpcfs.data.folds import deal_by_class
from hpcfs.parallel.world import World
from hpcfs.selection.task import TIE


def deal_rows(y: Ints, subsets: int, world: World) -> Ints:
    """Return the subset of each row here: rank 0 sorts all rows by class, and deals them out."""
    if subsets == 1:
        return np.zeros(len(y), np.int32)
    blocks = world.gather(y)
    hands: list[Ints] = [y[:0]] * world.size
    if world.is_root:
        subset_of = deal_by_class(np.concatenate(blocks), subsets)
        hands = np.split(subset_of, np.cumsum([len(block) for block in blocks])[:-1])
    return world.alltoall(hands)[0]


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
