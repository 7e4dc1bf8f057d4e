"""The files that a path, a pattern or a folder stands for."""

import glob
import os
from collections.abc import Iterable
from pathlib import Path

from hpcfs.errors import InputError

EXAMPLE_PREFIX = "example:"

_STRAY_NAMES = {"thumbs.db", "desktop.ini", "__macosx", "icon\r", "@eadir"}


def is_example(path: Path) -> bool:
    return str(path).startswith(EXAMPLE_PREFIX)


def expand(paths: Iterable[Path]) -> list[Path]:
    """Replace each pattern by its matches, in order of name, and refuse what is missing."""
    found: list[Path] = []
    for path in paths:
        matches = [path] if is_example(path) or path.exists() else _matches(path)
        if not matches:
            raise InputError(f"{path}: no such file or folder")
        for match in matches:
            if not (is_example(match) or match.is_file() or match.is_dir()):
                raise InputError(f"{match} is a pipe or a device; save its contents to a file")
        found += matches
    return list(dict.fromkeys(found))


def files_under(folder: Path) -> list[Path]:
    """List a folder's files at any depth, in order of name, without hidden and system files."""
    try:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
        files: list[Path] = []
        for entry in entries:
            if _is_stray(entry.name):
                continue
            if entry.is_dir():
                files += files_under(folder / entry.name)
            elif entry.is_file():
                files.append(folder / entry.name)
    except OSError as error:
        raise InputError(f"cannot read {folder}: {error.strerror}") from None
    return files


def _matches(pattern: Path) -> list[Path]:
    return sorted(map(Path, glob.glob(str(pattern), recursive=True)))  # noqa: PTH207


def _is_stray(name: str) -> bool:
    return name.startswith((".", "~$")) or name.endswith("~") or name.lower() in _STRAY_NAMES
