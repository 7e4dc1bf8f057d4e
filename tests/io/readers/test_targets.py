"""Which form labels have, and sets and weights from every source."""

import json
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet
from scipy import io, sparse

from hpcfs.core.errors import InputError
from hpcfs.data.options import Loading
from hpcfs.io.loading import load_all, load_like, load_raw
from hpcfs.io.readers import dealing
from hpcfs.parallel.world import World
from tests.io.readers.reading import as_csv, names, read, refusal, write
from tests.support import write_jsonl

pytestmark = pytest.mark.usefixtures("cli")

RNG = np.random.default_rng(0)
SETS = [["0", "2"], ["1"], ["0", "1", "2"], ["2"], ["1", "2"], ["0"], ["0", "1"]] * 2
MARKS = np.array([[str(label) in own for label in range(3)] for own in SETS], int)
X = np.arange(1.0, 29).reshape(14, 2)
TEXT = "some words in a row"


def table(labels, name="t.csv", **dialect):
    rows = ([n / 4, n % 3, label] for n, label in enumerate(labels))
    return write(name, as_csv([["a", "b", "target"], *rows], **dialect))


def load(path, like=None, world=None, **options):
    paths, world = [Path(path)], world or World()
    if like:
        return load_like(paths, like.preparation, Loading(**options), world)
    return load_all(paths, Loading(**options), world)


@pytest.mark.parametrize(
    ("labels", "form"),
    [
        (RNG.normal(size=12).round(3), "numbers"),
        (RNG.normal(size=1500), "numbers"),
        ([0.5, 1, 1.5, 2] * 20, "numbers"),
        (["$1.25", "$3.50", "NA", "$7.00"], "numbers"),
        (["1.1", "1.10", "1.2"] * 5, "classes"),
        (["008.45", "250.01", "401.9"] * 5, "classes"),
        ([0.5, 1.5] * 5, "classes"),
        ([1, 2, 3, 4, 5.0] * 9, "classes"),
        ([*range(26)] * 2, "classes"),
        ([*range(1, 41)] * 10, "classes"),
        ([*range(7000, 9100, 7)] * 4, "classes"),
        (["Smith, John", "Smith, Ann", "Lee, John", "Lee, Ann", "Lee, Bo", "Smith, Bo"], "classes"),
        (["sport", "sport|golf", "art|film", "art"], "classes"),
        (["['a', 'b']", "[]", '["b"]'], "sets"),
    ],
)
def test_the_labels_tell_their_form(labels, form):
    dataset = read(table(labels))
    assert dataset.target.form == dataset.preparation.reading.target == form


@pytest.mark.parametrize(
    ("labels", "form"),
    [
        (RNG.normal(150, 70, 440).round(), "numbers"),
        (RNG.integers(18, 80, 3000), "numbers"),
        ([*RNG.geometric(0.1, 2000), "NA"], "numbers"),
        (range(100, 120), "numbers"),
        (map("|".join, SETS), "sets"),
        (map(", ".join, SETS), "sets"),
    ],
)
def test_a_doubt_gets_a_question_whose_answers_both_work(labels, form):
    message = refusal(path := table(labels))
    for word in ("'target'", "--label", f"--target {form}", "--target classes"):
        assert word in message
    assert [load(path, target=own).target.form for own in (form, "classes")] == [form, "classes"]


def test_a_stray_word_among_numbers_is_named():
    path = table([*RNG.normal(size=50), "n.d.", -999])
    assert "line 52: the label 'target' holds 'n.d.'" in refusal(path)
    assert read(path, missing=["n.d.", "-999"]).target.labelled.sum() == 50
    assert "line 3" in refusal(table([0.5, "inf", 2.5, 3.5]))


def test_numbers_keep_the_training_datas_decimal_mark():
    def documents(*labels):
        return write("d.csv", as_csv([["text", "label"], *([TEXT, label] for label in labels)]))

    trained = load(documents("2,5", "1.000,25", "3"), min_df=1)
    assert trained.target.y.tolist() == [2.5, 1000.25, 3]
    assert load(documents("1,234", "2.000"), trained).target.y.tolist() == [1.234, 2000]
    with pytest.raises(InputError, match=r"document 1.*decimal="):
        load(documents("1,234", "2"), target="numbers")


