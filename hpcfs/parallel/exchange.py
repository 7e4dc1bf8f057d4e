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

_PARCEL_CELLS = 1 << 17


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


def plan_dense(width: int, ranks: int, subsets: int = 1) -> list[Piece]:
    """Do as `plan_pieces` for columns of equal work."""
    return plan_pieces(np.ones(width, np.int64), subsets, ranks)


def deliver_columns(
    block: Rows, y: Ints, plan: list[Piece], world: World
) -> tuple[Piece, Rows, Ints]:
    """Exchange blocks of rows for the slices of one subset, so that no sum spans two ranks.

    A rank that is left without columns gets no rows either.
    """
    if delivered := list(deliver(block, y, np.zeros_like(y), plan, world)):
        return delivered[0]
    nothing: Any = cut(block, np.arange(0), 0, 0) if isinstance(block, Csr) else block[:0, :0]
    return Piece(world.rank, 0, 0, 0), nothing, y[:0]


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
    send: Any = _send_sparse if isinstance(block, Csr) else _send_dense
    for turn in range(max(map(len, queues), default=0)):
        # A rank that has had all its pieces gets an empty one.
        pieces = [queue[turn] if turn < len(queue) else Piece(0, -1, 0, 0) for queue in queues]
        rows = [np.flatnonzero(subset_of == piece.subset) for piece in pieces]
        classes = np.concatenate(world.alltoall([y[some] for some in rows]))
        if turn < len(queues[world.rank]):
            yield pieces[world.rank], send(block, rows, pieces, world), classes
        else:
            send(block, rows, pieces, world)


def _send_sparse(block: Csr, rows: list[Ints], pieces: list[Piece], world: World) -> Csr:
    """Send each rank some rows of its piece, and give memory back as soon as it is free."""
    trim_heap()
    parcels: list = [
        cut(block, some, p.start, p.stop) for some, p in zip(rows, pieces, strict=True)
    ]
    own, parcels[world.rank] = parcels[world.rank], None  # which MPI would copy
    parcels = world.alltoall(parcels)
    parcels[world.rank] = own
    trim_heap()
    joined = Csr.joined(parcels)
    del own, parcels
    trim_heap()
    return joined


def _send_dense(block: Floats, rows: list[Ints], pieces: list[Piece], world: World) -> Floats:
    """Do as `_send_sparse`, in parcels that fit a cache, each copied straight to its place."""
    first_row = starts(np.array(world.alltoall([len(some) for some in rows])))
    joined = np.empty((first_row[-1], pieces[world.rank].width))
    step = max(_PARCEL_CELLS // max(piece.width for piece in pieces), 1)
    longest = world.reduce(np.array([max(map(len, rows))]), "max")[0]
    for top in range(0, longest, step):
        parcels: list = []
        for rank, (some, piece) in enumerate(zip(rows, pieces, strict=True)):
            now = slice(top, top + step)
            parcel = block[now if len(some) == len(block) else some[now], piece.columns]
            if rank == world.rank:
                joined[first_row[rank] + top :][: len(parcel)] = parcel
            parcels.append(None if rank == world.rank else np.ascontiguousarray(parcel))
        for first, parcel in zip(first_row + top, world.alltoall(parcels), strict=False):
            if parcel is not None:
                joined[first : first + len(parcel)] = parcel
    return joined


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
