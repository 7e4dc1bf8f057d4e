"""The mistakes of a hurried user."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONIOENCODING": ""}


@pytest.fixture
def table(cli):
    rows = (f"{n},{'rgb'[n % 3]},{'xyz'[n % 3]},{'猫狗'[n % 2]}\n" for n in range(12))
    Path("t.csv").write_text("重量,colour,shape,label\n" + "".join(rows), encoding="utf-8")
    return "t.csv"


def in_ascii_locale(*words):
    command = [sys.executable, "-m", "hpcfs", *words]
    return subprocess.run(command, env=os.environ | ASCII, capture_output=True, text=True)


def test_summary_escapes_what_the_locale_cannot_show(table):
    done = in_ascii_locale("prepare", table, "-o", "d.h5")
    assert done.returncode == 0, done.stderr
    assert r"\u732b (6)" in done.stdout


@pytest.mark.parametrize("option", ["--exclude", "--ignore-column"])
def test_name_that_the_locale_cannot_decode_gets_one_line(table, option):
    done = in_ascii_locale("select", table, option, "重量", "-o", "s.h5")
    assert done.returncode == 2, done.stderr
    assert option in done.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("predict t.csv m.h5 -o p.h5", "check the order"),
        ("predict folder m.h5 -o p.h5", "folder is a folder"),
        ("update m.h5 t.csv -o r.h5", "t.csv: too many arguments"),
    ],
)
def test_misplaced_argument_is_named(cli, table, words, expected):
    Path("folder").mkdir()
    cli.json("train", table, "-o", "m.h5")
    assert expected in cli.refusal(*words.split())


def test_report_does_not_replace_a_result(cli, table):
    cli.json("prepare", table, "-o", "a.h5")
    cli.json("prepare", table, "-o", "b.h5")
    before = Path("a.h5").read_bytes()
    assert "end it in .html" in cli.refusal("report", "-o", "a.h5", "b.h5")
    assert Path("a.h5").read_bytes() == before


def test_missing_column_of_categories_counts_once(cli, table):
    cli.json("train", table, "-o", "m.h5")
    Path("new.csv").write_text("重量,label\n1,猫\n2,狗\n", encoding="utf-8")
    assert "'colour' and 1 more" in cli.refusal("predict", "m.h5", "new.csv", "-o", "p.h5")
