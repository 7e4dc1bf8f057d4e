"""Sharing out rows that are in several strata at once, or that must stay with their group."""

import numpy as np
from scipy.sparse import csc_array

from hpcfs.core.arrays import Floats, Ints, starts
from hpcfs.core.errors import InputError

_NO_PART = -1


def spread_rows(marks: csc_array, shares: Floats, seed: int, keeps_one: bool) -> Ints:
    """Return each row's part, so that each part has about its share of every column's rows.

    This is iterative stratification: from the rarest column on, the rows that are still free go to
    the parts that most lack that column. With `keeps_one`, part 0 gets a row of every column.
    """
    rng, n_parts = np.random.default_rng(seed), len(shares)
    part, sizes = np.full(marks.shape[0], _NO_PART), np.diff(marks.indptr)
    n_marked = int(np.count_nonzero(np.bincount(marks.indices)))
    room = np.bincount(_in_turn(shares * n_marked, n_marked), minlength=n_parts)
    for column in np.lexsort((rng.random(len(sizes)), sizes)).tolist():
        rows = marks.indices[marks.indptr[column] : marks.indptr[column + 1]]
        if not len(free := rng.permutation(rows[part[rows] == _NO_PART])):
            continue
        has = np.bincount(part[rows] + 1, minlength=n_parts + 1)[1:]
        # Going by the room that is left makes up for all earlier rounding.
        lacks = shares * has.sum() - has + room / room.sum() * len(free)
        places = _in_turn(lacks, len(free), room)
        if keeps_one and not has[0] and places.all():
            places[-1] = 0
        part[free] = places
        room = np.maximum(room - np.bincount(places, minlength=n_parts), 0)
    return np.maximum(part, 0)


def _in_turn(lacks: Floats, count: int, room: Ints | None = None) -> Ints:
    """Give each of `count` rows in turn to the part that lacks most, among those with room."""
    given = np.arange(count)[:, np.newaxis]
    left = lacks - given if room is None else np.where(given < room, lacks - given, -np.inf)
    return np.argsort(-left, axis=None, kind="stable")[:count] % len(lacks)


def balance_groups(
    groups: Ints, rows: Ints, strata: Ints, weight: Floats, shares: Floats, seed: int
) -> Ints:
    """Give whole groups, largest first, to the part that most lacks their strata.

    Each of `rows` is in the stratum beside it, and a row may be listed with several.
    """
    sizes, owners = np.bincount(groups), groups[rows]
    if len(sizes) < len(shares):
        raise InputError(f"`group=` has {len(sizes)} values, too few for {len(shares)} parts")
    bounds = starts(np.bincount(owners, minlength=len(sizes)))
    members = np.split(strata[np.argsort(owners, kind="stable")], bounds[1:-1])
    filled = np.zeros((len(shares), len(weight)))
    part = np.empty(len(sizes), np.int64)
    order = np.lexsort((np.random.default_rng(seed).random(len(sizes)), -sizes))
    for left, group in zip(range(len(order), 0, -1), order, strict=True):
        load = np.bincount(members[group], minlength=len(weight)) * weight
        fullness = (filled + load / 2) @ load / shares + 1e-9 * filled.sum(axis=1)
        empty = ~filled.any(axis=1)
        if empty.sum() == left:
            fullness[~empty] = np.inf
        part[group] = fullness.argmin()
        filled[part[group]] += load
    return part[groups]
