"""Files written in each released format must keep opening. Never write these again."""

from pathlib import Path

import pytest

from tests.support import ROOT

SOURCES = Path(__file__).parent / "1"
"""Every format's files were made from the sources in this folder."""


@pytest.fixture(params=["1", "2"])
def stored(request):
    return Path(__file__).parent / request.param


def test_dataset_and_selection(cli, stored):
    shown = cli.json("show", stored / "selection.h5")
    again = cli.json("select", stored / "dataset.h5", "-k", 4, "-o", "a.h5")
    assert again["features"] == shown["features"]
    features = "--features", stored / "selection.h5"
    cli.json("train", stored / "dataset.h5", *features, "-o", "model.h5")
    assert cli.json("predict", "model.h5", stored / "dataset.h5", "-o", "a.h5")["accuracy"] == 1


@pytest.mark.parametrize(
    ("model", "data"),
    [
        ("svm", "documents.jsonl"),
        ("rsknn", "documents.jsonl"),
        ("knn", "plants.csv"),
        ("cascade", "plants.csv"),
    ],
)
def test_models(cli, stored, model, data):
    values = cli.json("predict", stored / f"{model}.h5", SOURCES / data, "-o", "a.h5")
    assert values["accuracy"] == 1


def test_reduct(cli, stored):
    more = ROOT / "inputs/update/more_plants.csv"
    values = cli.json("update", stored / "reduct.h5", "--add", more, "-o", "a.h5")
    assert values["features"] == ["height", "leaf_width", "soil"]


def test_every_kind_is_reported_and_exported(cli, stored):
    cli.json("report", *sorted(stored.glob("*.h5")), "-o", "report.html")
    assert "山" in Path("report.html").read_text(encoding="utf-8")
    for kind, rows in {"selection": 4, "reduct": 2, "predictions": 8, "comparison": 4}.items():
        assert cli.json("export", stored / f"{kind}.h5", "-o", "a.csv")["n_rows"] == rows
