import os
import subprocess
import sys

import pytest

from tests.support import launch

CALLEE = """
from hpcfs.core.jit import kernel

@kernel
def step(x):
    return x + 1
"""
CALLER = """
from callee import step
from hpcfs.core.jit import kernel

@kernel
def twice(x):
    return step(step(x))

def show(*values):
    results = [twice(value) for value in values]
    print(f"{results} compiled {len(twice.stats.cache_misses)}\\n", end="")
"""


@pytest.fixture
def kernels(tmp_path, monkeypatch):
    (tmp_path / "callee.py").write_text(CALLEE)
    (tmp_path / "caller.py").write_text(CALLER)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    return tmp_path


def call(values="1", before="pass", **env):
    program = f"import caller; {before}; caller.show({values})"
    return subprocess.check_output([sys.executable, "-c", program], text=True, env=os.environ | env)


def test_damaged_or_outdated_code_is_compiled_again(kernels):
    assert call() == "[3] compiled 1\n"
    for file in kernels.glob("__pycache__/*.nbc"):
        file.write_bytes(file.read_bytes()[:-100])
    assert call() == "[3] compiled 1\n"
    (kernels / "callee.py").write_text(CALLEE.replace("x + 1", "x + 2"))
    assert call() == "[5] compiled 1\n"


def test_four_ranks_fill_a_cold_cache_with_different_signatures(kernels):
    values = "1, 1.5, 1j, True"
    program = (
        f"import caller; from mpi4py.MPI import COMM_WORLD as w; caller.show([{values}][w.rank])"
    )
    assert launch(4, "-c", program).out.count("compiled 1") == 4
    assert call(values) == "[3, 3.5, (2+1j), 3] compiled 0\n"


def test_kernels_run_when_no_folder_is_writable(kernels):
    # Permissions do not stop root, but a file in a folder's place does.
    blocked = kernels / "__pycache__"
    blocked.touch()
    assert call(HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == "[3] compiled 1\n"


def test_kernels_run_when_the_cache_cannot_be_written_whole(kernels):
    small_files = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))"
    assert call(before=small_files) == "[3] compiled 1\n"
    assert not list(kernels.glob("__pycache__/*"))
