"""From blocks of rows to pieces: one subset of the rows, on one slice of the columns."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hpcfs.core.arrays import Ints
from hpcfs.core.csr import Csr
from hpcfs.core.jit import kernel
from hpcfs.parallel.memory import trim_heap
from hpcfs.parallel.world import World


class Piece(NamedTuple):
    """The columns from `start` to `stop` of one subset's rows, and the rank that holds them."""

    rank: int
    subset: int
    start: int
    stop: int


def plan_pieces(work: Ints, subsets: int, ranks: int) -> list[Piece]:
    """Lay the subsets end to end, and cut that line into one stretch of equal work per rank.

    `work` is each column's positive cost. The pieces come in order of rank, and also of
    subset and column.
    """
    before = np.concatenate([[0], np.cumsum(work)])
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


def deliver(
    block: Csr, y: Ints, subset_of: Ints, plan: list[Piece], world: World
) -> Iterator[tuple[Piece, Csr, Ints]]:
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

    def parcel(piece: Piece) -> tuple[Csr, Ints]:
        rows = np.flatnonzero(subset_of == piece.subset)
        return cut(block, rows, piece.start, piece.stop), y[rows]

    for turn in range(max(map(len, queues))):
        trim_heap()
        parcels = [parcel(q[turn]) if turn < len(q) else None for q in queues]
        own, parcels[world.rank] = parcels[world.rank], None  # which MPI would copy
        arrived = world.alltoall(parcels)
        arrived[world.rank] = own
        del own, parcels
        if turn < len(queues[world.rank]):
            yield queues[world.rank][turn], *_unpack(arrived)


def cut(X: Csr, rows: Ints, start: int, stop: int) -> Csr:
    """Return some rows on the columns from `start` to `stop`, renumbered from 0."""
    first, last = np.empty((2, len(rows)), np.int64)
    _locate(X, rows, start, stop, first, last)
    indptr = np.concatenate([[0], np.cumsum(last - first)])
    part = Csr(indptr, np.empty(indptr[-1], np.int32), np.empty(indptr[-1]))
    _copy_runs(X, first, start, part)
    return part


def _unpack(parcels: list) -> tuple[Csr, Ints]:
    """Join the parcels, and empty the list so that their memory is given back."""
    trim_heap()
    rows = Csr.joined([part for part, _ in parcels])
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
