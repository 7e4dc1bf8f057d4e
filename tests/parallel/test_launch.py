import os
import subprocess
import sys

import pytest

from hpcfs.core.errors import InputError
from hpcfs.parallel.launch import (
    check_launcher,
    core_ids,
    launcher_mismatch,
    needs_mpi,
    share_cores,
)
from tests.support import CROWDED, MPIEXEC

AS_ROOT = {name: value for name, value in CROWDED.items() if "ROOT" in name}


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ({}, False),
        ({"SLURM_NTASKS": "8"}, False),
        ({"SLURM_STEP_NUM_TASKS": "1", "PMI_RANK": "0"}, False),
        ({"SLURM_STEP_NUM_TASKS": "1", "PMI_SIZE": "4"}, True),
        ({"OMPI_COMM_WORLD_SIZE": "2"}, True),
        ({"PMIX_RANK": "0"}, True),
        ({"HPCFS_MPI": "1"}, True),
        ({"HPCFS_MPI": "0", "PMI_SIZE": "4"}, False),
    ],
)
def test_mpi_is_loaded_only_under_a_launcher_of_several_ranks(environment, expected):
    assert needs_mpi(environment) == expected


def test_copies_that_cannot_see_each_other_are_refused():
    check_launcher({"SLURM_STEP_NUM_TASKS": "4"}, 4, "MPICH")
    with pytest.raises(InputError, match="--mpi=pmi2"):
        check_launcher({"SLURM_STEP_NUM_TASKS": "4"}, 1, "MPICH")


@pytest.mark.parametrize(
    ("environment", "threads"),
    [
        ({"PMI_SIZE": "2"}, "4"),
        ({"PMI_SIZE": "64", "MPI_LOCALNRANKS": "4"}, "2"),
        ({"PMI_SIZE": "64"}, "1"),
        ({"PMI_SIZE": "64", "SLURM_CPUS_PER_TASK": "4"}, "4"),
        ({"PMI_SIZE": "2", "OMP_NUM_THREADS": "3"}, "3"),
        ({"PMI_SIZE": "2", "POLARS_MAX_THREADS": "7"}, "7"),
    ],
)
def test_threads_are_a_share_of_the_cores_unless_chosen(environment, threads):
    share_cores(environment, own=8, shared=8)
    assert environment["POLARS_MAX_THREADS"] == threads


@pytest.mark.parametrize(
    ("environment", "own", "threads", "crowded"),
    [
        ({"MPI_LOCALNRANKS": "16"}, 1, "1", False),
        ({"MPI_LOCALNRANKS": "17"}, 1, "1", True),
        ({"MPI_LOCALNRANKS": "2"}, 4, "4", False),
        ({"OMPI_COMM_WORLD_LOCAL_SIZE": "4"}, 8, "4", False),
        ({"PMI_SIZE": "56", "SLURM_STEP_TASKS_PER_NODE": "16(x3),8"}, 1, "1", False),
        ({"SLURM_STEP_TASKS_PER_NODE": "4", "SLURM_CPUS_ON_NODE": "4"}, 4, "1", False),
    ],
)
def test_bound_ranks_share_the_cores_of_their_launcher(environment, own, threads, crowded):
    share_cores(environment, own, shared=16)
    assert environment["OMP_NUM_THREADS"] == threads
    assert ("MPIR_CVAR_ENABLE_HEAVY_YIELD" in environment) == crowded


def started(launcher, question, **settings):
    """Start MPI as a command does, with none of the tests' settings, and ask rank 0 something."""
    program = (
        "import os, hpcfs.cli; job = hpcfs.cli._start_mpi(); from mpi4py import MPI; "
        f"job.is_root and print({question})"
    )
    return subprocess.run(
        [*launcher, sys.executable, "-c", program],
        env={name: value for name, value in os.environ.items() if name not in CROWDED} | settings,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=90,
    )


@pytest.mark.skipif(len(core_ids()) < 2, reason="needs two cores")
@pytest.mark.parametrize(
    ("launcher", "crowded"),
    [
        ([MPIEXEC, "-n", "2", "-bind-to", "core"], False),
        ([MPIEXEC, "-n", "2", "-bind-to", "core", "sh", "-c", '"$@"; exit', "wrapper"], False),
        (["taskset", "-c", str(min(core_ids())), MPIEXEC, "-n", "2"], True),
    ],
)
def test_ranks_yield_only_if_they_share_a_core(launcher, crowded):
    done = started(launcher, "'MPIR_CVAR_ENABLE_HEAVY_YIELD' in os.environ", **AS_ROOT)
    assert done.stdout == f"{crowded}\n", done.stderr


@pytest.mark.parametrize(
    ("settings", "level"),
    [({}, "FUNNELED"), ({"MPI4PY_RC_THREAD_LEVEL": "serialized"}, "SERIALIZED")],
)
def test_mpi_is_asked_for_few_threads_unless_told(settings, level):
    question = f"MPI.Query_thread() == MPI.THREAD_{level}"
    done = started([MPIEXEC, "-n", "2"], question, **CROWDED, **settings)
    assert done.stdout == "True\n", done.stderr


@pytest.mark.parametrize(
    ("variables", "library", "expected"),
    [
        ("OMPI_COMM_WORLD_RANK PMIX_RANK", "MPICH Version: 5.0.2", True),
        ("OMPI_COMM_WORLD_RANK PMIX_RANK", "MPICH configure: --with-pmix", False),
        ("OMPI_COMM_WORLD_RANK PMIX_RANK", "Open MPI v4.1.4", False),
        ("PMIX_RANK HPCFS_MPI", "MPICH Version: 5.0.2", False),
        ("PMI_RANK PMIX_RANK", "MPICH Version: 5.0.2", False),
        ("SLURM_PROCID", "Open MPI v4.1.4", True),
        ("SLURM_PROCID PMIX_RANK", "Open MPI v4.1.4", False),
    ],
)
def test_launchers_under_which_mpi_would_abort(variables, library, expected):
    assert launcher_mismatch(dict.fromkeys(variables.split(), "1"), library) == expected
