import json
import re
import shlex
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hpcfs.evaluation.measures import MEASURES
from hpcfs.report.sections import MOST_CLASSES_CROSSED
from tests.support import corpus, write_jsonl

HOSTILE = ["<script>alert(1)</script>", '"><img/src=x>', "=SUM(A1)", "体育"]
JOB = f"""
[data]
train = "train.jsonl"
holdout = 0.25
token_pattern = '[^| ]+'
keep_case = true
[select]
k = "auto"
max_k = 10
tolerance = 0
subsets = 3
include = {HOSTILE}
[reduce]
[[train]]
features = "select"
[[train]]
classifier = "rsknn"
[compare]
criteria = ["renyi", "chi2", "reduct"]
k = [2, 8]
"""


class Page(HTMLParser):
    """What a browser would find in a report."""

    def __init__(self, path):
        super().__init__()
        self.source = Path(path).read_text(encoding="utf-8")
        self.tags, self.attributes, self.texts = [], [], {}
        self.feed(self.source)
        self.text = " ".join(text for texts in self.texts.values() for text in texts)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, text):
        if text.strip():
            self.texts.setdefault(self.tags[-1], []).append(text.strip())

    def cells(self, style):
        return [int(n) for n in re.findall(rf'<td class="{style}[^>]*>(\d+)<', self.source)]


@pytest.fixture
def job(cli):
    """Run every step on documents whose terms, labels and ids are all markup."""
    records = corpus(160, classes=4)
    for record in records:
        name = HOSTILE[int(record["label"][-1])]
        words = [*record["text"].split(), *[name] * (len(record["text"]) % 3 > 0)]
        record.update(id=name + record["id"], label=name, text="|".join(words))
    write_jsonl("train.jsonl", records)
    Path("job.toml").write_text(JOB)
    return cli.json("run", "job.toml")["steps"]


def test_page_shows_the_whole_job_as_text_and_loads_nothing(job):
    page = Page("results/report.html")
    assert set(HOSTILE) <= set(page.texts["th"]) & set(page.texts["bdi"])
    assert not {"script", "img", "link", "iframe", "object", "image", "use"} & set(page.tags)
    assert all(value[0] == "#" for name, value in page.attributes if name in ("href", "src"))
    assert not re.search(r"url\(|@import", page.source)

    assert set(job[1]["features"]) <= set(page.texts["small"])
    plots = {value for name, value in page.attributes if name == "aria-label"}
    for word in ("Gaussian information", "voted", "decided k", "Dependency", "Macro-F1", "Seconds"):
        assert any(word in title for title in plots), word
    assert "RS-KNN's regions" in page.texts["h3"] and "Time by step" in page.texts["h2"]
    matrices = [np.array(step["confusion"]) for step in job if step["command"] == "predict"]
    assert page.cells("right") == [n for matrix in matrices for n in matrix.diagonal() if n]
    assert sum(page.cells("wrong")) == sum(matrix.sum() - matrix.trace() for matrix in matrices)


def test_commands_on_the_page_reproduce_the_job(cli, job):
    commands = Page("results/report.html").texts["code"]
    Path("results").rename("first")
    again = {words[words.index("--output") + 1]: words[1:] for words in map(shlex.split, commands)}
    assert sorted(again) == sorted(step["output"] for step in job[:-1])
    values = {output: cli.json(*words) for output, words in again.items()}
    for step in job[:-1]:
        for key in step.keys() & {"features", "confusion", "n_rows"}:
            assert values[step["output"]][key] == step[key]


def test_each_file_has_a_report_of_its_own(cli):
    Path("new.csv").write_text("a,b\n1,2\n")
    Path("odd.csv").write_text("a,b,label\n1,1,new\n")
    Path("t.csv").write_text("a,b,label\n" + "1,5,x\n2,4,y\n3,4,y\n0,7,x\n" * 3)
    Path("flat.csv").write_text("a,label\n1,x\n1,y\n")
    expected = {
        "prepare t.csv": "12 rows in 2 classes",
        "select t.csv --criterion mrmr": "Every other feature is constant",
        "select flat.csv": "0 of 1 features",
        "reduce flat.csv": "A smaller δ",
        "reduce t.csv": "12 of 12 rows",
        "update 4.h5 --add odd.csv": "Rows added: 1.",
        "train t.csv": "Trained on 12 rows",
        "predict 6.h5 new.csv": "nothing is scored",
        "predict 6.h5 odd.csv": "never seen in training",
        "compare t.csv --folds 2 --criteria reduct": "Stability over the folds",
        "export t.csv": "12 rows in 2 classes",
    }
    for number, (command, text) in enumerate(expected.items()):
        cli.json(*command.split(), "-o", f"{number}.h5")
        cli.json("report", f"{number}.h5", "-o", "r.html")
        assert text in " ".join(Page("r.html").text.split()), command


