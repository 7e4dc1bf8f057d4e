"""Which format a file is in, by its content."""

import re
from pathlib import Path

from hpcfs.core.errors import InputError
from hpcfs.io.readers import text
from hpcfs.io.readers.delimited import read_delimited
from hpcfs.io.readers.jsonl import read_json, read_jsonl
from hpcfs.io.readers.request import Request
from hpcfs.io.readers.sheets import Sheet
from hpcfs.io.readers.typed import read_arff, read_parquet, read_workbook

_READERS = {
    "parquet": read_parquet,
    "workbook": read_workbook,
    "arff": read_arff,
    "jsonl": read_jsonl,
    "json": read_json,
    "delimited": read_delimited,
}
_MAGIC = {b"PAR1": "parquet", b"PK\x03\x04": "workbook", b"\xd0\xcf\x11\xe0": "workbook"}
_OPENINGS = {
    "arff": re.compile(r"(?:\s*+%.*+)*+\s*+@relation\s", re.IGNORECASE),
    "jsonl": re.compile(r'\s*\{\s*["}]'),
    "json": re.compile(r"\s*\[\s*\{"),
}
_SUFFIXES = {
    ".parquet": "parquet",
    ".xlsx": "workbook",
    ".arff": "arff",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
}
"""These decide only where the content does not, so that a damaged file gets the right message."""
_CONTROL = re.compile("[\x01-\x08\x0e-\x19]")


def sheet_format(path: Path) -> str:
    head = text.head_of(path)
    if head[:4] in _MAGIC:
        return _MAGIC[head[:4]]
    start = head.decode(text.marked_encoding(head) or "latin-1", "replace")
    if not start.strip():
        raise InputError(f"{path} is empty")
    letters = start.replace("\0", "")
    for name, opening in _OPENINGS.items():
        if opening.match(letters):
            return name
    for suffix in path.suffixes[-2:]:
        if suffix.lower() in _SUFFIXES:
            return _SUFFIXES[suffix.lower()]
    if not letters or len(_CONTROL.findall(start)) > len(start) / 50 or head.startswith(b"%PDF"):
        raise InputError(
            f"{path} is damaged, or in no format that hpcfs reads; "
            "save it as CSV, JSON Lines, Parquet or .h5ad"
        )
    return "delimited"


def read_sheet(path: Path, request: Request, first: Sheet | None = None) -> Sheet:
    """Read a whole file. `first` is the first file of the same source, which it must match."""
    if first:
        request = request.following(first.names if first.named else None)
    sheet = _READERS[sheet_format(path)](path, request)
    return sheet.in_order_of(first) if first else sheet
