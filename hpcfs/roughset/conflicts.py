"""A few foes of each row that is not yet positive, which bound what any column can gain."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hpcfs.core.arrays import Ints, Mask, blocks
from hpcfs.core.jit import kernel
from hpcfs.roughset.finder import Finder, dealt, no_neighbors
from hpcfs.roughset.gaps import gap
from hpcfs.roughset.space import EUCLIDEAN, MANHATTAN, Neighborhood
from hpcfs.roughset.survivors import (
    MOST_FOES,
    STRIP,
    Candidates,
    candidates_of,
    count_survivors,
    list_foes,
    workspace,
)
from hpcfs.roughset.walk import Neighbors

CONFLICT, UNKNOWN, POSITIVE = range(3)
"""What a row would be with one more column. `POSITIVE` is final, as conflicts only shrink."""

LISTED = 40
REFILL_BELOW = 16
_FOES_AT_ONCE = 1 << 17


class FoeLists(NamedTuple):
    """A slot for each row: some of its foes under the chosen columns, and a verdict by column."""

    rows: Ints
    foes: Neighbors
    complete: Mask
    """Whether the list holds all the row's foes."""
    stale: Mask
    """Whether it has changed since the verdicts."""
    verdicts: Ints


class Conflicts:
    """This rank's share of the rows that the search has yet to make positive."""

    def __init__(self, finder: Finder, waiting: Ints, chosen: Sequence[int]) -> None:
        self._finder, self._world, self._chosen = finder, finder.world, list(chosen)
        self._cells, self._rule = finder.space.cells, finder.space.neighborhood
        self._candidates = candidates_of(finder.space)
        rows = waiting[dealt(self._world)].copy()
        self._slots, stale = np.arange(len(rows)), np.ones(len(rows), bool)
        foes = no_neighbors(finder.space, len(rows), LISTED)
        verdicts = np.zeros((len(rows), self._cells.shape[1]), np.uint8)
        self._lists = FoeLists(rows, foes, ~stale, stale, verdicts)

    def bound_gains(self) -> tuple[Ints, Ints]:
        """Count, for each column, the rows that it surely makes positive and those that it may."""
        slots, (rows, foes, complete, stale, _) = self._slots, self._lists
        short = slots[~complete[slots] & (foes.size[slots] < REFILL_BELOW)]
        self._finder.rebuild_if_worthwhile(self._chosen, self._world.total(len(short)))
        found = self._finder.collect(self._chosen, rows[short], LISTED)
        for kept, fresh in zip(foes, found, strict=True):
            kept[short] = fresh
        complete[short], stale[short] = found.size < LISTED, True

        counts = np.zeros((2, self._cells.shape[1]), np.int32)
        _screen(self._candidates, self._lists, slots, *counts)
        sure, unknown = self._world.reduce(counts)
        return sure, unknown

    def verify(self, candidates: Ints, unknown_of_first: int) -> Ints:
        """Settle the unknown verdicts of some columns, and count the rows that each gains."""
        self._finder.rebuild_if_worthwhile([*self._chosen, int(candidates[0])], unknown_of_first)
        rows, verdicts = self._lists.rows, self._lists.verdicts
        unknown = verdicts.take(candidates, axis=1).take(self._slots, axis=0) == UNKNOWN
        cells = np.flatnonzero(unknown)
        places = cells // len(candidates)
        which = cells - places * len(candidates)
        slots, extra = self._slots[places], candidates[which]
        gained = self._finder.collect(self._chosen, rows[slots], 1, extra=extra).size == 0
        verdicts[slots[gained], extra[gained]] = POSITIVE
        return self._world.reduce(np.bincount(which[gained], minlength=len(candidates)))

    def count_foes(self, probes: Ints, candidates: Ints) -> Ints:
        """Count the foes that some rows would still have with each candidate."""
        finder, (rows, foes, complete, _, _) = self._finder, self._lists
        slots = self._slots[np.isin(rows[self._slots], probes)]
        listed, unlisted = slots[complete[slots]], rows[slots[~complete[slots]]]
        columns, wanted = self._candidates, candidates
        # Copying the candidates out pays only if many pairs then read fewer columns.
        if len(unlisted) and 2 * len(candidates) < self._cells.shape[1]:
            columns, wanted = candidates_of(finder.space, candidates), np.arange(len(candidates))
        totals = np.zeros(columns.cells.shape[1], np.int64)

        _tally(columns, rows[listed], Neighbors(*(part[listed] for part in foes)), totals)
        for block in blocks(len(unlisted), len(finder.rows), _FOES_AT_ONCE):
            all_foes = finder.collect(self._chosen, unlisted[block], len(finder.rows))
            _tally(columns, unlisted[block], all_foes, totals)
        return self._world.reduce(totals[wanted])

    def choose(self, column: int) -> Ints:
        """Add a verified column to the chosen ones, and return all the rows that it gains."""
        gained = self._lists.verdicts[self._slots, column] == POSITIVE
        rows, self._slots = self._lists.rows[self._slots[gained]], self._slots[~gained]
        self._chosen.append(column)
        values = np.ascontiguousarray(self._cells[:, column])
        _narrow(values, self._rule, column, self._lists, self._slots)
        return self._world.concatenate(rows)


