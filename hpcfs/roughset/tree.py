"""A tree of bounding boxes over some rows, 64 to a block, laid out for SIMD.

A leaf block holds 64 rows, and each higher block the boxes of 64 blocks below it. The tree is
valid for any columns, and prunes best on those that its rows were arranged by.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hpcfs.core.arrays import Ints
from hpcfs.core.jit import kernel
from hpcfs.core.simd import CACHE_LINE
from hpcfs.parallel.world import World
from hpcfs.roughset.gaps import gap
from hpcfs.roughset.grid import Grid, place_of
from hpcfs.roughset.space import MISSING, Space

BLOCK_SIZE = 64
CLASS, ROW, IN_USE = range(3)

_MOST_PENDING = 8 * BLOCK_SIZE
"""The stack for arranging: at worst, the lanes of one block at each level."""
_COLUMNS_AT_ONCE = 256
_SPREAD_SAMPLE = 24
_FAR = 6
"""Pairs this many radii apart count as fully separated, as two categories do."""
_BY_CLASS = -1
_CLASS_WEIGHT = 0.3
"""Where no column prunes much, leaves of one class at least spare a query its own class."""
_ROW_BITS = 32


class Boxes(NamedTuple):
    """A tree's arrays, with places on its grid. The leaves come first and the root last."""

    bounds: Ints
    """[column, block, lane]: a block's lowest places, with its highest at `high[block]`."""
    tags: Ints
    """The same for each row's `CLASS` and `ROW` number, and a mask of the lanes `IN_USE`."""
    high: Ints
    """A row is its own box, so for a leaf this is the block itself, unless cells are missing."""
    first_child: Ints
    size: Ints
    """How many lanes of each block are in use."""
    rows: Ints
    """The row in each lane of the leaves."""
    centre: Ints
    """Each column's mean place."""
    row_shift: int
    """How many bits a row's number loses as a tag."""


