"""Files that are wrong get one clear refusal."""

import pickle
import subprocess
import sys
import zlib
from dataclasses import dataclass, replace

import h5py
import numpy as np
import pytest
from scipy import io, sparse

from hpcfs.core.arrays import Strings, strings
from hpcfs.core.errors import InputError
from hpcfs.data.options import Reading
from hpcfs.io.readers import open_lazily, open_source
from hpcfs.io.store.results import read_entries, read_result, write_result
from hpcfs.parallel.world import World
from tests.matrix_files import HEADER, WRITERS, counts, damaged, dense, save, write_labels
from tests.support import launch

CHECKSUMMED = [name for name in WRITERS if name.endswith(("gz", "bz2", "npz", "dataset.h5"))]
LINES = ("one.svm", "zero-crlf.svm")


IMPATIENT = "from hpcfs.io import watchdog; watchdog.BASE_SECONDS = 1\n"
READ_EACH = """
import pickle, resource, sys
from hpcfs.core.errors import InputError
from hpcfs.io.readers import open_source
from hpcfs.io.readers.matrices import svmlight, whole_files
from hpcfs.parallel.world import World
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
for path, reading in pickle.load(sys.stdin.buffer):
    try:
        outcome = open_source([path], reading, World()).X
    except InputError as error:
        outcome = str(error)
    path.with_name("outcome").write_bytes(pickle.dumps(outcome))
"""


def read_apart(files):
    """Return each file's matrix or refusal, or None if it ended the process that read it.

    Each file has a folder of its own.
    """
    outcomes = []
    while rest := files[len(outcomes) :]:
        command = [sys.executable, "-c", IMPATIENT + READ_EACH]
        done = subprocess.run(command, input=pickle.dumps(rest), capture_output=True, timeout=120)
        assert done.returncode <= 0, done.stderr.decode()
        left = [path.with_name("outcome") for path, _ in rest]
        outcomes += [pickle.loads(path.read_bytes()) for path in left if path.exists()]
        outcomes += [None] if done.returncode else []
    return outcomes


def in_own_folder(folder, name):
    folder.mkdir()
    return folder / name


def seeds(name, count):
    return [(zlib.crc32(name.encode()), case) for case in range(count)]


@pytest.fixture(scope="module")
def after_damage(tmp_path_factory):
    """What comes of reading each format, damaged in eight ways."""
    folder, files = tmp_path_factory.mktemp("damaged"), []
    for name in WRITERS:
        whole, reading = save(folder, name, *counts())
        for seed in seeds(name, 8):
            path = in_own_folder(folder / str(len(files)), name)
            path.write_bytes(damaged(whole.read_bytes(), seed))
            files.append((path, reading))
    outcomes = iter(read_apart(files))
    return {name: [next(outcomes) for _ in range(8)] for name in WRITERS}


@pytest.mark.parametrize("name", WRITERS)
def test_damage_is_refused_by_name_and_gets_past_no_checksum(name, after_damage):
    assert any(isinstance(outcome, str) for outcome in after_damage[name])
    for outcome in after_damage[name]:
        if isinstance(outcome, str):
            assert name in outcome
        elif outcome is None:
            assert name.endswith((".h5", ".h5ad", ".mat", ".mtx")), "only these may crash"
        elif name in CHECKSUMMED:
            np.testing.assert_array_equal(dense(outcome), counts()[0])


@pytest.mark.parametrize("entry", ["X/data", "X/indices", "X/indptr", "obs/label/codes"])
def test_one_wrong_bit_in_a_dataset_is_refused(entry, tmp_path):
    path, reading = save(tmp_path, "dataset.h5", *counts())
    with h5py.File(path) as file:
        start = file[entry].id.get_chunk_info(0).byte_offset
    data = bytearray(path.read_bytes())
    data[start] ^= 1
    path.write_bytes(data)
    with pytest.raises(InputError, match="damaged"):
        open_source([path], reading, World())


