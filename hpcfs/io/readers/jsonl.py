"""JSON Lines, with one object to a line, and JSON with one list of objects."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import polars as pl

from hpcfs.core.errors import InputError
from hpcfs.data.names import listing, lookup
from hpcfs.io.readers import dealing, decoding
from hpcfs.io.readers.coded import as_list
from hpcfs.io.readers.dealing import Chunk, Plan
from hpcfs.io.readers.label_cells import columns_as_lists
from hpcfs.io.readers.request import ROLES, Request
from hpcfs.io.readers.roles import Roles
from hpcfs.io.readers.sheets import Sheet, frame_of
from hpcfs.text.documents import Documents

Record = dict[str, Any]

_NESTED = {list, dict}
_SAMPLE_CHUNKS = _SAMPLE_FILES = 16
# Numbers stay the text that the file has, so that labels 1.1 and 1.10 differ.
_DECODER = msgspec.json.Decoder(Record, float_hook=str)


class _Lines(NamedTuple):
    """Whole lines of a file, in UTF-8."""

    path: Path
    first: int
    data: bytes

    def numbered(self) -> Iterator[tuple[str, bytes]]:
        """Yield each line that holds a record, with its file and number."""
        lines = enumerate(self.data.split(b"\n"), self.first)
        return ((f"{self.path}, line {n}", line) for n, line in lines if line.strip(b" \t\r\x1a"))

    def records(self) -> list[Record]:
        try:
            return _DECODER.decode_lines(self.data)
        except (ValueError, RecursionError):
            return [_as_object(_parse(line, where), where) for where, line in self.numbered()]

    def field(self, records: list[Record], name: str, role: str) -> list[Any]:
        """Return one field of each of this block's records, as text."""
        values = [record.get(name) for record in records]
        for at, record in enumerate(records if set(map(type, values)) != {str} else ()):
            if name not in record and (place := lookup(name, [*record])) is not None:
                values[at] = [*record.values()][place]
            elif name not in record and role == "text" and record:
                cause = f"there is no field {name!r}, only {listing([*record])}"
                raise InputError(f"{_where([self], at)}: {cause}; add it, or see `text=`")
            if role == "label" and _is_flat_list(values[at]):
                values[at] = as_list(filter(None, map(_as_text, values[at] or ())))
                continue
            if isinstance(values[at], list | dict):
                cause = f"{name!r} holds a list or an object, and must be one value"
                raise InputError(f"{_where([self], at)}: {cause}; see `{role}=`")
            values[at] = _as_text(values[at]) or ""
        return values


@dataclass(frozen=True)
class _Reader:
    encoding: str
    fields: dict[str, tuple[str, ...]]
    """The fields that have each role."""

    def cut(self, path: Path) -> Iterator[Chunk]:
        for first, data in decoding.line_runs(path, self.encoding, dealing.CHUNK_BYTES):
            yield Chunk(len(data), _Lines(path, first, data))

    def parse(self, blocks: list[_Lines]) -> Documents:
        columns: dict[str, list[str]] = {role: [] for role in self.fields}
        for lines in blocks:
            records = lines.records()
            for role, names in self.fields.items():
                parts = [lines.field(records, name, role) for name in names]
                if role == "label" and parts[1:]:
                    cells = (pl.Series(part, dtype=pl.String) for part in parts)
                    parts = [columns_as_lists(names, cells, len(records), partial(_where, [lines]))]
                columns[role] += map("\n".join, zip(*parts, strict=True)) if parts[1:] else parts[0]
        return dealing.documents_of(**columns)


def jsonl_plan(paths: Sequence[Path], request: Request) -> Plan | None:
    """Plan to stream files of documents. Return None if their records are rows of a table."""
    sample = read_jsonl(paths[0], request, paths[1:_SAMPLE_FILES], _SAMPLE_CHUNKS)
    if not (roles := Roles(sample, request)).text:
        return None
    reading = roles.with_label().reading
    # Rows with no label may come first, and those with one beyond the sample.
    fields: dict[str, tuple[str, ...]] = {"label": request.inherited.label or ("label",)}
    fields |= {role: names for role in ROLES if (names := reading.columns(role))}
    reader = _Reader(sample.learnt.get("encoding", decoding.UTF8), fields)
    cost = dealing.GUNZIP_COST if decoding.is_compressed(paths[0]) else 0.0
    return Plan(paths, reader.cut, reader.parse, reading, roles.notes, cost)


