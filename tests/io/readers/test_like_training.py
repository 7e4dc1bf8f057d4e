"""Later data is read as the training data was, unless its own cells plainly say otherwise."""

import json
from pathlib import Path

import pytest

from tests.io.readers.reading import as_xlsx, cells, read, refusal, write

COMMAS = "amount;rate;label\n2.066;2,73;a\n6.722;4,31;b\n"
POINTS = 'amount,rate,label\n"2,066",2.73,a\n"6,722",4.31,b\n'
BOTH = "amount;rate;label\n2.066,5;2.73;a\n6,5;4.31;b\n"
WIDE = "p;q;r;s;label\n"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def trained(content, encoding="utf-8", **options):
    return read(write("train", content, encoding), **options).preparation


def test_commands_reuse_the_decimal_mark(cli):
    rows = [f"{1 + 5 * (n % 2)}.{100 + n};{n % 5},5;{'ab'[n % 2]}\n" for n in range(30)]
    write("train.csv", "amount;rate;label\n" + "".join(rows))
    write("test.csv", "amount;rate;label\n1.948;1;a\n5.951;2;b\n1.343;1;a\n6.326;3;b\n")
    write("job.toml", 'report = false\n[data]\ntrain = "train.csv"\ntest = "test.csv"\n[train]')
    assert cli.json("run", "job.toml")["steps"][-1]["accuracy"] == 1
    cli.json("prepare", "test.csv", "--like", "results/model.h5", "-o", "like.h5")
    assert read("like.h5").X[0].tolist() == [1948, 1]
    cli.json("reduce", "results/dataset.h5", "-o", "r.h5")
    assert not cli.json("update", "r.h5", "--add", "test.csv", "-o", "u.h5")["changed"]


@pytest.mark.parametrize(
    ("training", "test", "expected"),
    [
        (COMMAS, "amount;rate\n1.948;7", [1948, 7]),
        (COMMAS, "amount;rate\n1,948;7", [1.948, 7]),
        (COMMAS, "amount\n1,948", [1.948]),
        (COMMAS, "amount\n1.948", [1948]),
        (COMMAS, "amount,rate\n1.5,7.25", [1.5, 7.25]),
        (POINTS, 'amount,rate\n"1,948",7', [1948, 7]),
        (POINTS, "amount;rate\n1.948;7", [1.948, 7]),
        (POINTS, "amount;rate\n1,5;7,25", [1.5, 7.25]),
        (BOTH, "amount;rate\n1,5;7.25", [1.5, 7.25]),
        (WIDE + "1,5;2;3;4;a", WIDE + "1.948;2;3;4;a", [1948, 2, 3, 4]),
        (WIDE + "1.5;2;3;4;a", WIDE + "1,948;2;3;4;a", [1948, 2, 3, 4]),
    ],
)
def test_numbers_follow_their_own_cells_and_then_training(training, test, expected):
    assert read(write("test", test), like=trained(training)).X.tolist() == [expected]


@pytest.mark.parametrize(
    ("training", "test"),
    [
        (COMMAS, "amount;rate\n1.948;7.5"),
        (COMMAS, "amount,rate\n1.948,7"),
        (COMMAS, '{"amount": 1.948, "rate": 7}'),
        (COMMAS, as_xlsx(only=[["amount", "rate"], [1.948, 7], ["NA", 7]])),
        (POINTS, "amount;rate\n1,948;7"),
        (POINTS, "amount;rate\n1.948;7,5"),
        (BOTH, "amount;rate\n1.948;7.5"),
        ("amount;rate;label\n1.948;7;a", "amount;rate\n1.948;7,5"),
        (WIDE + "1,5;2;3;4;a", WIDE + "1.948;2.5;3;4;a"),
    ],
    ids=range(9),
)
def test_number_that_could_follow_either_is_asked_about(training, test):
    like, path = trained(training), write("test", test)
    assert "give --decimal" in refusal(path, like=like)
    answer = "comma" if b"7,5" in path.read_bytes() else "point"
    assert read(path, like=like, decimal=answer).X[0, 0] in (1.948, 1948)


def test_another_decimal_mark_is_pointed_out():
    notes = read(write("test", "amount\n1.948\n2.5"), like=trained(COMMAS)).notes
    assert any("training data's decimal comma" in note for note in notes)


