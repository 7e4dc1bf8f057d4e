import bz2
import gzip
import io
import json
import lzma
import math
import re

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hpcfs.data.targets import UNLABELLED
from tests.io.readers.reading import (
    HEADER,
    ROWS,
    as_csv,
    as_xlsx,
    cells,
    names,
    read,
    refusal,
    write,
)

pytestmark = pytest.mark.usefixtures("cli")

ALL = [HEADER, *ROWS]
CSV = as_csv(ALL)
EXPECTED = [row[1:] for row in ROWS]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def parquet(frame):
    frame.write_parquet(out := io.BytesIO())
    return out.getvalue()


def questioned(rows):
    return [["?" if cell is None else cell for cell in row] for row in rows]


ARFF = (
    "% a comment\n@RELATION r\n@attribute id string\n@attribute age integer\n"
    "@attribute 'dose' INTEGER\n@attribute city {Zürich,'São Paulo',NA}\n"
    "@attribute class{ill,well}\n@data\n"
) + as_csv(questioned(ROWS)).replace("São Paulo", "'São Paulo'")

SAVINGS = {
    "plain": CSV,
    "gzip": gzip.compress(CSV.encode()),
    "bzip2": bz2.compress(CSV.encode()),
    "xz": lzma.compress(CSV.encode()),
    "tabs": as_csv(ALL, delimiter="\t"),
    "bars": as_csv(ALL, delimiter="|"),
    "spaces": as_csv(questioned(ALL), delimiter=" ").replace(" ", "   ").replace("o   P", "o P"),
    "decimal commas": as_csv(ALL, delimiter=";").replace(".", ","),
    "quoted decimal commas": as_csv(ALL, quoting=1).replace(".", ","),
    "excel's hint": "sep=;\n" + as_csv(ALL, delimiter=";"),
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": CSV.replace("\n", "\r"),
    "bom": CSV.encode("utf-8-sig"),
    "utf-16": CSV.encode("utf-16"),
    "windows-1252": CSV.encode("cp1252"),
    "decomposed accents": CSV.replace("ü", "u\u0308", 2),
    "upper-case header": as_csv([[name.upper() for name in HEADER], *ROWS]),
    "stray spaces": CSV.replace(",", " , "),
    "spaces around quotes": as_csv(ALL, quoting=1).replace(",", " , "),
    "title": "Patients, 2024\n\n" + CSV,
    "padded title": "Patients,,,,\n,,,,\n" + CSV + ",,,,\n,,,,\n",
    "preamble": "Patients, by ward\nYear,2024,final\n" + CSV,
    "margin note": as_csv([[*row, "check" * (n == 3)] for n, row in enumerate(ALL)]),
    "spaces and decimal commas": as_csv(questioned(ALL), delimiter=" ").replace(".", ","),
    "comments": "# from the ward's records\n" + CSV,
    "empty columns": as_csv([["", *row[:2], "", *row[2:], ""] for row in ALL]),
    "empty rows": CSV.replace("\n", "\n\n"),
    "trailing separators": as_csv([HEADER, *([*row, ""] for row in ROWS)]),
    "footer": CSV + "Total,756,45,,\nSource: the ward\n",
    "joined with cat": as_csv([*ALL[:9], HEADER, *ALL[9:]]),
    "question marks": as_csv(questioned(ALL)),
    "label first": as_csv([[row[-1], *row[:-1]] for row in ALL]),
    "pandas index": as_csv([["", *HEADER[1:]], *ROWS]),
    "R row names": as_csv([HEADER[1:], *ROWS]),
    "parquet": parquet(pl.DataFrame(RECORDS)),
    "excel": as_xlsx(data=ALL),
    "excel with a cover": as_xlsx(
        cover=[["Notes"]], data=[["Title"], [], *([None, *r] for r in ALL)]
    ),
    "arff": ARFF,
    "json lines": "\n".join(map(json.dumps, RECORDS)),
    "json": json.dumps(RECORDS, indent=1),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_every_way_of_saving_gives_the_same_table(saving):
    table = read(write("data", SAVINGS[saving]))
    assert [name.lower() for name in names(table)] == ["age", "dose", "city"]
    assert cells(table) == EXPECTED
    assert table.ids.tolist() == [row[0] for row in ROWS]
    assert table.preparation.categories[2].tolist() == ["NA", "São Paulo", "Zürich"]


@given(
    st.lists(st.floats(-1e150, 1e150), min_size=2, max_size=8),
    st.lists(st.text("ab ,;\"'\n|\t", max_size=6), min_size=8, max_size=8),
    st.sampled_from(",;\t"),
)
def test_what_a_csv_writer_wrote_comes_back(values, words, separator):
    rows = [[value, f"x{word}x", "a"] for value, word in zip(values, words, strict=False)]
    path = write("t.csv", as_csv([["value", "word", "class"], *rows], delimiter=separator))
    assert cells(read(path, categorical=["word"])) == rows


def test_the_summary_says_what_was_understood():
    rows = [[*row, f"name {n}", ""] for n, row in enumerate(ROWS)]
    table = read(write("t.csv", "Patients\n" + as_csv([[*HEADER, "who", "spare"], *rows])))
    assert table.notes == (
        "Left out above the table: 'Patients'.",
        "Columns: label 'class', id 'id'.",
        "Left out for differing in almost every row: 'who'.",
        "Left out for being empty: 'spare'.",
        "Features: 2 numeric, 1 categorical ('city'). Missing values: 1.",
    )


def test_the_summary_points_out_a_likely_id_and_categories_that_differ_in_case():
    rows = [[1000 + 7 * n, ["Yes", "yes", "no"][n % 3], n % 2] for n in range(60)]
    assert read(write("t.data", as_csv(rows)), label="-1").notes[-2:] == (
        "Feature '0' differs in almost every row; if it is an id, give `id=`.",
        "In '1', letter case tells these categories apart: 'Yes', 'yes'.",
    )


def test_a_table_without_a_header_has_positions_for_names():
    table = read(write("t.data", as_csv(questioned(ROWS))))
    assert (names(table), table.preparation.named) == (["1", "2", "3"], False)
    assert cells(table) == EXPECTED


@pytest.mark.parametrize(
    "rows",
    [[["y", "n", "ill"], ["n", "n", "well"], ["y", "y", "ill"]], [[1, 2, "cat"], [3, 4, "dog"]]],
)
def test_words_without_a_header_keep_their_first_row(rows):
    assert cells(read(write("t.data", as_csv(rows)))) == rows


def test_a_header_of_numbers_is_ambiguous_until_a_flag_settles_it(cli):
    path = write(
        "t.csv", as_csv([[400, 410, "oil"], *([n, n % 5, "ab"[n % 2]] for n in range(30))])
    )
    assert "--header or --no-header" in refusal(path)
    assert names(read(path, header=True, label="oil")) == ["400", "410"]
    assert cli.json("prepare", path, "--no-header", "-o", "d.h5")["n_rows"] == 31


def test_columns_are_named_in_any_case_or_by_position():
    table = read(
        write("t.csv", CSV), label="CITY", group="-1", ignore_column=["2"], categorical=["age"]
    )
    assert cells(table)[0] == ["20", "Zürich"]
    assert table.groups.tolist() == [row[-1] for row in ROWS]
    assert table.preparation.reading.label == ("city",)
    assert "did you mean 'class'" in refusal("t.csv", label="clas")


@pytest.mark.parametrize("name", ["ID", "patient_id", "PassengerId", "Unnamed: 0", "index"])
def test_a_column_named_like_an_id_is_no_feature(name):
    table = read(write("t.csv", f"{name},acid,class\n7,1,a\n7,2,b\n9,3,a\n"))
    assert names(table) == ["acid"]
    assert table.ids.tolist() == ["7", "7", "9"]


@pytest.mark.parametrize("row", [0, 3, 700])
def test_a_stray_word_among_numbers_is_named_by_its_cell(row):
    rows = [[n, "about 3" if n == row else n % 7, 0, "ab"[n % 2]] for n in range(800)]
    path = write("t.csv", "Title\n\n" + as_csv([["x", "dose", "z", "class"], *rows]))
    assert f"t.csv, line {row + 4}: column 'dose' holds 'about 3'" in refusal(path)
    assert "about 3" in read(path, categorical=["dose"]).preparation.categories[1]


@pytest.mark.parametrize(
    ("spellings", "values"),
    [
        (["1,234.5", "2,000", "NA"], [1234.5, 2000, None]),
        (["1.234,5", "2.000", "n/a"], [1234.5, 2000, None]),
        (["$1 200", "(3)", "−4e2"], [1200, -3, -400]),
        (["5%", "7.5 %", ""], [5, 7.5, None]),
        (["1000000001", "1e-12", "１２"], [1e9 + 1, 1e-12, 12]),
    ],
)
def test_numbers_as_people_write_them(spellings, values):
    path = write("t.csv", as_csv([["x", "class"], *([s, "a"] for s in spellings)], delimiter=";"))
    assert [row[0] for row in cells(read(path))] == values


def test_a_thousands_point_far_below_decimal_commas():
    path = write("t.csv", "a;b;c;class\n" + "1;2,5;3;x\n" * 300 + "1;2;1.234;y\n")
    assert cells(read(path))[-1] == [1, 2, 1234, "y"]


@pytest.mark.parametrize(
    ("name", "encoding"), [("°C", "cp1252"), ("µg", "cp1252"), ("年龄", "gbk")]
)
def test_one_name_is_enough_to_tell_the_encoding(name, encoding):
    assert names(read(write("t.csv", f"{name},class\n1,a\n", encoding))) == [name]


def test_an_option_for_matrices_is_not_passed_over():
    assert "are for matrices" in refusal(write("t.csv", CSV), matrix_path="X")


def test_an_ambiguous_comma_needs_the_flag():
    path = write("t.csv", "x;class\n1,234;a\n2,500;b\n")
    assert re.search(r"line 2.*'1,234'.*--decimal", refusal(path))
    assert read(path, decimal="comma").X.tolist() == [[1.234], [2.5]]
    assert read(path, decimal="point").X.tolist() == [[1234], [2500]]


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["1", "1.0", "+1", "2"], ["1", "2"]),
        (["spam", "spam ", "NA", "None"], ["NA", "None", "spam"]),
        (["1.1", "1.10", "1.1", "1.1"], ["1.1", "1.10"]),
        (["01", "1", "1", "1"], ["01", "1"]),
    ],
)
@pytest.mark.parametrize("name", ["class", "last"])
def test_labels_keep_their_spelling(labels, classes, name):
    path = write("t.csv", as_csv([["x", name], *enumerate(labels)]))
    assert read(path, label=name).classes.names.tolist() == classes


