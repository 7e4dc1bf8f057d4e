"""How many rows need each column to stay positive, for all the columns in one search.

A row needs a column if some row of another class is told apart from it by that column alone. So
the search lets every pair off the cost of one column, whichever is dearest.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hpcfs.core.arrays import Ints, Mask
from hpcfs.core.integer_simd import any_lane, excess, larger, nonzero_bits
from hpcfs.core.jit import kernel
from hpcfs.core.progress import progress
from hpcfs.core.simd import lowest_bit
from hpcfs.roughset.finder import NO_ROW, Finder, dealt, shuffled
from hpcfs.roughset.gaps import cost, gap
from hpcfs.roughset.grid import Grid
from hpcfs.roughset.lanes import NO_COLUMN, STRIDE, Probe, aim, costs, empty_probe, open_lanes
from hpcfs.roughset.pending import NO_BLOCK, descend, next_block, nothing_pending
from hpcfs.roughset.space import Neighborhood
from hpcfs.roughset.tree import Boxes, count_leaves
from hpcfs.roughset.walk import BOX_COLUMNS

_FIRST_RUN, _LONGEST_RUN = 96, 1 << 15
_DEAREST = 1 << 62
"""No gap costs more."""


class Losses(NamedTuple):
    """For each of some columns, the positive rows that have a foe without it."""

    rows: Ints
    """How many."""
    witness: Ints
    """One of them, or `NO_ROW`."""


def losses_without(
    finder: Finder,
    columns: Sequence[int],
    weighed: Sequence[int],
    positive: Mask,
    most: float = math.inf,
) -> Losses:
    """Find the rows that are `positive` under `columns`, and not without each of `weighed`.

    A column is given up on, sooner or later, once it has lost more than `most`.
    """
    space, world, rows = finder.space, finder.world, shuffled(np.flatnonzero(positive))
    width, wanted = space.cells.shape[1], np.array(weighed, np.int64)
    mine = Losses(np.zeros(width, np.int64), np.full(width, NO_ROW))
    in_doubt = np.zeros(width, bool)
    in_doubt[wanted] = True
    searched, table = np.array(columns, np.int64), (space.cells, space.y, space.neighborhood)
    counts = mine.rows[wanted]
    with progress("rows weighed", len(rows)) as advance:
        for run in growing_runs(rows, most):
            if not in_doubt.any():
                break
            finder.rebuild_if_worthwhile(columns, len(run))
            boxes, own = finder.tree_on(searched).boxes, run[dealt(world)]
            _count_lost(
                boxes, finder.grid, *table, own[finder.best_order(own)], searched, in_doubt, mine
            )
            counts = world.reduce(mine.rows[wanted])
            in_doubt[wanted] = counts <= most
            advance(len(run))
    return Losses(counts, world.reduce(mine.witness[wanted], "max"))


def growing_runs(rows: Ints, most: float) -> Iterator[Ints]:
    """Cut up the rows for a search that may end early, once it has found more than `most`."""
    start, size = 0, int(min(_FIRST_RUN + most, _LONGEST_RUN))
    while start < len(rows):
        yield rows[start : start + size]
        start, size = start + size, min(2 * size, _LONGEST_RUN)


@kernel
def _count_lost(
    boxes: Boxes,
    grid: Grid,
    cells: Ints,
    y: Ints,
    rule: Neighborhood,
    rows: Ints,
    columns: Ints,
    is_weighed: Mask,
    lost: Losses,
) -> None:
    """Add each of some positive rows to the count of every weighed column that it needs."""
    probe, n_leaves = empty_probe(grid, len(columns)), count_leaves(boxes)
    pending, in_doubt = nothing_pending(), np.zeros(len(probe.column), np.bool_)
    for row in rows:
        n_columns = aim(probe, boxes, grid, cells[row], columns, NO_COLUMN)
        for at in range(n_columns):
            in_doubt[at] = is_weighed[probe.column[at]]
        block, depth, own = len(boxes.high) - 1, 0, y[row]
        while block != NO_BLOCK:
            top, first = boxes.high[np.uint64(block)], boxes.first_child[np.uint64(block)]
            # What each lane has left, and what it would have if let off one column in doubt.
            left = let_off = open_lanes(boxes, grid, block, own, False)
            at, stop = 0, n_columns if block < n_leaves else min(n_columns, BOX_COLUMNS)
            while at < stop and any_lane(let_off):
                for step in range(STRIDE):
                    price = costs(boxes, grid, block, top, probe, at + step)
                    let_off = excess(let_off, price)
                    if in_doubt[np.uint64(at + step)]:
                        let_off = larger(let_off, left)
                    left = excess(left, price)
                at += STRIDE
            if not any_lane(let_off):
                block, depth = next_block(pending, depth)
                continue
            if block >= n_leaves:
                block, depth = descend(pending, depth, first, let_off)
                continue

            lanes, settled = nonzero_bits(let_off), False
            while lanes and not settled:
                other, lanes = boxes.rows[first + lowest_bit(lanes)], lanes & (lanes - 1)
                if y[other] != own:
                    settled = _settle(cells, rule, (row, other), probe, n_columns, in_doubt)
            # With fewer columns in doubt, a second look at the leaf rules out most of the rest.
            if not settled:
                block, depth = next_block(pending, depth)
        for at in range(n_columns):
            column = probe.column[at]
            if is_weighed[column] and not in_doubt[at]:
                lost.rows[column] += 1
                lost.witness[column] = max(lost.witness[column], row)


@kernel(forceinline=True, _nrt=False)
def _settle(
    cells: Ints,
    rule: Neighborhood,
    pair: tuple[int, int],
    probe: Probe,
    n_columns: int,
    in_doubt: Mask,
) -> bool:
    """End the doubt about each column that alone tells two rows apart; tell if there is any."""
    row, other = np.uint64(pair[0]), np.uint64(pair[1])
    # A gap beyond a column's own limit is a wall: no other column can be to blame.
    remaining, wall = np.int64(rule.limit), -1
    for at in range(n_columns):
        column = np.uint64(probe.column[at])
        apart = gap(cells[row, column], cells[other, column])
        if apart <= rule.tolerance[column]:
            remaining -= cost(np.int64(apart), rule.metric)
        elif wall < 0:
            wall = at
        else:
            return False
        if remaining < -_DEAREST:
            return False
    settled = False
    for at in range(max(wall, 0), n_columns if wall < 0 else wall + 1):
        column = np.uint64(probe.column[at])
        saved = cost(np.int64(gap(cells[row, column], cells[other, column])), rule.metric)
        if in_doubt[at] and remaining + (saved if wall < 0 else 0) >= 0:
            in_doubt[at], settled = False, True
    return settled
