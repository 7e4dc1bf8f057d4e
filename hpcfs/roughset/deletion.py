"""Backward deletion: drop, in order of choice, each column that the reduct can spare."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from hpcfs.core.arrays import Ints
from hpcfs.roughset.finder import Finder, shuffled
from hpcfs.roughset.result import UNPROVEN, SearchState
from hpcfs.roughset.significance import growing_runs, losses_without

_DELETION_GROUPS = 12
"""Few columns are screened together, since a search for one witness usually ends early."""


def delete_columns(
    finder: Finder, search: SearchState, proofs: Mapping[int, int], count_losses: bool = False
) -> Iterator[SearchState]:
    """Yield the state after each column examined, in order of choice.

    `proofs` holds witnesses that are known to be good, whose columns need no search. With
    `count_losses`, the state gets each column's `losses` unless one is deleted.
    """
    kept, witnesses = list(search.kept), list(search.witnesses)
    remaining = kept[len(witnesses) :]
    search, weighed = _weigh(finder, search, without(search.forward or kept, proofs), count_losses)
    settled = weighed | dict(proofs) | dict.fromkeys(search.included, UNPROVEN)
    doubted = without(remaining, settled)
    rows = shuffled(np.flatnonzero(search.positive)) if doubted else np.empty(0, np.int64)
    suspects = _rows_at_risk(finder, kept, doubted, rows, len(kept) // _DELETION_GROUPS)
    for column in remaining:
        if column in settled:
            witnesses.append(settled[column])
        else:
            # A classic search may have stopped short, and then keeps what it reached.
            to_spare, at_risk = max(search.surplus, 0), next(suspects)
            at_risk = at_risk[search.positive[at_risk]]
            lost = _first_lost(finder, without(kept, [column]), at_risk, to_spare)
            if len(lost) > to_spare:
                witnesses.append(UNPROVEN if search.tolerance else int(lost[0]))
            else:
                kept.remove(column)
                positive = search.positive.copy()
                positive[lost] = False
                search = replace(search, positive=positive, losses=())
        yield replace(search, kept=tuple(kept), witnesses=tuple(witnesses), deleting=True)


def _weigh(
    finder: Finder, search: SearchState, doubted: list[int], count_losses: bool
) -> tuple[SearchState, dict[int, int]]:
    """Return witnesses of the columns that are needed even beside all those that were chosen.

    Deleting others only makes them more so.
    """
    to_spare, chosen = max(search.surplus, 0), search.forward or search.kept
    lost = losses_without(
        finder, chosen, doubted, search.positive, math.inf if count_losses else to_spare
    )
    if count_losses and tuple(doubted) == search.kept:
        search = replace(search, losses=tuple(lost.rows.tolist()))
    needed = np.flatnonzero(lost.rows > to_spare)
    return search, {
        doubted[at]: UNPROVEN if search.tolerance else int(lost.witness[at]) for at in needed
    }


def _rows_at_risk(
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
    yield from _rows_at_risk(finder, kept, group[:half], rows, most)
    yield from _rows_at_risk(finder, kept, group[half:], rows, most)


def without(columns: Sequence[int], left_out: Iterable[int]) -> list[int]:
    gone = set(left_out)
    return [column for column in columns if column not in gone]


def _first_lost(finder: Finder, columns: list[int], rows: Ints, to_spare: int) -> Ints:
    """Return the rows that have a foe, stopping early once they are more than `to_spare`."""
    lost = rows[:0]
    for run in growing_runs(rows, to_spare):
        lost = np.append(lost, finder.in_conflict(columns, run))
        if len(lost) > to_spare:
            break
    return lost
