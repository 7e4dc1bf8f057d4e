"""`hpcfs init`: a job file and a Slurm script for the user's own data."""

import json
import os
import re
import shlex
import sysconfig
from importlib import resources
from pathlib import Path

from hpcfs.cli.context import Context
from hpcfs.cli.options import Init
from hpcfs.cli.summary import Summary
from hpcfs.core.errors import InputError
from hpcfs.data.normalizing import looks_like_counts
from hpcfs.data.options import Reading
from hpcfs.data.targets import Classes
from hpcfs.io.atomic import replacing
from hpcfs.io.loading import load_all
from hpcfs.io.paths import expand, is_example, real_path
from hpcfs.models.classifiers import Training
from hpcfs.parallel.world import World
from hpcfs.selection.criteria import AUTO

_IMBALANCE = 10
"""Classes are weighted if the largest is this many times the smallest."""


def run(options: Init, context: Context) -> Summary:
    job, script, world = options.output / "job.toml", options.output / "job.sbatch", context.world
    world.on_root(lambda: _check_places(options, job, script))
    settings, notes = _suited_to_data(options, world) if options.data else ({}, ())
    world.on_root(lambda: _write(options, settings, job, script))
    lines = [
        *notes,
        f"Wrote {job} and {script}." + ("" if options.data else f" Name your data in {job}."),
        f"  Run it here:   hpcfs run {shlex.quote(str(job))}",
        f"  Or submit it:  sbatch {shlex.quote(str(script))}  (once it has your account)",
    ]
    return Summary({"job": str(job), "script": str(script)}, lines)


def _check_places(options: Init, job: Path, script: Path) -> None:
    folder = real_path(options.output)
    for path in (job, script):
        if os.path.lexists(path):
            raise InputError(f"{path} exists; move it away, or choose another folder with -o")
    for source in expand(filter(None, [options.data, options.test])):
        if folder.is_relative_to(source.resolve()):
            raise InputError(f"{job} would be inside the data; choose another folder with -o")


def _suited_to_data(options: Init, world: World) -> tuple[dict[str, str], tuple[str, ...]]:
    """Read the data. Return lines for the job file, and notes on what was understood."""
    assert options.data
    data = load_all([options.data], options, world)
    data, given = data.for_learning(world), Reading.of(options).as_dict()
    given["labels"] = options.labels
    if not given["normalize"] and looks_like_counts(data, world):
        given["normalize"] = "counts"
    lines = [f"{name} = {_in_toml(v)}" for name, v in given.items() if v not in (None, [])]
    k = min(1000, data.n_features) if data.kind == "text" else min(20, (data.n_features + 1) // 2)
    settings = {"train": "\n".join([f"train = {_in_toml(options.data)}", *lines])}
    settings["k"] = f'k = {k}  # or "auto"'
    if data.kind == "table":
        settings["k"] += f'\ncriterion = "{AUTO}"  # whichever suits the classifier of [train]'
    settings["# k"] = f"# k = {sorted({max(k // share, 1) for share in (20, 5, 1)})}"
    if not data.preparation.of_documents:
        settings |= dict.fromkeys(["# text", "# terms", "# stop_words", "# ngrams"], "")
    else:
        data = data.with_notes('To try prefixes too, turn on terms = "subwords" in the job file.')
    if not isinstance(data.target, Classes):
        settings["classifier"] = f'classifier = "{Training().suited_to(data.target.form).name}"'
        settings |= dict.fromkeys(["# class_weight", "# criteria"], "")
    elif (sizes := data.target.sizes(world)).max() > _IMBALANCE * sizes.min():
        settings["# class_weight"] = 'class_weight = "balanced"  # as some classes are rare'
    return settings, data.notes


def _write(options: Init, settings: dict[str, str], job: Path, script: Path) -> None:
    test = f"test = {_in_toml(options.test)}" if options.test else "holdout = 0.2"
    if options.test and options.labels:
        test += '\n# test_labels = "FILE"  # to score it'
    job_lines = settings | {"output": 'output = "results"', "test": test}
    script_lines = {"job": f"job={shlex.quote(str(job.absolute()))}"}
    script_lines["bin"] = f"bin={shlex.quote(_folder_of_program())}"
    texts = {job: _filled("job.toml", job_lines), script: _filled("job.sbatch", script_lines)}
    for path, text in texts.items():
        with replacing(path) as partial:
            partial.write_bytes(text.encode(errors="surrogateescape"))


def _filled(template: str, lines: dict[str, str]) -> str:
    """Return a template, with each line that assigns one of these names replaced or removed."""

    def replaced(line: re.Match[str]) -> str:
        return line[0] if line[1] not in lines else lines[line[1]] and lines[line[1]] + "\n"

    text = (resources.files("hpcfs") / "templates" / template).read_text(encoding="utf-8")
    return re.sub(r"(?m)^((?:# )?\w+) ?=.*\n", replaced, text)


def _in_toml(value: object) -> str:
    if isinstance(value, Path):
        value = str(value if is_example(value) else value.absolute())
    if re.search("[\x7f\ud800-\udfff]", text := json.dumps(value, ensure_ascii=False)):
        raise InputError(f"a job file cannot hold the name {value!a}; rename it")
    return text


def _folder_of_program() -> str:
    """Return where the `hpcfs` command of this environment is."""
    folders = [sysconfig.get_path("scripts"), sysconfig.get_path("scripts", f"{os.name}_user")]
    return next((folder for folder in folders if Path(folder, "hpcfs").exists()), folders[0])
