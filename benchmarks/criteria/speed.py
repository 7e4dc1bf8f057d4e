"""The time that parzen and relieff take, on one rank and two, beside a peer's."""

import json
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.criteria.memo import remembered
from benchmarks.criteria.peers import PEERS
from benchmarks.criteria.tables import read_table, table_files
from benchmarks.measure import best_of, python
from benchmarks.page import markdown
from benchmarks.trial import communicator
from hpcfs.core.arrays import strings
from hpcfs.data.dataset import Dataset
from hpcfs.data.preparation import Preparation
from hpcfs.data.targets import Classes
from hpcfs.estimators.base import world_of
from hpcfs.selection.criteria import Scoring
from hpcfs.selection.select import select_features, task_of

K = 20
GENERATED_COLUMNS = 100


class Case(NamedTuple):
    criterion: str
    table: str | int
    """A real one, or how many rows to generate."""
    peer: str | None = None
    all_rows: bool = False
    """Whether every row is sampled and is a query, as in the peer."""


CASES = [
    *(Case("parzen", name, "LightGBM") for name in ("madelon", "isolet", "arcene", "spambase")),
    *(Case("relieff", name, "fast-select") for name in ("madelon", "isolet", "letter")),
    *(Case("relieff", n, "fast-select", True) for n in ("madelon", "isolet", "arcene", "letter")),
    *(Case(name, rows) for name in ("parzen", "relieff") for rows in (10_000, 1_000_000)),
]


def measure(case: Case, data: Path, folder: Path) -> list[str]:
    """Return a case's row. Each time is taken in a process of its own, and kept in `folder`."""
    source = table_files(data).get(case.table, case.table)

    def seconds(method: str, ranks: int = 1, all_rows: bool = False) -> float:
        path = folder / f"{method}-{case.table}-{ranks}-{all_rows}.json"
        words = "-m", __spec__.name, method, source, int(all_rows)
        return remembered(path, lambda: python(*words, ranks=ranks)["seconds"])

    one, two = (seconds(case.criterion, ranks, case.all_rows) for ranks in (1, 2))
    theirs = case.peer and seconds(case.peer)
    return [
        f"`{case.criterion}`" + ", all rows" * case.all_rows,
        case.table if isinstance(source, Path) else f"{case.table:,} × {GENERATED_COLUMNS}",
        *(f"{one:.3f} s", f"{two:.3f} s", f"{one / two:.2f}×"),
        *([case.peer, f"{theirs:.2f} s", f"{theirs / one:.1f}×"] if theirs else [""] * 3),
    ]


def report(rows: list[list[str]]) -> str:
    heading = ["Criterion", "Table", "1 rank", "2 ranks", "Speed-up", "Peer", "Its time", "Ratio"]
    return markdown(heading, rows)


def _generated(rows: int) -> Dataset:
    """Return normal columns, with a label that is whether the first two have the same sign."""
    X = np.random.default_rng(0).normal(size=(rows, GENERATED_COLUMNS))
    classes = Classes((X[:, 0] * X[:, 1] > 0).astype(np.int32), strings("ny"))
    return Dataset(X, classes, None, Preparation("table", strings(np.arange(X.shape[1]))))


def _time(method: str, source: str, all_rows: str) -> None:
    """Print the best time of several, for a table that is already in the ranks' memory."""
    world = world_of(communicator())
    table = _generated(int(source)) if source.isdecimal() else read_table(Path(source))
    k, block = min(K, table.n_features - 1), table.take(world.block(table.n_rows))
    work: Callable[[], object]
    if method in PEERS:
        work = partial(PEERS[method], table, k)
        PEERS[method](table.take(np.arange(table.n_rows) % 10 == 0), k)  # It may compile.
    else:
        sizes = dict.fromkeys(["sample_rows", "queries"] * int(all_rows), table.n_rows)
        task = task_of(block, method, k, Scoring(**sizes), world)
        work = partial(select_features, block, task, world)
        work()

    def run() -> dict[str, float]:
        world.total(0)  # so that the ranks start together
        start = time.perf_counter()
        work()
        return {"seconds": max(world.allgather(time.perf_counter() - start))}

    best = best_of(run)
    if world.is_root:
        print(json.dumps(best))


if __name__ == "__main__":
    _time(*sys.argv[1:])
