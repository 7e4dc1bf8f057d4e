"""How much of a file a command reads, and that no change to an input goes unnoticed."""

import os
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy import sparse

from hpcfs.data.options import Reading
from hpcfs.io.readers import open_source
from hpcfs.io.store.datasets import write_dataset
from hpcfs.io.store.fingerprints import fingerprint_files, noting_reads
from hpcfs.parallel.world import World
from tests.matrix_files import HEADER
from tests.support import dataset_of

COUNTERS = Path("/proc/self/io")
counts_bytes = pytest.mark.skipif(not COUNTERS.exists(), reason="needs Linux's /proc/self/io")
SELECT = ("select", "data.h5", "-k", 2, "-o", "selection.h5")


def write_bits(path, rows=20_000, store=np.asarray):
    X = np.random.default_rng(0).integers(0, 2, (rows, 200))
    X[0, :4] = 1, 0, 0, 1
    write_dataset(Path(path), HEADER, dataset_of(store(X), X[:, 9]), World())
    return Path(path).stat().st_size


def bytes_read(cli, *words):
    """Count for a second run, since the first also reads the program."""
    cli.json(*words)
    Path("selection.h5").unlink(missing_ok=True)
    before = int(COUNTERS.read_text().split()[1])
    cli.json(*words)
    return int(COUNTERS.read_text().split()[1]) - before


@counts_bytes
def test_show_reads_only_the_header(cli):
    assert write_bits("data.h5") > 30 << 20
    assert bytes_read(cli, "show", "data.h5") < 1 << 19


@counts_bytes
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_select_reads_a_dataset_once(cli, store):
    size = write_bits("data.h5", store=store)
    assert size <= bytes_read(cli, *SELECT) < 1.15 * size


@pytest.mark.parametrize(
    ("entry", "place", "value"),
    [("X", np.s_[0, :4], [0, 1, 1, 0]), ("obs/label/codes", 0, -1), ("var/_index", 0, "g0")],
)
def test_earlier_work_is_used_only_for_the_same_contents(cli, entry, place, value):
    write_bits("first.h5", rows=300)
    shutil.copy("first.h5", "data.h5")
    cli.json(*SELECT)
    os.utime("data.h5", (0, 0))
    assert cli.json(*SELECT)["resumed_from"] == 2
    with h5py.File("data.h5", "r+") as file:
        file[entry][place] = value
    os.utime("data.h5", (0, 0))
    assert cli.json(*SELECT)["resumed_from"] == 0


@pytest.mark.mpi
def test_the_fingerprint_is_the_same_whoever_read_the_pages(tmp_path, world):
    files = [world.broadcast(tmp_path / "data.h5")]
    world.on_root(lambda: write_bits(files[0]))
    with noting_reads(files, world):
        open_source(files, Reading(), world)
        noted = fingerprint_files(files, world)
    assert noted == fingerprint_files(files, world) == fingerprint_files(files, World())


@counts_bytes
def test_report_and_export_read_neither_rows_nor_tables(cli):
    assert write_bits("bits.h5", rows=5000) > 7 << 20
    cli.json("prepare", "bits.h5", "-o", "data.h5")
    cli.json("reduce", "data.h5", "-o", "r.h5")
    cli.json("train", "data.h5", "--classifier", "knn", "-o", "m.h5")
    assert min(Path(name).stat().st_size for name in ("r.h5", "m.h5")) > 3 << 20
    assert bytes_read(cli, "report", "data.h5", "r.h5", "m.h5", "-o", "page.html") < 2 << 20
    assert bytes_read(cli, "export", "r.h5", "-o", "r.csv") < 1 << 20
