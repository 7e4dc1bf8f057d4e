"""Timing whole processes, each on as many cores as it has ranks."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hpcfs.parallel.launch import THREAD_VARIABLES

MOST_RUNS = 5
ENOUGH_SECONDS = 4.0
"""A measurement is repeated until it has taken this long in all, and the best run counts."""

Figures = dict[str, Any]


def best_of(run: Callable[[], Figures], key: str = "seconds", least: int = 1) -> Figures:
    """Repeat a run, and return the quickest."""
    runs: list[Figures] = []
    while len(runs) < least or (
        len(runs) < MOST_RUNS and sum(figures[key] for figures in runs) < ENOUGH_SECONDS
    ):
        runs.append(run())
    return min(runs, key=lambda figures: figures[key])


def python(*arguments: object, ranks: int = 1, threads: int = 1) -> Figures:
    """Run Python, and return the JSON object that it prints last, with the `wall` time."""
    folders = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    launcher = [str(shutil.which("mpiexec", path=folders)), "-n", str(ranks)] if ranks > 1 else []
    cores = sorted(os.sched_getaffinity(0))[: ranks * threads]
    start = time.perf_counter()
    done = subprocess.run(
        [*launcher, sys.executable, *map(str, arguments)],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        env=os.environ | dict.fromkeys(THREAD_VARIABLES, str(threads)),
        preexec_fn=lambda: os.sched_setaffinity(0, cores),
    )
    wall = time.perf_counter() - start
    if done.returncode:
        raise RuntimeError(f"{arguments} failed:\n{done.stderr}")
    last = done.stdout.strip().rpartition("\n")[2]
    return (json.loads(last) if last.startswith("{") else {}) | {"wall": wall}


def hpcfs(*words: object, ranks: int = 1) -> Figures:
    """Run one command."""
    return python("-m", "hpcfs", *words, "--json", ranks=ranks)
