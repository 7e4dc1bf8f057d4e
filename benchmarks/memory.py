"""Compare the memory that a command asks for in advance with the peak that it then reaches.

    mpiexec -n 2 python -m benchmarks.memory select data.h5 -k 1000 -o terms.h5

Both are summed over the ranks, and leave out mapped files, which the system can drop.
"""

import sys
import threading
import time
from typing import Any

from mpi4py import MPI

from hpcfs import cli
from hpcfs.parallel import memory
from hpcfs.parallel.world import World


def main(words: list[str]) -> None:
    asked, own_peak, shared_peak = 0.0, 0, 0

    def note(task: str, need: memory.Need, world: World) -> None:
        nonlocal asked
        asked = max(asked, world.total(int(memory.held() + need.own)) + need.shared)

    def watch() -> None:
        nonlocal own_peak, shared_peak
        while True:
            own_peak = max(own_peak, memory.held())
            shared_peak = max(shared_peak, memory.held("RssShmem"))
            time.sleep(0.002)

    patched: Any = memory
    patched.check_fits = note
    threading.Thread(target=watch, daemon=True).start()
    status = cli.run(words)
    peak = MPI.COMM_WORLD.allreduce(own_peak) + MPI.COMM_WORLD.allreduce(shared_peak, MPI.MAX)
    if MPI.COMM_WORLD.rank == 0 and status == 0:
        print(f"asked for {asked / peak:.0%} of a peak of {memory.amount(peak)}")


if __name__ == "__main__":
    main(sys.argv[1:])
