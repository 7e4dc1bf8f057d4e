import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT, corpus, launch, write_jsonl

CALLEE = """
from hpcfs.core.jit import kernel

@kernel
def step(x):
    return x + 1
"""
CALLER = """
from callee import step
from hpcfs.core.jit import kernel

@kernel(_nrt=False)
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
    program = f"{before}; import caller; caller.show({values})"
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


@pytest.mark.parametrize("use", ["callee.step(x)", "[step(x) for _ in range(1)][0]", "x + STEP"])
def test_edit_is_noticed_however_the_kernel_reaches_it(kernels, use):
    caller = CALLER.replace("step(step(x))", use).replace("(_nrt=False)", "")
    (kernels / "caller.py").write_text("import callee\nfrom callee import STEP" + caller)
    for step in (1, 2):
        (kernels / "callee.py").write_text(CALLEE.replace("+ 1", f"+ {step}") + f"STEP = {step}")
        assert call() == f"[{1 + step}] compiled 1\n"


def test_edit_while_a_program_runs_is_noticed_by_the_next(kernels):
    edited = CALLEE.replace("x + 1", "x + 2")
    assert call(before=f"import caller; open('callee.py', 'w').write({edited!r})").startswith("[3]")
    assert call() == "[5] compiled 1\n"


def test_edit_to_simd_is_noticed(kernels):
    # The working folder comes first on the path, so this copy is the one imported.
    shutil.copytree(ROOT / "hpcfs", "hpcfs", ignore=shutil.ignore_patterns("__pycache__"))
    callee = "from hpcfs.core.simd import lowest_bit" + CALLEE.replace("1", "lowest_bit(2)")
    (kernels / "callee.py").write_text(callee)
    assert [call(), call()] == ["[3] compiled 1\n", "[3] compiled 0\n"]
    simd = kernels / "hpcfs/core/simd.py"
    simd.write_text(simd.read_text().replace("builder.cttz", "builder.ctlz"))
    assert call() == "[125] compiled 1\n"


@pytest.mark.parametrize(
    "name",
    [
        "caching.CompileResultCacheImpl",
        "caching.CompileResultCacheImpl.rebuild",
        "caching.CompileResultCacheImpl.reduce",
        "serialize",
        "runtime.rtsys",
    ],
)
def test_kernels_run_when_a_private_name_of_numba_is_gone(kernels, name):
    hide = f"import numba.cpython.builtins, numba.np.arrayobj; del numba.core.{name}"
    assert [call(before=hide), call(before=hide)] == ["[3] compiled 1\n"] * 2


def test_kernels_run_when_numba_no_longer_knows_a_flag(kernels):
    (kernels / "caller.py").write_text(CALLER.replace("_nrt", "_forgotten"))
    assert call() == "[3] compiled 1\n"


def test_kernels_run_when_numba_keeps_its_cache_under_another_name(kernels):
    rename = (
        "import inspect, numba.core.dispatcher as d, numba.core.registry as r; "
        "exec(inspect.getsource(d.Dispatcher).replace('._cache', '._renamed'), vars(d)); "
        "r.CPUDispatcher.__bases__ = (d.Dispatcher,)"
    )
    assert [call(before=rename), call(before=rename)] == ["[3] compiled 1\n"] * 2


@pytest.mark.parametrize(
    "commands",
    [
        ["select train.jsonl -k 3 -o out.h5"],
        ["reduce example:wine -o out.h5"],
        *(
            [f"train train.jsonl --classifier {name} -o m.h5", "predict m.h5 train.jsonl -o out.h5"]
            for name in ("svm", "knn")
        ),
    ],
    ids=["select", "reduce", "svm", "knn"],
)
def test_kernels_give_the_same_answer_as_plain_python(cli, commands):
    write_jsonl("train.jsonl", corpus(30))
    for command in commands:
        compiled = cli.json(*command.split())
        words = [sys.executable, "-m", "hpcfs", *command.split(), "--json"]
        plain = subprocess.check_output(words, env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    answer = "columns" if len(commands) == 1 else "accuracy"
    assert json.loads(plain)[answer] == compiled[answer]
