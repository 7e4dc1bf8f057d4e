import gzip
import json
import re
from pathlib import Path

import polars as pl
import pytest

from hpcfs.data.options import Reading
from hpcfs.io.readers import dealing, decoding, open_source
from tests.io.readers.reading import as_csv, as_xlsx, read, refusal, write
from tests.support import corpus, write_jsonl

pytestmark = pytest.mark.usefixtures("cli")

DOCUMENTS = [
    (f"d{n}", ["NA", "1.10"][n % 2], f'The café said, "yes" to\nnumber {n}; twice')
    for n in range(9)
]
ALL = [("id", "label", "text"), *DOCUMENTS]
RECORDS = [dict(zip(ALL[0], row, strict=True)) for row in DOCUMENTS]
JSONL = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
CHINESE = ["今天的比赛非常精彩", "股票市场大幅上涨", "汽车", "球队赢得了冠军"]

SAVINGS = {
    "json lines": JSONL,
    "gzip": gzip.compress(JSONL.encode()),
    "two gzip members": b"".join(gzip.compress(p.encode()) for p in (JSONL[:99], JSONL[99:])),
    "bom and crlf": JSONL.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    "utf-16": JSONL.encode("utf-16"),
    "windows-1252": JSONL.encode("cp1252"),
    "bare number": JSONL.replace('"1.10"', "1.10").rstrip(),
    "other case": JSONL.replace('"text"', '"Text"').replace('"label"', '"LABEL"'),
    "json": json.dumps(RECORDS, indent=2),
    "csv": as_csv(ALL),
    "tsv": as_csv(ALL, delimiter="\t"),
    "unusual names": as_csv([("id", "v1", "v2"), *DOCUMENTS]),
    "excel": as_xlsx(data=ALL),
    "arff": "@relation r\n@attribute id string\n@attribute c {NA,1.10}\n"
    + "@attribute t string\n@data\n"
    + "".join(f"{id},{label},{text!r}\n" for id, label, text in DOCUMENTS),
}


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(dealing, "CHUNK_BYTES", 101)
    monkeypatch.setattr(dealing, "BLOCK_BYTES", 2000)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("saving", SAVINGS)
def test_every_way_of_saving_gives_the_same_documents(saving):
    assert read(write("data", SAVINGS[saving])) == DOCUMENTS


def test_a_text_column_in_parquet():
    pl.DataFrame(RECORDS).write_parquet("d.parquet")
    assert read("d.parquet") == DOCUMENTS


def test_tab_separated_messages_with_no_header_and_stray_quotes():
    rows = [("ham", '"See you at the station'), ("spam", 'Win a 32" screen, call now')]
    rows += [("ham", 'She said "fine" and left')]
    path = write("messages", "".join(f"{label}\t{text}\n" for label, text in rows))
    assert read(path) == [(None, *row) for row in rows]


def test_last_documents_without_a_label_are_not_a_footer():
    rows = [(f"words of number {n}", "", "") for n in range(9)]
    assert len(read(write("d.csv", as_csv([("text", "label", "topic"), *rows])))) == 9


def test_fields_are_named_by_options():
    path = write_jsonl("d.jsonl", [{"a": 7, "b": True, "c": "words", "text": "no"}])
    assert read(path, id="a", label="b", text="c") == [("7", "true", "words")]


def test_what_python_and_twitter_write_is_read():
    lines = '{"id": "a\\u0000", "label": NaN, "text": "cut \\ud83d"}\n{"id": 2, "text": null}'
    assert read(write("d.jsonl", lines)) == [("a", "", "cut \ufffd"), ("2", "", "")]


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b'{"label": "a", "text": "cut', "not valid JSON"),
        (b"[1, 2]", "expected an object"),
        (b'{"label": [["a"], "b"], "text": "x"}', "'label' holds a list.*--label"),
        (b'{"label": "a", "txt": "x"}', "no field 'text'"),
        (b'{"label": "a", "text": "\xff"}', "not utf-8.*--encoding"),
        (b'{"text": ' + b"[" * 100_000, "nested too deeply"),
    ],
    ids=range(6),
)
def test_a_broken_line_is_named(line, message):
    path = write("d.jsonl.gz", gzip.compress(f"{JSONL * 3}\n".encode() + line + b"\n"))
    assert re.search(f"d.jsonl.gz, line 29: .*{message}", refusal(path))


