import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from hpcfs.cli.commands import doctor
from tests.support import MPIEXEC, launch


def test_parallel_launch_is_described(cli):
    outcome = launch(2, "-m", "hpcfs", "doctor", "--json")
    found = json.loads(outcome.out)
    assert found["launcher"] and sum(found["hosts"].values()) == 2
    assert found["mpi"] in outcome.err and 0 < found["latency"] < 1
    assert outcome.status == bool(found["problems"])


def test_sound_setup_has_no_problem(cli, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(MPIEXEC).parent))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert cli.json("doctor")["problems"] == []


@pytest.mark.parametrize(
    ("name", "value", "remedy"),
    [
        ("MPI4PY_LIBMPI", "/no/libmpi.so", "pip install mpich"),
        ("PATH", "/nowhere", "first on PATH"),
        ("OMP_NUM_THREADS", "100000", "unset OMP_NUM_THREADS"),
    ],
)
def test_problem_comes_with_its_remedy(cli, monkeypatch, name, value, remedy):
    monkeypatch.setenv(name, value)
    outcome = cli("doctor")
    assert outcome.status == 1 and remedy in outcome.out


def test_unwritable_kernel_cache_is_a_problem(cli, monkeypatch):
    monkeypatch.setattr(doctor, "cache_folder", lambda: None)
    assert "NUMBA_CACHE_DIR" in cli("doctor").out


@pytest.mark.parametrize(
    ("library", "remedy"), [({}, "--mpi=pmi2"), ({"MPI4PY_LIBMPI": "/no/libmpi.so"}, "MPI module")]
)
def test_launch_that_mpi_cannot_join_is_still_examined(library, remedy):
    first_of_four = os.environ | {"SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "0"} | library
    command = [sys.executable, "-m", "hpcfs", "doctor"]
    done = subprocess.run(command, env=first_of_four, capture_output=True, text=True, timeout=90)
    assert done.returncode == 1 and remedy in done.stdout and "kernel cache" in done.stdout