def test_many_classes_are_cut_down_to_the_most_confused(cli):
    rows = [f"word{n},c{n}\n" for n in range(200)] * 3
    Path("train.csv").write_text("text,label\n" + "".join(rows))
    Path("test.csv").write_text("text,label\n" + "".join(rows) + "word98,c99\n" * 7)
    cli.json("train", "train.csv", "--classifier", "knn", "-o", "m.h5")
    cli.json("predict", "m.h5", "test.csv", "-o", "p.h5")
    cli.json("report", "p.h5", "-o", "r.html")
    page = Page("r.html")
    assert len(page.cells("right")) == MOST_CLASSES_CROSSED and page.cells("wrong") == [7]


@pytest.mark.parametrize(("file", "expected"), [("in", "in/*.h5"), ("in/a.txt", "not HDF5")])
def test_other_files_are_refused(cli, file, expected):
    Path("in").mkdir()
    Path("in/a.txt").write_text("text")
    assert expected in cli.refusal("report", file, "-o", "r.html")


def test_the_core_alternatives_and_batches_are_shown_as_text(cli):
    header = ",".join(HOSTILE[at] for at in (0, 2, 3)) + ",class\n"
    Path("t.csv").write_text(header + "0,0,0,a\n0,1,1,b\n", encoding="utf-8")
    Path("<i>.csv").write_text(header + "1,0,0,b\n", encoding="utf-8")
    Path("b.csv").write_text(header + "1,1,1,a\n", encoding="utf-8")
    cli.json("reduce", "t.csv", "--tolerance", 0.1, "--core", "--alternatives", 2, "-o", "r.h5")
    cli.json("update", "r.h5", "--add", "<i>.csv", "--add", "b.csv", "--each-batch", "-o", "u.h5")
    cli.json("report", "u.h5", "-o", "r.html")
    page = Page("r.html")
    assert {"Batch by batch", "The core", "Other reducts"} <= set(page.texts["h3"])
    assert {"<i>.csv", HOSTILE[0], HOSTILE[3]} <= set(page.texts["bdi"])
    assert "script" not in page.tags and "give up 10%" in page.text


def test_a_sweep_is_plotted_against_delta(cli):
    sweep = "--criteria", "reduct", "--delta", "0.25,0.05", "--tolerance", "0,0.1", "--folds", 2
    results = cli.json("compare", "example:wine", *sweep, "-o", "c.h5")["results"]
    cli.json("report", "c.h5", "-o", "r.html")
    page = Page("r.html")
    assert {"δ", "0.05", "exact", "within 10%"} <= set(page.texts["text"])
    assert f"within 10%, 0.25: {results[2]['n_features']:g}" in page.texts["title"]


def test_a_selections_evidence_is_shown(cli):
    words = "-k", 4, "--stability", 4, "--permutations", 19
    values = cli.json("select", "example:wine", *words, "-o", "s.h5")
    cli.json("report", "s.h5", "-o", "r.html")
    page = Page("r.html")
    first = f"{values['effect_sizes'][0]:.2f}", f"{values['frequency'][0]:.0%}", "0.05"
    assert set(first) <= set(page.texts["td"])
    assert {"Gain against shuffled labels", "Frequency in half-samples"} <= set(page.texts["text"])
    assert f"{values['explained'][-1]:.1%}" in page.texts["b"]


@pytest.mark.parametrize(("job", "score"), [("numbers", "r2"), ("sets", "micro_f1")])
def test_other_targets_are_reported_and_exported(cli, job, score):
    X = np.random.default_rng(0).normal(size=(60, 3))
    tags = [[name for name, on in zip(HOSTILE, row > 0, strict=False) if on] for row in X]
    labels = tags if job == "sets" else X[:, 0].tolist()
    rows = zip(X.tolist(), labels, strict=True)
    write_jsonl("t.jsonl", [dict(zip("abc", x, strict=True), label=label) for x, label in rows])
    steps = "[train]\n[predict]\nexplain = 1\n[compare]\ncriteria = 'anova'\nk = 1"
    Path("job.toml").write_text(f'[data]\ntrain = "t.jsonl"\nholdout = 0.3\n{steps}')
    _, _, predicted, compared, _ = cli.json("run", "job.toml")["steps"]
    assert compared["results"][-1]["interval"] == pytest.approx(predicted["interval"])
    page, main = Page("results/report.html"), MEASURES[job].main
    assert main.show(predicted[score]) in page.texts["b"] and "script" not in page.tags
    assert "The largest weights" in page.texts["h3"] and "Confusion matrix" not in page.texts["h3"]

    for name in ("predictions", "model"):
        cli.json("export", f"results/{name}.h5", "-o", f"{name}.csv")
    table, weights = pd.read_csv("predictions.csv"), pd.read_csv("model.csv")
    read = table["label"].map(json.loads) if job == "sets" else table["label"]
    expected = [
        sorted(tags[row]) if job == "sets" else pytest.approx(X[row, 0]) for row in table["id"]
    ]
    assert read.tolist() == expected
    assert set(table["feature_1"]) <= {*weights["feature"]} == {"a", "b", "c", "(bias)"}