def test_later_data_has_the_training_datas_form():
    numbers, classes = load(table([0.5, 1, 7.25])), load(table("ab"))
    assert load(table([1, 2]), numbers).target.y.tolist() == [1, 2]
    assert load(table([0.5, 1, 7.25]), classes).target.form == "classes"
    sets = load(table(["a/b", "c"]), label_separator="/")
    assert load(table(["c/a", "", "b"]), sets).target.texts().tolist() == [
        '["a", "c"]',
        "",
        '["b"]',
    ]
    with pytest.raises(InputError, match="training data's label was classes"):
        load(table("ab"), classes, target="sets")
    with pytest.raises(InputError, match="holds the list 'a, b', and a row has one class"):
        load(write("t.jsonl", '{"a": 1, "b": 2, "target": ["a", "b"]}'), classes)


def arff(relation="r", first=False, is_sparse=False, name="d-train.arff"):
    labels, features = [f"{n} {{0,1}}" for n in range(3)], ["u numeric", "v numeric"]
    attributes = labels + features if first else features + labels
    rows = np.hstack([MARKS, X] if first else [X, MARKS]).astype(int).tolist()
    if is_sparse:
        rows = [[f"{at} {x}" for at, x in enumerate(row) if x] for row in rows]
    lines = [("{%s}" if is_sparse else "%s") % ",".join(map(str, row)) for row in rows]
    header = [f"@relation '{relation}'", *(f"@attribute {own}" for own in attributes), "@data"]
    return write(name, "\n".join(header + lines))


def mulan(name):
    labels = "".join(f'<label name="{n}"/>' for n in range(3))
    return write(name, f'<labels xmlns="http://mulan.sourceforge.net/labels">{labels}</labels>')


def saved(name, save, *arguments, **more):
    save(name, *arguments, **more)
    return name


def frame(**columns):
    return pl.DataFrame({"u": X[:, 0], "v": X[:, 1]} | columns)


def flags(yes=1, no=0):
    return {str(n): np.where(MARKS[:, n], yes, no) for n in range(3)}


def cells(**columns):
    obs = pd.DataFrame(columns, index=[f"r{n}" for n in range(14)])
    return saved("d.h5ad", anndata.AnnData(X, obs=obs).write_h5ad)


def lines(name, rows):
    return write(name, "".join(f"{row}\n" for row in rows))


def matrix():
    return saved("x.npy", np.save, X)


COLUMNS = {"label": ["0", "1", "2"]}
HEADED = COLUMNS | {"header": True}
PAIRS = [f"r{row},{label}" for row, own in enumerate(SETS) for label in own]
SOURCES = {
    "JSON lists": lambda: (write_jsonl("d.jsonl", [{"text": TEXT, "tags": s} for s in SETS]), {}),
    "JSON numbers, some alone": lambda: (
        write_jsonl(
            "d.jsonl",
            [{"text": TEXT, "label": [*map(int, s)] if s[1:] else int(s[0])} for s in SETS],
        ),
        {},
    ),
    "JSON fields": lambda: (
        write_jsonl("d.jsonl", [{"text": TEXT} | dict.fromkeys(s, True) for s in SETS]),
        COLUMNS,
    ),
    "JSON table": lambda: (write("d.json", json.dumps(frame(labels=SETS).to_dicts())), {}),
    "Parquet lists": lambda: (saved("d.parquet", frame(tags=SETS).write_parquet), {}),
    "lists of 0 and 1": lambda: (saved("d.parquet", frame(label=MARKS).write_parquet), {}),
    "lists as pandas writes them": lambda: (table(SETS), {}),
    "fastText": lambda: (
        lines("d.txt", ("".join(f"__label__{n} " for n in s) + TEXT for s in SETS)),
        {},
    ),
    "svmlight": lambda: (lines("d.svm", (",".join(s) + " 1:1" for s in SETS)), {}),
    "columns": lambda: (saved("d.csv", frame(**flags()).write_csv), HEADED),
    "ticked columns": lambda: (saved("d.csv", frame(**flags("x", "")).write_csv), HEADED),
    "a separator": lambda: (table(map("/".join, SETS)), {"label_separator": "/"}),
    "spaces": lambda: (table(map(" ".join, SETS)), {"target": "sets"}),
    "MEKA": lambda: (arff("r: -C 3", first=True), {}),
    "MEKA, at the end": lambda: (arff("r: -C -3", is_sparse=True), {}),
    "Mulan, beside": lambda: (mulan("d.xml") and arff("r: -C 2"), {}),
    "Mulan, named": lambda: (arff(is_sparse=True), {"labels": mulan("other.xml")}),
    "MATLAB": lambda: (saved("d.mat", io.savemat, {"X": X, "Y": 2 * MARKS.T - 1}), {}),
    "annotations": lambda: (cells(**flags(True, False)), COLUMNS),
    "a file of lines": lambda: (
        matrix(),
        {"labels": lines("y.txt", map(",".join, SETS)), "target": "sets"},
    ),
    "a file of marks": lambda: (matrix(), {"labels": saved("y.npy", np.save, MARKS)}),
    "a file of pairs": lambda: (
        cells(),
        {"labels": lines("y.csv", ["id,tag", *PAIRS]), "target": "sets"},
    ),
    "a file of columns": lambda: (
        cells(),
        {
            "labels": saved(
                "y.csv", pl.DataFrame({"id": [f"r{n}" for n in range(14)]} | flags()).write_csv
            ),
            "target": "sets",
        },
    ),
}


