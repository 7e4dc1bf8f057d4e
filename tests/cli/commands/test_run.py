import shutil
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

from tests.support import ROOT, corpus, write_jsonl

JOB = """
report = false
[data]
train = "train.jsonl"
test = "test.jsonl"
[select]
k = 6
[train]
"""


@pytest.fixture
def job(cli):
    Path("job").mkdir()
    write_jsonl("job/train.jsonl", corpus())
    write_jsonl("job/test.jsonl", corpus(30, seed=1))
    Path("job/job.toml").write_text(JOB)
    return Path("job/job.toml")


def ran(values):
    return [step["command"] for step in values["steps"] if not step["skipped"]]


def test_job_equals_its_commands(cli, job):
    steps = cli.json("run", job, ranks=2)["steps"]
    selection = cli.json("select", "job/train.jsonl", "-k", 6, "-o", "s.h5")
    cli.json("train", "job/train.jsonl", "--features", "s.h5", "-o", "m.h5")
    assert steps[1]["features"] == selection["features"]
    assert (
        steps[3]["accuracy"] == cli.json("predict", "m.h5", "job/test.jsonl", "-o", "p")["accuracy"]
    )
    assert Path("job/results/predictions.h5").is_file()


def test_only_stale_steps_run_again(cli, job):
    first = cli.json("run", job)
    assert ran(first) == ["prepare", "select", "train", "predict"]
    again = cli.json("run", job)
    assert ran(again) == [] and again["steps"][3]["accuracy"] == first["steps"][3]["accuracy"]

    write_jsonl("job/test.jsonl", corpus(30, seed=2))
    assert ran(cli.json("run", job)) == ["predict"]
    assert ran(cli.json("run", job, "--set", "select.k=7")) == ["select", "train", "predict"]
    source = Path("job/train.jsonl")
    source.write_text(source.read_text().replace("class0", "class9"))
    assert len(ran(cli.json("run", job))) == len(ran(cli.json("run", job, "--force"))) == 4


def test_renaming_a_class_folder_makes_the_dataset_stale(cli):
    for record in corpus(12):
        Path("docs", record["label"]).mkdir(parents=True, exist_ok=True)
        Path("docs", record["label"], record["id"] + ".txt").write_text(record["text"])
    Path("job.toml").write_text('report = false\n[data]\ntrain = "docs/*/*.txt"\n')
    cli.json("run", "job.toml")
    Path("docs/class2").rename("docs/class9")
    assert cli.json("run", "job.toml")["steps"][0]["classes"] == ["class0", "class1", "class9"]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("k = 6", "subset = 3", "did you mean 'subsets'"),
        ("[select]", "[selekt]", "did you mean 'select'"),
        ("k = 6", "k = 0", "[select] k cannot be 0"),
        ("k = 6", "k = ", "not valid TOML"),
        ('"test.jsonl"', '"gone.jsonl"', "gone.jsonl: no such file"),
        ("k = 6", 'output = "../test.jsonl"', "among the inputs"),
        ("[select]", "holdout = 0.2\n[select]", "not both"),
        ('train = "train.jsonl"', "", "needs the training data"),
    ],
)
def test_bad_job_is_refused_before_any_step(cli, job, old, new, expected):
    job.write_text(JOB.replace(old, new))
    assert expected in cli.refusal("run", job)
    assert not Path("job/results").exists()


@pytest.mark.parametrize("name", ["quickstart", "table"])
def test_shipped_job_classifies_held_out_rows(cli, name):
    steps = cli.json("run", ROOT / f"inputs/{name}.toml", "-o", "out")["steps"]
    predictions = [step for step in steps if step["command"] == "predict"]
    assert predictions[0]["accuracy"] > 0.8
    assert Path("out/report.html").is_file()


def test_compare_takes_the_jobs_exclusions_and_classifier(cli):
    words = np.random.default_rng(0).integers(50, size=(90, 10))
    texts = [" ".join(["leak"] * (row % 2) + [f"w{w}" for w in words[row]]) for row in range(90)]
    write_jsonl("a.jsonl", [{"label": row % 2, "text": text} for row, text in enumerate(texts)])
    Path("job.toml").write_text(
        'report = false\n[data]\ntrain = "a.jsonl"\n'
        '[select]\nexclude = ["leak"]\ninclude = ["w1"]\n'
        '[train]\nclassifier = "knn"\nneighbors = 3\n'
        '[compare]\ncriteria = ["renyi", "reduct"]\nk = [2]'
    )
    compared = cli.json("run", "job.toml")["steps"][-1]
    assert max(result["accuracy"] for result in compared["results"]) < 0.7
    options = cli.json("show", "results/comparison.h5")["file"]["options"]
    assert (options["classifier"], options["neighbors"], options["include"]) == ("knn", 3, ["w1"])

    own = "--set", "compare.exclude=[]", "--set", "compare.classifier=svm"
    compared = cli.json("run", "job.toml", *own)["steps"][-1]
    assert compared["classifier"] == "svm" and compared["results"][0]["accuracy"] == 1


@pytest.mark.parametrize("ranks", [1, 3])
def test_train_after_update_fits_the_updated_rows(cli, ranks):
    plants = ROOT / "inputs/update"
    more = plants / "more_plants.csv"
    overrides = ["report=false", "train.classifier=knn", f"update.add=['{more}', 'copy.csv']"]
    shutil.copytree(ROOT / "inputs", "inputs")
    shutil.copy(more, "inputs/copy.csv")
    words = [word for override in overrides for word in ("--set", override)]
    steps = cli.json("run", "inputs/update.toml", "-o", "out", *words, ranks=ranks)["steps"]
    assert steps[-2]["batches_skipped"] == 1

    rows = pd.concat([pd.read_csv(plants / "plants.csv"), pd.read_csv(more)])
    rows[rows["id"] != "p4"].merge(pd.read_csv(plants / "scent.csv")).to_csv("all.csv", index=False)
    cli.json(
        "train", "all.csv", "--features", "out/updated.h5", "--classifier", "knn", "-o", "m.h5"
    )
    with h5py.File("out/model.h5") as ours, h5py.File("m.h5") as whole:
        for entry in ("row_ids", "classifier/rows"):
            np.testing.assert_array_equal(ours[entry], whole[entry])
        labels = (file["classes"][()][file["classifier/row_classes"]] for file in (ours, whole))
        np.testing.assert_array_equal(*labels)
