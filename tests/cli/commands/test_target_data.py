"""Numbers, sets and weights through the commands that read, store and change data."""

import anndata
import numpy as np
import pytest
from sklearn.datasets import load_svmlight_file

from hpcfs.data.options import Loading
from hpcfs.io.changes import update_training_rows
from hpcfs.io.loading import load_training
from hpcfs.io.store.datasets import write_dataset
from hpcfs.parallel.world import World
from hpcfs.roughset.options import Changing
from tests.io.readers.reading import as_csv, read, write
from tests.matrix_files import HEADER
from tests.support import ROOT, corpus, write_jsonl

LABELS = {
    "numbers": lambda row: round(row / 7, 3) if row != 3 else "",
    "sets": lambda row: {3: "", 4: []}.get(row, [f"t{row % 3}", f"u{row // 20}"]),
    "classes": lambda row: "ab"[row % 2] if row != 3 else "",
}
FORMS = ["numbers", "sets"]


def table(form, name="t.csv", rows=range(40)):
    body = ([f"r{n}", n % 3, n / 2, n % 5 + 1, f"g{n // 2}", LABELS[form](n)] for n in rows)
    return write(name, as_csv([["id", "a", "b", "w", "by", "label"], *body]))


@pytest.mark.parametrize("form", LABELS)
def test_a_dataset_file_holds_the_target_and_is_anndata(cli, form):
    source = read(table(form), weight="w", group="by")
    values = cli.json("prepare", "t.csv", "--weight", "w", "--group", "by", "-o", "d.h5")
    assert values["target"] == cli.json("show", "d.h5")["target"] == form
    cells = anndata.read_h5ad("d.h5")
    assert cells.obs["row_weight"].tolist() == source.target.weights.tolist()
    if form == "sets":
        assert cells.uns["labels"][cells.obsm["labels"][[5]].indices].tolist() == ["t2", "u0"]
    cells[2:].copy().write_h5ad("again.h5ad")
    cells[:9].copy().write_h5ad("more.h5ad")
    cli.json("export", "d.h5", "-o", "copy.h5")
    assert anndata.read_h5ad("copy.h5").obs.columns.tolist() == cells.obs.columns.tolist()
    for paths, rows in (
        (["d.h5"], slice(0, 40)),
        (["again.h5ad", "more.h5ad"], np.r_[2:40, :9]),
    ):
        found, wanted = read(*paths).target, source.target.take(rows)
        assert found.texts().tolist() == wanted.texts().tolist()
        assert found.weights.tolist() == wanted.weights.tolist()


@pytest.mark.mpi
@pytest.mark.parametrize("form", FORMS)
def test_ranks_write_read_and_change_the_same_rows(world, tmp_path, form):
    def files():
        return table(form, tmp_path / "t.csv"), table(form, tmp_path / "m.csv", range(40, 44))

    (path, more), options = world.on_root(files), Loading(weight="w", group="by")
    write_dataset(
        path.with_suffix(".h5"), HEADER, read(path, world=world, weight="w", group="by"), world
    )
    changed = []
    for source, given, own in (
        (path, options, World()),
        (path.with_suffix(".h5"), Loading(), world),
    ):
        rows = load_training([source], given, own)
        rows = update_training_rows(rows, np.arange(2), Changing(add=[more], remove=["r0"]), own)
        parts = rows.ids, rows.target.texts(), rows.target.weights
        changed.append([own.concatenate(part).tolist() for part in parts])
    assert changed[0] == changed[1]
    assert [part[-1] for part in changed[0]] == [
        "r43",
        {"sets": '["t1", "u2"]'}.get(form, "6.143"),
        4,
    ]


def test_a_dataset_of_classes_can_be_read_as_numbers_or_sets(cli):
    write("t.csv", as_csv([["a", "label"], *([n / 3, 10 * (n % 4)] for n in range(20))]))
    cli.json("prepare", "t.csv", "-o", "d.h5")
    assert read("d.h5", target="numbers").target.y[:3].tolist() == [0, 10, 20]
    assert read("d.h5", target="sets").target.lists()[:2] == [["0"], ["10"]]


