"""The one search of a tree: each query row's neighbours, nearest boxes first."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from hpcfs.core.arrays import Ints
from hpcfs.core.jit import kernel
from hpcfs.roughset.gaps import gap, gap_to_box
from hpcfs.roughset.space import CHEBYSHEV, MANHATTAN, MISSING, Neighborhood
from hpcfs.roughset.tree import BLOCK_SIZE, CLASS, MOST_PENDING, ROW, Boxes

FOES, EARLIEST_FOE, EARLIER_FRIEND = range(3)
"""What to look for. `EARLIEST_FOE` takes any foe before the query, or else finds the lowest."""
NO_COLUMN = -1

MachineInt: TypeAlias = Any
"""An integer whose width and sign are chosen for the machine code that they give."""

_BOX_COLUMNS = 24
"""More columns than this seldom rule out another box."""


class Neighbors(NamedTuple):
    """For each query, some neighbours and how far each pair's distance is below the limit."""

    rows: Ints
    remaining: Ints
    size: Ints


class Queries(NamedTuple):
    """Rows whose neighbours are sought, under `columns` and each one's `extra` column."""

    rows: Ints
    columns: Ints
    extra: Ints
    query_order: Ints
    goal: int


@kernel
def walk(
    boxes: Boxes, cells: Ints, y: Ints, rule: Neighborhood, queries: Queries, found: Neighbors
) -> None:
    """Fill `found`, as far as it has space."""
    _, tags, high, first_child, size, centre = boxes
    rows, columns, extra, query_order, goal = queries
    remaining = np.empty(BLOCK_SIZE, found.remaining.dtype)
    order = np.empty(len(columns) + 2, np.int64)
    stack = np.empty(MOST_PENDING, np.int64)
    for query in query_order:
        row = rows[query]
        own, before = y[row], np.int32(row if goal == EARLIER_FRIEND else len(y))
        n_columns = _order_columns(cells[row], centre, columns, extra[query], order)
        count, depth = 0, 1
        stack[0] = len(high) - 1
        while depth:
            depth -= 1
            block = np.uint64(stack[depth])
            is_leaf = high[block] == stack[depth]
            best = _open_lanes(remaining, boxes, block, (own, before, goal), rule.limit)
            for place in range(n_columns if is_leaf else min(n_columns, _BOX_COLUMNS)):
                if best < 0:
                    break
                column = np.uint64(order[place])
                best = _spend(remaining, boxes, (column, block), cells[row, column], rule)
            if best < 0:
                continue

            if not is_leaf:
                nearest = depth
                for lane in range(size[block]):
                    stack[depth] = first_child[block] + lane
                    nearest = depth if remaining[lane] == best else nearest
                    depth += remaining[lane] >= 0
                stack[nearest], stack[depth - 1] = stack[depth - 1], stack[nearest]
                continue
            for lane in range(size[block]):
                other = tags[ROW, block, lane]
                if remaining[lane] < 0 or other >= before:
                    continue
                if goal == EARLIEST_FOE:
                    count, before = 0, other
                found.rows[query, count], found.remaining[query, count] = other, remaining[lane]
                count += 1
                done = other < row if goal == EARLIEST_FOE else count == found.rows.shape[1]
                if done:
                    depth = 0
                    break
        found.size[query] = count


@kernel(_nrt=False)
def _order_columns(cells: Ints, centre: Ints, columns: Ints, extra: int, order: Ints) -> MachineInt:
    """List the columns that a row has, first those in which it is unusual; return how many."""
    order[0] = extra
    count = np.int64(extra != NO_COLUMN and cells[extra] != MISSING)
    ceiling: MachineInt = 0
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
    remaining: Ints, boxes: Boxes, block: MachineInt, sought: tuple[MachineInt, ...], limit: int
) -> MachineInt:
    """Give the limit to each lane that may hold what is sought, and -1 to the others."""
    own, before, goal = sought
    tags, top, size = boxes.tags, np.uint64(boxes.high[block]), boxes.size[block]
    cast = remaining.dtype.type
    best = cast(-1)
    for lane in range(len(remaining)):
        low, high = tags[CLASS, block, lane], tags[CLASS, top, lane]
        friendly, hostile = (low <= own) & (own <= high), (low != own) | (high != own)
        wanted = friendly if goal == EARLIER_FRIEND else hostile
        wanted &= (tags[ROW, block, lane] < before) & (np.int32(lane) < np.int32(size))
        remaining[lane] = left = cast(limit) if wanted else cast(-1)
        best = max(best, left)
    return best


@kernel(forceinline=True, _nrt=False)
def _spend(
    remaining: Ints, boxes: Boxes, at: tuple[MachineInt, MachineInt], cell: int, rule: Neighborhood
) -> MachineInt:
    """Charge each lane for one column, leaving -1 where it is out; return the most that remains."""
    column, block = at
    bounds, top, tolerance = boxes.bounds, np.uint64(boxes.high[block]), rule.tolerance[column]
    cast = remaining.dtype.type
    best = out = cast(-1)
    if rule.metric == CHEBYSHEV or tolerance == 0:
        for lane in range(len(remaining)):
            apart = gap_to_box(cell, bounds[column, block, lane], bounds[column, top, lane])
            left = remaining[lane]
            remaining[lane] = left = out if apart > tolerance else left
            best = max(best, left)
    elif rule.metric == MANHATTAN:
        for lane in range(len(remaining)):
            apart = gap_to_box(cell, bounds[column, block, lane], bounds[column, top, lane])
            remaining[lane] = left = max(cast(remaining[lane] - apart), out)
            best = max(best, left)
    else:
        for lane in range(len(remaining)):
            apart = gap_to_box(cell, bounds[column, block, lane], bounds[column, top, lane])
            remaining[lane] = left = max(cast(remaining[lane] - apart * apart), out)
            best = max(best, left)
    return best