def test_rows_without_a_label_are_kept_and_marked():
    assert read(write("t.csv", "x,class\n1,a\n2,\n3,?\n")).classes.y.tolist() == [
        0,
        UNLABELLED,
        UNLABELLED,
    ]


def test_a_measurement_is_refused_as_the_label(cli):
    path = write("t.csv", as_csv([["x", "humidity"], *([n % 3, n + 30] for n in range(60))]))
    message = cli.refusal("prepare", path, "--label", "-1", "-o", "d.h5")
    assert re.search("'humidity'.*--target.*--label", message)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,z,class\n1,2,a\n3,b\n5,6,a\n", "line 3: expected 3 cells and found 2"),
        ("x,z,class\n1,2,a\n3,4,4,b\n5,6,a\n", "line 3: expected 3 cells and found 4"),
        ('x,z,class\n1,2,a\n3,4,"b\n5,6,a\n', "line 3: a quote"),
        ("x,z,class\n1,2,a\n3,inf,b\n4,5,a\n", "line 3: column 'z' holds 'inf'"),
        ("x,z,class\n1,2,a\n3,1e999,b\n", "line 3: column 'z' holds inf"),
        ("x,label,target\n1,a,b\n", "'label' .*, 'target' .*; name it with --label"),
        ("x,class\n", "no rows"),
        ("\n", "is empty"),
        (parquet(pl.DataFrame({"x": [1], "label": [[["a"]]]})), "'label' holds a list.*--label"),
        (parquet(pl.DataFrame({"x": [-math.inf], "label": ["a"]})), "row 1: column 'x' holds -inf"),
        (CSV.encode("utf-16-le").replace(b"\xfc", b"u").replace(b"\xe3", b"a"), "--encoding"),
        (CSV.encode() + b"p,1,1,\xff,ill\n", "line 26: the bytes are not utf-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_a_bad_table_is_refused_with_its_cause(content, message):
    assert re.search(message, refusal(write("t.csv", content)))


def test_several_files_are_joined_by_column_name():
    write("parts/1.csv", as_csv(ALL[:10]))
    write("parts/2.csv", as_csv([row[::-1] for row in [HEADER, *ALL[10:]]], delimiter=";"))
    assert cells(read("parts/*.csv")) == cells(read("parts")) == EXPECTED
    write("parts/3.csv", "id,age,class\np,1,ill\n")
    assert "differ in columns 'city', 'dose'" in refusal("parts")


def test_a_sheet_is_chosen_by_name():
    path = write("t.xlsx", as_xlsx(train=ALL, test=ALL[:4]))
    assert cells(read(path, sheet="test")) == EXPECTED[:3]


def test_counts_in_a_table_can_be_read_as_text():
    table = read(write("t.csv", "cat,dog,class\n0,2,a\n1,0,b\n"), kind="text")
    assert (table.kind, table.X.nnz, table.X.toarray().tolist()) == ("text", 2, [[0, 2], [1, 0]])


def test_new_rows_are_read_as_the_training_rows_were():
    training = "code,town,dose,result\n1,A,1,a\nx,B,2,b\ny,A,3,a\n"
    like = read(write("train.csv", training), label="-1").preparation
    table = read(write("new.csv", "Dose,town,code\n,C,01\n"), like=like)
    assert (names(table), cells(table)) == (["dose", "town", "code"], [[None, "C", "01", None]])
    assert cells(read(write("new.csv", "result,dose\nb,5\n"), like=like)) == [[5, "b"]]
    assert "holds 'low'" in refusal(write("new.csv", "dose\nlow\n"), like=like)


@pytest.mark.parametrize(
    ("row", "label"), [("ill,p,30,1,NA", "ill"), ("p,30,1,NA", None), ("30,1,NA", None)]
)
def test_new_rows_without_a_header_may_lack_the_label(row, label):
    training = as_csv([[row[-1], *row[:-1]] for row in ROWS])
    like = read(write("train.data", training), label="0").preparation
    assert cells(read(write("new.data", row), like=like)) == [[30, 1, "NA", label]]
    assert "by position" in refusal(write("new.data", "1,2"), like=like)


def test_the_bundled_tables():
    assert read("example:wine").X.shape == (178, 13)
    assert read("example:breast-cancer").classes.names.tolist() == ["benign", "malignant"]
    assert "example:wine" in refusal("example:beer")


@pytest.mark.mpi
@pytest.mark.parametrize("rows", [1, 24])
def test_each_rank_gets_its_block(world, rows):
    table = read(write("t.csv", as_csv(ALL[: rows + 1])), world=world)
    assert cells(table) == EXPECTED[:rows][world.block(rows)]
    assert table.classes.names.tolist() == ["ill", "well"][:rows]
