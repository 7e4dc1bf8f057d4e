import subprocess
import tomllib
from pathlib import Path

import pytest

from tests.support import corpus, write_jsonl


def test_job_runs_as_written(cli):
    write_jsonl("train.jsonl", corpus())
    cli.json("init", "train.jsonl", "-o", "project")
    steps = cli.json("run", "project/job.toml")["steps"]
    assert next(step for step in steps if step["command"] == "predict")["accuracy"] > 0.8
    assert Path("project/results/report.html").is_file()


def test_subwords_are_offered_for_documents_alone(cli):
    write_jsonl("train.jsonl", corpus())
    assert "subwords" in cli("init", "train.jsonl").out
    Path("job.toml").write_text(Path("job.toml").read_text().replace("# terms", "terms"))
    steps = cli.json("run", "job.toml")["steps"]
    assert "topic0*" in next(step for step in steps if step["command"] == "select")["features"]
    assert "subwords" not in Path(cli.json("init", "example:wine", "-o", "a")["job"]).read_text()


@pytest.mark.parametrize("name", ['it\'s "a" $(touch x) `y` \\1', "语料 😀\n[reduce]\ntest = 1"])
def test_names_stay_text(cli, name):
    Path(name).mkdir()
    data, test = Path(name, "train.csv"), Path(name, "test.csv")
    data.write_text("x,class\n1,a\n2,b\n")
    test.touch()
    written = cli.json("init", data, "--test", test, "-o", name)
    job = tomllib.loads(Path(written["job"]).read_text())
    assert job["data"] == {"train": str(data.absolute()), "test": str(test.absolute())}
    assert "reduce" not in job

    settings = Path(written["script"]).read_text().partition("\nPATH=")[0]
    shown = subprocess.check_output(["bash", "-c", settings + '\nprintf %s "$job"'], text=True)
    assert shown == str(Path(written["job"]).absolute())


@pytest.mark.parametrize("name", ["job.toml", "job.sbatch"])
def test_nothing_is_overwritten(cli, name):
    Path(name).write_text("mine")
    assert "exists" in cli.refusal("init", "example:wine")
    assert [path.read_text() for path in Path().iterdir()] == ["mine"]


@pytest.mark.parametrize(("data", "cause"), [("gone.csv", "no such"), (".", "inside the data")])
def test_unusable_data_is_refused(cli, data, cause):
    assert cause in cli.refusal("init", data)


@pytest.mark.parametrize(
    ("label", "score"),
    [(lambda row, y: y + row / 1000, "r2"), (lambda row, y: [f"a{y}", f"b{y % 2}"], "micro_f1")],
)
def test_job_suits_numbers_and_sets(cli, label, score):
    records = [r | {"label": label(row, row % 3)} for row, r in enumerate(corpus())]
    write_jsonl("train.jsonl", [*records, {"id": "x", "text": "no label"}])
    assert cli.json("prepare", "train.jsonl", "-o", "a.h5")["unlabelled"] == 1
    steps = cli.json("run", cli.json("init", "train.jsonl")["job"])["steps"]
    assert next(step for step in steps if step["command"] == "predict")[score] > 0.7
