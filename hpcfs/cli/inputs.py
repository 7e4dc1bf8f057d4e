"""The files that a step reads, and the refusal of an output that would replace one."""

import os
from pathlib import Path
from typing import NamedTuple

from hpcfs.cli.options import Command, FileCommand, Update
from hpcfs.core.errors import InputError
from hpcfs.io.paths import expand, files_under, is_example, mulan_files, real_path


class Inputs(NamedTuple):
    files: list[Path]
    names: tuple[str, ...]
    """What the files are called, which matters since a name can be a label, or tell a format."""


def find_inputs(options: Command) -> Inputs:
    """List every file behind a command's paths, patterns and folders."""
    files, names = [], []
    for option, paths in options.input_paths().items():
        found = expand(paths)
        if len({path.parent for path in found}) > 1:
            names += [path.absolute().parent.name for path in found]
        for path in found:
            inside = files_under(path) if path.is_dir() else []
            files += inside if path.is_dir() or is_example(path) else [path, *mulan_files(path)]
            names += [option, path.name, *(str(file.relative_to(path)) for file in inside)]
    return Inputs(files, tuple(map(ascii, names)))


def check_output(options: FileCommand, inputs: Inputs) -> None:
    """Refuse, before any long work, an output that can't be written or that is an input."""
    output, real = options.output, real_path(options.output)
    if output.exists() and not output.is_file():
        raise InputError(f"the output {output} is a folder or a device; give a file's name")
    in_place = options.reduct if isinstance(options, Update) else None
    if output.exists() and any(output.samefile(f) for f in inputs.files if f != in_place):
        raise InputError(f"the output {output} is also an input; choose another name")
    folder = next(parent for parent in real.parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"cannot write {output}: {folder} is not a writable folder")
    options.check_suffix()
