"""The rule for the label and the text, and that the advice of each question works."""

import pytest

from tests.io.readers.reading import as_csv, names, read, refusal, write

pytestmark = pytest.mark.usefixtures("cli")

COLUMNS = {
    "measure": [n * 0.37 for n in range(40)],
    "count": [n * n for n in range(40)],
    "flag": [n % 2 for n in range(40)],
    "grade": [n % 3 for n in range(40)],
    "word": [["red", "blue"][n // 20] for n in range(40)],
    "city": [["Oslo", "Rome", "Lima"][n % 3] for n in range(40)],
    "prose": [f"the quick brown fox jumps over dog number {n}" for n in range(40)],
    "name": [f"Smith, Mrs. Anna {chr(65 + n % 26)}{chr(97 + n // 26)}" for n in range(40)],
}


def table(kinds, header=None):
    rows = list(zip(*(COLUMNS[kind] for kind in kinds.split()), strict=True))
    return write("t.csv", as_csv([header.split(), *rows] if header else rows))


@pytest.mark.parametrize(
    ("kinds", "header", "label"),
    [
        ("flag word measure", "Class a b", "Class"),
        ("word measure count", "a b c", "a"),
        ("measure flag count", "a b c", "b"),
        ("word flag measure", "species b c", "species"),
        ("measure measure word", "x y c", "c"),
        ("city flag word", None, "2"),
        ("flag measure grade", None, "2"),
        ("word measure count", None, "0"),
        ("word prose", None, "0"),
        ("word name measure", "a b c", "a"),
    ],
)
def test_the_label_is_taken_when_it_is_plain(kinds, header, label):
    found = read(table(kinds, header))
    assert found[0][1] == "red" if "prose" in kinds else found.preparation.reading.label == (label,)


@pytest.mark.parametrize(
    ("kinds", "header", "candidates"),
    [
        ("flag measure city", "a b c", "'a' (2 values), 'c' (3 values)"),
        ("word measure city", "species b c", "'species' (2 values), 'c' (3 values)"),
        ("measure word grade", None, "'1' (2 values), '2' (3 values)"),
        ("measure count", "a b", "no column looks like a label"),
    ],
)
def test_otherwise_the_candidates_are_listed(kinds, header, candidates):
    message = refusal(table(kinds, header))
    assert candidates in message and "--label" in message
    assert read("t.csv", label="-1", target="classes")


def test_a_measurement_with_a_code_for_missing_is_no_candidate():
    rows = [[n * 0.1, -200 if n % 9 == 0 else n % 50 + 2] for n in range(400)]
    assert "no column looks" in refusal(write("t.csv", as_csv([["a", "b"], *rows])))


def test_a_rare_class_counts_wherever_it_is():
    rows = [[n % 3, n * 0.1, int(n == 1501)] for n in range(3000)]
    path = write("t.csv", as_csv([["a", "b", "fraud"], *rows]))
    assert "'a' (3 values), 'fraud' (2 values)" in refusal(path)


def test_a_lone_column_of_days_is_not_taken_for_the_label():
    rows = [[f"day {n // 3}", n * 0.1] for n in range(600)]
    assert "no column looks" in refusal(write("t.csv", as_csv([["a", "b"], *rows])))


def test_the_last_of_a_series_is_not_taken_for_the_label_of_an_arff_file():
    def arff(*attributes):
        declared = "".join(f"@attribute {name} {{0,1,2}}\n" for name in attributes)
        return write("t.arff", f"@relation r\n{declared}@data\n" + "0,1,0\n1,0,1\n" * 3)

    assert "'sick' (2 values)" in refusal(arff("sick", "F1", "F2"))
    assert read(arff("A1", "A2", "A3")).preparation.reading.label == ("A3",)
    assert read(arff("F1", "F2", "sick")).preparation.reading.label == ("sick",)


def test_prose_is_never_dropped_to_make_a_table():
    path = table("prose city word", "headline source label")
    assert "--text headline to read documents, or --ignore-column headline" in refusal(path)
    assert read(path, text="headline")[0][1:] == ("red", COLUMNS["prose"][0])
    assert names(read(path, ignore_column=["headline"])) == ["source"]


def test_a_title_and_a_body_are_joined_and_later_data_follows(cli):
    path = table("flag prose prose")
    assert "give --text 1 --text 2" in refusal(path)
    joined = f"{COLUMNS['prose'][0]}\n{COLUMNS['prose'][0]}"
    assert read(path, text=["1", "2"])[0] == (None, "0", joined)
    cli.json("prepare", path, "--text", 1, "--text", 2, "-o", "d.h5")
    assert read(path, like=read("d.h5").preparation)[0] == (None, "0", joined)
    path = write("d.jsonl", '{"a": "one", "b": "two", "label": 1}')
    assert read(path, text=["b", "a"]) == [(None, "1", "two\none")]


def test_a_label_of_fractions_is_numbers_unless_it_is_categorical():
    path = table("flag measure", "a target")
    assert read(path).target.form == "numbers"
    assert len(read(path, categorical=["target"]).classes.names) == 40


def test_categories_of_a_row_or_two_are_features_only_on_request():
    rows = [[f"p{n % 50}", n % 4, n % 2] for n in range(100)]
    path = write("t.csv", as_csv([["part", "heat", "class"], *rows]))
    assert names(read(path)) == ["heat"]
    assert names(read(path, categorical=["part"])) == ["part", "heat"]


@pytest.mark.parametrize("spell", [lambda n: f"kind {n}", int])
def test_a_second_form_of_the_label_is_pointed_out(spell):
    rows = [[n * 0.1, n % 5, spell(n % 4), n % 2] for n in range(80)]
    notes = read(write("t.csv", as_csv([["a", "b", "the kind", "label"], *rows]))).notes
    assert [note for note in notes if "fixes the label" in note] == [
        "Feature 'the kind' fixes the label by itself; if it is another form of the label, "
        "give `ignore_column=the kind`."
    ]


def test_a_folder_of_splits_names_its_training_part():
    for name in ("train/a", "train/b", "test/a"):
        write(f"corpus/{name}/1.txt", "words")
    assert refusal("corpus").endswith("give one, as corpus/train")
    assert [label for _, label, _ in read("corpus/train")] == ["a", "b"]