def test_parts_of_one_source_share_their_decimal_mark():
    first, second = write("1", WIDE + "1,234;2,5;3;4;a"), write("2", WIDE + "1.000,5;2;3;4;b")
    assert read(first, second).X[:, 0].tolist() == [1.234, 1000.5]


@pytest.mark.parametrize("test", ["u:v\n1:a,b", 'u,v\n1,"a,b"', "1:a,b"])
def test_separator_is_reused_where_the_file_has_it(test):
    like = trained("u:v:label\n1:a,b:x\n2:a,b:y", separator=":")
    assert cells(read(write("test", test), like=like)) == [[1, "a,b", None]]


def test_commas_in_numbers_are_not_taken_for_the_training_separator():
    like = trained("1.5,2.5,a\n2.5,3.5,b")
    assert cells(read(write("test", "1,5;2,5;a"), like=like)) == [[1.5, 2.5, "a"]]


def test_first_row_stays_a_row_if_training_had_no_header():
    like = trained("red,big,a\nblue,small,b", header=False)
    assert len(read(write("test", "red,big,a\nblue,small,b"), like=like).classes.y) == 2
    assert "--no-header" in refusal(write("test", "green,tiny,a\nblue,small,b"), like=like)
    like = trained("1,2,a\n3,4,b")
    assert cells(read(write("test", "u,v,kind\n1,2,a"), like=like)) == [[1, 2, "a"]]


def test_sheet_is_reused():
    raw, clean = ([["u", "label"], [n, "a"], [n, "b"]] for n in (1, 2))
    like = trained(as_xlsx(raw=raw, clean=clean), sheet="1")
    assert read(write("test", as_xlsx(raw=raw, clean=clean)), like=like).X[0, 0] == 2
    assert read(write("test", as_xlsx(other=raw)), like=like).X[0, 0] == 1
    assert "--sheet" in refusal(write("test", as_xlsx(one=raw, two=clean)), like=like)


CHINESE = "v,label\n北京市海淀区,a\n上海市浦东新区,b\n女,a\n茅,b\n"
WESTERN = "v,label\nZürich,a\nSão Paulo,b\nINFORMAÇÃO,a\nGenève,b\n"


@pytest.mark.parametrize(
    ("training", "encoding", "cell", "own"),
    [
        (WESTERN, "cp1252", "INFORMAÇÃO", "cp1252"),
        (WESTERN, "cp1252", "Zürich", "utf-8"),
        (CHINESE, "gb18030", "北京", "gb18030"),
        (CHINESE, "gb18030", "北京", "utf-8"),
    ],
)
def test_encoding_is_reused_unless_the_file_is_utf8(training, encoding, cell, own):
    like = trained(training, encoding)
    assert like.reading.encoding == encoding
    assert cells(read(write("test", f"v\n{cell}", own), like=like)) == [[cell, None]]


@pytest.mark.parametrize(
    ("training", "encoding", "test", "own"),
    [
        (WESTERN, "cp1252", CHINESE, "gb18030"),
        (CHINESE, "gb18030", "v\nZürich", "cp1252"),
        (CHINESE, "gb18030", "v\n女", "gb18030"),
    ],
)
def test_encoding_in_doubt_is_asked_about(training, encoding, test, own):
    assert "--encoding" in refusal(write("test", test, own), like=trained(training, encoding))


def test_documents_store_their_encoding(cli):
    words = "北京市海淀区 上海市浦东新区"
    records = [json.dumps({"label": label, "text": words}, ensure_ascii=False) for label in "ab"]
    write("docs.jsonl", "\n".join(records), "gb18030")
    for label in "ab":
        write(Path("docs", label, "1.txt"), words, "gb18030")
    for source in ("docs.jsonl", "docs"):
        cli.json("prepare", source, "-o", "d.h5")
        assert read("d.h5").preparation.reading.encoding == "gb18030"


@pytest.mark.parametrize(
    ("training", "test", "expected"),
    [
        ("True maybe", "True", "True"),
        ("True False", "True maybe", "true"),
        ("1.0 x", "1.0", "1.0"),
        ("1.0 x", "1", "1.0"),
        ("1.0 2.0", "1.0 x", "1"),
    ],
)
def test_category_keeps_its_training_spelling(training, test, expected):
    rows = ["v,label\n" + "".join(f"{v},a\n" for v in text.split()) for text in (training, test)]
    like = trained(rows[0], categorical=("v",))
    assert cells(read(write("test", rows[1]), like=like))[0][0] == expected