@pytest.mark.parametrize("source", SOURCES)
def test_sets_come_from(source):
    path, options = SOURCES[source]()
    dataset = load(path, **options)
    assert dataset.target.lists() == SETS
    assert not {"0", "2"} <= set(names(dataset)) or not dataset.preparation.named
    again = {"labels": options["labels"]} if "labels" in options else {}
    assert load(path, dataset, **again).target.lists() == SETS


def test_several_columns_may_hold_words_or_match_a_pattern_and_may_not_hold_measurements():
    path = write("t.csv", "x,tag1,tag2,z\n1,red,no,0.5\n2,blue,,1.5\n3,,,1\n4,red,big,2\n5,a,b,2\n")
    found = read(path, label=["tag*"]).target.texts().tolist()
    assert found[:3] == ['["no", "red"]', '["blue"]', ""]
    assert "line 2: 'z' holds '0.5'" in refusal(path, label=["tag1", "z"])
    assert "one column" in refusal(path, label=["x", "z"], target="numbers")


def test_no_label_of_an_arff_file_is_offered_as_a_feature():
    assert "Mulan's XML file with --labels" in refusal(
        write("t.arff", arff().read_text().replace("te 2 ", "te z "))
    )
    moved = arff("r: -C 3-weka.filters.unsupervised.attribute.Remove-R1-3")
    assert "--label" in refusal(moved)
    one = read(arff("r: -C -3"), label="u", target="numbers")
    assert names(one) == ["v"] and any("labels too" in note for note in one.notes)
    write("d.xml", '<labels><label name="0"/><label name="9"/></labels>')
    assert "lists labels that d-train.arff lacks: '9'" in refusal(arff())


def test_mulans_file_is_an_input_of_the_step(cli):
    arff("r: -C -2")
    cli.json("prepare", "d-train.arff", "-o", "before.h5")
    mulan("d.xml")
    cli.json("prepare", "d-train.arff", "-o", "after.h5")
    before, after = (cli.json("show", name)["file"] for name in ("before.h5", "after.h5"))
    assert before["input_fingerprint"] != after["input_fingerprint"]


def test_a_sparse_arff_file_stays_sparse_and_equals_the_dense_one():
    header = "@relation r\n" + "".join(f"@attribute w{n} {{0,1}}\n" for n in range(20))
    header += "@attribute class {no,yes}\n@data\n"
    rows = "".join(f"{{{n} 1{',20 yes' * (n % 2)}}}\n" for n in range(20))
    table = read(write("a.arff", header + rows), write("b.arff", header + rows))
    assert sparse.issparse(table.X) and table.preparation.sparse
    assert (table.X.toarray() == np.vstack([np.eye(20)] * 2)).all()
    assert table.classes.y.tolist() == [0, 1] * 20
    lacking = read(write("a.arff", header + rows + "{3 ?}\n"))
    assert np.isnan(lacking.X[20, 3]) and (lacking.digests[:20] == table.digests[:20]).all()
    assert "line 44" in refusal(write("a.arff", header + rows + "{3 1,3 0}\n"))


WEIGHTS = np.arange(14) / 2
WEIGHTED = {
    "table": lambda w: saved("d.csv", frame(w=w, label=MARKS[:, 0]).write_csv),
    "documents": lambda w: write_jsonl(
        "d.jsonl", frame(w=w, label=MARKS[:, 0], text=TEXT).to_dicts()
    ),
    "annotations": lambda w: cells(w=w, label=MARKS[:, 0]),
}