@pytest.mark.parametrize("form", FORMS)
def test_svmlight_is_exported_as_scikit_learn_reads_it(cli, form):
    table(form, rows=range(4, 40))
    cli.json("export", "t.csv", "--ignore-column", "by", "-o", "d.svm")
    X, y = load_svmlight_file("d.svm", multilabel=form == "sets")
    assert X.shape == (36, 3)
    assert list(y[:2]) == {"numbers": [0.571, 0.714], "sets": [(), (2, 3)]}[form]
    assert read("d.svm").target.form == form
    assert "weights" in cli.refusal(
        "export", "t.csv", "--group", "by", "--weight", "w", "-o", "d.svm"
    )


@pytest.mark.parametrize("form", FORMS)
def test_held_out_rows_that_were_seen_are_refused(cli, form):
    source = table(form), "--group", "by", "--holdout", 0.25
    assert cli.json("prepare", *source, "-o", "d.h5")["n_rows"] in (30, 31)
    cli.json("select", *source[:3], "-k", 1, "-o", "seen.h5")
    assert "has seen" in cli.refusal("train", *source, "--features", "seen.h5", "-o", "m.h5")
    cli.json("select", *source, "-k", 1, "-o", "fair.h5")
    cli.json("train", *source, "--features", "fair.h5", "-o", "m.h5")


def test_added_rows_need_weights_if_the_training_rows_have_them(cli):
    table("classes")
    write("more.csv", "a,b,label\n1,2,a\n")
    words = "train", "t.csv", "--ignore-column", "by", "--weight", "w", "-o", "m.h5"
    cli.json("prepare", *words[1:-1], "d.h5")
    assert "needs one" in cli.refusal("train", "d.h5", "--add", "more.csv", "-o", "m.h5")


def test_reducts_refuse_numbers_sets_and_weights(cli):
    for form in FORMS:
        assert f"the label is {form}" in cli.refusal("reduce", table(form), "-o", "r.h5")
    path = table("classes")
    assert "no weights" in cli.refusal("reduce", path, "--weight", "w", "-o", "r.h5")
    cli.json("reduce", path, "--ignore-column", "w", "-o", "r.h5")
    update = "update", "r.h5", "-o", "new.h5", "--add"
    assert "no weights" in cli.refusal(*update, path, "--weight", "w")
    assert "was classes" in cli.refusal(*update, path, "--target", "numbers")
    assert "like a measurement" in cli.refusal(*update, table("numbers", rows=range(60)))


@pytest.mark.parametrize(
    ("form", "score", "least"), [("numbers", "r2", 0.35), ("sets", "micro_f1", 0.5)]
)
def test_the_shipped_jobs_predict_held_out_rows(cli, form, score, least):
    words = (
        "run",
        ROOT / f"inputs/{form}.toml",
        "--set",
        "compare.k=[2]",
        "--set",
        "compare.folds=2",
    )
    steps = {step["command"]: step for step in cli.json(*words, "-o", "out")["steps"]}
    assert steps["predict"][score] > least and "report" in steps
    for name in ("selection", "predictions", "comparison"):
        assert cli.json("export", f"out/{name}.h5", "-o", "out.csv")["n_rows"] > 1


def test_a_job_with_weighted_sets_gives_the_same_on_two_ranks(cli):
    rows = [
        row | {"label": [row["label"], f"t{n % 2}"], "w": n % 3} for n, row in enumerate(corpus())
    ]
    write_jsonl("d.jsonl", rows)
    data = '[data]\ntrain = "d.jsonl"\nweight = "w"\nholdout = 0.3\n'
    job = write("job.toml", f"report = false\n{data}[select]\nk = 9\n[train]\n")
    one, two = (cli.json("run", job, "-o", f"out{n}", ranks=n)["steps"] for n in (1, 2))
    assert one[1]["features"] == two[1]["features"]
    assert one[-1]["micro_f1"] == two[-1]["micro_f1"] > 0.5
