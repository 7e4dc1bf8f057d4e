"""The two layouts that a sweep reads: candidates by column in tiles, chosen columns by row."""

from typing import NamedTuple, Self

import numpy as np

from hpcfs.core.arrays import Floats, Ints, starts
from hpcfs.core.csr import Csr
from hpcfs.core.jit import kernel
from hpcfs.parallel.exchange import first_from

TILE_ROWS = 1024
"""The lanes of this many rows stay in a core's cache while their columns are summed."""
_SPARE_ENTRIES = 10


class ColumnTiles(NamedTuple):
    """A matrix cut into tiles of rows. A run is the non-zeros of one column in one tile."""

    height: int
    first_run: Ints
    """Where each tile's runs begin. Within a tile they ascend by column."""
    column: Ints
    first_entry: Ints
    """Where each run's entries begin."""
    row: Ints
    """Counted from the top of the tile."""
    value: Floats

    @classmethod
    def of(cls, rows: Csr, place: Ints, width: int) -> Self:
        """Tile `rows`, with column j renumbered as `place[j]`, which is below `width`."""
        count, entries = -(-rows.n_rows // TILE_ROWS), len(rows.data)
        most = min(entries, count * width) + 1
        tiles = cls(
            TILE_ROWS,
            np.zeros(count + 1, np.int64),
            np.empty(most, np.uint32),
            np.empty(most + 1, np.uint64),
            np.empty(entries, np.uint16),
            np.empty(entries),
        )
        _fill_tiles(rows, place, np.zeros(width, np.uint64), tiles)
        return tiles

    def columns(self, wanted: Ints) -> Csr:
        """Return some columns, each as one sparse row."""
        runs = np.empty((len(wanted), len(self.first_run) - 1), np.int64)
        indptr = np.zeros(len(wanted) + 1, np.int64)
        _find_runs(self, wanted, runs, indptr)
        found = Csr(indptr, np.empty(indptr[-1], np.int32), np.empty(indptr[-1]))
        _join_runs(self, runs, found)
        return found


class GrowingRows(NamedTuple):
    """Sparse rows with room at the end of each, so that a column is added in its own time."""

    begin: Ints
    """Where each row's room begins, and after them the end of the last."""
    end: Ints
    """Where each row's entries end."""
    column: Ints
    value: Floats

    @classmethod
    def with_room(cls, room: Ints) -> Self:
        begin = starts(room, np.uint64)
        return cls(begin, begin[:-1].copy(), np.empty(begin[-1], np.uint32), np.empty(begin[-1]))

    def extended(self, columns: Csr, first: int, final: int) -> Self:
        """Add columns, numbered from `first`: in place if they fit, or else in a larger copy.

        A copy has room to double, or to reach `final` columns at the present rate if that is less.
        """
        if _append(self, columns, first):
            return self
        sizes = np.bincount(columns.indices, minlength=len(self.end))
        sizes += (self.end - self.begin[:-1]).view(np.int64)
        growth = min(2, final / (first + columns.n_rows))
        larger = self.with_room((growth * sizes).astype(np.int64) + _SPARE_ENTRIES)
        _move(self, larger)
        return larger.extended(columns, first, final)

    def drop(self, rows: Ints) -> None:
        """Take the last entry off a row, once for each time that it is named."""
        np.subtract.at(self.end, rows, np.uint64(1))


@kernel
def _fill_tiles(rows: Csr, place: Ints, cursor: Ints, tiles: ColumnTiles) -> None:
    """Sort each tile's entries by column, with `cursor` as zeroed scratch."""
    n_rows, run, filled = len(rows.indptr) - 1, 0, np.uint64(0)
    for tile in range(len(tiles.first_run) - 1):
        top = tile * tiles.height
        bottom = min(top + tiles.height, n_rows)
        for j in rows.indices[rows.indptr[top] : rows.indptr[bottom]]:
            cursor[np.uint32(place[np.uint32(j)])] += np.uint64(1)
        for j in range(len(cursor)):
            count = cursor[j]
            tiles.column[run], tiles.first_entry[run], cursor[j] = j, filled, filled
            run += count > 0
            filled += count
        for i in range(top, bottom):
            for p in range(np.uint64(rows.indptr[i]), np.uint64(rows.indptr[i + 1])):
                column = np.uint32(place[np.uint32(rows.indices[p])])
                tiles.row[cursor[column]], tiles.value[cursor[column]] = i - top, rows.data[p]
                cursor[column] += np.uint64(1)
        for j in range(len(cursor)):
            cursor[j] = 0
        tiles.first_run[tile + 1] = run
    tiles.first_entry[run] = filled


@kernel
def _find_runs(tiles: ColumnTiles, wanted: Ints, runs: Ints, indptr: Ints) -> None:
    """Find each wanted column's run in each tile, or -1, and count its entries."""
    for u, j in enumerate(wanted):
        indptr[u + 1] = indptr[u]
        for tile in range(runs.shape[1]):
            run = first_from(tiles.column, tiles.first_run[tile], tiles.first_run[tile + 1], j)
            runs[u, tile] = -1
            if run < tiles.first_run[tile + 1] and tiles.column[run] == j:
                runs[u, tile] = run
                indptr[u + 1] += np.int64(tiles.first_entry[run + 1] - tiles.first_entry[run])


@kernel
def _join_runs(tiles: ColumnTiles, runs: Ints, found: Csr) -> None:
    """Copy the runs' entries one after another, with their rows counted from the first tile."""
    filled = 0
    for u in range(runs.shape[0]):
        for tile, run in enumerate(runs[u]):
            if run >= 0:
                for p in range(tiles.first_entry[run], tiles.first_entry[run + 1]):
                    found.indices[filled] = tile * tiles.height + tiles.row[p]
                    found.data[filled] = tiles.value[p]
                    filled += 1


@kernel
def _append(rows: GrowingRows, columns: Csr, first: int) -> bool:
    """Add the columns to the rows' ends; if one lacks room, change nothing and return False."""
    for u in range(len(columns.indptr) - 1):
        for p in range(columns.indptr[u], columns.indptr[u + 1]):
            i = columns.indices[p]
            if rows.end[i] == rows.begin[i + 1]:
                for added in columns.indices[:p]:
                    rows.end[added] -= np.uint64(1)
                return False
            rows.column[rows.end[i]], rows.value[rows.end[i]] = first + u, columns.data[p]
            rows.end[i] += np.uint64(1)
    return True


@kernel
def _move(rows: GrowingRows, larger: GrowingRows) -> None:
    """Copy every row into an empty store that has room for it."""
    for i in range(len(rows.end)):
        to = larger.begin[i]
        for p in range(rows.begin[i], rows.end[i]):
            larger.column[to], larger.value[to] = rows.column[p], rows.value[p]
            to += np.uint64(1)
        larger.end[i] = to