@pytest.mark.parametrize("name", [name for name in WRITERS if name not in LINES])
def test_half_a_file_gets_status_2_and_one_line(name, cli, tmp_path):
    path, reading = save(tmp_path, name, *counts())
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    labels = ["--labels", reading.labels] if reading.labels else []
    assert name in cli.refusal("prepare", name, *labels, "-o", "out.h5")


@pytest.mark.mpi
@pytest.mark.parametrize("name", ["one.svm.gz", "csr.npz"])
def test_ranks_agree_about_damage(name, tmp_path, world):
    """HDF5 and MATLAB are left out, since random damage to them can crash the ranks."""
    path, reading = world.on_root(lambda: save(tmp_path, name, *counts()))
    whole = world.on_root(path.read_bytes)
    for seed in seeds(name, 5):
        world.on_root(lambda seed=seed: path.write_bytes(damaged(whole, seed)))
        try:
            outcome = open_source([path], reading, world).n_features
        except InputError as error:
            outcome = str(error)
        assert len(set(world.allgather(outcome))) == 1


@pytest.mark.mpi
def test_damage_that_one_rank_reads_is_refused_by_all(tmp_path, world):
    def write():
        path, _ = save(tmp_path, "0.7.h5ad", *counts())
        with h5py.File(path, "r+") as file:
            file["X/indices"][-1] = 99
        return path

    with pytest.raises(InputError, match="index 99"):
        open_source([world.on_root(write)], Reading(), world)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: data[:-1],
        lambda data: data.replace(b"quince", b"quinCe"),
        lambda data: data.replace(b"hpcfs_kind", b"hpcfs_kinD"),
    ],
    ids=["cut", "text", "structure"],
)
def test_a_damaged_result_is_refused(spoil, tmp_path):
    @dataclass
    class Names:
        names: Strings

    path = tmp_path / "terms.h5"
    write_result(path, replace(HEADER, kind="selection"), Names(strings(["quince"])))
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(InputError, match="damaged"):
        read_result(path, Names, "selection")
    with pytest.raises(InputError, match="damaged"):
        read_entries(path, "names")


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_heap_that_sends_hdf5_into_a_loop_ends_the_job(ranks, tmp_path):
    path, _ = save(tmp_path, "dataset.h5", *counts())
    data = bytearray(path.read_bytes())
    first_object = data.index(b"GCOL") + 16
    data[first_object : first_object + 16] = bytes(16)
    path.write_bytes(data)
    script = IMPATIENT + "from hpcfs import cli; cli.main()"
    outcome = launch(ranks, "-c", script, "select", path, "-o", tmp_path / "out.h5", timeout=60)
    assert outcome.status != 0
    assert "header.py" in outcome.err or "damaged" in outcome.err
    assert list(tmp_path.iterdir()) == [path]


def write_csr(path, data, indices, indptr, shape=(2, 30)):
    parts = {"data": data, "indices": indices, "indptr": indptr}
    with path.open("w+b") as stream:
        if path.suffix == ".npz":
            np.savez(stream, format="csr", shape=shape, **parts)
        else:
            with h5py.File(stream, "w") as file:
                file.create_group("X").update(parts)
                file["X"].attrs["shape"] = shape
    return [path], Reading(**write_labels(path, "ab")), World()


@pytest.mark.parametrize("name", ["a.h5", "a.npz"])
def test_unsorted_and_repeated_indices_and_stored_zeros(name, tmp_path):
    indices = np.array([5, 2, 5, 1, 0], np.uint64)
    read = open_source(*write_csr(tmp_path / name, [1, 2, 3, 0, 4], indices, [0, 3, 5]))
    assert (read.X.indices.tolist(), read.X.data.tolist()) == ([2, 5, 0], [2, 4, 4])


