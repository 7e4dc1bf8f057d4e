"""One query row against the 64 lanes of a block, on the grid.

Each lane starts with the grid's budget, and pays for its gap in one column after another. A lane
with nothing left is out.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from hpcfs.core.arrays import Ints, Mask
from hpcfs.core.integer_simd import equal, excess, filled, loader, smaller, unequal
from hpcfs.core.jit import kernel
from hpcfs.roughset.grid import Grid, place_of
from hpcfs.roughset.space import MISSING
from hpcfs.roughset.tree import BLOCK_SIZE, CLASS, IN_USE, ROW, Boxes

Lanes: TypeAlias = Any
"""A vector with an item for each lane of a block."""
load = loader(BLOCK_SIZE)

NO_COLUMN = -1
STRIDE = 4
"""So many columns are charged between two looks at whether any lane is left."""


class Probe(NamedTuple):
    """A query row's present cells, in the order that they are tried."""

    column: Ints
    cell: Ints
    start: Ints
    """Where the column starts in the flattened bounds."""
    low: Ints
    high: Ints
    """The places between which a gap costs nothing."""
    is_wall: Mask
    oddness: Ints
    """Working space."""


@kernel
def empty_probe(grid: Grid, n_columns: int) -> Probe:
    size = n_columns + 1 + STRIDE
    low, high = np.empty(size, grid.margin.dtype), np.empty(size, grid.margin.dtype)
    column, start, oddness = np.empty((3, size), np.int64)
    return Probe(
        column, np.empty(size, np.int32), start, low, high, np.empty(size, np.bool_), oddness
    )


@kernel(forceinline=True, _nrt=False)
def aim(probe: Probe, boxes: Boxes, grid: Grid, cells: Ints, columns: Ints, extra: int) -> int:
    """List the columns that a row has, first those in which it is unusual; return how many."""
    order, oddness, ceiling = probe.column, probe.oddness, 0
    for at in range(len(columns)):
        column = np.uint64(columns[at])
        place = place_of(cells[column], grid.origin[column], grid.shift[column], grid.last)
        oddness[at] = -1 if cells[column] == MISSING else abs(place - boxes.centre[column])
        ceiling = max(ceiling, oddness[at])
    order[0] = extra
    count = int(extra != NO_COLUMN and cells[extra] != MISSING)
    for floor in (ceiling // 2, ceiling // 6, -1):
        for at in range(len(columns)):
            order[np.uint64(count)] = columns[at]
            count += (floor < oddness[at]) & (oddness[at] <= ceiling)
        ceiling = floor

    column_size = boxes.bounds.shape[1] * BLOCK_SIZE
    for at in range(count):
        column = np.uint64(order[at])
        place = place_of(cells[column], grid.origin[column], grid.shift[column], grid.last)
        margin = int(np.int64(grid.margin[column]))
        probe.low[at], probe.high[at] = max(place - margin, 0), min(place + margin, grid.last)
        probe.start[at], probe.is_wall[at] = order[at] * column_size, grid.is_wall[column]
        probe.cell[at] = cells[column]
    # Entries that cost nothing fill up the last stride.
    for at in range(count, count + STRIDE - 1):
        probe.low[at], probe.high[at] = 0, grid.last
        probe.start[at], probe.is_wall[at] = probe.start[0], False
    return count


@kernel(forceinline=True, _nrt=False)
def _tag_range(boxes: Boxes, tag: int, block: int) -> tuple[Lanes, Lanes]:
    start = tag * boxes.tags.shape[1]
    low = load(boxes.tags, (start + block) * BLOCK_SIZE)
    return low, load(boxes.tags, (start + boxes.high[np.uint64(block)]) * BLOCK_SIZE)


@kernel(forceinline=True, _nrt=False)
def open_lanes(boxes: Boxes, grid: Grid, block: int, own: int, friends: bool) -> Lanes:
    """Give the budget to each lane that may hold a row of class `own`, or else of another."""
    low, high = _tag_range(boxes, CLASS, block)
    label = filled(low, min(own, grid.last))
    if friends:
        wanted = equal(excess(low, label) | excess(label, high), filled(low, 0))
    else:
        wanted = (
            unequal(low, label) | unequal(high, label) | filled(low, grid.last * (own > grid.last))
        )
    return wanted & _tag_range(boxes, IN_USE, block)[0] & filled(low, grid.budget)


@kernel(forceinline=True, _nrt=False)
def only_before(left: Lanes, boxes: Boxes, block: int, row: int) -> Lanes:
    """Put out the lanes that hold only later rows."""
    later = excess(_tag_range(boxes, ROW, block)[0], filled(left, row >> boxes.row_shift))
    return left & equal(later, filled(left, 0))


@kernel(forceinline=True, _nrt=False)
def costs(boxes: Boxes, grid: Grid, block: int, top: int, probe: Probe, at: int) -> Lanes:
    """Return the least that one of the probe's columns costs each lane. `top` is `high[block]`."""
    entry = np.uint64(at)
    low = load(boxes.bounds, probe.start[entry] + block * BLOCK_SIZE)
    high = load(boxes.bounds, probe.start[entry] + top * BLOCK_SIZE)
    steps = excess(low, filled(low, probe.high[entry])) | excess(
        filled(low, probe.low[entry]), high
    )
    if probe.is_wall[entry]:
        return unequal(steps, filled(low, 0))
    if grid.longest_step:
        steps = smaller(steps, filled(low, grid.longest_step))
        return steps * steps
    return steps
