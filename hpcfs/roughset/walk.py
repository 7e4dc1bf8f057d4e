"""The one search of a tree: each query row's neighbours, nearest boxes first."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from hpcfs.core.arrays import Ints
from hpcfs.core.jit import kernel
from hpcfs.roughset.gaps import gap, gap_to_box
from hpcfs.roughset.space import MISSING, Neighborhood
from hpcfs.roughset.tree import CLASS, LANES, MOST_PENDING, ROW, Boxes

FOES, EARLIEST_FOE, EARLIER_FRIEND = range(3)
"""What to look for. A foe is a neighbour of another class, and a friend one of the same.

`EARLIEST_FOE` settles for any foe that comes before the query, or else finds the lowest.
"""
NO_COLUMN = -1

Fixed: TypeAlias = Any
"""An integer whose width and sign are chosen for the machine code that they give."""

_BOX_COLUMNS = 24
"""More columns than this seldom rule out another box."""


class Neighbors(NamedTuple):
    """For each query, some neighbours and how far each pair's distance is below the limit."""

    rows: Ints
    remaining: Ints
    size: Ints


@kernel
def walk(
    boxes: Boxes,
    cells: Ints,
    y: Ints,
    neighborhood: Neighborhood,
    columns: Ints,
    queries: Ints,
    extra: Ints,
    turns: Ints,
    goal: int,
    found: Neighbors,
) -> None:
    """Fill `found`, as far as it has space, under `columns` and each query's `extra` column."""
    bounds, tags, high, first_child, size, centre = boxes
    spare = np.empty(LANES, found.remaining.dtype)
    order = np.empty(len(columns) + 2, np.int64)
    stack = np.empty(MOST_PENDING, np.int64)
    for query in turns:
        row = queries[query]
        own, before = y[row], np.int32(row if goal == EARLIER_FRIEND else len(y))
        n_columns = _order_columns(cells[row], centre, columns, extra[query], order)
        count, depth = 0, 1
        stack[0] = len(high) - 1
        while depth:
            depth -= 1
            block = np.uint64(stack[depth])
            top = np.uint64(high[block])
            best = _open_lanes(
                spare, tags, block, top, size[block], own, before, goal, neighborhood.limit
            )
            for place in range(n_columns if top == block else min(n_columns, _BOX_COLUMNS)):
                if best < 0:
                    break
                column = np.uint64(order[place])
                cell, tolerance = cells[row, column], neighborhood.tolerance[column]
                best = _spend(
                    spare, bounds, column, block, top, cell, tolerance, neighborhood.power
                )
            if best < 0:
                continue

            if top != block:
                nearest = depth
                for lane in range(size[block]):
                    stack[depth] = first_child[block] + lane
                    nearest = depth if spare[lane] == best else nearest
                    depth += spare[lane] >= 0
                stack[nearest], stack[depth - 1] = stack[depth - 1], stack[nearest]
                continue
            for lane in range(size[block]):
                other = tags[ROW, block, lane]
                if spare[lane] < 0 or other >= before:
                    continue
                if goal == EARLIEST_FOE:
                    count, before = 0, other
                found.rows[query, count], found.remaining[query, count] = other, spare[lane]
                count += 1
                if other < row if goal == EARLIEST_FOE else count == found.rows.shape[1]:
                    depth = 0
                    break
        found.size[query] = count


@kernel(_nrt=False)
def _order_columns(cells: Ints, centre: Ints, columns: Ints, extra: int, order: Ints) -> Fixed:
    """List the columns that a row has, first those in which it is unusual; return how many."""
    order[0] = extra
    count = np.int64(extra != NO_COLUMN and cells[extra] != MISSING)
    ceiling: Fixed = 0
    for column in columns:
        ceiling = max(ceiling, gap(cells[column], centre[column]))
    for floor in (ceiling // 2, ceiling // 6, -1):
        for column in columns:
            apart = gap(cells[column], centre[column])
            order[count] = column
            count += (floor < apart) & (apart <= ceiling) & (cells[column] != MISSING)
        ceiling = floor
    return count


@kernel(forceinline=True, _nrt=False)
def _open_lanes(
    spare: Ints,
    tags: Ints,
    block: Fixed,
    top: Fixed,
    size: int,
    own: int,
    before: Fixed,
    goal: int,
    limit: int,
) -> Fixed:
    """Give the limit to each lane that may hold what is sought, and -1 to the others."""
    cast = spare.dtype.type
    best = cast(-1)
    for lane in range(len(spare)):
        low, high = tags[CLASS, block, lane], tags[CLASS, top, lane]
        friendly, hostile = (low <= own) & (own <= high), (low != own) | (high != own)
        wanted = friendly if goal == EARLIER_FRIEND else hostile
        wanted &= (tags[ROW, block, lane] < before) & (np.int32(lane) < np.int32(size))
        spare[lane] = left = cast(limit) if wanted else cast(-1)
        best = max(best, left)
    return best


@kernel(forceinline=True, _nrt=False)
def _spend(
    spare: Ints,
    bounds: Ints,
    column: Fixed,
    block: Fixed,
    top: Fixed,
    cell: int,
    tolerance: int,
    power: int,
) -> Fixed:
    """Charge each lane for one column, leaving -1 where it is out; return the most to spare."""
    cast = spare.dtype.type
    best = out = cast(-1)
    if power == 0 or tolerance == 0:
        for lane in range(len(spare)):
            apart = gap_to_box(cell, bounds[column, block, lane], bounds[column, top, lane])
            left = spare[lane]
            spare[lane] = left = out if apart > tolerance else left
            best = max(best, left)
    elif power == 1:
        for lane in range(len(spare)):
            apart = gap_to_box(cell, bounds[column, block, lane], bounds[column, top, lane])
            spare[lane] = left = max(cast(spare[lane] - apart), out)
            best = max(best, left)
    else:
        for lane in range(len(spare)):
            apart = gap_to_box(cell, bounds[column, block, lane], bounds[column, top, lane])
            spare[lane] = left = max(cast(spare[lane] - apart * apart), out)
            best = max(best, left)
    return best
