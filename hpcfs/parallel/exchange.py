"""From blocks of rows to pieces: one subset of the rows, on one slice of the columns."""

from collections.abc import Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np

from hpcfs.core.arrays import Array, Floats, Ints, starts
from hpcfs.core.csr import Csr
from hpcfs.core.jit import kernel
from hpcfs.parallel.memory import trim_heap
from hpcfs.parallel.world import World

Rows = TypeVar("Rows", bound=Csr | Floats)


class Piece(NamedTuple):
    """The columns from `start` to `stop` of one subset's rows, and the rank that holds them."""

    rank: int
    subset: int
    start: int
    stop: int

    @property
    def width(self) -> int:
        return self.stop - self.start

    @property
    def columns(self) -> slice:
        return slice(self.start, self.stop)


def plan_pieces(work: Ints, subsets: int, ranks: int) -> list[Piece]:
    """Lay the subsets end to end, and cut that line into one stretch of equal work per rank.

    `work` is each column's positive cost. The pieces come in order of rank, and also of
    subset and column.
    """
    before = starts(work)
    pieces = []
    for rank in range(ranks):
        # On this line a subset is `ranks` long, and a rank's stretch is `subsets` long.
        begin, end = rank * subsets, (rank + 1) * subsets
        for subset in range(begin // ranks, -(-end // ranks)):
            edges = np.clip(np.array([begin, end]) - subset * ranks, 0, ranks)
            start, stop = np.searchsorted(before, edges * before[-1] // ranks).tolist()
            if start < stop:
                pieces.append(Piece(rank, subset, start, stop))
    return pieces


def deliver_columns(block: Rows, y: Ints, work: Ints, world: World) -> tuple[Piece, Rows, Ints]:
    """Exchange blocks of rows for slices of columns, so that no sum spans two ranks.

    A rank that is left without columns gets no rows either.
    """
    plan = plan_pieces(work, 1, world.size)
    if delivered := list(deliver(block, y, np.zeros_like(y), plan, world)):
        return delivered[0]
    return Piece(world.rank, 0, 0, 0), _part(block, np.arange(0), 0, 0), y[:0]


def deliver(
    block: Rows, y: Ints, subset_of: Ints, plan: list[Piece], world: World
) -> Iterator[tuple[Piece, Rows, Ints]]:
    """Yield this rank's pieces with their rows and classes, in the order of the whole data.

    Each rank receives one piece at a time, which bounds the memory in transit. Collective:
    every rank must exhaust the iterator.
    """
    if len(plan) == world.size == 1:
        yield plan[0], block, y
        return
    queues: list[list[Piece]] = [[] for _ in range(world.size)]
    for piece in plan:
        queues[piece.rank].append(piece)

    def parcel(piece: Piece) -> tuple[Rows, Ints]:
        rows = np.flatnonzero(subset_of == piece.subset)
        return _part(block, rows, piece.start, piece.stop), y[rows]

    for turn in range(max(map(len, queues))):
        trim_heap()
        parcels = [parcel(q[turn]) if turn < len(q) else None for q in queues]
        own, parcels[world.rank] = parcels[world.rank], None  # which MPI would copy
        arrived: list = world.alltoall(parcels)
        arrived[world.rank] = own
        del own, parcels
        if turn < len(queues[world.rank]):
            yield queues[world.rank][turn], *_unpack(arrived)


def fixed_blocks(arrays: list[Array], height: int, world: World) -> Iterator[list[Array]]:
    """Cut all ranks' rows of some arrays into blocks of `height`, and yield those that begin here.

    Only the rows of a block that spans ranks are sent, so the blocks are the same on any ranks.
    """
    edges = starts(world.stack(np.array(len(arrays[0]))))
    first, stop = edges[world.rank : world.rank + 2].tolist()
    spare = min(-first % height, stop - first)
    parcels: list[Any] = [None] * world.size
    if spare:
        owner = np.searchsorted(edges, first - first % height, "right") - 1
        parcels[owner] = [array[:spare] for array in arrays]
    arrived = [parcel for parcel in world.alltoall(parcels) if parcel]
    for top in range(spare, stop - first, height):
        block = [array[top : top + height] for array in arrays]
        if arrived and top + height >= stop - first:
            block = [np.concatenate(parts) for parts in zip(block, *arrived, strict=True)]
        yield block


def cut(X: Csr, rows: Ints, start: int, stop: int) -> Csr:
    """Return some rows on the columns from `start` to `stop`, renumbered from 0."""
    first, last = np.empty((2, len(rows)), np.int64)
    _locate(X, rows, start, stop, first, last)
    indptr = np.concatenate([[0], np.cumsum(last - first)])
    part = Csr(indptr, np.empty(indptr[-1], np.int32), np.empty(indptr[-1]))
    _copy_runs(X, first, start, part)
    return part


def join(parts: list[Any]) -> Any:
    """Return the rows of all the parts, in order."""
    if isinstance(parts[0], Csr):
        return Csr.joined(parts)
    return np.ascontiguousarray(parts[0]) if len(parts) == 1 else np.concatenate(parts)


def _part(X: Csr | Floats, rows: Ints, start: int, stop: int) -> Any:
    if isinstance(X, Csr):
        return cut(X, rows, start, stop)
    return X[:, start:stop] if len(rows) == len(X) else X[rows, start:stop]


def _unpack(parcels: list) -> tuple[Any, Ints]:
    """Join the parcels, and empty the list so that their memory is given back."""
    trim_heap()
    rows = join([part for part, _ in parcels])
    y = np.concatenate([classes for _, classes in parcels])
    parcels.clear()
    trim_heap()
    return rows, y


@kernel
def first_from(values: Ints, low: int, high: int, wanted: int) -> int:
    """Return the first place from `low` to `high` of ascending values that is ≥ `wanted`."""
    while low < high:
        middle = (low + high) >> 1
        if values[middle] < wanted:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def _locate(X: Csr, rows: Ints, start: int, stop: int, first: Ints, last: Ints) -> None:
    """Find where each row's entries in the columns from `start` to `stop` begin and end."""
    for i, row in enumerate(rows):
        first[i] = first_from(X.indices, X.indptr[row], X.indptr[row + 1], start)
        last[i] = first_from(X.indices, first[i], X.indptr[row + 1], stop)


@kernel
def _copy_runs(X: Csr, first: Ints, start: int, part: Csr) -> None:
    """Fill each row of `part` with X's entries from `first` on, less `start` in column."""
    for i in range(len(first)):
        shift = first[i] - part.indptr[i]
        for p in range(part.indptr[i], part.indptr[i + 1]):
            part.indices[np.uint64(p)] = X.indices[np.uint64(p + shift)] - start
            part.data[np.uint64(p)] = X.data[np.uint64(p + shift)]
