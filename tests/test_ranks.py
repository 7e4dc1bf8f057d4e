"""The plugin that runs the tests marked `mpi`."""

import os
import re
import subprocess
import sys

from tests.support import ROOT

TESTS = """
import os
import pytest

pytestmark = pytest.mark.mpi

@pytest.fixture
def comm():
    from mpi4py import MPI
    return MPI.COMM_WORLD

def test_fails(comm):
    assert comm.rank != 1, "the others wait"
    comm.Barrier()

def test_dies(comm):
    if comm.rank == 1:
        os._exit(3)
    comm.Barrier()

def test_skips():
    pytest.skip()

@pytest.mark.parametrize("turn", [1, 2])
def test_passes(comm, turn):
    assert comm.allreduce(1) == 2
    # Both turns are run by the same processes.
    os.environ["TURNS"] = os.environ.get("TURNS", "") + "x"
    assert len(os.environ["TURNS"]) == turn
"""


def test_each_test_reports_by_name_and_a_failing_rank_holds_up_no_other(tmp_path):
    (tmp_path / "test_sample.py").write_text(TESTS)
    (tmp_path / "pyproject.toml").write_text((ROOT / "pyproject.toml").read_text())
    out = subprocess.run(
        [sys.executable, "-m", "pytest", "-v", "-k", "2ranks", "test_sample.py"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
        timeout=200,
    ).stdout
    assert dict(re.findall(r"(?m)^test_sample.py::(\S+) ([A-Z]+)", out)) == {
        "test_fails[2ranks]": "FAILED",
        "test_dies[2ranks]": "FAILED",
        "test_skips[2ranks]": "SKIPPED",
        "test_passes[1-2ranks]": "PASSED",
        "test_passes[2-2ranks]": "PASSED",
    }, out
    assert "On rank 1:" in out and "the others wait" in out and "A rank ended" in out
