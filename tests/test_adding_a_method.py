"""The examples in docs/architecture.md, added to a copy of the package as they stand there."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT, launch

JOB = """
[data]
train = "example:wine"
holdout = 0.3
[select]
criterion = "runs"
power = 2
k = 3
[train]
classifier = "centroids"
[compare]
criteria = ["runs", "renyi"]
k = [2, 3]
"""
SESSION = """
import contextlib, io, json
from sklearn.datasets import load_wine
from sklearn.pipeline import make_pipeline
from hpcfs import Classifier, FeatureSelector, cli

def run(line):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        assert cli.run([*line.split(), "--json"]) == 0, line
    return json.loads(out.getvalue())

wine, found = "example:wine --holdout 0.3", {}
for k in (2, 3):
    found[f"select{k}"] = run(f"select {wine} --criterion runs --power 2 --bins 4 -k {k} -o s.h5")
    run(f"train {wine} --features s.h5 --classifier centroids -o m.h5")
    found[f"predict{k}"] = run(f"predict m.h5 {wine} -o p.h5")
found["compare"] = run(f"compare {wine} --criteria runs -k 2,3 --classifier centroids -o c.h5")
found["auto"] = run("select example:wine --criterion runs -k auto --max-k 3 -o a.h5")
run("report s.h5 m.h5 p.h5 c.h5 -o report.html")
k = found["auto"]["auto_k"]["chosen"]
selector = FeatureSelector(k, criterion="runs", options={"power": 2})
wine = load_wine(return_X_y=True)
found["score"] = make_pipeline(selector, Classifier("centroids")).fit(*wine).score(*wine)
print(json.dumps(found | {"order": selector.order_.tolist()}))
"""


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    """A folder with the extended package, which Python finds there first."""
    folder = tmp_path_factory.mktemp("extended")
    shutil.copytree(ROOT / "hpcfs", folder / "hpcfs")
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    blocks = re.findall(r"```python\n# (?:In )?(hpcfs/\S+\.py).*?\n(.*?)```", page, re.DOTALL)
    assert len(blocks) == 4
    for name, code in blocks:
        path = folder / name
        if path.exists():
            code = re.sub(r"(?m)^\}\n", lambda end, c=code: end[0] + c, path.read_text(), count=1)
        path.write_text(code)
    return folder


@pytest.fixture(scope="module")
def found(extended):
    environment = os.environ | {"PYTHONPATH": str(extended)}
    printed = subprocess.check_output(
        [sys.executable, "-c", SESSION], cwd=extended, env=environment
    )
    return json.loads(printed)


def test_picks_that_are_not_nested_are_made_anew_for_each_k(found):
    two, three = found["select2"], found["select3"]
    assert two["columns"] != three["columns"][:2] and three["resumed_from"] == 0
    assert three["unused_options"] == ["bins"]
    compared = [result["accuracy"] for result in found["compare"]["results"][:2]]
    assert compared == [found[f"predict{k}"]["accuracy"] for k in (2, 3)]
    assert min(compared) > 0.7


def test_the_report_and_the_classes_know_them(found, extended):
    page = (extended / "report.html").read_text(encoding="utf-8")
    assert "Selection by runs" in page and "Nearest centroid" in page
    assert found["order"] == found["auto"]["columns"] and found["score"] > 0.7


def test_a_job_on_two_ranks_equals_the_commands(found, extended):
    (extended / "job.toml").write_text(JOB)
    words = "-m", "hpcfs", "run", "job.toml", "--json"
    outcome = launch(2, *words, cwd=extended, env={"PYTHONPATH": str(extended)})
    assert outcome.status == 0, outcome.err
    steps = {step["command"]: step for step in json.loads(outcome.out)["steps"]}
    assert steps["select"]["scores"] == found["select3"]["scores"]
    assert steps["predict"]["accuracy"] == found["predict3"]["accuracy"]
    assert steps["compare"]["classifier"] == "centroids"


def test_no_other_module_names_a_method():
    from hpcfs.models.classifiers import CLASSIFIERS
    from hpcfs.selection.criteria import CRITERIA

    names = "|".join([*CRITERIA, *CLASSIFIERS])
    test = re.compile(rf"""(==|!=|\bin) [(\[]?["']({names})["']""")
    sources = [*ROOT.glob("hpcfs/**/*.py"), *ROOT.glob("hpcfs/**/*.html")]
    assert [path for path in sources if test.search(path.read_text(encoding="utf-8"))] == []
