"""The forms in which data sets are published."""

import bz2
import io
import json
import tarfile
import uuid
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.io.readers.reading import as_csv, cells, names, read, refusal, write

pytestmark = pytest.mark.usefixtures("cli")

SENTENCES = {
    "cp932": "今日はとても良い天気でした。映画は面白かったです",
    "cp1251": "этот фильм очень хороший и интересный, мне понравилось",
    "cp949": "이 영화는 정말 재미있고 좋았습니다 추천합니다",
    "gb18030": "今天的比赛非常精彩，球队赢得了冠军",
    "cp1252": "le café était très agréable à côté de l'hôtel",
}


@pytest.mark.parametrize("encoding", SENTENCES)
def test_the_encoding_is_recognised(encoding):
    rows = [("label", "text"), *[("a", SENTENCES[encoding])] * 5]
    assert read(write("d.csv", as_csv(rows), encoding))[0][2] == SENTENCES[encoding]


WEKA = "@relation r\n@attribute 'don\\'t' numeric\n@attribute b { x, 'y z'} % a remark\n"
WEKA += "@attribute total {low,high}\n@data\n"
KEEL = "@relation r\n@attribute total {low, high}\n@attribute don't real [0.0, 9.5]\n"
KEEL += "@attribute b {x, 'y z'}\n@inputs don't, b\n@outputs total\n@data\n"


@pytest.mark.parametrize(
    "content",
    [
        WEKA + "0,x,low\n% between\n2.5,'y z',high % after\n?,?,low\n",
        WEKA + '0\tx\tlow\n2.5\t"y z"\thigh\n?  ?  low\n',
        WEKA + "0,x,low,{2}\n2.5,'y z',high, {0.5}\n?,?,low\n",
        WEKA + "{}\n{0 2.5, 1 'y z', 2 high},{3}\n{0 ?,1 ?}\n",
        KEEL + "low, 0, x\nhigh, 2.5, 'y z'\nlow, <null>, ?\n",
    ],
    ids=["comments", "tabs", "weights", "sparse", "keel"],
)
def test_arff_as_weka_and_keel_write_it(content):
    table = read(write("t.dat", content))
    assert names(table) == ["don't", "b"]
    assert cells(table) == [[0, "x", "low"], [2.5, "y z", "high"], [None, None, "low"]]


@given(st.text("ab ,{}%'\"\\\n\t", min_size=1, max_size=8))
def test_any_text_that_weka_quotes_comes_back(text):
    quoted = "".join("\\" + c if c in "\\'\"%" else repr(c)[1:-1] for c in text)
    content = f"@relation r\n@attribute text string\n@attribute c {{a}}\n@data\n'{quoted}',a\n"
    assert read(write("t.arff", content), text="text") == [(None, "a", text)]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1,x", "expected 3 values"),
        ("{7 1}", "expected 3 values"),
        ("1,w,low", "'b' does not list 'w'"),
        ("one,x,low", "holds 'one'"),
    ],
)
def test_a_bad_arff_row_is_named(row, cause):
    message = refusal(write("t.arff", WEKA + f"1,x,low\n2,x,low\n{row}\n"))
    assert "line 8" in message and cause in message


TEXTS = [("pos" if n % 2 else "neg", "a fine, long " + "very " * n + "film") for n in range(8)]


@pytest.mark.parametrize(
    "content",
    [
        "".join(f"__label__{label} {text}\n" for label, text in TEXTS),
        "".join(f"{label} {text}\r\n\r\n" for label, text in TEXTS),
        "".join(f"{label};'{text}'\n" for label, text in TEXTS),
        "Mood\tText\nd\tstring\nclass\t\n" + as_csv(TEXTS, delimiter="\t"),
        bz2.compress(as_csv(TEXTS).encode(), 1),
    ],
    ids=["fasttext", "label then text", "single quotes", "orange", "bzip2 level 1"],
)
def test_labelled_lines(content):
    assert read(write("d.txt", content)) == [(None, *row) for row in TEXTS]


def test_first_words_of_sentences_are_not_taken_for_labels():
    path = write(
        "d.txt", "".join(f"{label.title()} {text.replace(',', '')}\n" for label, text in TEXTS)
    )
    assert "--separator first-space" in refusal(path)
    assert read(path, separator="first-space")[0][1] == "Neg"


def test_lines_to_predict_keep_their_first_word(cli):
    path = write("d.txt", "".join(f"{label} {text}\n" for label, text in TEXTS))
    cli.json("prepare", path, "-o", "d.h5")
    like = read("d.h5").preparation
    assert read(path, like=like) == [(None, *row) for row in TEXTS]
    assert read(write("new.txt", "fine film\nlong film"), like=like)[0] == (None, "", "fine film")


def test_fasttext_lines_may_lack_a_label_and_have_them_at_the_start():
    assert read(write("d.txt", "__label__a one\ntwo")) == [(None, "a", "one"), (None, "", "two")]
    assert "line 2" in refusal(write("d.txt", "__label__a one\n__label__a two __label__b"))


