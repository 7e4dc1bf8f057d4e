"""The files that a path, a pattern or a folder stands for."""

import errno
import glob
import os
import re
import zlib
from collections.abc import Iterable
from pathlib import Path

from hpcfs.core.errors import InputError

EXAMPLE_PREFIX = "example:"

_LONGEST_NAME = 255
"""In bytes."""
_STRAY_NAMES = {"thumbs.db", "desktop.ini", "__macosx", "icon\r", "@eadir"}


def is_example(path: Path) -> bool:
    return str(path).startswith(EXAMPLE_PREFIX)


def real_path(path: Path) -> Path:
    """Follow a path's links. It need not exist, but is refused if it never could."""
    if "\0" in str(path):
        raise InputError(f"{str(path)!r}: a name cannot hold a NUL character; remove it")
    real = Path(os.path.realpath(path))
    if any(len(os.fsencode(name)) > _LONGEST_NAME for name in real.parts):
        raise InputError(f"{path}: a name may have at most {_LONGEST_NAME} bytes; shorten it")
    try:
        path.stat()
    except (FileNotFoundError, NotADirectoryError):
        pass
    except OSError as error:
        if error.errno == errno.ELOOP:
            raise _loop(path) from None
        raise InputError(f"{path}: {error.strerror}") from None
    return real


def shortened(name: str, room: int) -> str:
    """Cut a name if it leaves no room for so many more bytes. A checksum keeps it distinct."""
    whole = os.fsencode(name)
    if len(whole) + room <= _LONGEST_NAME:
        return name
    checksum = f"~{zlib.crc32(whole):08x}"
    start = whole[: _LONGEST_NAME - room - len(checksum)].decode(errors="ignore")
    return os.fsdecode(start.encode()) + checksum


def expand(paths: Iterable[Path]) -> list[Path]:
    """Replace each pattern by its matches, in order of name, and refuse what is missing."""
    found: list[Path] = []
    for path in paths:
        matches = [path] if is_example(path) or os.path.lexists(path) else _matches(path)
        for match in matches or [path]:
            if is_example(match) or os.path.isfile(match) or os.path.isdir(match):  # noqa: PTH112, PTH113
                continue
            real_path(match)  # for its refusals
            if not match.exists():
                raise InputError(f"{match}: no such file or folder")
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
            if entry.is_symlink():
                _refuse_loop(folder / entry.name)
            if entry.is_dir():
                files += files_under(folder / entry.name)
            elif entry.is_file():
                files.append(folder / entry.name)
    except OSError as error:
        raise InputError(f"cannot read {folder}: {error.strerror}") from None
    return files


def mulan_files(path: Path) -> list[Path]:
    """Return the XML files that may list an ARFF file's labels: `x.xml` for `x-train.arff` too."""
    if ".arff" not in path.name.lower():
        return []
    stems = [path.name[: end.start()] for end in re.finditer(r"[\W_]", path.name)]
    files = (path.with_name(f"{stem}.xml") for stem in reversed(stems))
    return [file for file in files if file.is_file()]


def _refuse_loop(link: Path) -> None:
    """Refuse a link that leads to itself, or back to a folder that it is in."""
    above = Path(os.path.normpath(link.absolute())).parents
    if real_path(link).is_dir() and any(map(link.samefile, above)):
        raise _loop(link)


def _loop(path: Path) -> InputError:
    return InputError(f"{path}: symbolic links form a loop; remove or repair the link")


def _matches(pattern: Path) -> list[Path]:
    if "**" in pattern.parts:  # which would go round a loop, and match each file many times
        folders = Path(*pattern.parts[: pattern.parts.index("**") + 1])
        for folder in map(Path, glob.iglob(f"{folders}/", recursive=True)):  # noqa: PTH207
            if folder.is_symlink():
                _refuse_loop(folder)
    return sorted(map(Path, glob.glob(str(pattern), recursive=True)))  # noqa: PTH207


def _is_stray(name: str) -> bool:
    return name.startswith((".", "~$")) or name.endswith("~") or name.lower() in _STRAY_NAMES
