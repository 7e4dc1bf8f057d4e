"""`hpcfs doctor`: what this process finds around it, and the remedy for whatever is wrong."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from hpcfs.cli.context import Context
from hpcfs.cli.options import Doctor
from hpcfs.cli.summary import Summary
from hpcfs.core.errors import InputError
from hpcfs.core.jit import cache_folder
from hpcfs.parallel import launch, memory
from hpcfs.parallel.world import World

SLOW_COLLECTIVE_SECONDS = 1e-3
_TIMED_COLLECTIVES = 31

# In a process of its own, and without starting MPI, which can abort on a login node.
_ASK_VENDOR = """
import mpi4py
mpi4py.rc.initialize = False
from mpi4py import MPI
name, version = MPI.get_vendor()
print(name, ".".join(map(str, version)))
"""


class Finding(NamedTuple):
    topic: str
    value: Any
    text: str
    remedy: str = ""


def run(options: Doctor, context: Context) -> Summary:
    findings = list(_findings(context.world))
    lines = []
    for topic, _, text, remedy in findings:
        lines.append(f"{'PROBLEM' if remedy else 'ok':8}{topic:14}{text}")
        lines += [f"{'':22}→ {remedy}"] if remedy else []
    if not launch.needs_mpi(os.environ):
        lines.append("To check a parallel launch as well: mpiexec -n 2 hpcfs doctor")
    values = {finding.topic.lower().replace(" ", "_"): finding.value for finding in findings}
    values["problems"] = [f"{f.text}: {f.remedy}" for f in findings if f.remedy]
    return Summary(values, lines, status=1 if values["problems"] else 0)


def _findings(world: World) -> Iterator[Finding]:
    vendor = world.on_root(lambda: _output_of(sys.executable, "-c", _ASK_VENDOR))
    yield Finding("MPI", vendor, vendor or "no library loads", "" if vendor else launch.GET_MPI)
    if vendor:
        yield _launcher(vendor, world)
    hosts = Counter(world.allgather(socket.gethostname()))
    placed = ", ".join(f"{count} on {name}" for name, count in hosts.items())
    yield Finding("hosts", hosts, f"ranks: {placed}")
    yield _threads(world)
    yield _kernel_cache(world)
    limit = min(memory.limits(), key=lambda limit: limit.size)
    yield Finding("memory", limit.size, f"{memory.amount(limit.size)}, set by {limit.source}")
    if world.size > 1:
        yield _latency(world)


def _launcher(vendor: str, world: World) -> Finding:
    try:
        launch.check_launcher(os.environ, world.size, vendor)
    except InputError as error:
        cause, _, remedy = str(error).partition("; ")
        return Finding("launcher", False, cause, remedy)
    if world.size > 1:
        return Finding("launcher", True, f"{world.size} ranks see each other")
    remedy = f"put the mpiexec of {vendor} first on PATH, by its module or its environment"
    if not (mpiexec := shutil.which("mpiexec")):
        return Finding("launcher", False, "there is no mpiexec on PATH", remedy)
    if ("Open" in _output_of(mpiexec, "--version")) != vendor.startswith("Open MPI"):
        return Finding("launcher", False, f"{mpiexec} belongs to another MPI", remedy)
    return Finding("launcher", True, mpiexec)


def _threads(world: World) -> Finding:
    """Compare each host's threads with the cores that its ranks have between them."""
    given = [os.environ.get(name, "") for name in launch.THREAD_VARIABLES]
    own_cores = launch.core_ids()
    mine = max((int(value) for value in given if value.isdecimal()), default=len(own_cores))
    threads: Counter[str] = Counter()
    cores: dict[str, set[int]] = {}
    for host, count, usable in world.allgather((socket.gethostname(), mine, own_cores)):
        threads[host] += count
        cores.setdefault(host, set()).update(usable)
    host = max(threads, key=lambda host: threads[host] / len(cores[host]))
    text = f"{mine} a rank; on {host}, threads: {threads[host]}, cores: {len(cores[host])}"
    remedy = "start fewer ranks on a node, or unset " + ", ".join(launch.THREAD_VARIABLES)
    return Finding("threads", mine, text, remedy if threads[host] > len(cores[host]) else "")


def _kernel_cache(world: World) -> Finding:
    folders = world.allgather(cache_folder())
    if all(folders):
        return Finding("kernel cache", str(folders[0]), str(folders[0]))
    remedy = "set NUMBA_CACHE_DIR to a writable folder"
    return Finding("kernel cache", None, "no folder is writable, so every run compiles", remedy)


def _latency(world: World) -> Finding:
    stamps = []
    for _ in range(_TIMED_COLLECTIVES + 1):
        world.stack(np.zeros(8))
        stamps.append(time.perf_counter())
    seconds = world.broadcast(float(np.median(np.diff(stamps))))
    remedy = "give each rank a core of its own, and use your site's MPI, which knows its network"
    text = f"{seconds * 1e6:,.0f} µs for a small Allgather"
    return Finding("latency", seconds, text, remedy if seconds > SLOW_COLLECTIVE_SECONDS else "")


def _output_of(*command: str) -> str:
    """Return what a program prints, or nothing if it fails."""
    try:
        return subprocess.check_output(
            command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, text=True, timeout=60
        ).strip()
    except (OSError, subprocess.SubprocessError):
        return ""
