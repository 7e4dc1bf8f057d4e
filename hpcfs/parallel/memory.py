"""How much memory a job may use, and the refusal of work that cannot fit in it."""

import ctypes
import os
import resource
import socket
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from hpcfs.core.errors import InputError
from hpcfs.parallel.launch import process_status
from hpcfs.parallel.world import World

PROC, CGROUPS = Path("/proc/self"), Path("/sys/fs/cgroup")
OVERRIDE = "HPCFS_MEMORY_GIB"
GIB = 1 << 30


@dataclass(frozen=True)
class Limit:
    """One bound on memory. Ranks that have equal limits draw on the same bytes."""

    size: int
    source: str
    remedy: str
    pool: tuple[object, ...]
    counts: str = "RssAnon"
    """The entry of /proc/self/status that counts towards it."""


class Need(NamedTuple):
    """The bytes that work is about to take: only the large arrays that are alive together."""

    own: float = 0
    """On this rank."""
    shared: float = 0
    """Once on each node."""
    remedy: str = "spread the ranks over more nodes"


def limits() -> list[Limit]:
    """Return every bound that this process is under."""
    # One host can be several of Slurm's nodes.
    node = socket.gethostname(), os.environ.get("SLURMD_NODENAME")
    if given := os.environ.get(OVERRIDE):
        try:
            return [Limit(int(float(given) * GIB), OVERRIDE, "raise it", node)]
        except (ValueError, OverflowError):
            raise InputError(f"{OVERRIDE} must be a number, not {given!r}") from None
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    found = [Limit(installed, "the machine", "use a larger one", node)]
    if allocated := _slurm_mebibytes():
        found.append(Limit(allocated << 20, "Slurm", "raise --mem or --mem-per-cpu", node))
    for folder, size in _cgroup_limits():
        remedy = "raise the job's or the container's memory"
        found.append(Limit(size, "the cgroup", remedy, (*node, folder)))
    if (size := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        found.append(Limit(size, "ulimit -v", "raise it", (*node, os.getpid()), "VmSize"))
    return found


def check_fits(task: str, need: Need, world: World) -> None:
    """Refuse a task that cannot fit beside what the ranks hold already. Collective.

    The need must be a lower bound, so that nothing that fits is refused.
    """
    own, shared, remedy = need
    with world.together():
        mine = [(limit, held(limit.counts) + own) for limit in limits()]
    needs: dict[Limit, list[float]] = {}
    for claims in world.gather(mine):
        for limit, size in claims:
            needs.setdefault(limit, []).append(size)

    def judge() -> None:
        limit = max(needs, key=lambda limit: (sum(needs[limit]) + shared) / max(limit.size, 1))
        if (total := sum(needs[limit]) + shared) > limit.size:
            ranks = len(needs[limit])
            where = f"for the {ranks} ranks on {limit.pool[0]}" if ranks > 1 else "for one rank"
            raise InputError(
                f"{task} needs at least {amount(total)} of memory {where}, and {limit.source} "
                f"allows {amount(limit.size)}; {limit.remedy}, or {remedy}"
            )

    world.on_root(judge)


def amount(size: float) -> str:
    """Return a number of bytes for people to read."""
    return f"{size / GIB:,.2f} GiB" if size >= GIB else f"{size / (1 << 20):,.0f} MiB"


def held(entry: str = "RssAnon") -> int:
    """Return the bytes that this process holds and the system cannot drop, or 0 if unknown."""
    return int(process_status(PROC, entry) or 0) << 10


def _slurm_mebibytes() -> int:
    """Return this node's allocation, or 0 if there is none or it is the whole node."""
    per_node, per_cpu, cpus = (
        int(value) if (value := os.environ.get(f"SLURM_{name}", "")).isdecimal() else 0
        for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE")
    )
    return max(per_node, per_cpu * cpus)


def _cgroup_limits() -> Iterator[tuple[Path, int]]:
    """Yield the limit of this process's cgroup and of each above it, in version 1 or 2."""
    with suppress(OSError):
        for line in (PROC / "cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if controllers in ("", "memory"):
                name = "memory.limit_in_bytes" if controllers else "memory.max"
                for group in (Path(path), *Path(path).parents):
                    folder = CGROUPS / controllers / group.relative_to("/")
                    with suppress(OSError, ValueError):
                        yield folder, int((folder / name).read_text())


def trim_heap() -> None:
    """Return freed memory to the system: glibc keeps it, where large arrays cannot reuse it."""
    with suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)
