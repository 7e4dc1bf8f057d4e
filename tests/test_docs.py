"""The manual is true: its links lead somewhere, and its commands and code run."""

import doctest
import gzip
import re
import shlex
import shutil
from pathlib import Path

import pytest

import hpcfs
from tests.matrix_files import counts, write_h5ad
from tests.support import MPIEXEC, ROOT, corpus, launch, write_jsonl
from tools import write_reference

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NOT_RUN = re.compile(r"(make|module|pip|sbatch) |python3? -m venv |.*-m benchmarks")
"""Lines that install, submit to Slurm or benchmark. Every other line of an sh block is run."""
JOB = '[data]\ntrain = "train.jsonl.gz"\ntest = "test.jsonl.gz"\n[select]\nk = 10\n[train]\n'


def test_reference_page_is_up_to_date():
    written = write_reference.PAGE.read_text(encoding="utf-8")
    assert written == write_reference.page(), "run: python -m tools.write_reference"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def blocks_of(page):
    """Return the language and text of each block to run. A toml block is the page's job.toml."""
    pattern = r"(?ms)^ *```(sh|python|toml)\n(.*?)^ *```"
    return re.findall(pattern, page.read_text(encoding="utf-8"))


def write_stand_ins(code, cli):
    """Write small files in place of those that the manual supposes its reader to have."""
    shutil.copytree(ROOT / "inputs", "inputs")
    for seed, name in enumerate(["train.jsonl", "test.jsonl"]):
        write_jsonl(name, corpus(seed=seed))
        Path(f"{name}.gz").write_bytes(gzip.compress(Path(name).read_bytes()))
    for record in corpus(60):
        for folder in (Path("papers", record["label"]), Path("new-papers")):
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"{record['id']}.txt").write_text(record["text"])
    if "cells.h5ad" in code:
        X, y = counts()
        write_h5ad(
            "cells.h5ad", 20 * X, {"cell_type": y}, ["RPL3", *map(str, range(1, X.shape[1]))]
        )
    if "hpcfs run" not in code:  # The page takes up the results of an earlier job.
        Path("earlier.toml").write_text(JOB)
        for folder in sorted(set(re.findall(r"\b(results[\w/]*)/[\w*]+\.h5", code))):
            cli.json("run", "earlier.toml", "-o", folder)


def run_command(line, cli):
    words, ranks = shlex.split(line, comments=True), 1
    if words[:2] == ["mpiexec", "-n"]:
        words, ranks = words[3:], int(words[2])
    assert words[0] == "hpcfs", f"neither an hpcfs command nor in NOT_RUN: {line}"
    expanded = [sorted(Path().glob(word)) if "*." in word else [word] for word in words[1:]]
    outcome = cli(*(word for matches in expanded for word in matches), ranks=ranks)
    assert outcome.status == 0, f"{line}\n{outcome.out}{outcome.err}"


def run_python(code, names, capsys):
    if "mpi4py" in code:
        outcome = launch(2, "-m", "mpi4py", "-c", code)
        assert outcome.status == 0, outcome.err
        printed = outcome.out
    else:
        exec(code, names)
        printed = capsys.readouterr().out
    # A comment after a print is what it prints, if it starts with a bracket or a digit.
    for shown in re.findall(r"print\(.*\)  # ([\[({\d].*)", code):
        assert shown in printed


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks_of(page) and page.name != "architecture.md"],
    ids=lambda page: page.name,
)
def test_commands_and_code_run(page, cli, capsys, monkeypatch):
    # As in an activated environment, where `doctor` finds the right mpiexec.
    monkeypatch.setenv("PATH", str(Path(MPIEXEC).parent), prepend=":")
    blocks, names = blocks_of(page), {}
    steps = [
        (language, step)
        for language, code in blocks
        for step in (code.replace("\\\n", "").splitlines() if language == "sh" else [code])
        if language != "sh" or (shlex.split(step, comments=True) and not NOT_RUN.match(step))
    ]
    if not steps:
        pytest.skip("all its commands are in NOT_RUN")
    write_stand_ins("\n".join(step for _, step in steps), cli)
    for language, step in steps:
        if language == "toml":
            Path("job.toml").write_text(step)
        elif language == "python":
            run_python(step, names, capsys)
        else:
            run_command(step, cli)


@pytest.mark.parametrize("name", sorted(set(hpcfs.__all__) - {"load"}))  # which needs a file
def test_example_in_the_docstring_runs(name):
    example = doctest.DocTestParser().get_doctest(getattr(hpcfs, name).__doc__, {}, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed
