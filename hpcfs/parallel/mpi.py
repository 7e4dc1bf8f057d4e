"""The primitives of `World`, on MPI.

Importing this module starts MPI, except in a command, where `JobWorld` does.
"""

import math
import mmap
import os
import shutil
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from mpi4py import MPI
from mpi4py.util import pkl5

from hpcfs.core.arrays import Array
from hpcfs.parallel.world import Reduction, World, portable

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

    def write_on_root(self, items: Iterable[T], write: Callable[[Iterator[T]], object]) -> None:
        # Each item travels in a list. A rank's turn ends with None, or with its error.
        with self.together():
            if self.is_root:
                arriving = self._receive_turns()
                try:
                    write(chain(items, arriving))
                finally:
                    deque(arriving, maxlen=0)  # The other ranks are waiting to send.
            else:
                try:
                    for item in items:
                        self.comm.ssend([item], 0)
                except self.shared_errors as error:
                    self.comm.ssend(portable(error), 0)
                else:
                    self.comm.ssend(None, 0)

    def _receive_turns(self) -> Iterator[Any]:
        error = None
        for rank in range(1, self.size):
            while isinstance(parcel := self.comm.recv(source=rank), list):
                yield parcel[0]
            error = error or parcel
        if error:
            raise error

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
            node = node_of(self.comm)
            memory = shared_bytes(size, node)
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


SHARED_FOLDER = Path("/dev/shm")


def node_of(comm: MPI.Intracomm) -> MPI.Intracomm:
    """Return a new communicator of the ranks on this node."""
    return MPI.Intracomm(comm.Split_type(MPI.COMM_TYPE_SHARED))


def shared_bytes(size: int, node: MPI.Intracomm) -> mmap.mmap | None:
    """Return the same `size` bytes on every rank of a node, or None on all if they can't be had.

    They are a nameless file that each rank maps. Unlike an MPI window, it needs no collective to
    free it, so it goes when the last rank drops it; and a lack of room is an error, not a crash.
    """
    name, memory, ready = None, None, False
    with ExitStack() as cleanup:
        with suppress(OSError):
            # MPI passes its messages through this folder too, and crashes if it is full.
            if node.rank == 0 and 2 * size <= shutil.disk_usage(SHARED_FOLDER).free:
                file = cleanup.enter_context(tempfile.NamedTemporaryFile(dir=SHARED_FOLDER))
                file.truncate(size)
                name = file.name
        name = node.bcast(name)
        with suppress(OSError):
            if name:
                opened = cleanup.enter_context(Path(name).open("r+b"))
                memory = mmap.mmap(opened.fileno(), size)
        node.Barrier()
        with suppress(OSError):
            if memory is not None and node.rank == 0:
                # Pages are taken only once the name is gone, so that a killed job leaves none.
                file.close()
                os.posix_fallocate(opened.fileno(), 0, size)
            ready = memory is not None
    return memory if node.allreduce(ready, MPI.LAND) else None