class Tree:
    """The boxes over `rows`, in that order. A column is laid out when it is first asked for."""

    def __init__(self, space: Space, grid: Grid, rows: Ints) -> None:
        self._cells, self._grid, self.rows = space.cells, grid, rows
        width, dtype = space.cells.shape[1], grid.margin.dtype
        self._is_laid_out, self._is_copied = np.zeros((2, width), bool)
        self._leaves: Ints | None = None

        # A missing cell is a box that covers the grid, and so is a class that the grid cannot tell.
        leaves_are_boxes = space.extent.has_missing or space.y.max() > grid.last
        high, first_child, size = _link_blocks(len(rows), leaves_are_boxes)
        bounds = _aligned_empty((width, high[-1] + 1, BLOCK_SIZE), dtype)
        tags = _aligned_empty((3, *bounds.shape[1:]), dtype)
        row_shift = max(len(space.y).bit_length() - grid.last.bit_length(), 0)
        centre = np.empty(width, np.int64)
        self.boxes = Boxes(bounds, tags, high, first_child, size, rows, centre, row_shift)
        _tag(self.boxes, space.y, grid.last)

    def require(self, columns: Ints) -> None:
        """Make sure that these columns can be searched."""
        if len(fresh := columns[~self._is_laid_out[columns]]):
            _lay_out(self.boxes, self._grid, self._cells, fresh)
            self._is_laid_out[fresh] = True

    def exact_leaves(self, columns: Ints) -> Ints:
        """Return the cells themselves by [column, leaf, lane], with these columns filled in."""
        if self._leaves is None:
            shape = self._cells.shape[1], -(-len(self.rows) // BLOCK_SIZE), BLOCK_SIZE
            self._leaves = _aligned_empty(shape, self._cells.dtype)
        if len(fresh := columns[~self._is_copied[columns]]):
            _copy_columns(
                self._cells, self.rows, fresh, self._leaves.reshape(len(self._leaves), -1)
            )
            self._is_copied[fresh] = True
        return self._leaves


def _aligned_empty(shape: tuple[int, ...], dtype: np.dtype) -> Ints:
    size = math.prod(shape) * dtype.itemsize
    memory = np.empty(size + CACHE_LINE, np.uint8)
    return memory[-memory.ctypes.data % CACHE_LINE :][:size].view(dtype).reshape(shape)


def arranged(space: Space, rows: Ints, columns: Sequence[int], world: World) -> Ints:
    """Return the rows in k-d order on some columns. Each rank orders one share of them."""
    share = world.block(len(rows))
    keys = rows.astype(np.int64)
    by = np.array(columns, np.int64)
    _arrange(keys, space.cells, space.y, space.neighborhood.tolerance, by, share.start, share.stop)
    return world.concatenate(keys[share].astype(np.int32))


def _link_blocks(n_rows: int, leaves_are_boxes: bool) -> Ints:
    """Return `high`, `first_child` and `size` for the levels that hold so many rows.

    130 rows give three leaves and a root, so `size` is [64, 64, 2, 3]. `first_child` is
    [0, 64, 128, 0]: rows for a leaf, and blocks above. `high` is [0, 1, 2, 4], as the root's
    highest values take one more block. If the leaves are boxes too, it is [4, 5, 6, 7].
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
    n_points = 0 if leaves_are_boxes else n_leaves
    high = [*range(n_points), *range(len(size), 2 * len(size) - n_points)]
    return np.array([high, first_child, size])


@kernel
def _tag(boxes: Boxes, y: Ints, last: int) -> None:
    """Fill in the tags."""
    tags, high = boxes.tags, boxes.high
    for block in range(len(high)):
        for lane in range(BLOCK_SIZE):
            tags[IN_USE, block, lane] = last if lane < boxes.size[block] else 0
    for leaf in range(count_leaves(boxes)):
        members, top = boxes.rows[leaf * BLOCK_SIZE : (leaf + 1) * BLOCK_SIZE], high[leaf]
        for lane in range(len(members)):
            label = y[np.uint32(members[lane])]
            tags[CLASS, leaf, lane] = label if label <= last else 0
            tags[CLASS, top, lane] = min(label, last)
            tags[ROW, leaf, lane] = tags[ROW, top, lane] = members[lane] >> boxes.row_shift
    for tag in (CLASS, ROW):
        _enclose(tags[tag], boxes)


@kernel
def _lay_out(boxes: Boxes, grid: Grid, cells: Ints, columns: Ints) -> None:
    """Put some columns of the rows in the leaves, and compute their boxes and centres."""
    bounds, rows, last = boxes.bounds, boxes.rows, grid.last
    gathered = np.empty(BLOCK_SIZE, np.int32)
    for first in range(0, len(columns), _COLUMNS_AT_ONCE):
        some = columns[first : first + _COLUMNS_AT_ONCE]
        for leaf in range(count_leaves(boxes)):
            members, top = rows[leaf * BLOCK_SIZE : (leaf + 1) * BLOCK_SIZE], boxes.high[leaf]
            for column in some:
                j, origin, shift = np.uint32(column), grid.origin[column], grid.shift[column]
                for lane in range(len(members)):
                    gathered[lane] = cells[np.uint32(members[lane]), j]
                # This loop has no scattered loads, so it runs in SIMD registers.
                for lane in range(len(members)):
                    is_missing = gathered[lane] == MISSING
                    place = place_of(gathered[lane], origin, shift, last)
                    bounds[j, leaf, lane] = 0 if is_missing else place
                if top != leaf:
                    for lane in range(len(members)):
                        is_missing = gathered[lane] == MISSING
                        bounds[j, top, lane] = last if is_missing else bounds[j, leaf, lane]
        for column in some:
            _enclose(bounds[column], boxes)
            places, total = bounds[column].reshape(-1), np.int64(0)
            for at in range(len(rows)):
                total += places[at]
            boxes.centre[column] = total // max(len(rows), 1)


@kernel
def _copy_columns(cells: Ints, rows: Ints, columns: Ints, by_column: Ints) -> None:
    for first in range(0, len(rows), BLOCK_SIZE):
        members = rows[first : first + BLOCK_SIZE]
        for column in columns:
            lanes = by_column[column, first:]
            for lane in range(len(members)):
                lanes[lane] = cells[np.uint32(members[lane]), np.uint32(column)]


@kernel(inline="always")
def count_leaves(boxes: Boxes) -> int:
    return max((len(boxes.rows) + BLOCK_SIZE - 1) // BLOCK_SIZE, 1)


@kernel(_nrt=False)
def _enclose(bounds: Ints, boxes: Boxes) -> None:
    """Fill one column's higher blocks from its leaves."""
    high, first_child, size = boxes.high, boxes.first_child, boxes.size
    for block in range(count_leaves(boxes), len(high)):
        for lane in range(size[block]):
            child = first_child[block] + lane
            top = high[child]
            least, most = bounds[child, 0], bounds[top, 0]
            for item in range(size[child]):
                least, most = min(least, bounds[child, item]), max(most, bounds[top, item])
            bounds[block, lane], bounds[high[block], lane] = least, most


@kernel
def _arrange(
    keys: Ints, cells: Ints, y: Ints, tolerance: Ints, columns: Ints, first: int, last: int
) -> None:
    """Halve the rows (the keys' low bits) on whole blocks, until keys[first:last] are in leaves."""
    pending = np.empty((_MOST_PENDING, 2), np.int64)
    pending[0, 0], pending[0, 1], depth = 0, len(keys), 1
    while depth:
        depth -= 1
        start, stop = pending[depth, 0], pending[depth, 1]
        if stop - start <= BLOCK_SIZE or stop <= first or start >= last:
            continue
        node = keys[start:stop]
        column = _widest_column(node, cells, y, tolerance, columns)
        for place in range(len(node)):
            row = np.uint32(node[place])
            value = y[row] if column == _BY_CLASS else cells[row, np.uint32(column)]
            node[place] = np.int64(value) << _ROW_BITS | row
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
def _widest_column(keys: Ints, cells: Ints, y: Ints, tolerance: Ints, columns: Ints) -> int:
    """Return the column in which a sample of pairs lies furthest apart, or `_BY_CLASS`."""
    step = len(keys) // (2 * _SPREAD_SAMPLE)
    mixed = 0
    for pair in range(_SPREAD_SAMPLE):
        mixed += y[np.uint32(keys[pair * step])] != y[np.uint32(keys[-1 - pair * step])]
    widest, widest_spread = _BY_CLASS, _CLASS_WEIGHT * mixed * (1 - mixed / _SPREAD_SAMPLE)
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
