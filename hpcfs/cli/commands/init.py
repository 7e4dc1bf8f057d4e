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
from hpcfs.io.atomic import replacing
from hpcfs.io.paths import expand, is_example, real_path


def run(options: Init, context: Context) -> Summary:
    job, script = options.output / "job.toml", options.output / "job.sbatch"
    context.world.on_root(lambda: _write(options, job, script))
    lines = [
        f"Wrote {job} and {script}." + ("" if options.data else f" Name your data in {job}."),
        f"  Run it here:   hpcfs run {shlex.quote(str(job))}",
        f"  Or submit it:  sbatch {shlex.quote(str(script))}  (once it has your account)",
    ]
    return Summary({"job": str(job), "script": str(script)}, lines)


def _write(options: Init, job: Path, script: Path) -> None:
    folder = real_path(options.output)
    for path in (job, script):
        if os.path.lexists(path):
            raise InputError(f"{path} exists; move it away, or choose another folder with -o")
    for source in expand(filter(None, [options.data, options.test])):
        if folder.is_relative_to(source.resolve()):
            raise InputError(f"{job} would be inside the data; choose another folder with -o")
    texts = {
        job: _filled(
            "job.toml",
            output='output = "results"',
            train=f"train = {_in_toml(options.data)}" if options.data else None,
            test=f"test = {_in_toml(options.test)}" if options.test else "holdout = 0.2",
        ),
        script: _filled(
            "job.sbatch",
            job=f"job={shlex.quote(str(job.absolute()))}",
            bin=f"bin={shlex.quote(_folder_of_program())}",
        ),
    }
    for path, text in texts.items():
        with replacing(path) as partial:
            partial.write_bytes(text.encode(errors="surrogateescape"))


def _filled(template: str, **lines: str | None) -> str:
    """Return a template, with each line that assigns one of these names replaced."""
    text = (resources.files("hpcfs") / "templates" / template).read_text(encoding="utf-8")
    return re.sub(r"(?m)^(\w+) ?=.*", lambda match: lines.get(match[1]) or match[0], text)


def _in_toml(path: Path) -> str:
    text = str(path if is_example(path) else path.absolute())
    if re.search("[\x7f\ud800-\udfff]", text):
        raise InputError(f"a job file cannot hold the name {text!a}; rename it")
    return json.dumps(text, ensure_ascii=False)


def _folder_of_program() -> str:
    """Return where the `hpcfs` command of this environment is."""
    folders = [sysconfig.get_path("scripts"), sysconfig.get_path("scripts", f"{os.name}_user")]
    return next((folder for folder in folders if Path(folder, "hpcfs").exists()), folders[0])