def test_stray_quotes_between_tabs_swallow_no_rows():
    rows = [("a", '"so it begins'), ("b", "and goes on"), ("a", 'until it ends"')]
    path = write("d.tsv", "label\ttext\n" + "".join(f"{a}\t{b}\n" for a, b in rows))
    assert read(path) == [(None, *row) for row in rows]


def test_a_short_row_is_no_comment_for_starting_with_a_hash():
    start = "colour,size,label\nred,1,a\nblue,2,b\n"
    assert "line 4: expected 3" in refusal(write("t.csv", start + "#ff0000,3\nred,4,a\n"))
    assert read(write("t.csv", start + "# checked, twice\nred,4,a\n")).n_rows == 3


def test_columns_of_one_name_are_numbered():
    table = read(write("t.csv", "x,x,x.1,label\n1,2,3,a\n"))
    assert (names(table), cells(table)) == (["x", "x.2", "x.1"], [[1, 2, 3, "a"]])


@pytest.mark.parametrize(("cell", "code"), [("Infinity", "inf"), ("-inf", "inf"), ("ND", "ND")])
@pytest.mark.parametrize("row", [1, 300])
def test_a_word_among_numbers_can_be_called_missing(cell, code, row):
    rows = [[cell if n == row else n + 0.5, 1, 2, n % 2] for n in range(301)]
    path = write("t.csv", as_csv([["rate", "b", "c", "label"], *rows]))
    assert f"--missing {code}" in refusal(path)
    assert np.flatnonzero(np.isnan(read(path, missing=[code]).X[:, 0])).tolist() == [row]


def test_a_code_for_missing_spares_the_label_and_is_kept_for_later_data():
    path = write("t.csv", "a;b;label\n-200,0;-200;-200\n1,5;x;1\n2,5;y;1\n")
    table = read(path, missing=["-200"])
    assert cells(table)[0] == cells(read(path, like=table.preparation))[0] == [None, None, "-200"]
    assert cells(read(write("t.csv", "a,label\n1,ND\n"), missing=["ND"])) == [[1, None]]
    np.savez("m.npz", X=[[1, -200], [2, 3]], y=[0, 1])
    assert np.isnan(read("m.npz", missing=["-200"]).X).tolist() == [[False, True], [False, False]]


def test_whole_numbers_that_floats_cannot_tell_apart_are_refused():
    close = [1_700_000_000_000_000_000 + 10 * n for n in range(6)]
    rows = [[value, 1, 2, "a"] for value in close]
    assert "too large" in refusal(write("t.csv", as_csv([["at", "b", "c", "label"], *rows])))
    pq.write_table(pa.table({"at": close, "label": list("aaabbb")}), "t.parquet")
    assert "too large" in refusal("t.parquet")
    assert len(read("t.parquet", categorical=["at"]).preparation.categories[0]) == 6


def test_parquet_with_decimals_uuids_and_bytes():
    columns = {
        "id": pa.array([uuid.UUID(int=n).bytes for n in (255, 65)], pa.uuid()),
        "price": pa.array([Decimal("2.5"), None], pa.decimal256(76, 38)),
        "label": pa.array([b"red", "rosé".encode()]),
    }
    pq.write_table(pa.table(columns), "t.parquet")
    table = read("t.parquet")
    assert cells(table) == [[2.5, "red"], [None, "rosé"]]
    assert table.ids.tolist() == [str(uuid.UUID(int=n)) for n in (255, 65)]


def test_hugging_face_labels_have_their_names_and_minus_one_is_none():
    about = {"info": {"features": {"label": {"names": ["neg", "pos"], "_type": "ClassLabel"}}}}
    table = pa.table({"x": [1, 2, 3], "label": [1, -1, 0]})
    pq.write_table(table.replace_schema_metadata({"huggingface": json.dumps(about)}), "t.parquet")
    assert cells(read("t.parquet")) == [[1, "pos"], [2, None], [3, "neg"]]


@pytest.mark.parametrize("source", ["parts", "parts/*/*/*.parquet"])
def test_partitions_are_columns(source):
    table = pa.table({"x": [1, 2, 3], "year": [2020, 2020, 2021], "label": ["a b", "c", None]})
    pq.write_to_dataset(table, "parts", ["year", "label"])
    write("parts/_SUCCESS", "")
    assert cells(read(source)) == [[1, 2020, "a b"], [2, 2020, "c"], [3, 2021, None]]
    assert cells(read("parts/year=2020/label=c")) == [[2, 2020, "c"]]


def test_archives_and_zarr_stores_are_called_so():
    with tarfile.open("corpus.tar.gz", "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a/1.txt"), io.BytesIO())
    assert "is an archive" in refusal("corpus.tar.gz")
    assert "Zarr" in refusal(write("cells.zarr/.zgroup", "{}").parent)


def test_svmlight_features_have_the_files_own_indices_in_any_order():
    for first in (0, 1):
        rows = read(write("d.svm", f"1 {first + 1}:5 {first}:-4\n2 {first}:1\n"))
        assert (names(rows), rows.X.tolist()) == ([str(first), str(first + 1)], [[-4, 5], [1, 0]])
    like = read("d.svm", ignore_column=["1"]).preparation
    assert read(write("new.svm", "1:7 2:8"), like=like).X.tolist() == [[8]]
