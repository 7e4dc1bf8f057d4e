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
