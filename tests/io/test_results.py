import signal
from dataclasses import dataclass, field, replace

import h5py
import numpy as np
import pytest
from scipy.sparse import csr_array

from hpcfs.core.arrays import Floats, Matrix, Strings, strings
from hpcfs.core.errors import InputError
from hpcfs.data.numeric import TableView, TextView
from hpcfs.data.options import Reading
from hpcfs.io.atomic import replacing
from hpcfs.io.store import hdf5
from hpcfs.io.store.fingerprints import fingerprint
from hpcfs.io.store.header import Header, read_header
from hpcfs.io.store.results import read_entries, read_result, write_result

HEADER = Header("model", "train", {"C": 1}, "abc", {"n": 2}, "Done.")


@dataclass(frozen=True)
class Leaf:
    weights: Floats


@dataclass(frozen=True)
class Sample:
    name: str
    X: Matrix
    either: TextView | TableView
    leaves: tuple[Leaf, ...]
    numbers: tuple[int, ...]
    words: dict[int, Strings]
    nothing: Floats | None
    reading: Reading = field(default_factory=Reading)


SAMPLE = Sample(
    "汽车",
    csr_array(np.eye(3)),
    TextView(np.arange(2)),
    tuple(Leaf(np.full(n, 0.5)) for n in range(12)),
    (3, 1),
    {4: strings(["nan", ""])},
    None,
    Reading(ignore_column=("a",)),
)


@pytest.mark.parametrize("record", [SAMPLE, replace(SAMPLE, X=np.eye(2), leaves=(), words={})])
def test_record_comes_back_whole(tmp_path, record):
    write_result(tmp_path / "a.h5", HEADER, record)
    loaded = read_result(tmp_path / "a.h5", Sample, "model")
    assert fingerprint(loaded) == fingerprint(record) != fingerprint(replace(record, name="x"))
    assert (type(loaded.either), loaded.numbers, loaded.reading) == (
        TextView,
        (3, 1),
        record.reading,
    )
    assert read_header(tmp_path / "a.h5") == HEADER


def test_changed_file_is_refused(tmp_path):
    write_result(tmp_path / "a.h5", HEADER, SAMPLE)
    with h5py.File(tmp_path / "a.h5", "r+") as file:
        file["X/indices"][0] = 99
    with pytest.raises(InputError, match="damaged"):
        read_result(tmp_path / "a.h5", Sample)


def test_newer_format_and_wrong_kind_are_refused_by_name(tmp_path):
    write_result(tmp_path / "a.h5", replace(HEADER, format_version=9, program_version="7"), SAMPLE)
    with pytest.raises(InputError, match="format 9, from hpcfs 7"):
        read_header(tmp_path / "a.h5")
    write_result(tmp_path / "a.h5", HEADER, SAMPLE)
    with pytest.raises(InputError, match="a model file, not a reduct"):
        read_header(tmp_path / "a.h5", "reduct")


def test_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    target = tmp_path / "a[1].h5"
    target.write_text("old")
    with pytest.raises(ZeroDivisionError), replacing(target) as partial:
        partial.write_text("half")
        raise ZeroDivisionError
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("has_array_checksums", [True, False])
def test_named_entries_are_checked(tmp_path, has_array_checksums):
    path = tmp_path / "a.h5"
    write_result(path, HEADER, SAMPLE)
    with h5py.File(path, "r+") as file:
        if not has_array_checksums:
            del file["words/4"].attrs["hpcfs_checksum"]
    words, absent = read_entries(path, "words/4", "nothing/here")
    assert (words.tolist(), absent) == (["nan", ""], None)
    with h5py.File(path, "r+") as file:
        file["words/4"][0] = "other"
    with pytest.raises(InputError, match="damaged"):
        read_entries(path, "words/4")


def test_a_compressed_array_gets_time_for_its_inflated_size(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("X", data=np.zeros(20 << 20, np.uint8), compression="gzip")
    with hdf5.reading(tmp_path / "a.h5") as file:
        hdf5.backed(file["X"])
        assert signal.getitimer(signal.ITIMER_VIRTUAL)[0] == pytest.approx(10 + 20, abs=1)
    assert signal.getitimer(signal.ITIMER_VIRTUAL)[0] == 0
