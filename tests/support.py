"""Small data and launchers that many tests share."""

import contextlib
import io
import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

from hpcfs import cli
from hpcfs.core.arrays import strings
from hpcfs.data.dataset import Dataset
from hpcfs.data.digests import column_keys, matrix_digests
from hpcfs.data.preparation import Preparation
from hpcfs.data.targets import Classes

ROOT = Path(__file__).parent.parent
MPIEXEC = shutil.which("mpiexec", path=f"{Path(sys.executable).parent}:{os.environ['PATH']}")
CROWDED = {
    "MPIR_CVAR_ENABLE_HEAVY_YIELD": "1",
    "OMP_NUM_THREADS": "1",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_orte_execute_quiet": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}
"""What either MPI needs to run more ranks than there are cores."""


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def launch(ranks, *arguments, timeout=300, env=None, cwd=None):
    """Run Python with these arguments on some ranks."""
    done = subprocess.run(
        [MPIEXEC, "-n", str(ranks), sys.executable, *map(str, arguments)],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=timeout,
        env=os.environ | CROWDED | (env or {}),
        cwd=cwd,
    )
    return Outcome(done.returncode, done.stdout, done.stderr)


class Cli:
    """Runs hpcfs: in this process on one rank, and under mpiexec on more."""

    def __call__(self, *words, ranks=1):
        if ranks > 1:
            return launch(ranks, "-m", "hpcfs", *words)
        out, err = io.StringIO(), io.StringIO()
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            status = cli.run([str(word) for word in words])
        return Outcome(status, out.getvalue(), err.getvalue())

    def json(self, *words, ranks=1):
        """Return the values of a command that must succeed."""
        outcome = self(*words, "--json", ranks=ranks)
        assert outcome.status == 0, outcome.err
        return json.loads(outcome.out)

    def refusal(self, *words, ranks=1):
        """Return the one line of a command that must end with status 2."""
        outcome = self(*words, ranks=ranks)
        lines = [line for line in outcome.err.splitlines() if not line.startswith("[")]
        assert outcome.status == 2, outcome.err
        assert len(lines) == 1, outcome.err
        return lines[0]


def dataset_of(X, y, categories=None):
    """Wrap arrays: a sparse matrix as text, a dense one as a table."""
    kind = "text" if sparse.issparse(X) else "table"
    X = sparse.csr_array(X, dtype=float) if kind == "text" else np.array(X, float, order="C")
    classes, y = np.unique(y, return_inverse=True)
    names = strings(f"f{column}" for column in range(X.shape[1]))
    preparation = Preparation(kind, names, categories=categories or {})
    digests = matrix_digests(X, column_keys(X.shape[1], names), preparation.categories)
    return Dataset(
        X,
        Classes(y.astype(np.int32), strings(map(str, classes))),
        None,
        preparation,
        digests=digests,
    )


def classes_of(y, count=None):
    """Wrap class numbers."""
    y = np.asarray(y, np.int32)
    return Classes(y, strings(np.arange(count or y.max() + 1)))


def relabelled(dataset, y, names=None):
    names = dataset.classes.names if names is None else strings(names)
    return replace(dataset, target=Classes(np.asarray(y, np.int32), names))


def block_of(dataset, world):
    """Return this rank's share of a whole dataset."""
    rows = np.zeros(dataset.n_rows, bool)
    rows[world.block(len(rows))] = True
    return dataset.take(rows)


def corpus(rows=120, classes=3, seed=0):
    """Return records with `id`, `label` and `text`, in which each class has favourite words."""
    rng = np.random.default_rng(seed)
    records = []
    for row in range(rows):
        label = row % classes
        words = [f"common{n}" for n in rng.zipf(1.5, 15) % 40]
        words += [f"topic{label}word{n}" for n in rng.integers(0, 6, 3)]
        words.append(f"topic{rng.integers(classes)}word{rng.integers(6)}")
        records.append({"id": f"d{seed}-{row}", "label": f"class{label}", "text": " ".join(words)})
    return records


def write_jsonl(path, records):
    lines = (json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    Path(path).write_text("".join(lines), encoding="utf-8")
    return path
