"""For every column at once: which of a row's foes would stay its neighbours with that column."""

from typing import NamedTuple

import numpy as np

from hpcfs.core.arrays import Ints, read_only
from hpcfs.core.integer_simd import above, absolute, filled, loader, smaller, store, unequal
from hpcfs.core.jit import kernel
from hpcfs.roughset.gaps import reach
from hpcfs.roughset.space import MISSING, Space
from hpcfs.roughset.walk import Neighbors

STRIP = 256
"""So many columns are worked on at a time, which keeps the rows of a wide table in the cache."""
MOST_FOES = 128
"""The most that `count_survivors` takes at once."""
_TILE = 16
_load = loader(_TILE)


class Candidates(NamedTuple):
    """Columns that might be added. There are at least `_TILE`, if need be by repeating some."""

    cells: Ints
    tolerance: Ints
    metric: int
    is_plain: bool
    """True if there is no category and no missing cell, so that only the distance counts."""
    widest: int
    """A foe that can afford this gap survives any of the columns."""


def candidates_of(space: Space, columns: Ints | None = None) -> Candidates:
    """Return all the columns, or a copy of some."""
    cells, (_, metric, tolerance), spread = space.cells, space.neighborhood, space.extent.spread
    if columns is not None or cells.shape[1] < _TILE:
        columns = np.arange(cells.shape[1]) if columns is None else columns
        columns = np.resize(columns, max(len(columns), _TILE))
        cells, tolerance, spread = cells.take(columns, axis=1), tolerance[columns], spread[columns]
    is_numeric = bool(tolerance.all())
    widest = int(spread.max()) if is_numeric else 1 << 62
    is_plain = is_numeric and not space.extent.has_missing
    return Candidates(read_only(cells), tolerance, metric, is_plain, widest)


class Workspace(NamedTuple):
    starts: Ints
    """Where each foe's cells start in the flattened table."""
    reaches: Ints
    """The widest gap that each can afford."""
    survivors: Ints
    """The result, for each column of the strip."""
    padded: Ints
    """The same memory from one tile earlier, where a tile that overlaps the last strip starts."""


@kernel
def workspace() -> Workspace:
    starts, reaches = np.empty(MOST_FOES, np.int64), np.empty(MOST_FOES, np.int32)
    padded = np.empty(_TILE + STRIP, np.int32)
    return Workspace(starts, reaches, padded[_TILE:], padded)


@kernel(forceinline=True, _nrt=False)
def list_foes(
    candidates: Candidates, foes: Neighbors, slot: int, first: int, work: Workspace
) -> tuple[int, int]:
    """Take up a slot's foes from `first` on. Count those at risk, and those that always survive."""
    at_risk, stop = 0, min(foes.size[slot], first + MOST_FOES)
    for place in range(first, stop):
        at, affords = (
            np.uint64(at_risk),
            reach(foes.remaining[slot, np.uint64(place)], candidates.metric),
        )
        work.starts[at] = np.int64(foes.rows[slot, np.uint64(place)]) * candidates.cells.shape[1]
        work.reaches[at] = affords
        at_risk += bool(affords < candidates.widest)
    return at_risk, stop - first - at_risk


@kernel(forceinline=True, _nrt=False)
def count_survivors(
    candidates: Candidates, row: int, n_foes: int, strip: int, work: Workspace
) -> None:
    """Count the foes at risk that survive each column from `strip` on, for one strip."""
    cells, width = candidates.cells, candidates.cells.shape[1]
    stop = min(strip + STRIP, width)
    for tile in range(strip, stop, _TILE):
        # The last tile overlaps the one before, so as not to read past the table.
        column = min(tile, width - _TILE)
        own = _load(cells, row * width + column)
        everyone = survivors = filled(own, n_foes)
        if candidates.is_plain:
            for foe in range(n_foes):
                apart = absolute(_load(cells, work.starts[foe] + column) - own)
                survivors = survivors + above(apart, filled(own, work.reaches[foe]))
        else:
            tolerance, missing = _load(candidates.tolerance, column), filled(own, MISSING)
            lost = everyone - everyone
            for foe in range(n_foes):
                theirs = _load(cells, work.starts[foe] + column)
                widest = smaller(tolerance, filled(own, work.reaches[foe]))
                lost = lost - (above(absolute(theirs - own), widest) & unequal(theirs, missing))
            survivors = everyone - (lost & unequal(own, missing))
        store(work.padded, _TILE + column - strip, survivors)
