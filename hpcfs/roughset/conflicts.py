"""A few foes of each row that is not yet positive, which bound what any column can gain."""

from collections.abc import Sequence

import numpy as np

from hpcfs.core.arrays import Ints, Mask
from hpcfs.core.jit import kernel
from hpcfs.roughset.finder import Finder, dealt, no_neighbors
from hpcfs.roughset.gaps import gap, reach
from hpcfs.roughset.space import Neighborhood
from hpcfs.roughset.walk import Neighbors

CONFLICT, UNKNOWN, POSITIVE = range(3)
"""What a row would be with one more column. `POSITIVE` is final, as conflicts only shrink."""

LISTED = 32
REFILL_BELOW = 16
_FOES_AT_ONCE = 1 << 21


class Conflicts:
    """This rank's share of the rows that the search has yet to make positive.

    Each has a slot, with a list of its foes under the chosen columns and a verdict for every
    column. A list is complete when it holds all the row's foes.
    """

    def __init__(self, finder: Finder, waiting: Ints, chosen: Sequence[int]) -> None:
        self._finder, self._space, self._world = finder, finder.space, finder.world
        self._chosen = list(chosen)
        self._rows = waiting[dealt(self._world)].copy()
        self._slots = np.arange(len(self._rows))
        self._foes = no_neighbors(self._space, len(self._rows), LISTED)
        self._complete = np.zeros(len(self._rows), bool)
        self._stale = np.ones(len(self._rows), bool)
        self._verdicts = np.zeros((len(self._rows), self._space.cells.shape[1]), np.uint8)

    def bound_gains(self) -> tuple[Ints, Ints]:
        """Count, for each column, the rows that it surely makes positive and those that it may."""
        slots, space = self._slots, self._space
        short = slots[~self._complete[slots] & (self._foes.size[slots] < REFILL_BELOW)]
        self._finder.expect(self._chosen, self._world.total(len(short)))
        found = self._finder.collect(self._chosen, self._rows[short], LISTED)
        for kept, fresh in zip(self._foes, found, strict=True):
            kept[short] = fresh
        self._complete[short], self._stale[short] = found.size < LISTED, True

        counts = np.zeros((2, space.cells.shape[1]), np.int32)
        lists = self._rows, slots, self._foes, self._complete, self._stale
        _screen(space.cells, space.neighborhood, *lists, self._verdicts, *counts)
        sure, unknown = self._world.reduce(counts)
        return sure, unknown

    def verify(self, candidates: Ints) -> Ints:
        """Settle the unknown verdicts of some columns, and count the rows that each gains."""
        verdicts = self._verdicts.take(candidates, axis=1)[self._slots]
        places, which = np.divmod(np.flatnonzero(verdicts == UNKNOWN), len(candidates))
        slots, extra = self._slots[places], candidates[which]
        gained = self._finder.collect(self._chosen, self._rows[slots], 1, extra=extra).size == 0
        self._verdicts[slots[gained], extra[gained]] = POSITIVE
        return self._world.reduce(np.bincount(which[gained], minlength=len(candidates)))

    def count_foes(self, probes: Ints, candidates: Ints) -> Ints:
        """Count the foes that some rows would still have with each candidate."""
        finder, neighborhood = self._finder, self._space.neighborhood
        slots = self._slots[np.isin(self._rows[self._slots], probes)]
        listed, unlisted = slots[self._complete[slots]], self._rows[slots[~self._complete[slots]]]
        cells, wanted = self._space.cells, candidates
        # Copying the candidates out pays only if many pairs then read fewer columns.
        if len(unlisted) and 2 * len(candidates) < cells.shape[1]:
            cells, wanted = cells.take(candidates, axis=1), np.arange(len(candidates))
            neighborhood = neighborhood._replace(tolerance=neighborhood.tolerance[candidates])
        totals = np.zeros(cells.shape[1], np.int64)

        foes = Neighbors(*(part[listed] for part in self._foes))
        _tally(cells, neighborhood, self._rows[listed], foes, totals)
        step = _FOES_AT_ONCE // len(finder.rows) + 1
        for start in range(0, len(unlisted), step):
            rows = unlisted[start : start + step]
            _tally(
                cells,
                neighborhood,
                rows,
                finder.collect(self._chosen, rows, len(finder.rows)),
                totals,
            )
        return self._world.reduce(totals[wanted])

    def choose(self, column: int) -> Ints:
        """Add a verified column to the chosen ones, and return all the rows that it gains."""
        gained = self._verdicts[self._slots, column] == POSITIVE
        rows, self._slots = self._rows[self._slots[gained]], self._slots[~gained]
        self._chosen.append(column)
        values = np.ascontiguousarray(self._space.cells[:, column])
        _narrow(
            values,
            self._space.neighborhood,
            column,
            self._rows,
            self._slots,
            self._foes,
            self._stale,
        )
        return self._world.concatenate(rows)


