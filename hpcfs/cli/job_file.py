"""A job file's TOML as checked options, with paths relative to the file."""

import tomllib
from collections.abc import Collection, Sequence
from dataclasses import Field, fields
from os.path import isfile
from pathlib import Path
from typing import Any, get_args, get_origin

from hpcfs.cli.options import WORDS_OR_FILE
from hpcfs.core.errors import InputError, suggestion
from hpcfs.core.options import Options
from hpcfs.io.paths import is_example

TomlTable = dict[str, Any]

_OTHER_SPELLINGS = {"cost": "C"}


def read_job(path: Path, overrides: Sequence[str] = ()) -> TomlTable:
    """Parse a job file, and apply overrides of the form `table.key=value`."""
    try:
        job = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text, as a job file in TOML must be") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    for override in overrides:
        _override(job, override)
    return job


def known_keys(table: Any, known: Collection[str], where: str) -> TomlTable:
    """Return a table with `-` in its keys read as `_`, refusing any key that is not known."""
    if not isinstance(table, dict):
        raise InputError(f"{where} must be one table of keys and values")
    checked = {}
    for key, value in table.items():
        name = _OTHER_SPELLINGS.get(key, key.replace("-", "_"))
        if name not in known:
            raise InputError(f"{where} has no key {key!r}{suggestion(name, known)}")
        checked[name] = value
    return checked


def option_values(table: Any, options: type[Options], folder: Path, where: str) -> TomlTable:
    """Return a table's values in the shapes that `options` declares."""
    declared = {field.name: field for field in fields(options)}
    values = known_keys(table, declared, where)
    return {name: _shaped(value, declared[name], folder) for name, value in values.items()}


def resolved(value: Any, folder: Path) -> Any:
    """Return a path, or each in a list, as seen from the job file's folder."""
    if isinstance(value, list):
        return [resolved(item, folder) for item in value]
    if not isinstance(value, str) or is_example(Path(value)):
        return value
    return folder / Path(value).expanduser()


def _shaped(value: Any, field: Field[Any], folder: Path) -> Any:
    """Let one value stand for a list of one, and a number for a name."""
    takes_list = tuple in _parts(field.type)
    items = value if takes_list and isinstance(value, list) else [value]
    if str in _parts(field.type):
        items = [str(item) if type(item) is int else item for item in items]
    if Path in _parts(field.type):
        items = resolved(items, folder)
    elif field.name in WORDS_OR_FILE and len(items) == 1 and isfile(folder / str(items[0])):  # noqa: PTH113
        items = [str(folder / items[0])]
    return items if takes_list else items[0]


def _parts(hint: Any) -> list[Any]:
    """List every type that a type hint mentions."""
    return [get_origin(hint) or hint, *(part for inner in get_args(hint) for part in _parts(inner))]


def _override(job: TomlTable, override: str) -> None:
    path, equals, text = override.partition("=")
    name, dot, key = path.strip().rpartition(".")
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        value = text
    found = job.setdefault(name, {}) if dot else job
    tables = found if isinstance(found, list) else [found]
    if not equals or not all(isinstance(table, dict) for table in tables):
        raise InputError(f"--set takes TABLE.KEY=VALUE, such as select.k=500, not {override!r}")
    for table in tables:
        table[key] = value
