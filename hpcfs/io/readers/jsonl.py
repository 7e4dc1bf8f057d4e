"""JSON Lines: one object to a line."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import polars as pl

from hpcfs.core.errors import InputError
from hpcfs.data.names import lookup
from hpcfs.io.readers import dealing, text
from hpcfs.io.readers.dealing import Chunk, Plan, documents_of
from hpcfs.io.readers.request import ROLES, Request, listing
from hpcfs.io.readers.roles import assign_roles
from hpcfs.io.readers.sheets import Sheet, frame_of
from hpcfs.text.documents import Documents

Record = dict[str, Any]

_SAMPLE_PIECES = 16
_SAMPLE_FILES = 16

# Numbers stay the text that the file has, so that labels 1.1 and 1.10 differ.
_DECODER = msgspec.json.Decoder(Record, float_hook=str)


class Lines(NamedTuple):
    """Whole lines of a file, in UTF-8."""

    path: Path
    first: int
    data: bytes

    def records(self) -> list[Record]:
        try:
            return _DECODER.decode_lines(self.data)
        except (ValueError, RecursionError):
            return [_parse_line(line, where) for where, line in self._numbered()]

    def where(self, record: int) -> str:
        """Name the file and line of one of the records."""
        places = [where for where, _ in self._numbered()]
        return places[min(record, len(places) - 1)]

    def _numbered(self) -> Iterator[tuple[str, bytes]]:
        for number, line in enumerate(self.data.split(b"\n"), self.first):
            if line.strip(b" \t\r\x1a"):
                yield f"{self.path}, line {number}", line


def jsonl_plan(paths: Sequence[Path], request: Request) -> Plan | None:
    """Plan to stream files of documents. Return None if their records are rows of a table."""
    reader = _Reader(_encoding(paths, request), {})
    sample = _sheet(paths[0], list(islice(reader.lines(paths[0]), _SAMPLE_PIECES)))
    roles = assign_roles(sample.with_encoding(reader.encoding, request), request)
    if roles.text is None:
        return None
    fields = {role: name for role in ROLES if (name := getattr(roles.reading, role)) is not None}
    # Rows with no label may come first, and those with one beyond the sample.
    fields.setdefault("label", request.inherited.label or "label")
    reader = _Reader(reader.encoding, fields)
    cost = dealing.GUNZIP_COST if text.is_compressed(paths[0]) else 0.0
    sizes = dealing.stored_sizes(paths)
    return Plan(paths, sizes, reader.cut, reader.parse, roles.reading, roles.notes, cost)


def read_jsonl(path: Path, request: Request) -> Sheet:
    """Read a whole file as a table."""
    reader = _Reader(_encoding([path], request), {})
    return _sheet(path, list(reader.lines(path))).with_encoding(reader.encoding, request)


def read_json(path: Path, request: Request) -> Sheet:
    """Read a file that holds one list of objects."""
    data, encoding = text.read_utf8(path, request)
    records = _parse(data, str(path))
    if not isinstance(records, list) or not all(isinstance(item, dict) for item in records):
        raise InputError(f"{path} is not a list of objects; write one object to a line")
    names, frame = _frame(records, path)
    sheet = Sheet(path, names, frame, lambda row: f"{path}, object {row + 1}")
    return sheet.with_encoding(encoding, request)


@dataclass(frozen=True)
class _Reader:
    encoding: str
    fields: dict[str, str]
    """The field that has each role."""

    def lines(self, path: Path) -> Iterator[Lines]:
        for first, data in text.line_runs(path, self.encoding, dealing.CHUNK_BYTES):
            yield Lines(path, first, data)

    def cut(self, path: Path) -> Iterator[Chunk]:
        return (Chunk(len(lines.data), lines) for lines in self.lines(path))

    def parse(self, runs: list[Lines]) -> Documents:
        columns: dict[str, list[str]] = {role: [] for role in self.fields}
        for lines in runs:
            records = lines.records()
            for role, name in self.fields.items():
                values = [record.get(name) for record in records]
                if set(map(type, values)) != {str}:
                    values = [_cell(lines, records, at, role, name) for at in range(len(records))]
                columns[role] += values  # type: ignore[arg-type]
        ids, groups = columns.get("id"), columns.get("group")
        return documents_of(columns["text"], columns["label"], ids, groups)


def _cell(lines: Lines, records: list[Record], at: int, role: str, name: str) -> str:
    """Return one field of a record as text."""
    record = records[at]
    if name not in record:
        place = lookup(name, list(record))
        if place is None and role == "text" and record:
            raise InputError(
                f"{lines.where(at)}: there is no field {name!r}, only {listing(list(record))}; "
                "add it, or name the right one with `text=`"
            )
        name = name if place is None else list(record)[place]
    value = record.get(name)
    if isinstance(value, list | dict):
        raise InputError(
            f"{lines.where(at)}: {name!r} holds a list or an object, and must be one value; "
            f"name another field with `{role}=`"
        )
    return _as_text(value) or ""


def _as_text(value: Any) -> str | None:
    if isinstance(value, bool):
        return "true" if value else "false"
    return None if value is None else str(value)


def _parse_line(line: bytes, where: str) -> Record:
    record = _parse(line, where)
    if not isinstance(record, dict):
        raise InputError(f'{where}: expected an object, such as {{"label": "a", "text": "..."}}')
    return record


def _parse(data: bytes, where: str) -> Any:
    """Parse what msgspec refuses. Python writes NaN, and half an emoji is common in tweets."""
    try:
        return json.loads(
            data.decode().lstrip("\ufeff"),
            parse_float=str,
            parse_int=str,
            parse_constant=lambda name: None if name == "NaN" else name,
            object_pairs_hook=lambda pairs: {_whole(k): _whole(v) for k, v in pairs},
            strict=False,
        )
    except UnicodeDecodeError:
        raise text.not_in(text.UTF8, where) from None
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if error.lineno > 1 else ""
        cause = f"{error.msg.removesuffix(' at')} at {line}column {error.colno}"
        raise InputError(f"{where}: not valid JSON ({cause}); repair or remove it") from None
    except RecursionError:
        raise InputError(f"{where}: the JSON is nested too deeply; flatten it") from None


def _whole(value: Any) -> Any:
    """Replace the lone surrogates of a string, which UTF-8 cannot hold."""
    if not isinstance(value, str) or value.isascii():
        return value
    return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _encoding(paths: Sequence[Path], request: Request) -> str:
    heads = (text.head_of(path, 1 << 20) for path in paths[:_SAMPLE_FILES])
    return text.choose_encoding(heads, paths[0], request)


def _sheet(path: Path, runs: list[Lines]) -> Sheet:
    parts = [lines.records() for lines in runs]
    counts = list(map(len, parts))

    def where(row: int) -> str:
        for lines, count in zip(runs, counts, strict=True):
            if row < count:
                return lines.where(row)
            row -= count
        return str(path)

    names, frame = _frame([record for part in parts for record in part], path)
    return Sheet(path, names, frame, where)


def _frame(records: list[Record], path: Path) -> tuple[list[str], pl.DataFrame]:
    """Return the fields of all records, and a column of text for each."""
    names = list(dict.fromkeys(name for record in records for name in record))
    if not names:
        raise InputError(f"{path} holds no rows")
    if len(names) * len(records) > max(100 * sum(map(len, records)), 1 << 20):
        raise InputError(f"{path}: few objects have the same fields; give each row the same ones")
    columns = []
    for name in names:
        values = [record.get(name) for record in records]
        kinds = set(map(type, values))
        if kinds & {list, dict}:
            nested: list[Any] = [[] if isinstance(value, list | dict) else None for value in values]
            columns.append(pl.Series(nested, dtype=pl.List(pl.String)))
        else:
            cells = values if kinds == {str} else list(map(_as_text, values))
            columns.append(pl.Series(cells, dtype=pl.String))
    return names, frame_of(columns)