@pytest.mark.parametrize("name", ["a.h5", "a.npz"])
@pytest.mark.parametrize(
    ("data", "indices", "indptr", "cause"),
    [
        ([1, 1], [0, 1], [0, 3, 2], "indptr"),
        ([1, 1], [0, 1], [0, 1, 9], "indptr|index pointer"),
        ([1, 1], [0, 30], [0, 1, 2], "index 30, outside"),
        ([1, 1], [0, 2**32], [0, 1, 2], "outside"),
        ([1, 1], [-1, 1], [0, 1, 2], "index -1, outside"),
        ([1, np.nan], [0, 7], [0, 1, 2], "row 1, column 7 .* NaN"),
        ([np.inf, 1], [3, 7], [0, 1, 2], "row 0, column 3 .* inf"),
        ([1j, 1], [3, 7], [0, 1, 2], "real numbers"),
    ],
)
def test_a_wrong_sparse_matrix_is_refused(name, data, indices, indptr, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        open_source(*write_csr(tmp_path / name, data, indices, indptr))


@pytest.mark.mpi
def test_a_bad_value_is_placed_whatever_the_rank_or_batch(tmp_path, world, monkeypatch):
    monkeypatch.setattr("hpcfs.io.readers.matrices.BATCH_ROWS", 2)
    X, y = counts()
    like = open_source([save(tmp_path, "one.svm", X, y)[0]], Reading(), World()).preparation
    X[27, 5] = np.inf
    path, reading = world.on_root(lambda: save(tmp_path, "0.7.h5ad", X, y))
    with pytest.raises(InputError, match="row 27, column 5"):
        list(open_lazily([path], reading, world, like).batches())


def _huge_hdf5(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("X", (2, 10**11), "f8", chunks=(1, 100))


def _huge_dense_hdf5(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("X", (10**6, 10**5), "f8")
        file.create_dataset("y", (10**6,), "i1")


def _huge_npy(path):
    with path.open("wb") as stream:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**7, 10**7)}
        np.lib.format.write_array_header_1_0(stream, header)


MARKET = "%%MatrixMarket matrix coordinate real general\n"
HUGE = {
    "wide.svm": lambda path: path.write_text("1 1:1\n2 2000000000:1\n"),
    "tall.mtx": lambda path: path.write_text(MARKET + "2000000000 2 1\n1 1 1\n"),
    "full.mtx": lambda path: path.write_text(MARKET + "2 2 9000000000\n1 1 1\n"),
    "tall.mat": lambda path: io.savemat(path, {"X": sparse.csc_array((2 * 10**9, 2))}),
    "wide.npz": lambda path: sparse.save_npz(path, sparse.coo_array((2, 10**12))),
    "dense.npy": _huge_npy,
    "wide.h5": _huge_hdf5,
    "dense.h5": _huge_dense_hdf5,
}


def test_a_small_file_that_declares_a_huge_shape_is_refused_in_little_memory(tmp_path):
    paths = [in_own_folder(tmp_path / name, name) for name in HUGE]
    for path in paths:
        HUGE[path.name](path)
    for name, outcome in zip(HUGE, read_apart([(path, Reading()) for path in paths]), strict=True):
        assert "declares" in outcome, name


def test_a_huge_sparse_matrix_is_not_spelt_out_for_the_sake_of_a_category(tmp_path):
    (path := tmp_path / "table.svm").write_text("1 1:-1\n2 100000:1\n" * 5000)
    assert "would take 7.5 GiB" in read_apart([(path, Reading(categorical=["1"]))])[0]


def test_a_matrix_market_file_cut_inside_a_number_is_refused(tmp_path):
    (tmp_path / "cut.mtx").write_text(MARKET + "2 2 2\n1 1 1.5E-")
    assert "cut short" in read_apart([(tmp_path / "cut.mtx", Reading())])[0]


def test_a_wide_matrix_below_the_limit_is_read(tmp_path):
    files = write_csr(tmp_path / "a.npz", [1, 1], [0, 4_999_999], [0, 1, 2], (2, 5_000_000))
    assert open_source(*files).preparation.names[-1] == "4999999"


def test_nothing_is_unpickled(tmp_path, monkeypatch):
    np.savez(tmp_path / "a.npz", X=np.eye(2), y=np.array(["a", None]))
    monkeypatch.setattr(pickle, "load", lambda *_, **__: pytest.fail("unpickled"))
    with pytest.raises(InputError, match="pickled objects, never loaded"):
        open_source([tmp_path / "a.npz"], Reading(), World())
