"""A tree of bounding boxes over some rows, 64 to a block, laid out for SIMD.

A leaf block holds 64 rows, and each higher block the boxes of 64 blocks below it. The tree is
valid for any columns, and prunes best on those that its rows were arranged by.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hpcfs.core.arrays import Ints
from hpcfs.core.jit import kernel
from hpcfs.parallel.world import World
from hpcfs.roughset.gaps import gap
from hpcfs.roughset.space import Space

BLOCK_SIZE = 64
CLASS, ROW = 0, 1
MOST_PENDING = 8 * BLOCK_SIZE
"""The stack for a pass down the tree: the lanes of one block at each level."""

_SPREAD_SAMPLE = 24
_FAR = 6
"""Pairs this many radii apart count as fully separated, as two categories do."""
_ROW_BITS = 32


class Boxes(NamedTuple):
    """A tree's arrays. The leaves come first and the root last."""

    bounds: Ints
    """[column, block, lane]: a block's lowest values, with its highest at `high[block]`."""
    tags: Ints
    """The same for each row's `CLASS` and `ROW` number."""
    high: Ints
    """A row is its own box, so for a leaf this is the block itself."""
    first_child: Ints
    size: Ints
    """How many lanes of each block are in use."""
    centre: Ints
    """Each column's mean."""


class Tree:
    """The boxes over `rows`, in that order. A column is laid out when it is first asked for."""

    def __init__(self, space: Space, rows: Ints) -> None:
        self._cells, self.rows = space.cells, rows
        width = space.cells.shape[1]
        self._laid_out: set[int] = set()

        high, first_child, size = _link_blocks(len(rows))
        bounds, tags = (np.empty((k, high[-1] + 1, BLOCK_SIZE), np.int32) for k in (width, 2))
        self.boxes = Boxes(bounds, tags, high, first_child, size, np.empty(width, np.int32))
        for tag, values in ((CLASS, space.y[rows]), (ROW, rows)):
            tags[tag].reshape(-1)[: len(rows)] = values
            _enclose(tags[tag], high, first_child, size)

    def require(self, columns: Sequence[int]) -> None:
        """Make sure that these columns can be searched."""
        if fresh := sorted(set(columns) - self._laid_out):
            _lay_out(self.boxes, self._cells, self.rows, np.array(fresh))
            self._laid_out.update(fresh)


def arranged(space: Space, rows: Ints, columns: Sequence[int], world: World) -> Ints:
    """Return the rows in k-d order on some columns. Each rank orders one share of them."""
    share = world.block(len(rows))
    keys = rows.astype(np.int64)
    by = np.array(columns, np.int64)
    _arrange(keys, space.cells, space.neighborhood.tolerance, by, share.start, share.stop)
    return world.concatenate(keys[share].astype(np.int32))


