"""What the launcher says about this process. Safe to import before NumPy or MPI."""

import os
import re
import signal
from collections.abc import Mapping, MutableMapping
from contextlib import suppress
from pathlib import Path

from hpcfs.core.errors import InputError

# In this order: `mpiexec` inside an allocation inherits Slurm's variables.
_SIZE_VARIABLES = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS")
_RANK_VARIABLES = ("OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID")
_LOCAL_SIZE_VARIABLES = ("OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS")
THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "POLARS_MAX_THREADS",
)
GET_MPI = "load your site's MPI module, or `pip install mpich`"


def launched_size(environment: Mapping[str, str]) -> int | None:
    """Return how many processes the launcher says that it started."""
    return 1 if _in_interactive_srun(environment) else _first_number(environment, _SIZE_VARIABLES)


def launched_rank(environment: Mapping[str, str]) -> int:
    """Return this process's number according to the launcher."""
    return _first_number(environment, _RANK_VARIABLES) or 0


def needs_mpi(environment: Mapping[str, str]) -> bool:
    """Tell whether to load MPI, which can abort on a login node and is not needed by one rank."""
    if environment.get("HPCFS_MPI") in ("0", "1"):
        return environment["HPCFS_MPI"] == "1"
    size = launched_size(environment)
    if size is None:
        return "PMI_RANK" in environment or "PMIX_RANK" in environment
    return size > 1


def check_launcher(environment: Mapping[str, str], world_size: int, vendor: str) -> None:
    """Refuse to be one of several copies that each believe they are rank 0 of 1."""
    started = launched_size(environment) or 1
    if started > 1 and world_size == 1:
        raise InputError(
            f"the launcher started {started} processes, but {vendor} cannot join them; use "
            "that MPI's own mpiexec, or srun with --mpi=pmi2 (MPICH) or --mpi=pmix (Open MPI)"
        )


def launcher_mismatch(environment: Mapping[str, str], library: str) -> bool:
    """Tell whether an MPI, by its own description, would abort on starting under this launcher."""
    if environment.get("HPCFS_MPI") == "1" or "PMI_RANK" in environment:
        return False
    if "PMIX_RANK" in environment:
        return library.startswith("MPICH") and "pmix" not in library.lower()
    return library.startswith("Open MPI") and "OMPI_COMM_WORLD_RANK" not in environment


def core_ids() -> set[int]:
    """Return the cores that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return os.sched_getaffinity(0)
    return set(range(os.cpu_count() or 1))


def launcher_cores() -> int:
    """Count the cores that this node's ranks have between them, even if each is bound to a few."""
    cores = core_ids()
    # Launchers start a new process group, so this looks past a script that wraps the command.
    if launcher := process_status(Path(f"/proc/{os.getpgrp()}"), "PPid"):
        with suppress(OSError):
            cores |= os.sched_getaffinity(int(launcher))
    return len(cores)


def share_cores(environment: MutableMapping[str, str], own: int, shared: int) -> None:
    """Give the threaded libraries this rank's share of the cores, unless the user has chosen.

    This rank may run on `own` cores, of the `shared` ones that its launcher has on the node.
    """
    shared = max(own, min(shared, _first_number(environment, ("SLURM_CPUS_ON_NODE",)) or shared))
    local = _first_number(environment, (*_LOCAL_SIZE_VARIABLES, "SLURM_STEP_TASKS_PER_NODE"))
    ranks = local or launched_size(environment) or shared
    share = min(own, _first_number(environment, ("SLURM_CPUS_PER_TASK",)) or shared // ranks)
    threads = _first_number(environment, ("OMP_NUM_THREADS",)) or max(share, 1)
    for name in THREAD_VARIABLES:
        environment.setdefault(name, str(threads))
    if ranks > shared:
        environment.setdefault("MPIR_CVAR_ENABLE_HEAVY_YIELD", "1")


def _in_interactive_srun(environment: Mapping[str, str]) -> bool:
    """Tell whether this command was typed, with no launcher, in the shell of `srun --pty`.

    It inherits the variables of the shell's step, but no other task of that step runs it.
    """
    if "SLURM_PTY_PORT" not in environment or _first_number(environment, _LOCAL_SIZE_VARIABLES):
        return False
    # An interactive shell ignores SIGTTOU, to control its jobs. A script on all tasks does not.
    shells = environment.get("SLURM_TASK_PID", ""), os.getppid()
    masks = (process_status(Path(f"/proc/{shell}"), "SigIgn") or "0" for shell in shells)
    return any(int(mask, 16) & 1 << (signal.SIGTTOU - 1) for mask in masks)


def process_status(folder: Path, entry: str) -> str | None:
    """Return an entry of what Linux says in a process's folder of /proc, if it can be read."""
    with suppress(OSError):
        status = (folder / "status").read_text(errors="replace")
        if found := re.search(rf"^{entry}:\s*(\w+)", status, re.MULTILINE):
            return found[1]
    return None


def _first_number(environment: Mapping[str, str], names: tuple[str, ...]) -> int | None:
    """Return the first number that these variables start with; Slurm writes "16(x3),8"."""
    numbers = (re.match(r"\d+", environment.get(name, "")) for name in names)
    return next((int(number[0]) for number in numbers if number), None)
