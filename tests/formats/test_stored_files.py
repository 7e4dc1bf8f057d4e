"""Files written in each released format must keep opening. Never write these again."""

from pathlib import Path

import pytest

from tests.support import ROOT

FORMAT_1 = Path(__file__).parent / "1"


def test_dataset_and_selection(cli):
    stored = cli.json("show", FORMAT_1 / "selection.h5")
    again = cli.json("select", FORMAT_1 / "dataset.h5", "-k", 4, "-o", "a.h5")
    assert again["features"] == stored["features"]
    features = "--features", FORMAT_1 / "selection.h5"
    cli.json("train", FORMAT_1 / "dataset.h5", *features, "-o", "model.h5")
    assert cli.json("predict", "model.h5", FORMAT_1 / "dataset.h5", "-o", "a.h5")["accuracy"] == 1


@pytest.mark.parametrize(
    ("model", "data"),
    [
        ("svm", "documents.jsonl"),
        ("rsknn", "documents.jsonl"),
        ("knn", "plants.csv"),
        ("cascade", "plants.csv"),
    ],
)
def test_models(cli, model, data):
    values = cli.json("predict", FORMAT_1 / f"{model}.h5", FORMAT_1 / data, "-o", "a.h5")
    assert values["accuracy"] == 1


def test_reduct(cli):
    more = ROOT / "inputs/update/more_plants.csv"
    values = cli.json("update", FORMAT_1 / "reduct.h5", "--add", more, "-o", "a.h5")
    assert values["features"] == ["height", "leaf_width", "soil"]


def test_every_kind_is_reported_and_exported(cli):
    cli.json("report", *sorted(FORMAT_1.glob("*.h5")), "-o", "report.html")
    assert "山" in Path("report.html").read_text(encoding="utf-8")
    for kind, rows in {"selection": 4, "reduct": 2, "predictions": 8, "comparison": 4}.items():
        assert cli.json("export", FORMAT_1 / f"{kind}.h5", "-o", "a.csv")["n_rows"] == rows