@kernel
def _screen(
    candidates: Candidates, lists: FoeLists, slots: Ints, sure: Ints, unknown: Ints
) -> None:
    """Judge each stale slot from its list, and count the verdicts of all slots by column."""
    rows, foes, complete, stale, verdicts = lists
    work = workspace()
    survivors = work.survivors
    for strip in range(0, verdicts.shape[1], STRIP):
        strip_sure, strip_unknown = sure[strip:], unknown[strip:]
        for slot in slots:
            verdict = verdicts[slot, strip : strip + STRIP]
            if stale[slot]:
                at_risk, safe = list_foes(candidates, foes, slot, 0, work)
                if safe:
                    verdict[:] = CONFLICT
                    continue
                count_survivors(candidates, rows[slot], at_risk, strip, work)
                unopposed = np.uint8(POSITIVE if complete[slot] else UNKNOWN)
                for column in range(len(verdict)):
                    judged = max(verdict[column], unopposed)
                    verdict[column] = np.uint8(CONFLICT) if survivors[column] else judged
            for column in range(len(verdict)):
                strip_sure[column] += verdict[column] == POSITIVE
                strip_unknown[column] += verdict[column] == UNKNOWN
    for slot in slots:
        stale[slot] = False


@kernel
def _tally(candidates: Candidates, rows: Ints, foes: Neighbors, totals: Ints) -> None:
    """Add to each column's total the foes of these rows that would stay their neighbours."""
    work = workspace()
    survivors = work.survivors
    for strip in range(0, len(totals), STRIP):
        strip_totals, all_safe = totals[strip : strip + STRIP], 0
        for slot in range(len(rows)):
            for first in range(0, foes.size[slot], MOST_FOES):
                at_risk, safe = list_foes(candidates, foes, slot, first, work)
                all_safe += safe
                if at_risk:
                    count_survivors(candidates, rows[slot], at_risk, strip, work)
                    for column in range(len(strip_totals)):
                        strip_totals[column] += survivors[column]
        for column in range(len(strip_totals)):
            strip_totals[column] += all_safe


@kernel
def _narrow(values: Ints, rule: Neighborhood, column: int, lists: FoeLists, slots: Ints) -> None:
    """Charge each listed pair for one more column, and drop those that it tells apart."""
    (rows, foes, _, stale, _), tolerance = lists, rule.tolerance[column]
    # With the metric as two factors, the loop has no branch.
    linear, square = np.int64(rule.metric == MANHATTAN), np.int64(rule.metric == EUCLIDEAN)
    for slot in slots:
        own, kept, widest = values[rows[slot]], np.uint64(0), np.int64(0)
        listed, remainders = foes.rows[slot], foes.remaining[slot]
        for place in range(foes.size[slot]):
            foe = listed[place]
            apart = np.int64(gap(own, values[np.uint32(foe)]))
            remaining = remainders[place] - apart * (linear + square * apart)
            listed[kept], remainders[kept] = foe, remaining
            kept += np.uint64((remaining >= 0) & (apart <= tolerance))
            widest |= apart
        foes.size[slot] = kept
        stale[slot] |= widest > 0
