"""Files that are wrong get one clear refusal."""

import os
import pickle
import resource
import signal
import zlib
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy import io, sparse

from hpcfs.core.arrays import Strings, strings
from hpcfs.core.errors import InputError
from hpcfs.data.options import Reading
from hpcfs.io import isolation
from hpcfs.io.isolation import expect, isolated
from hpcfs.io.readers.matrices import matrix_batches, read_matrix
from hpcfs.io.store.results import read_result, write_result
from hpcfs.parallel.world import World
from tests.matrix_files import HEADER, WRITERS, counts, damaged, dense, save, write_labels

CHECKSUMMED = [name for name in WRITERS if name.endswith(("gz", "bz2", "npz", "dataset.h5"))]
LINES = ("one.svm", "zero-crlf.svm")


@pytest.fixture(autouse=True)
def short_patience(monkeypatch):
    monkeypatch.setattr(isolation, "BASE_SECONDS", 0.2)


def seeds(name, count):
    return [(zlib.crc32(name.encode()), case) for case in range(count)]


@pytest.mark.parametrize("name", WRITERS)
def test_damage_is_refused_or_leaves_a_sound_dataset(name, tmp_path):
    X, y = counts()
    path, reading = save(tmp_path, name, X, y)
    whole, refused = path.read_bytes(), 0
    for seed in seeds(name, 8):
        path.write_bytes(damaged(whole, seed))
        try:
            read = read_matrix([path], reading, World())
        except InputError as error:
            assert name in str(error)
            refused += 1
            continue
        assert read.X.shape == (read.n_rows, read.n_features)
        if name in CHECKSUMMED:
            np.testing.assert_array_equal(dense(read.X), X)
    assert refused


@pytest.mark.parametrize("name", [name for name in WRITERS if name not in LINES])
def test_half_a_file_gets_status_2_and_one_line(name, cli, tmp_path):
    path, reading = save(tmp_path, name, *counts())
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    labels = ["--labels", reading.labels] if reading.labels else []
    assert name in cli.refusal("prepare", name, *labels, "-o", "out.h5")


@pytest.mark.mpi
@pytest.mark.parametrize("name", ["dataset.h5", "one.svm.gz", "sparse.mat", "csr.npz", "0.7.h5ad"])
def test_ranks_agree_about_damage(name, tmp_path, world):
    path, reading = world.on_root(lambda: save(tmp_path, name, *counts()))
    whole = world.on_root(path.read_bytes)
    for seed in seeds(name, 5):
        world.on_root(lambda seed=seed: path.write_bytes(damaged(whole, seed)))
        try:
            outcome = read_matrix([path], reading, world).n_features
        except InputError as error:
            outcome = str(error)
        assert len(set(world.allgather(outcome))) == 1


def test_any_damage_to_a_result_is_refused(cli, tmp_path):
    @dataclass
    class Names:
        names: Strings

    path = tmp_path / "terms.h5"
    write_result(path, replace(HEADER, kind="selection"), Names(strings("abc")))
    whole = path.read_bytes()
    for seed in range(30):
        path.write_bytes(damaged(whole, seed))
        with pytest.raises(InputError, match="damaged"):
            read_result(path, Names, "selection")
        assert "damaged" in cli.refusal("show", path)


def test_a_heap_that_sends_hdf5_into_a_loop_is_refused(tmp_path):
    path, reading = save(tmp_path, "plain.h5", *counts())
    data = bytearray(path.read_bytes())
    first_object = data.index(b"GCOL") + 16
    data[first_object + 8] = 0xF0
    path.write_bytes(data)
    with pytest.raises(InputError, match="damaged"):
        read_matrix([path], reading, World())


def test_isolated_work_may_return_raise_crash_or_loop():
    def loop():
        expect(0)
        while True:
            pass

    assert isolated(lambda: np.arange(100_000)).sum() == 4_999_950_000
    with pytest.raises(ZeroDivisionError):
        isolated(lambda: 1 / 0)
    for work in (lambda: signal.raise_signal(signal.SIGSEGV), os.abort, loop):
        with pytest.raises(ValueError, match="crashed or got stuck"):
            isolated(work)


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
    read = read_matrix(*write_csr(tmp_path / name, [1, 2, 3, 0, 4], indices, [0, 3, 5]))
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
        read_matrix(*write_csr(tmp_path / name, data, indices, indptr))


@pytest.mark.mpi
def test_a_bad_value_is_placed_whatever_the_rank_or_batch(tmp_path, world, monkeypatch):
    monkeypatch.setattr("hpcfs.io.readers.matrices.BATCH_ROWS", 2)
    X, y = counts()
    like = read_matrix([save(tmp_path, "one.svm", X, y)[0]], Reading(), World()).preparation
    X[27, 5] = np.inf
    path, reading = world.on_root(lambda: save(tmp_path, "0.7.h5ad", X, y))
    with pytest.raises(InputError, match="row 27, column 5"):
        list(matrix_batches([path], reading, world, like))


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
    "table.svm": lambda path: path.write_text("1 1:-1\n2 100000:1\n" * 5000),
    "tall.mtx": lambda path: path.write_text(MARKET + "2000000000 2 1\n1 1 1\n"),
    "full.mtx": lambda path: path.write_text(MARKET + "2 2 9000000000\n1 1 1\n"),
    "tall.mat": lambda path: io.savemat(path, {"X": sparse.csc_array((2 * 10**9, 2))}),
    "wide.npz": lambda path: sparse.save_npz(path, sparse.coo_array((2, 10**12))),
    "dense.npy": _huge_npy,
    "wide.h5": _huge_hdf5,
    "dense.h5": _huge_dense_hdf5,
}


@pytest.mark.parametrize("name", HUGE)
def test_a_small_file_that_declares_a_huge_shape_is_refused(name, tmp_path):
    import_module("hpcfs.io.readers.matrices.svmlight")

    def read_under_a_cap():
        with suppress(OSError):
            pages = int(Path("/proc/self/statm").read_text().split()[0])
            cap = pages * resource.getpagesize() + (1 << 29)
            resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
        read_matrix([tmp_path / name], Reading(), World())

    HUGE[name](tmp_path / name)
    with pytest.raises(InputError, match=r"declares|--kind text"):
        isolated(read_under_a_cap)


def test_a_wide_matrix_below_the_limit_is_read(tmp_path):
    files = write_csr(tmp_path / "a.npz", [1, 1], [0, 4_999_999], [0, 1, 2], (2, 5_000_000))
    assert read_matrix(*files).preparation.names[-1] == "4999999"


def test_nothing_is_unpickled(tmp_path, monkeypatch):
    np.savez(tmp_path / "a.npz", X=np.eye(2), y=np.array(["a", None]))
    monkeypatch.setattr(pickle, "load", lambda *_, **__: pytest.fail("unpickled"))
    with pytest.raises(InputError, match="pickled objects, which are never loaded"):
        read_matrix([tmp_path / "a.npz"], Reading(), World())
