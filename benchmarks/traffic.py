"""Count the collectives and bytes of a round of `select` and of `reduce`, on 1 to M ranks.

    mpiexec -n 16 python -m benchmarks.traffic [DATASET.h5]

Sizes are in KiB a round, for the busiest rank, but for the last, which is received once.
The counts do not depend on the machine, so the ranks may share cores. Bytes are those handed to
and returned by `World`, pickled unless they are arrays; an MPI library adds its own relaying.
"""

import pickle
import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from mpi4py import MPI
from scipy import sparse

from hpcfs.core.arrays import strings
from hpcfs.data.dataset import Dataset
from hpcfs.data.options import Reading
from hpcfs.data.preparation import Preparation
from hpcfs.data.targets import Classes
from hpcfs.io.readers import open_source
from hpcfs.parallel.mpi import MpiWorld
from hpcfs.parallel.world import World
from hpcfs.roughset.options import Reducing
from hpcfs.roughset.reduce import find_reduct
from hpcfs.selection.criteria import Scoring
from hpcfs.selection.select import selection_states, task_of

PRIMITIVES = ("broadcast", "allgather", "gather", "alltoall", "broadcast_array", "stack", "reduce")
HEADINGS = (
    "Work",
    "Ranks",
    "Rounds",
    "Collectives",
    "Rank 0 gets",
    "Another gets",
    "One sends",
    "Set-up",
)
K = 200


class CountingWorld(MpiWorld):
    """Adds up this rank's collectives, and the bytes that it receives and sends in them."""

    def __init__(self, comm: MPI.Intracomm) -> None:
        super().__init__(comm)
        self.counts: Counter[str] = Counter()
        for name in (*PRIMITIVES, "replicate"):
            setattr(self, name, self._counted(name, getattr(MpiWorld(comm), name)))

    def _counted(self, name: str, primitive: Any) -> Any:
        def call(value: Any, *arguments: Any, **named: Any) -> Any:
            result = primitive(value, *arguments, **named)
            if name in ("allgather", "gather", "alltoall", "stack"):
                received = self._of_others(result)
            else:
                received = _size(result)
            sent = self._of_others(value) if name == "alltoall" else _size(value)
            self.counts.update(collectives=1, received=received, sent=sent)
            return result

        return call

    def _of_others(self, parts: Iterable[Any]) -> int:
        return sum(_size(part) for rank, part in enumerate(parts) if rank != self.rank)

    def take(self) -> Counter[str]:
        """Return the counts so far, and start afresh."""
        counts, self.counts = self.counts, Counter()
        return counts


def measure(case: str, dataset: Dataset, world: CountingWorld) -> list[float]:
    """Return the rounds; the collectives and bytes in one; and the bytes before the first."""
    figures: list[float] = []

    def watch(states: Iterable[Any]) -> Iterator[Any]:
        before, rounds = world.take(), 0
        for state in states:
            rounds += 1
            yield state
        counts = world.take()
        each = [counts[name] / rounds for name in ("collectives", "received", "sent")]
        figures.extend([rounds, *each, before["received"]])

    world.take()
    if case == "reduce":
        find_reduct(dataset, Reducing(delta=0.15), world, checkpointed=watch)
    else:
        scoring = Scoring(subsets=int(case.split()[1]))
        list(watch(selection_states(dataset, task_of(dataset, "renyi", K, scoring, world), world)))
    return figures


def main(paths: list[Path]) -> None:
    everyone = MPI.COMM_WORLD
    if everyone.rank == 0:
        print("|", " | ".join(HEADINGS), "|\n|---" + "|--:" * (len(HEADINGS) - 1) + "|")
    for case in ("select, 1 subset", "select, 16 subsets", "reduce"):
        for ranks in (2**power for power in range(everyone.size.bit_length())):
            comm = everyone.Split(0 if everyone.rank < ranks else MPI.UNDEFINED)
            if comm:
                world = CountingWorld(MPI.Intracomm(comm))
                dataset = _table(world) if case == "reduce" else _text(paths, world)
                _print_row(case, np.array(world.gather(measure(case, dataset, world))))
            finished = everyone.Ibarrier()
            while not finished.Test():
                time.sleep(0.05)


def _print_row(case: str, by_rank: Any) -> None:
    if len(by_rank):
        rounds, collectives, received, sent, at_start = by_rank.T
        sizes = np.array([received[0], received[1:].max(initial=0), sent.max(), at_start.max()])
        cells = [case, str(len(by_rank)), f"{rounds[0]:.0f}", f"{collectives[0]:.1f}"]
        cells += [f"{size / 1024:,.1f}" if len(by_rank) > 1 else "0" for size in sizes]
        print("|", " | ".join(cells), "|", flush=True)


def _size(value: Any) -> int:
    return value.nbytes if isinstance(value, np.ndarray) else len(pickle.dumps(value))


def _text(paths: list[Path], world: World) -> Dataset:
    """Read the dataset, or make up 20,000 documents in 20 classes over 50,000 terms."""
    if paths:
        return open_source(paths, Reading(), world)
    rng, rows, width, length = np.random.default_rng(0), 20_000, 50_000, 60
    y = rng.integers(20, size=rows)
    terms = (width ** rng.random((rows, length))).astype(np.int32) - 1
    terms[:, :6] = 100 + 20 * (200 ** rng.random((rows, 6))).astype(np.int32) + y[:, np.newaxis]
    cells = np.repeat(np.arange(rows), length), terms.ravel()
    X = sparse.csr_array((np.full(rows * length, length**-0.5), cells), shape=(rows, width))
    return _block("text", X, y, world)


def _table(world: World) -> Dataset:
    """Make up 5,000 rows of 30 columns in 5 classes."""
    rng = np.random.default_rng(0)
    y = rng.integers(5, size=5000)
    return _block("table", rng.normal(size=(5, 30))[y] / 2 + rng.normal(size=(5000, 30)), y, world)


def _block(kind: Any, X: Any, y: Any, world: World) -> Dataset:
    names, classes = (strings(map(str, range(count))) for count in (X.shape[1], y.max() + 1))
    rows = world.block(len(y))
    return Dataset(
        X[rows], Classes(y[rows].astype(np.int32), classes), None, Preparation(kind, names)
    )


if __name__ == "__main__":
    main([Path(word) for word in sys.argv[1:]])
