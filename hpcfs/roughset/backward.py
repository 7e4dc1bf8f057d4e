"""Backward deletion: drop each column that no positive row needs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from hpcfs.core.arrays import Ints
from hpcfs.roughset.finder import Finder, shuffled
from hpcfs.roughset.result import UNPROVEN, Search

_FIRST_QUERIES = 96
_GROUPS = 12
"""Few columns are screened together, since a search for one witness usually ends early."""


def delete_columns(finder: Finder, search: Search, proofs: Mapping[int, int]) -> Iterator[Search]:
    """Yield the state after each column examined, in order of choice.

    `proofs` holds witnesses that are known to be good, whose columns need no search.
    """
    kept, witnesses = list(search.kept), list(search.witnesses)
    settled = dict.fromkeys(search.included, UNPROVEN) | dict(proofs)
    remaining = kept[len(witnesses) :]
    doubted = [column for column in remaining if column not in settled]
    rows = shuffled(np.flatnonzero(search.positive)) if doubted else np.empty(0, np.int64)
    suspects = rows_at_risk(finder, kept, doubted, rows, len(kept) // _GROUPS)
    for column in remaining:
        if column in settled:
            witnesses.append(settled[column])
        elif len(lost := _first_lost(finder, without(kept, [column]), next(suspects))):
            witnesses.append(int(lost[0]))
        else:
            kept.remove(column)
        yield replace(search, kept=tuple(kept), witnesses=tuple(witnesses), deleting=True)


def rows_at_risk(
    finder: Finder, kept: list[int], group: list[int], rows: Ints, most: int
) -> Iterator[Ints]:
    """Yield, for each column of `group`, rows that include all that have a foe without it.

    A row that stays positive without a group of columns needs none of them, so groups of up to
    `most` are screened first. A column may be removed from `kept` when its turn comes.
    """
    if len(group) <= 1:
        yield from [rows] * len(group)
        return
    if len(group) <= most:
        rows = finder.in_conflict(without(kept, group), rows)
    half = len(group) // 2
    yield from rows_at_risk(finder, kept, group[:half], rows, most)
    yield from rows_at_risk(finder, kept, group[half:], rows, most)


def without(columns: Sequence[int], left_out: Sequence[int]) -> list[int]:
    gone = set(left_out)
    return [column for column in columns if column not in gone]


def _first_lost(finder: Finder, columns: list[int], rows: Ints) -> Ints:
    """Return the rows with a foe in the first of ever longer runs of `rows` that has any."""
    start, lost = 0, rows[:0]
    while start < len(rows) and not len(lost):
        stop = start + start // 2 + _FIRST_QUERIES
        lost, start = finder.in_conflict(columns, rows[start:stop]), stop
    return lost