@pytest.mark.parametrize("make", WEIGHTED.values(), ids=WEIGHTED)
def test_weights_are_checked_in_training_and_are_never_a_feature(make):
    trained = load(make(WEIGHTS), weight="w")
    assert trained.target.weights.tolist() == WEIGHTS.tolist() and "w" not in names(trained)
    assert load(make(WEIGHTS), trained).target.weights.tolist() == WEIGHTS.tolist()
    for bad in (-1, np.nan):
        path = make(np.r_[1, 1, bad, WEIGHTS[3:]])
        with pytest.raises(InputError, match=r"(line 4|(row|document) 3): the weight 'w'"):
            load(path, weight="w")
        later = load(path, trained)
        assert later.target.weights is None and names(later) == names(trained)


@pytest.mark.parametrize("row", ["3,4", "3,4,b", "9,3,4,b"])
def test_a_table_with_no_header_may_lack_its_weights_later(row):
    trained = load(write("t.csv", "5,1,2,a\n6,3,4,b\n"), weight="0")
    assert load(write("new.csv", row), trained).X.tolist() == [[3, 4]]


def test_raw_documents_come_with_their_target():
    raw = load_raw(
        [write_jsonl(Path("d.jsonl"), [{"text": TEXT, "label": s} for s in SETS])], Loading()
    )
    assert raw.texts == [TEXT] * 14 and raw.target.lists() == SETS


@pytest.mark.mpi
@pytest.mark.parametrize("last", [0.5, "2,5", ["a", "b"], "word"])
def test_the_last_row_decides_on_every_rank(world, tmp_path, monkeypatch, last):
    monkeypatch.setattr(dealing, "CHUNK_BYTES", 100)
    records = [{"text": TEXT, "label": label, "w": 2} for label in [*[1, 2, 3] * 9, last]]
    path = world.on_root(lambda: write_jsonl(tmp_path / "d.jsonl", records))
    whole, block = load(path, weight="w"), load(path, world=world, weight="w")
    assert block.preparation.reading == whole.preparation.reading
    assert world.concatenate(block.target.texts()).tolist() == whole.target.texts().tolist()
    assert world.concatenate(block.target.weights).tolist() == [2] * 28


def test_a_stray_field_is_not_preferred_to_tags_and_xml_is_for_arff_alone():
    records = [{"text": TEXT, "tags": own} for own in SETS]
    path = write_jsonl("d.jsonl", [records[0] | {"note": "checked"}, *records[1:]])
    assert load(path).target.lists() == SETS
    assert "for ARFF files" in refusal(path, labels=mulan("d.xml"))


def test_hugging_faces_lists_of_class_labels_get_their_names():
    kind = {"_type": "List", "feature": {"_type": "ClassLabel", "names": ["joy", "fear"]}}
    about = {"huggingface": json.dumps({"info": {"features": {"labels": kind}}})}
    rows = pa.table({"x": [1.0, 2], "labels": [[1], [0, 1]]}).replace_schema_metadata(about)
    parquet.write_table(rows, "d.parquet")
    assert read("d.parquet").target.lists() == [["fear"], ["fear", "joy"]]


def test_a_total_of_the_numbers_is_no_row():
    path = write("t.csv", "id,x,target\na,1,0.5\nb,2,1.5\nc,2,4\nTotal,5,6\n")
    assert read(path).target.y.tolist() == [0.5, 1.5, 4]


def test_what_a_file_declares_to_be_categories_is_classes():
    doses = ["0.1", "1", "2.5"] * 4 + ["1", "1"]
    path = write("d.arff", "@relation r\n@attribute x real\n@attribute y {0.1,1,2.5}\n@data\n")
    path.write_text(path.read_text() + "".join(f"1,{dose}\n" for dose in doses))
    for dose in doses[:3]:
        write(f"doses/{dose}/a.txt", TEXT)
    for source in (path, "doses", cells(label=pd.Categorical(doses))):
        assert load(source).target.names.tolist() == doses[:3]
        assert load(source, target="numbers").target.y[:3].tolist() == [0.1, 1, 2.5]


def test_a_lone_row_is_read_as_the_training_datas_lists_were():
    def documents(*lists):
        return write_jsonl("d.jsonl", [{"text": TEXT, "label": own} for own in lists])

    for lists, wanted in ((([0, 1], [1, 1]), ["1"]), (([0, 1], [2]), ["0", "1"])):
        trained = load(documents(*lists))
        assert load(documents([0, 1]), trained).target.lists() == [wanted]
