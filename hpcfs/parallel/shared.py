"""Memory that the ranks of one node hold once between them.

It is a nameless file that each rank maps. Unlike an MPI window, it needs no collective to free
it, so it goes when the last rank drops it; and a lack of room is an error, not a crash.
"""

import mmap
import os
import shutil
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from mpi4py import MPI

FOLDER = Path("/dev/shm")


def node_of(comm: MPI.Intracomm) -> MPI.Intracomm:
    """Return a new communicator of the ranks on this node."""
    return MPI.Intracomm(comm.Split_type(MPI.COMM_TYPE_SHARED))


def shared_bytes(size: int, node: MPI.Intracomm) -> mmap.mmap | None:
    """Return the same `size` bytes on every rank of a node, or None on all if they can't be had."""
    name, memory, ready = None, None, False
    with ExitStack() as cleanup:
        with suppress(OSError):
            # MPI passes its messages through this folder too, and crashes if it is full.
            if node.rank == 0 and 2 * size <= shutil.disk_usage(FOLDER).free:
                file = cleanup.enter_context(tempfile.NamedTemporaryFile(dir=FOLDER))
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
