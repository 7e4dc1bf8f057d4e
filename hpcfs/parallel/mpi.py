"""The primitives of `World`, on MPI. Importing this module starts MPI."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np
from mpi4py import MPI
from mpi4py.util import pkl5

from hpcfs.core.arrays import Array
from hpcfs.parallel import shared
from hpcfs.parallel.world import Reduction, World

T = TypeVar("T")

MESSAGE_ITEMS = 1 << 26
"""The longest buffer given to MPI at once; some libraries refuse counts above 2³¹."""

SHARED_BYTES = 1 << 20
"""The smallest replicated array that is worth sharing between the ranks of a node."""

_OPERATIONS = {"sum": MPI.SUM, "min": MPI.MIN, "max": MPI.MAX}


class MpiWorld(World):
    """The ranks of an MPI communicator."""

    def __init__(self, comm: MPI.Intracomm = MPI.COMM_WORLD) -> None:
        self.comm = pkl5.Intracomm(comm)
        self.rank, self.size = comm.rank, comm.size

    def broadcast(self, value: T, root: int = 0) -> T:
        return self.comm.bcast(value, root)

    def allgather(self, value: T) -> list[T]:
        return self.comm.allgather(value)

    def gather(self, value: T) -> list[T]:
        return self.comm.gather(value) or []

    def alltoall(self, parcels: Sequence[T]) -> list[T]:
        return self.comm.alltoall(parcels)

    def funnel(self, items: Iterable[T]) -> Iterator[T]:
        # Each item travels in a list, and an empty list ends a rank's turn.
        if self.is_root:
            yield from items
            for rank in range(1, self.size):
                while parcel := self.comm.recv(source=rank):
                    yield parcel[0]
        else:
            for item in items:
                self.comm.ssend([item], 0)
            self.comm.ssend([], 0)

    def broadcast_array(self, array: Array, root: int = 0) -> Array:
        result = np.array(array, order="C")
        for message in _messages(result):
            self.comm.Bcast(message, root)
        return result

    def stack(self, array: Array) -> Array:
        if array.size > MESSAGE_ITEMS // self.size:
            return np.stack(self.allgather(array))
        result = np.empty((self.size, *array.shape), array.dtype)
        self.comm.Allgather(np.ascontiguousarray(array), result)
        return result

    def reduce(self, array: Array, how: Reduction = "sum") -> Array:
        result = np.array(array, order="C")
        for message in _messages(result):
            self.comm.Allreduce(MPI.IN_PLACE, message, _OPERATIONS[how])
        return result

    def replicate(self, block: Array) -> Array:
        counts, types = zip(*self.allgather((len(block), block.dtype)), strict=True)
        shape, dtype = (sum(counts), *block.shape[1:]), np.result_type(*set(types))
        size = math.prod(shape) * dtype.itemsize
        if size < SHARED_BYTES:
            whole = self.concatenate(block)
        else:
            node = shared.node_of(self.comm)
            memory = shared.shared_bytes(size, node)
            whole = np.ndarray(shape, dtype, memory)
            blocks = np.split(whole, np.cumsum(counts)[:-1])
            blocks[self.rank][...] = block
            self._fill(blocks, MPI.COMM_SELF if memory is None else node)
            node.Free()
        whole.flags.writeable = False
        return whole

    def _fill(self, blocks: list[Array], sharers: MPI.Intracomm) -> None:
        """Complete each copy of the blocks, of which its sharers have written their own."""
        fetchers = self.comm.Split(int(sharers.rank > 0))
        holders = self.allgather(sharers.bcast(fetchers.rank))
        sharers.Barrier()
        if sharers.rank == 0:
            for block, holder in zip(blocks, holders, strict=True):
                for message in _messages(block):
                    fetchers.Bcast(message, holder)
        sharers.Barrier()
        fetchers.Free()


def _messages(array: Array) -> Iterator[Array]:
    """Yield views that cover a contiguous array, each short enough for one message."""
    flat = array.reshape(-1)
    for start in range(0, flat.size, MESSAGE_ITEMS):
        yield flat[start : start + MESSAGE_ITEMS]
