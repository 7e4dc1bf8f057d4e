"""A damaged file is refused in one line. Damage that leaves a valid file cannot be seen."""

import contextlib
import gzip
import io
import pickle
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from hpcfs.core.errors import InputError
from tests.io.readers import test_documents, test_tables
from tests.io.readers.reading import read, refusal, write

pytestmark = pytest.mark.usefixtures("cli")

FILES = {
    "t.csv": test_tables.CSV.encode(),
    "t.csv.gz": gzip.compress(test_tables.CSV.encode(), mtime=0),
    "t16.csv": test_tables.SAVINGS["utf-16"],
    "t.data": test_tables.SAVINGS["spaces"].encode(),
    "t.parquet": test_tables.SAVINGS["parquet"],
    "t.xlsx": test_tables.SAVINGS["excel"],
    "t.arff": test_tables.ARFF.encode(),
    "t.json": test_tables.SAVINGS["json"].encode(),
    "d.csv": test_documents.SAVINGS["csv"].encode(),
    "d.jsonl": test_documents.JSONL.encode(),
    "d.jsonl.gz": gzip.compress(test_documents.JSONL.encode(), mtime=0),
}
SEALED = ["t.csv.gz", "t.parquet", "t.xlsx", "t.json", "d.jsonl.gz"]
"""The formats that show whether their end is there."""


@pytest.mark.parametrize("name", FILES)
@given(st.integers(0, 10**6), st.integers(0, 9), st.binary(max_size=9), st.booleans())
def test_damage_gives_rows_or_a_refusal_and_nothing_else(name, capfd, at, removed, added, cut):
    data = FILES[name]
    at %= len(data)
    path = write(name, data[:at] + added + (b"" if cut else data[at + removed :]))
    with contextlib.suppress(InputError):
        read(path)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("name", SEALED)
@given(st.integers(0, 10**6))
def test_a_truncated_file_is_refused_by_name(name, at):
    assert name in refusal(write(name, FILES[name][: at % len(FILES[name])]))


@pytest.mark.parametrize("name", ["t.parquet", "t.csv", "d.jsonl"])
def test_three_ranks_give_one_line(cli, name):
    path = write(name, FILES[name][:-12])
    assert name in cli.refusal("prepare", path, "-o", "d.h5", ranks=3)


def far_cell():
    out = io.BytesIO()
    with xlsxwriter.Workbook(out) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "x")
        sheet.write("CL1000000", 1)
    return out.getvalue()


def many_rows():
    nulls = pa.nulls(10**6, pa.int8())
    parquet.write_table(pa.table({f"x{n}": nulls for n in range(60)}), out := io.BytesIO())
    return out.getvalue()


def sparse_arff():
    attributes = "".join(f"@attribute a{n} real\n" for n in range(30_000))
    return f"@relation r\n{attributes}@data\n" + "{}\n" * 30_000


@pytest.mark.parametrize("make", [far_cell, many_rows, sparse_arff])
def test_a_small_file_with_a_huge_shape_is_refused_in_little_memory(make):
    capped = (
        "import resource as r, hpcfs.cli as c; r.setrlimit(r.RLIMIT_DATA, (2**31,) * 2); c.main()"
    )
    command = [sys.executable, "-c", capped, "prepare", write("huge", make()), "-o", "d.h5"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    assert "too many cells" in done.stderr


def test_a_pickle_is_never_loaded():
    class Leaves:
        def __reduce__(self):
            return Path.touch, (Path("loaded"),)

    assert "data.pkl" in refusal(write("data.pkl", pickle.dumps(Leaves())))
    assert not Path("loaded").exists()