def read_jsonl(
    path: Path, request: Request, others: Sequence[Path] = (), most_chunks: int | None = None
) -> Sheet:
    """Read a file, or its start, as a table. The `others` help to tell its encoding."""
    heads = (decoding.head_of(each, 1 << 20) for each in (path, *others))
    encoding = decoding.choose_encoding(heads, path, request)
    blocks = [chunk.content for chunk in islice(_Reader(encoding, {}).cut(path), most_chunks)]
    records = [record for lines in blocks for record in lines.records()]
    return _sheet(path, records, lambda row: _where(blocks, row)).in_encoding(encoding, request)


def read_json(path: Path, request: Request) -> Sheet:
    data, encoding = decoding.read_utf8(path, request)
    items = _parse(bytes(data), str(path))
    records = [_as_object(item, str(path)) for item in (items if type(items) is list else [items])]
    sheet = _sheet(path, records, lambda row: f"{path}, object {row + 1}")
    return sheet.in_encoding(encoding, request)


def _where(blocks: list[_Lines], record: int) -> str:
    numbered = chain.from_iterable(lines.numbered() for lines in blocks)
    return next(islice(numbered, record, None), (str(blocks[0].path),))[0]


def _as_text(value: Any) -> str | None:
    return None if value is None else str(value).lower() if type(value) is bool else str(value)


def _as_object(value: Any, where: str) -> Record:
    if not isinstance(value, dict):
        raise InputError(f'{where}: expected an object, such as {{"label": "a", "text": "..."}}')
    return value


def _parse(data: bytes, where: str) -> Any:
    """Parse what msgspec refuses. Python writes NaN, and half an emoji is common in tweets."""
    hooks: Any = {"parse_float": str, "parse_int": str}
    hooks["parse_constant"] = lambda name: None if name == "NaN" else name
    hooks["object_pairs_hook"] = lambda pairs: {_whole(k): _whole(v) for k, v in pairs}
    try:
        return json.loads(data.decode().lstrip("\ufeff"), strict=False, **hooks)
    except UnicodeDecodeError:
        raise decoding.not_in(decoding.UTF8, where) from None
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if error.lineno > 1 else ""
        cause = f"{error.msg.removesuffix(' at')} at {line}column {error.colno}"
        raise InputError(f"{where}: not valid JSON ({cause}); repair or remove it") from None
    except RecursionError:
        raise InputError(f"{where}: the JSON is nested too deeply; flatten it") from None


def _whole(value: Any) -> Any:
    """Replace the lone surrogates of strings, which UTF-8 cannot hold."""
    if isinstance(value, list):
        return [*map(_whole, value)]
    if not isinstance(value, str) or value.isascii():
        return value
    return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _is_flat_list(value: Any) -> bool:
    return isinstance(value, list) and _NESTED.isdisjoint(map(type, value))


def _nested(values: list[Any]) -> pl.Series:
    """Return lists of text, where a single value is a list of one. Anything deeper is emptied."""
    lists = [value if value is None or isinstance(value, list) else [value] for value in values]
    if not all(map(_is_flat_list, filter(None, lists))):
        deep: list[Any] = [[] if isinstance(value, list | dict) else None for value in values]
        return pl.Series(deep, dtype=pl.List(pl.List(pl.String)))
    # Polars builds a list of lists one Series at a time, and parses JSON all at once.
    texts = msgspec.json.encode([own and [*map(_as_text, own)] for own in lists]).decode()
    return pl.Series([texts]).str.json_decode(pl.List(pl.List(pl.String)))[0]


def _sheet(path: Path, records: list[Record], where: Callable[[int], str]) -> Sheet:
    """Make a column of text for each field that any record has."""
    names, columns = list(dict.fromkeys(name for record in records for name in record)), []
    if len(names) * len(records) > max(100 * sum(map(len, records)), 1 << 20):
        raise InputError(f"{path}: few objects have the same fields; give each row the same ones")
    for name in names:
        values = [record.get(name) for record in records]
        if (kinds := set(map(type, values))) & _NESTED:
            columns.append(_nested(values))
        else:
            cells = values if kinds == {str} else list(map(_as_text, values))
            columns.append(pl.Series(cells, dtype=pl.String))
    return Sheet(path, names, frame_of(columns), where)
