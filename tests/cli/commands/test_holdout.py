"""`predict --holdout` takes exactly the rows that training left out, whatever the source."""

import json
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file

from tests.support import corpus, write_jsonl

ROWS = 60


def frame(*columns):
    rng = np.random.default_rng(0)
    whole = pd.DataFrame(corpus(ROWS)).assign(
        patient=[f"p{row // 4}" for row in range(ROWS)],
        ward=np.arange(ROWS) // 4,
        x=np.arange(ROWS) + 0.5,
        z=rng.normal(size=ROWS),
    )
    return whole[list(columns)]


def write(name, table):
    if name.endswith(".jsonl"):
        write_jsonl(name, table.to_dict("records"))
    elif name.endswith(".h5ad"):
        rows = table.set_index(table.index.astype(str))
        anndata.AnnData(rows[["x", "z"]], obs=rows.drop(columns=["x", "z"])).write_h5ad(name)
    else:
        table.to_csv(name, index=False, header=not name.startswith("bare"))


def ids(path, entry):
    with h5py.File(path) as file:
        return file[entry].asstr()[:].tolist()


def assert_complementary(model, predictions):
    trained, scored = ids(model, "row_ids"), ids(predictions, "id")
    assert len(trained) + len(scored) == ROWS
    assert set(trained).isdisjoint(scored)
    return trained, scored


def assert_groups_apart(model, predictions, ids_are_groups):
    trained, scored = assert_complementary(model, predictions)
    if not ids_are_groups:
        assert {int(row) // 4 for row in trained}.isdisjoint(int(row) // 4 for row in scored)


SOURCES = [
    ("a.csv", ("patient", "x", "z", "label"), "patient"),
    ("a.csv", ("patient", "text", "label"), "patient"),
    ("bare.csv", ("ward", "x", "z", "label"), "0"),
    ("bare.csv", ("ward", "text", "label"), "0"),
    ("a.jsonl", ("patient", "x", "z", "label"), "patient"),
    ("a.jsonl", ("patient", "text", "label"), "patient"),
    ("a.h5ad", ("patient", "x", "z", "label"), "patient"),
]


@pytest.mark.parametrize("is_id", [False, True])
@pytest.mark.parametrize(("name", "columns", "group"), SOURCES)
def test_groups_are_split_as_in_training(cli, name, columns, group, is_id):
    write(name, frame(*columns))
    options = {"group": group, "holdout": 0.3} | ({"id": group} if is_id else {})
    if name.startswith("bare") and "text" in columns:
        options |= {"text": "1", "label": "2"}
    flags = [word for key, value in options.items() for word in (f"--{key}", value)]
    cli.json("train", name, *flags, "--classifier", "knn", "-o", "m.h5")
    cli.json("predict", "m.h5", name, "--holdout", 0.3, "-o", "p.h5")
    assert_groups_apart("m.h5", "p.h5", is_id)

    keys = "".join(f"{key} = {json.dumps(value)}\n" for key, value in options.items())
    job = f'report = false\n[data]\ntrain = "{name}"\n{keys}[train]\nclassifier = "knn"\n'
    Path("job.toml").write_text(job)
    cli.json("run", "job.toml")
    assert_groups_apart("results/model.h5", "results/predictions.h5", is_id)


@pytest.mark.parametrize("tfidf", ["false", "true"])
@pytest.mark.parametrize("source", ['"a.svm"', '"a.npy"\nlabels = "y.txt"'])
def test_a_job_holds_out_rows_of_a_matrix(cli, source, tfidf):
    counts, y = np.random.default_rng(0).poisson(1, (ROWS, 5)), np.arange(ROWS) % 3
    np.save("a.npy", counts)
    np.savetxt("y.txt", y, "%d")
    dump_svmlight_file(counts, y, "a.svm")
    data = f"[data]\ntrain = {source}\ntfidf = {tfidf}\nholdout = 0.3\nseed = 3\n"
    Path("job.toml").write_text(f'report = false\n{data}[train]\nclassifier = "knn"\n')
    cli.json("run", "job.toml")
    assert_complementary("results/model.h5", "results/predictions.h5")


@pytest.mark.parametrize("split", [("--holdout", 0.3), ("--holdout", 0.5, "--seed", 4)])
def test_another_split_than_trainings_is_refused(cli, split):
    write("a.csv", frame("x", "z", "label"))
    cli.json("train", "a.csv", "--holdout", 0.3, "--seed", 4, "-o", "m.h5")
    refusal = cli.refusal("predict", "m.h5", "a.csv", *split, "-o", "p.h5")
    assert "--holdout 0.3 --seed 4" in refusal


def test_a_job_predicts_all_rows_of_other_data(cli):
    write("a.csv", frame("x", "z", "label"))
    write("new.csv", frame("x", "z", "label")[:30])
    job = '[data]\ntrain = "a.csv"\nholdout = 0.3\n[train]\n[predict]\ndata = "new.csv"\n'
    Path("job.toml").write_text(f"report = false\n{job}")
    assert cli.json("run", "job.toml")["steps"][-1]["n_rows"] == 30