def _link_blocks(n_rows: int) -> Ints:
    """Return `high`, `first_child` and `size` for the levels that hold so many rows.

    130 rows give three leaves and a root, so `size` is [64, 64, 2, 3]. `first_child` is
    [0, 64, 128, 0]: rows for a leaf, and blocks above. `high` is [0, 1, 2, 4], as the root's
    highest values take one more block.
    """
    first_child: list[int] = []
    size: list[int] = []
    items, below, n_leaves = n_rows, 0, max(-(-n_rows // BLOCK_SIZE), 1)
    while items > 1 or not size:
        full, rest = divmod(max(items - 1, 0), BLOCK_SIZE)
        start = len(size)
        first_child += range(below, below + full * BLOCK_SIZE + 1, BLOCK_SIZE)
        size += [BLOCK_SIZE] * full + [min(rest + 1, items)]
        items, below = full + 1, start
    high = [*range(n_leaves), *range(len(size), 2 * len(size) - n_leaves)]
    return np.array([high, first_child, size])


@kernel
def _lay_out(boxes: Boxes, cells: Ints, rows: Ints, columns: Ints) -> None:
    """Copy some columns of the rows into the leaves, and compute their boxes and centres."""
    bounds = boxes.bounds
    for leaf in range((len(rows) + BLOCK_SIZE - 1) // BLOCK_SIZE):
        members = rows[leaf * BLOCK_SIZE : (leaf + 1) * BLOCK_SIZE]
        for column in columns:
            for lane in range(len(members)):
                row, j = np.uint32(members[lane]), np.uint32(column)
                bounds[j, leaf, lane] = cells[row, j]
    for column in columns:
        _enclose(bounds[column], boxes.high, boxes.first_child, boxes.size)
        values, total = bounds[column].reshape(-1), np.int64(0)
        for place in range(len(rows)):
            total += max(values[place], np.int32(0))
        boxes.centre[column] = total // max(len(rows), 1)


@kernel
def _enclose(bounds: Ints, high: Ints, first_child: Ints, size: Ints) -> None:
    """Fill one column's higher blocks from its leaves."""
    for block in range(len(high)):
        if high[block] == block:
            continue
        for lane in range(size[block]):
            child = first_child[block] + lane
            top = high[child]
            least, most = bounds[child, 0], bounds[top, 0]
            for item in range(size[child]):
                least, most = min(least, bounds[child, item]), max(most, bounds[top, item])
            bounds[block, lane], bounds[high[block], lane] = least, most


@kernel
def _arrange(
    keys: Ints, cells: Ints, tolerance: Ints, columns: Ints, first: int, last: int
) -> None:
    """Halve the rows (the keys' low bits) on whole blocks, until keys[first:last] are in leaves."""
    pending = np.empty((MOST_PENDING, 2), np.int64)
    pending[0, 0], pending[0, 1], depth = 0, len(keys), 1
    while depth:
        depth -= 1
        start, stop = pending[depth, 0], pending[depth, 1]
        if stop - start <= BLOCK_SIZE or stop <= first or start >= last:
            continue
        node = keys[start:stop]
        column = np.uint32(_widest_column(node, cells, tolerance, columns))
        for place in range(len(node)):
            row = np.uint32(node[place])
            node[place] = np.int64(cells[row, column]) << _ROW_BITS | row
        pending[depth, 1] = pending[depth + 1, 0] = start + _split(node)
        pending[depth + 1, 1] = stop
        depth += 2


@kernel
def _split(keys: Ints) -> int:
    """Partition keys on a whole block, near the change of value that is nearest their median."""
    unit = BLOCK_SIZE
    while unit * BLOCK_SIZE < len(keys):
        unit *= BLOCK_SIZE
    units = (len(keys) + unit - 1) // unit
    half = units // 2 * unit
    _partition(keys, half)
    median = keys[half] >> _ROW_BITS
    below = above = 0
    for key in keys:
        below += key >> _ROW_BITS < median
        above += key >> _ROW_BITS > median
    if below == above == 0:
        return half
    change = below if below > above else len(keys) - above
    cut = min(max((change + unit // 2) // unit, 1), units - 1) * unit
    if cut != half:
        _partition(keys, cut)
    return cut


@kernel
def _widest_column(keys: Ints, cells: Ints, tolerance: Ints, columns: Ints) -> int:
    """Return the column in which a sample of pairs lies furthest apart."""
    step = len(keys) // (2 * _SPREAD_SAMPLE)
    widest, widest_spread = columns[0], 0.0
    for column in columns:
        spread = 0.0
        for pair in range(_SPREAD_SAMPLE):
            one, other = np.uint32(keys[pair * step]), np.uint32(keys[-1 - pair * step])
            apart = gap(cells[one, column], cells[other, column])
            spread += min(apart / (_FAR * tolerance[column] + 1), 1.0)
        if spread > widest_spread:
            widest, widest_spread = column, spread
    return widest


@kernel
def _partition(keys: Ints, count: int) -> None:
    """Put the key of rank `count` in its place, after all smaller ones (quickselect)."""
    start, stop, state = 0, len(keys), 1
    while start <= count < stop:
        part = keys[start:stop]
        state = state * 48271 % 2147483647
        chosen = state % len(part)
        pivot, part[chosen] = part[chosen], part[-1]
        smaller = np.uint64(0)
        for place in range(len(part) - 1):
            key = part[place]
            part[place], part[smaller] = part[smaller], key
            smaller += np.uint64(key < pivot)
        part[-1], part[smaller] = part[smaller], pivot
        middle = start + int(np.int64(smaller))
        start, stop = (middle + 1, stop) if middle < count else (start, middle)
