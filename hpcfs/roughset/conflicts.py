"""A few foes of each row that is not yet positive, which bound what any column can gain."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hpcfs.core.arrays import Ints, Mask, blocks
from hpcfs.core.jit import kernel
from hpcfs.roughset.finder import Finder, dealt, no_neighbors
from hpcfs.roughset.gaps import cost, gap, reach
from hpcfs.roughset.space import Neighborhood
from hpcfs.roughset.walk import Neighbors

CONFLICT, UNKNOWN, POSITIVE = range(3)
"""What a row would be with one more column. `POSITIVE` is final, as conflicts only shrink."""

LISTED = 32
REFILL_BELOW = 16
_FOES_AT_ONCE = 1 << 21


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
        _screen(self._cells, self._rule, self._lists, slots, *counts)
        sure, unknown = self._world.reduce(counts)
        return sure, unknown

    def verify(self, candidates: Ints, unknown_of_first: int) -> Ints:
        """Settle the unknown verdicts of some columns, and count the rows that each gains."""
        self._finder.rebuild_if_worthwhile([*self._chosen, int(candidates[0])], unknown_of_first)
        rows, verdicts = self._lists.rows, self._lists.verdicts
        unknown = verdicts.take(candidates, axis=1)[self._slots] == UNKNOWN
        places, which = np.divmod(np.flatnonzero(unknown), len(candidates))
        slots, extra = self._slots[places], candidates[which]
        gained = self._finder.collect(self._chosen, rows[slots], 1, extra=extra).size == 0
        verdicts[slots[gained], extra[gained]] = POSITIVE
        return self._world.reduce(np.bincount(which[gained], minlength=len(candidates)))

    def count_foes(self, probes: Ints, candidates: Ints) -> Ints:
        """Count the foes that some rows would still have with each candidate."""
        finder, (rows, foes, complete, _, _) = self._finder, self._lists
        slots = self._slots[np.isin(rows[self._slots], probes)]
        listed, unlisted = slots[complete[slots]], rows[slots[~complete[slots]]]
        cells, rule, wanted = self._cells, self._rule, candidates
        # Copying the candidates out pays only if many pairs then read fewer columns.
        if len(unlisted) and 2 * len(candidates) < cells.shape[1]:
            cells, wanted = cells.take(candidates, axis=1), np.arange(len(candidates))
            rule = rule._replace(tolerance=rule.tolerance[candidates])
        totals = np.zeros(cells.shape[1], np.int64)

        _tally(cells, rule, rows[listed], Neighbors(*(part[listed] for part in foes)), totals)
        for block in blocks(len(unlisted), len(finder.rows), _FOES_AT_ONCE):
            all_foes = finder.collect(self._chosen, unlisted[block], len(finder.rows))
            _tally(cells, rule, unlisted[block], all_foes, totals)
        return self._world.reduce(totals[wanted])

    def choose(self, column: int) -> Ints:
        """Add a verified column to the chosen ones, and return all the rows that it gains."""
        gained = self._lists.verdicts[self._slots, column] == POSITIVE
        rows, self._slots = self._lists.rows[self._slots[gained]], self._slots[~gained]
        self._chosen.append(column)
        values = np.ascontiguousarray(self._cells[:, column])
        _narrow(values, self._rule, column, self._lists, self._slots)
        return self._world.concatenate(rows)


@kernel(forceinline=True, _nrt=False)
def _count_survivors(
    cells: Ints, rule: Neighborhood, row: int, foes: Neighbors, slot: int, survivors: Ints
) -> None:
    """Count, for each column, the listed foes of one row that would stay its neighbours."""
    tolerance, own = rule.tolerance, np.uint64(row)
    for column in range(len(survivors)):
        survivors[column] = 0
    for place in range(foes.size[slot]):
        foe = np.uint64(foes.rows[slot, place])
        widest = reach(foes.remaining[slot, place], rule.metric)
        for column in range(len(survivors)):
            apart = gap(cells[own, column], cells[foe, column])
            survivors[column] += apart <= min(widest, tolerance[column])


@kernel
def _screen(
    cells: Ints, rule: Neighborhood, lists: FoeLists, slots: Ints, sure: Ints, unknown: Ints
) -> None:
    """Judge each stale slot from its list, and count the verdicts of all slots by column."""
    rows, foes, complete, stale, verdicts = lists
    survivors = np.empty(cells.shape[1], np.int32)
    for slot in slots:
        verdict = verdicts[slot]
        if stale[slot]:
            stale[slot] = False
            _count_survivors(cells, rule, rows[slot], foes, slot, survivors)
            unopposed = np.uint8(POSITIVE if complete[slot] else UNKNOWN)
            for column in range(len(verdict)):
                judged = max(verdict[column], unopposed)
                verdict[column] = np.uint8(CONFLICT) if survivors[column] else judged
        for column in range(len(verdict)):
            sure[column] += verdict[column] == POSITIVE
            unknown[column] += verdict[column] == UNKNOWN


@kernel
def _tally(cells: Ints, rule: Neighborhood, rows: Ints, foes: Neighbors, totals: Ints) -> None:
    """Add to each column's total the foes of these rows that would stay their neighbours."""
    survivors = np.empty(cells.shape[1], np.int32)
    for slot in range(len(rows)):
        _count_survivors(cells, rule, rows[slot], foes, slot, survivors)
        for column in range(len(totals)):
            totals[column] += survivors[column]


@kernel
def _narrow(values: Ints, rule: Neighborhood, column: int, lists: FoeLists, slots: Ints) -> None:
    """Charge each listed pair for one more column, and drop those that it tells apart."""
    tolerance, (rows, foes, _, stale, _) = rule.tolerance[column], lists
    for slot in slots:
        own, kept, changed = values[rows[slot]], 0, False
        for place in range(foes.size[slot]):
            foe = foes.rows[slot, place]
            apart = np.int64(gap(own, values[foe]))
            remaining = foes.remaining[slot, place] - cost(apart, rule.metric)
            foes.rows[slot, kept], foes.remaining[slot, kept] = foe, remaining
            kept += (remaining >= 0) & (apart <= tolerance)
            changed |= bool(apart)
        foes.size[slot] = kept
        stale[slot] |= changed
