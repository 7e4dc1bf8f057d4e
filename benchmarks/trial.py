"""One contender in its own process: `python -m benchmarks.trial [--once] MODULE.NAME ARG...`."""

import json
import os
import resource
import sys
import time
import zlib
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from benchmarks.measure import Figures, best_of
from hpcfs.parallel.launch import needs_mpi

KNN_TEST_ROWS = 4_000
"""The peers need minutes for more."""


class Trial(NamedTuple):
    work: Callable[[], Any]
    """What is timed."""
    judge: Callable[[Any], str] = lambda result: ""
    """A few words on the quality of what `work` returned."""
    reset: Callable[[], None] = lambda: None
    """Called before each run."""


def communicator() -> Any:
    """Return the launcher's communicator, or None on one rank."""
    return import_module("mpi4py.MPI").COMM_WORLD if needs_mpi(os.environ) else None


def load(path: str, selection: str = "", unsigned: bool = False) -> tuple[Any, np.ndarray]:
    """Read a dataset's matrix and class numbers, cut down to a selection's terms if given.

    `unsigned` drops the signs of a table, for chi².
    """
    import h5py
    from scipy.sparse import csr_array

    with h5py.File(path) as file:
        X, y = file["X"], file["obs/label/codes"][:].astype(int)
        if isinstance(X, h5py.Dataset):
            X = X[:]
            return np.abs(X, out=X) if unsigned else X, y
        X = csr_array(
            (X["data"][:], X["indices"][:], X["indptr"][:].astype(np.int32)), X.attrs["shape"]
        )
    if selection:
        from sklearn.preprocessing import normalize

        with h5py.File(selection) as file:
            X = normalize(X[:, np.sort(file["columns"][:])])
    return X, y


def load_queries(path: str, selection: str = "") -> tuple[Any, np.ndarray]:
    """Read evenly spaced test rows for KNN."""
    X, y = load(path, selection)
    rows = np.linspace(0, len(y) - 1, min(len(y), KNN_TEST_ROWS)).astype(int)
    return X[rows], y[rows]


def load_halves(path: str) -> tuple[np.ndarray, ...]:
    """Read a table, standardised, with every fourth row set aside for testing."""
    X, y = load(path)
    X, test = (X - X.mean(axis=0)) / X.std(axis=0), np.arange(len(y)) % 4 == 3
    return X[~test], y[~test], X[test], y[test]


def accuracy(predicted: Any, y: Any) -> str:
    return f"{np.mean(np.asarray(predicted) == y):.2%}"


def picks_digest(columns: Any) -> str:
    """Return a few characters that are the same for the same columns in the same order."""
    return f"picks {zlib.crc32(np.asarray(columns, np.int64).tobytes()) % 16**4:04x}"


def main(words: list[str]) -> None:
    once = words[0] == "--once"
    contender, *arguments = words[once:]
    module, _, name = contender.rpartition(".")
    trial = getattr(import_module(f"benchmarks.{module}"), name)(*arguments)
    comm = communicator()

    def largest(value: float) -> float:
        return max(comm.allgather(value)) if comm else value

    def run() -> Figures:
        trial.reset()
        largest(0)
        start = time.perf_counter()
        result = trial.work()
        return {"seconds": largest(time.perf_counter() - start), "result": result}

    # Only hpcfs has kernels to load, so only it is sure of a second run.
    best = run() if once else best_of(run, least=1 + ("ours" in (module, name)))
    peak = largest(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
    if not comm or comm.rank == 0:
        quality = trial.judge(best["result"])
        print(json.dumps({"seconds": best["seconds"], "peak_mib": peak, "quality": quality}))


if __name__ == "__main__":
    main(sys.argv[1:])
