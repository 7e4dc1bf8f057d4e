"""Plots and tables for a paper, and pages about several data sets."""

import contextlib
import shutil
import subprocess
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt

from hpcfs.report.markup import latex, latex_text, markdown
from hpcfs.report.tables import Cell, Table

NAMES = [
    "a_b%",
    r"\input{x}",
    "[1]",
    "*a*",
    "<b>&amp;",
    "x|y",
    "$#~^",
    "`a`",
    "a--b",
    "TNF-α",
    "~~a~~",
]
QUICK = "--criteria", "anova", "-k", 1, "--folds", 2


def table_of(names):
    rows = [[Cell(name), Cell(name, is_bold=True)] for name in names]
    return Table(" ".join(names[:11]), names[:2], [False, True], [rows])


@pytest.fixture
def two_comparisons(cli):
    """Compare on two tables of one name, each from within its own folder."""
    for folder, digits in ("classes", 0), ("a_b%", 5):
        Path(folder).mkdir()
        X = np.random.default_rng(0).random((40, 3))
        table = pd.DataFrame(X, columns=NAMES[:3]).assign(label=X[:, 0].round(digits))
        table.to_csv(f"{folder}/t.csv", index=False)
        with contextlib.chdir(folder):
            cli.json("prepare", "t.csv", "-o", "out/d.h5")
            cli.json("compare", "out/d.h5", *QUICK, "-o", "out/c.h5")
    return "classes/out/c.h5", "a_b%/out/c.h5"


def test_markdown_shows_every_name_as_it_is():
    html = MarkdownIt().enable(["table", "strikethrough"]).render(markdown([table_of(NAMES)]))
    page = ET.fromstring(f"<div>{html}</div>")
    assert page.find("p").text == " ".join(NAMES)
    assert [(plain.text, bold[0].text) for plain, bold in page.find("table/tbody")] == [
        (name, name) for name in NAMES
    ]


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("a_b%", r"a\_b\%"),
        (r"\end{x}", r"\textbackslash{}end\{x\}"),
        ("[a--b]\n", r"{[}a-{}-b]\textbackslash{}n"),
        ("λΩ", r"$\lambda$$\Omega$"),
    ],
)
def test_latex_signs_become_text(name, written):
    assert latex_text(name) == written


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs TeX")
def test_a_long_table_of_awkward_names_compiles(tmp_path):
    body = latex([table_of(NAMES * 70)])
    (tmp_path / "t.tex").write_text(
        rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}"
    )
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "t.tex"], cwd=tmp_path, capture_output=True, input=b""
    )
    assert done.returncode == 0 and b"too large" not in done.stdout


def test_data_sets_share_a_table_and_a_page_under_their_own_names(cli, two_comparisons):
    cli.json("export", *two_comparisons, "-o", "t.md")
    first, second = (cli.json("show", path)["results"][0] for path in two_comparisons)
    lines = Path("t.md").read_text(encoding="utf-8").splitlines()
    assert lines[2] == r"| k | criterion | classes/t | a\_b%/t |"
    assert f"{100 * first['macro_f1']:.1f} ± {100 * first['macro_f1_sd']:.1f}" in lines[4]
    assert f"**{second['r2']:.3f} ± {second['r2_sd']:.3f}**" in lines[4]
    assert "R² of ridge" in lines[0]

    cli.json("report", *two_comparisons, "classes/out/d.h5", "-o", "r.html")
    page = Path("r.html").read_text(encoding="utf-8")
    for heading in "Data: <bdi>classes/", "Comparison: <bdi>classes/", "Comparison: <bdi>a_b%/":
        assert heading in page
    assert "only into one table" in cli.refusal("export", *two_comparisons, "-o", "t.csv")


def test_each_plot_is_an_image_and_a_selection_is_a_table(cli):
    Path("t.csv").write_text("a_b%,\x01<c>,label\n" + "1,5,x\n2,4,y\n3,4,y\n0,7,x\n" * 3)
    cli.json("compare", "t.csv", *QUICK, "-o", "c.h5")
    cli.json("select", "t.csv", "-o", "s.h5")
    plots = cli.json("export", "c.h5", "-o", "c.svg")["plots"]
    assert (plots["c.svg"], plots["c-accuracy.svg"], len(plots)) == ("Macro-F1", "Accuracy", 4)
    for path, title in (plots | cli.json("export", "s.h5", "-o", "s.svg")["plots"]).items():
        assert ET.parse(path).getroot().get("aria-label") == title
    cli.json("export", "s.h5", "-o", "s.tex")
    assert r" & a\_b\% & " in Path("s.tex").read_text(encoding="utf-8")
    assert "only comparisons share" in cli.refusal("export", "s.h5", "c.h5", "-o", "t.md")


def test_a_prefix_is_shown_with_its_words(cli):
    words = ["cardiac", "cardiology", "cardiogram", "cardiac"]
    Path("d.csv").write_text("text,label\n" + "".join(f"the {w},a\nthe end,b\n" for w in words * 2))
    cli.json("select", "d.csv", "--terms", "subwords", "--include", "card*", "-k", 4, "-o", "s.h5")
    for command, output in ("report", "r.html"), ("export", "s.csv"):
        cli.json(command, "s.h5", "-o", output)
        assert "cardiac, cardiogram, cardiology" in Path(output).read_text(encoding="utf-8")
