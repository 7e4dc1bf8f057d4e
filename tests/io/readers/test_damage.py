"""A damaged file is refused in one line. Damage that leaves a valid file cannot be seen."""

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
from tests.io.readers.reading import cells, read, refusal, write

pytestmark = pytest.mark.usefixtures("cli")


def with_page_checksums(data):
    table = parquet.read_table(pa.BufferReader(data))
    parquet.write_table(table, out := io.BytesIO(), write_page_checksum=True)
    return out.getvalue()


FILES = {
    "t.csv": test_tables.CSV.encode(),
    "t.csv.gz": gzip.compress(test_tables.CSV.encode(), mtime=0),
    "t16.csv": test_tables.SAVINGS["utf-16"],
    "t.data": test_tables.SAVINGS["spaces"].encode(),
    "t.parquet": with_page_checksums(test_tables.SAVINGS["parquet"]),
    "t.xlsx": test_tables.SAVINGS["excel"],
    "t.arff": test_tables.ARFF.encode(),
    "t.json": test_tables.SAVINGS["json"].encode(),
    "d.csv": test_documents.SAVINGS["csv"].encode(),
    "d.jsonl": test_documents.JSONL.encode(),
    "d.jsonl.gz": gzip.compress(test_documents.JSONL.encode(), mtime=0),
}
MARKED_END = ["t.csv.gz", "t.parquet", "t.xlsx", "t.json", "d.jsonl.gz"]
"""The formats that show whether their end is there."""
CHECKSUMMED = ["t.csv.gz", "t.parquet", "t.xlsx", "d.jsonl.gz"]


def rows_of(name, data):
    """Return a file's rows, or None if it is refused. Numbers are numbers, even among words."""

    def plain(cell):
        try:
            return float(cell)
        except (TypeError, ValueError):
            return cell

    try:
        source = read(write(name, data))
    except InputError as error:
        assert "\n" not in str(error)
        return None
    rows = source if isinstance(source, list) else cells(source)
    # A damaged key in JSON adds a column, which is empty in every other row.
    return [[plain(cell) for cell in row if cell is not None] for row in rows]


@pytest.mark.parametrize("name", CHECKSUMMED)
@given(st.integers(0, 10**6), st.integers(0, 9), st.binary(max_size=9))
def test_damage_under_a_checksum_gives_the_right_rows_or_none(name, capfd, at, removed, added):
    data = FILES[name]
    at %= len(data)
    assert rows_of(name, data[:at] + added + data[at + removed :]) in (None, rows_of(name, data))
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("name", [name for name in FILES if name not in CHECKSUMMED])
@given(st.integers(0, 10**6), st.integers(0, 9), st.binary(max_size=9), st.booleans())
def test_damage_to_plain_text_spoils_only_the_rows_it_touches(name, capfd, at, removed, added, cut):
    """The first half is left whole, since damage to a header changes what every row means."""
    data = FILES[name]
    at = len(data) - 1 - at % (len(data) // 2)
    whole = rows_of(name, data)
    rows = rows_of(name, data[:at] + added + (b"" if cut else data[at + removed :]))
    assert capfd.readouterr().err == ""
    if rows is not None:
        assert rows[: len(whole) // 4] == whole[: len(whole) // 4]
        # A few bytes touch two rows at most.
        assert sum(row not in whole for row in rows) <= 2
        assert cut or sum(row not in rows for row in whole) <= 2


@pytest.mark.parametrize("name", MARKED_END)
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
    attributes = "".join(f"@attribute a{n} {{a,b}}\n" for n in range(30_000))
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