def test_a_document_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(decoding, "LARGEST_DOCUMENT", 1 << 20)
    long = "word " * (1 << 19)
    assert "line 10: one document" in refusal(write("d.jsonl", f'{JSONL}{{"text": "{long}"}}'))
    assert "line 2: one document" in refusal(write("d.csv", f"label,text\na,{long}\n"))
    assert "1.txt: one document" in refusal(write("d/a/1.txt", long).parent.parent)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_a_folder_per_class(encoding):
    expected = [(f"{'aab甲'[n]}/{n}.txt", "aab甲"[n], words) for n, words in enumerate(CHINESE)]
    for name, _, words in expected:
        write(f"corpus/{name}", words, encoding)
    for stray in (".DS_Store", "a/.DS_Store", "a/Thumbs.db", "a/photo.jpg", "README"):
        write(f"corpus/{stray}", b"\0\xff")
    assert read("corpus") == expected
    assert read("corpus/a", "corpus/b") == expected[:3]
    assert [document[1:] for document in read("corpus/*/*.txt")] == [d[1:] for d in expected]


def test_the_encoding_option_overrides_the_guess():
    path = write("d.csv", "label,text\na,привет мир\n", "cp1251")
    assert read(path, encoding="cp1251") == [(None, "a", "привет мир")]
    assert "no such encoding" in refusal(path, encoding="base64")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("new.jsonl", '{"text": "topic1word1, and more"}'),
        ("new.csv", "text\ntopic1word1, and more\n"),
        ("new.txt", "topic1word1, and more"),
    ],
)
def test_documents_for_prediction_need_no_label(cli, name, content):
    cli.json("prepare", write_jsonl("train.jsonl", corpus()), "-o", "train.h5")
    [(_, label, words)] = read(write(name, content), like=read("train.h5").preparation)
    assert (label, words) == ("", "topic1word1, and more")


def test_scipy_docstrings_stop_before_they_give_the_label_away():
    documents = read("example:scipy-docs")
    assert len(documents) > 1000
    assert len({label for _, label, _ in documents}) == 12
    assert not any("See Also\n---" in words or "Examples\n---" in words for *_, words in documents)


@pytest.mark.mpi
@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("layout", ["gzip", "parts", "csv parts", "folder"])
def test_ranks_share_the_documents_and_keep_their_order(world, layout):
    records = sorted(corpus(300), key=lambda record: record["label"])
    paths = [Path("d")]
    if layout == "gzip":
        write("d", gzip.compress(Path(write_jsonl("d", records)).read_bytes()))
    for part, rows in enumerate([records[:5], records[5:250], records[250:]]):
        if layout == "parts":
            write_jsonl(write(f"d/{part}.jsonl", ""), rows)
        if layout == "csv parts":
            write(f"d/{part}.csv", as_csv([rows[0].keys(), *(row.values() for row in rows)]))
    if layout == "folder":
        for n, record in enumerate(records):
            write(f"d/{record['label']}/{n:03}", record["text"])

    expected = [(record["label"], record["text"]) for record in records]
    assert [document[1:] for document in read(*paths, world=world)] == expected
    sizes = [len(block.texts) for _, block in open_source(paths, Reading(), world).blocks]
    assert max(sizes) < 20
    assert sum(sizes) > 300 / world.size / 3


@pytest.mark.mpi
@pytest.mark.usefixtures("small_blocks")
def test_a_broken_line_stops_every_rank(world):
    path = write("d.jsonl", JSONL * 20 + "{\n" + JSONL)
    assert "d.jsonl, line 181" in refusal(path, world=world)
