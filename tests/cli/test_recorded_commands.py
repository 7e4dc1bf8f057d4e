"""The command that a file records must run again, and give the same file."""

import html
import os
import re
import shlex
import subprocess
from dataclasses import MISSING, fields
from pathlib import Path
from types import UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

import h5py
import numpy as np
import pytest

from hpcfs.cli.flags import command_line
from hpcfs.cli.options import COMMANDS
from hpcfs.cli.parser import parse
from hpcfs.core.errors import InputError
from hpcfs.io.store.hdf5 import read_tree

WORDS = ["", "-x", "--", "-h", "--version", "a,b", " it's $a=b ", '["a"]', "{}", "None", "-1", "5"]
SAMPLES = {
    bool: [True, False],
    int: [0, 1, 3],
    float: [0.0, 1e-7, 1 / 3, 1.0, 1e22],
    str: WORDS,
    Path: WORDS,
    type(None): [],
}
COMPANIONS = {"test_labels": {"test": ["t"]}}


def samples(hint):
    """Return awkward values of a type. A new type of option fails here until it is given some."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return samples(arguments[0])
    if origin in (Union, UnionType):
        return [value for argument in arguments for value in samples(argument)]
    if origin is tuple:
        items = samples(arguments[0])
        return [[], *([item] for item in items), items, items[1:] * 2]
    return list(arguments) if origin is Literal else SAMPLES[hint]


def declared_options():
    """Yield each option once, with the first command that has it."""
    seen = {}
    for command in COMMANDS:
        for field in fields(command):
            if field.name != "json" and seen.setdefault(field, command) is command:
                yield pytest.param(command, field, id=f"{command.command()}-{field.name}")


@pytest.mark.parametrize(("command", "field"), list(declared_options()))
def test_every_option_is_spelt_so_that_it_parses_back(command, field):
    required = {
        other.name: ["a"] if get_origin(other.type) is tuple else "a"
        for other in fields(command)
        if other.default is MISSING
    }
    tried = 0
    for value in samples(field.type):
        try:
            options = command(**required | COMPANIONS.get(field.name, {}) | {field.name: value})
        except InputError:
            continue
        if value == [] and field.name in required:
            continue  # the step refuses to run without a source, so no file records this
        line = command_line(command.command(), options.as_dict())
        assert parse(shlex.split(line)[1:])[0] == options, line
        tried += 1
    assert tried


def test_bytes_that_cannot_be_printed_reach_the_shell():
    name = b"caf\xe9\r\n'1.csv"
    line = command_line("show", {"file": os.fsdecode(name)})
    echo = line.replace("hpcfs show", "printf %s")
    assert line.isprintable() and subprocess.check_output(["bash", "-c", echo]) == name


JOB = """
[data]
train = "-rows.csv"
header = false
separator = ";"
label = -1
ignore_column = ["0,1"]
holdout = 0.25
seed = 3
[select]
k = 3
criterion = "anova"
exclude = []
include = ["2", "3"]
[reduce]
delta = 0
[update]
explain = true
[[train]]
cost = 2
features = "select"
[[train]]
classifier = "knn"
neighbors = 3
features = "all"
[compare]
criteria = ["anova", "ig"]
k = [1, 2]
"""


def entries(path):
    with h5py.File(path) as file:
        tree = read_tree(file)
    return {name: entry for name, entry in flattened(tree) if "seconds" not in name}


def flattened(tree, above=""):
    for name, entry in tree.items():
        if isinstance(entry, dict):
            yield from flattened(entry, f"{above}{name}/")
        else:
            yield above + name, np.asarray(entry).tolist()


def test_recorded_commands_of_a_job_give_the_same_files(cli):
    rng = np.random.default_rng(0)
    rows = [[*(rng.normal(n % 2, size=6).round(2)), "ab"[n % 2]] for n in range(40)]
    Path("-rows.csv").write_text("".join(";".join(map(str, row)) + "\n" for row in rows))
    Path("job.toml").write_text(JOB)
    *steps, report = cli.json("run", "job.toml", "--output=-my  results")["steps"]
    page = html.unescape(re.sub("<[^>]*>", "", Path(report["output"]).read_text()))
    assert len(steps) == 9
    for path in (Path(step["output"]).absolute() for step in steps):
        line = cli("show", path).out.splitlines()[1].removeprefix("Made by: ")
        assert line in page
        before = entries(path)
        path.unlink()
        assert cli(*shlex.split(line)[1:]).status == 0, line
        np.testing.assert_equal(entries(path), before)
