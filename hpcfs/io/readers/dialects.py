"""How a file of text is cut into cells."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Self

from hpcfs.core.errors import InputError
from hpcfs.data.names import key
from hpcfs.io.readers import text
from hpcfs.io.readers.layout import SAMPLE_ROWS
from hpcfs.io.readers.request import USUAL_NAMES, Request

_SEPARATORS = ",\t;|"
_SPELT = {"tab": "\t", "\\t": "\t", "space": " "}
_EXCEL_HINT = re.compile(rb'"?sep=([,;|\t])"?[,;\t]*\r?\n')
_SNIFFED_LINES = 40
_SNIFFED_BYTES = 1 << 15


@dataclass(frozen=True)
class Delimited:
    """A file's text in UTF-8, and its dialect."""

    path: Path
    data: text.Content
    separator: str
    quoted: bool

    @property
    def source(self) -> Path | bytes:
        """The file itself if its text needed no change, and otherwise that text."""
        return self.data if isinstance(self.data, bytes) else self.path

    def lines(self) -> Iterator[str]:
        start = 0
        while start < len(self.data):
            end = self.data.find(b"\n", start) + 1 or len(self.data)
            yield self.data[start:end].decode()
            start = end

    def rows(self, skip: int = 0) -> Iterator[tuple[int, list[str]]]:
        """Yield the rows after `skip` lines, each with the number of its first line."""
        csv.field_size_limit(text.LARGEST_DOCUMENT)
        lines: Iterator[str] = islice(self.lines(), skip, None)
        if self.separator == " ":
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        elif self.quoted:
            after_quote = re.compile(rf'" +(?={re.escape(self.separator)}|\r?$)')
            lines = (after_quote.sub('"', line) if '" ' in line else line for line in lines)
        reader = csv.reader(
            lines,
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=True,
        )
        line = skip + 1
        try:
            for row in reader:
                yield line, row
                line = skip + reader.line_num + 1
        except csv.Error as error:
            if "field limit" in str(error):
                raise text.too_large(f"{self.path}, line {line}") from None
            raise InputError(
                f"{self.path}, line {line}: a quote or a line break is out of place ({error}); "
                'put such a cell in quotes, and write a quote inside it as ""'
            ) from None

    def with_quoting_checked(self, rows: int | None) -> Self:
        """Give up quoting if the first rows, or all, show tab-separated text that has none.

        Many programs write it so, and a message may well begin with a quote.
        """
        try:
            if self.separator == "\t" and self.quoted:
                deque(islice(self.rows(), rows), maxlen=0)
        except InputError:
            return replace(self, quoted=False)
        return self


def with_dialect(path: Path, data: text.Content, request: Request) -> Delimited:
    """Follow `separator=` or Excel's `sep=` line, or else sniff the separator."""
    if b"\n" not in data[: text.SAMPLE_BYTES].rstrip():
        data = bytes(data).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if data[-1:] == b"\x1a":
        data = data[:-1]
    separator = request.given.separator
    if hint := _EXCEL_HINT.match(data):
        separator, data = separator or hint[1].decode(), b"\n" + data[hint.end() :]
    separator = character(separator) or _sniff(data, request)
    if len(separator.encode()) != 1 or separator in '"\r\n':
        raise InputError(f"`separator=` must be one character, tab or space, not {separator!r}")
    return Delimited(path, data, separator, data.find(b'"', 0) >= 0).with_quoting_checked(
        SAMPLE_ROWS + 1
    )


def character(separator: str | None) -> str:
    """Return the character that `separator=` stands for, or "" for none."""
    return _SPELT.get(separator or "", separator or "")


def _sniff(data: text.Content, request: Request) -> str:
    """Return the separator under which the first lines make the most regular table."""
    head = data[: data.find(b"\n", _SNIFFED_BYTES) + 1 or len(data)].decode()
    lines = [line for line in head.splitlines() if line.strip() and not line.startswith("#")]
    lines = lines[:_SNIFFED_LINES] or head.splitlines()
    sample = "\n".join(line[:_SNIFFED_BYTES] for line in lines)
    trained = character(request.inherited.separator)
    known = dict.fromkeys(_SEPARATORS + trained.strip())
    candidates = [separator for separator in known if separator in sample]
    if lines and _is_one_name(lines[0], request) and (request.wants_documents or request.like):
        return "\x1f"
    # The training data's stands if every line has it, but a comma or a space may be in the cells.
    everywhere = {mark for mark in (*known, trained) if all(mark in line for line in lines)}
    if trained and trained in everywhere and (trained not in ", " or len(everywhere) == 1):
        return trained
    spaced = sum(" " in line.strip() and not re.search(r"[;|]|,\D|\D,", line) for line in lines)
    if 2 * spaced > len(lines) and not all("\t" in line for line in lines[len(lines) // 2 :]):
        candidates.append(" ")
    if len(candidates) < 2:
        return candidates[0] if candidates else ","

    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    dialects = [SimpleDialect(separator, '"', "") for separator in candidates]
    if "\t" in candidates:
        dialects.append(SimpleDialect("\t", "", ""))
    scores = ConsistencyDetector().compute_consistency_scores(re.sub(" +", " ", sample), dialects)
    best = {str(dialect.delimiter) for dialect in ConsistencyDetector.get_best_dialects(scores)}
    # A comma is the likeliest of them to be inside the cells.
    return min(best, key="\t;| ,".find)


def _is_one_name(line: str, request: Request) -> bool:
    name = line.strip(' "')
    return key(name) in request.expected or name.lower() in USUAL_NAMES
