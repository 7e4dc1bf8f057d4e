"""The search of a tree: each query row's neighbours, nearest boxes first."""

from typing import NamedTuple

import numpy as np

from hpcfs.core.arrays import Ints
from hpcfs.core.integer_simd import absolute, any_lane, excess, filled, nonzero_bits, store
from hpcfs.core.jit import kernel
from hpcfs.core.simd import lowest_bit
from hpcfs.roughset.gaps import cost, gap
from hpcfs.roughset.grid import Grid
from hpcfs.roughset.lanes import (
    STRIDE,
    Lanes,
    Probe,
    aim,
    costs,
    empty_probe,
    load,
    only_before,
    open_lanes,
)
from hpcfs.roughset.pending import NO_BLOCK, descend, next_block, nothing_pending
from hpcfs.roughset.space import Neighborhood
from hpcfs.roughset.tree import BLOCK_SIZE, Boxes, count_leaves

FOES, EARLIEST_FOE, EARLIER_FRIEND = range(3)
"""What to look for. `EARLIEST_FOE` takes any foe before the query, or else finds the lowest."""

BOX_COLUMNS = 24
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
    boxes: Boxes,
    leaves: Ints,
    grid: Grid,
    cells: Ints,
    y: Ints,
    rule: Neighborhood,
    queries: Queries,
    found: Neighbors,
) -> None:
    """Fill `found`, as far as it has space.

    `leaves` are the exact cells of `Tree.exact_leaves`, or have no columns.
    """
    rows, columns, extra, query_order, goal = queries
    probe, n_leaves = empty_probe(grid, len(columns)), count_leaves(boxes)
    pending, exact = nothing_pending(), np.empty(BLOCK_SIZE, np.int32)
    most, wants_friends = found.rows.shape[1], goal == EARLIER_FRIEND
    for query in query_order:
        row = rows[query]
        own, before = y[row], row if wants_friends else len(y)
        n_columns = aim(probe, boxes, grid, cells[row], columns, extra[query])
        count, block, depth = 0, len(boxes.high) - 1, 0
        while block != NO_BLOCK:
            top, first = boxes.high[np.uint64(block)], boxes.first_child[np.uint64(block)]
            left = open_lanes(boxes, grid, block, own, wants_friends)
            if goal != FOES:
                left = only_before(left, boxes, block, before)
            at, stop = 0, n_columns if block < n_leaves else min(n_columns, BOX_COLUMNS)
            while at < stop and any_lane(left):
                for step in range(STRIDE):
                    left = excess(left, costs(boxes, grid, block, top, probe, at + step))
                at += STRIDE
            if not any_lane(left):
                block, depth = next_block(pending, depth)
                continue
            if block >= n_leaves:
                block, depth = descend(pending, depth, first, left)
                continue

            lanes = nonzero_bits(left)
            # With many lanes left, it is quicker to measure the whole leaf than each row.
            is_measured = len(leaves) > 0 and _has_several(lanes)
            if is_measured:
                spare = _spare_in_leaf(leaves, block, rule.limit, probe, n_columns)
                lanes &= nonzero_bits(spare)
                store(exact, 0, spare)
            while lanes:
                lane, lanes = np.uint64(lowest_bit(lanes)), lanes & (lanes - 1)
                other = boxes.rows[np.uint64(first) + lane]
                if is_measured:
                    remaining = np.int64(exact[lane] - 1)
                elif other >= before or (y[np.uint32(other)] == own) != wants_friends:
                    continue
                else:
                    remaining = _remaining(cells, rule, other, probe, n_columns)
                if remaining < 0:
                    continue
                if goal == EARLIEST_FOE:
                    count, before = 0, other
                place = np.uint64(query), np.uint64(count)
                found.rows[place], found.remaining[place] = other, remaining
                count += 1
                if other < row if goal == EARLIEST_FOE else count == most:
                    depth = lanes = 0
            block, depth = next_block(pending, depth)
        found.size[query] = count


@kernel(inline="always")
def _has_several(lanes: int) -> bool:
    """Tell whether more than two bits are set."""
    lanes &= lanes - 1
    return lanes & (lanes - 1) != 0


@kernel(forceinline=True, _nrt=False)
def _spare_in_leaf(leaves: Ints, leaf: int, limit: int, probe: Probe, n_columns: int) -> Lanes:
    """Return one more than what each lane leaves of a Manhattan limit, or 0 if it is beyond."""
    spare = filled(load(leaves, 0), limit + 1)
    for at in range(n_columns):
        theirs = load(leaves, (probe.column[at] * leaves.shape[1] + leaf) * BLOCK_SIZE)
        spare = excess(spare, absolute(theirs - filled(theirs, probe.cell[at])))
    return spare


@kernel(forceinline=True, _nrt=False)
def _remaining(
    cells: Ints, rule: Neighborhood, other: int, probe: Probe, n_columns: int
) -> np.int64:
    """Return exactly what a row and the probe's leave of the limit, or a negative number."""
    remaining = np.int64(rule.limit)
    for at in range(n_columns):
        column = np.uint64(probe.column[at])
        apart = gap(probe.cell[at], cells[np.uint32(other), column])
        remaining -= cost(np.int64(apart), rule.metric)
        if remaining < 0 or apart > rule.tolerance[column]:
            return np.int64(-1)
    return remaining