@kernel(forceinline=True, _nrt=False)
def _count_survivors(
    cells: Ints, neighborhood: Neighborhood, row: int, foes: Neighbors, slot: int, survivors: Ints
) -> None:
    """Count, for each column, the listed foes of one row that would stay its neighbours."""
    tolerance, own = neighborhood.tolerance, np.uint64(row)
    for column in range(len(survivors)):
        survivors[column] = 0
    for place in range(foes.size[slot]):
        foe, widest = (
            np.uint64(foes.rows[slot, place]),
            reach(foes.remaining[slot, place], neighborhood.power),
        )
        for column in range(len(survivors)):
            apart = gap(cells[own, column], cells[foe, column])
            survivors[column] += apart <= min(widest, tolerance[column])


@kernel
def _screen(
    cells: Ints,
    neighborhood: Neighborhood,
    rows: Ints,
    slots: Ints,
    foes: Neighbors,
    complete: Mask,
    stale: Mask,
    verdicts: Ints,
    sure: Ints,
    unknown: Ints,
) -> None:
    """Judge each stale slot from its list, and count the verdicts of all slots by column."""
    survivors = np.empty(cells.shape[1], np.int32)
    for slot in slots:
        verdict = verdicts[slot]
        if stale[slot]:
            stale[slot] = False
            _count_survivors(cells, neighborhood, rows[slot], foes, slot, survivors)
            unopposed = np.uint8(POSITIVE if complete[slot] else UNKNOWN)
            for column in range(len(verdict)):
                judged = max(verdict[column], unopposed)
                verdict[column] = np.uint8(CONFLICT) if survivors[column] else judged
        for column in range(len(verdict)):
            sure[column] += verdict[column] == POSITIVE
            unknown[column] += verdict[column] == UNKNOWN


@kernel
def _tally(
    cells: Ints, neighborhood: Neighborhood, rows: Ints, foes: Neighbors, totals: Ints
) -> None:
    """Add to each column's total the foes of these rows that would stay their neighbours."""
    survivors = np.empty(cells.shape[1], np.int32)
    for slot in range(len(rows)):
        _count_survivors(cells, neighborhood, rows[slot], foes, slot, survivors)
        for column in range(len(totals)):
            totals[column] += survivors[column]


@kernel
def _narrow(
    values: Ints,
    neighborhood: Neighborhood,
    column: int,
    rows: Ints,
    slots: Ints,
    foes: Neighbors,
    stale: Mask,
) -> None:
    """Charge each listed pair for one more column, and drop those that it tells apart."""
    tolerance, power = neighborhood.tolerance[column], neighborhood.power
    for slot in slots:
        own, kept, changed = values[rows[slot]], 0, False
        for place in range(foes.size[slot]):
            foe = foes.rows[slot, place]
            apart = np.int64(gap(own, values[foe]))
            spare = foes.remaining[slot, place] - (apart * apart if power == 2 else apart * power)
            foes.rows[slot, kept], foes.remaining[slot, kept] = foe, spare
            kept += (spare >= 0) & (apart <= tolerance)
            changed |= bool(apart)
        foes.size[slot] = kept
        stale[slot] |= changed
