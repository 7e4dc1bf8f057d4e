"""CSV, TSV and columns aligned with spaces."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from hpcfs.errors import InputError
from hpcfs.io.sources import numbers, text
from hpcfs.io.sources.layout import SAMPLE_ROWS, Layout, Row, find_layout, sheet_of
from hpcfs.io.sources.request import USUAL_NAMES, Request, bare, is_named_like_an_id, key
from hpcfs.io.sources.sheets import Sheet, positions

_SEPARATORS = ",\t;|"
_SPELT = {"tab": "\t", "\\t": "\t", "space": " "}
_EXCEL_HINT = re.compile(rb'"?sep=([,;|\t])"?[,;\t]*\r?\n')
_SNIFFED_LINES = 40
_SNIFFED_BYTES = 1 << 15
_SAMPLE_CELLS = 20_000
_FEWEST_SAMPLE_ROWS = 12


@dataclass(frozen=True)
class _File:
    path: Path
    data: bytes
    separator: str
    quoted: bool = True

    def rows(self, skip: int = 0, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        """Yield the rows after `skip` lines, each with the number of its first line."""
        csv.field_size_limit(text.LARGEST_DOCUMENT)
        file = io.TextIOWrapper(io.BytesIO(self.data), text.UTF8, newline="\n")
        lines: Iterator[str] = islice(file, skip, None)
        if self.separator == " ":
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        reader = csv.reader(
            lines,
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=strict,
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


def read_delimited(path: Path, request: Request) -> Sheet:
    """Read a whole file."""
    data, notes = text.read_utf8(path, request)
    file = _with_dialect(path, data, request)
    lines, rows = _sample(file)
    layout = find_layout(rows, path, request)
    if layout.start == len(rows):
        raise InputError(f"{path} holds a header and no rows; give --no-header if it is a row")
    skip, body = lines[layout.start] - 1, rows[layout.start :]
    layout, width = _with_width(layout, body)
    decimal = _decimal_mark(body, request)
    numeric = _plain_numbers(layout, body, width, decimal, request)
    frame = _parse(file, skip, width, numeric, decimal)
    if frame is None:
        regular = replace(file, data=_regular(file, skip, width), separator=",", quoted=True)
        frame = _parse(regular, 0, width, numeric, decimal, checked=True)
        if frame is None:
            frame = _parse(regular, 0, width, {}, decimal, checked=True)
    if frame is None:
        raise InputError(f"{path} cannot be read as a table; save it again as CSV")

    def where(row: int) -> str:
        line, _ = next(islice(file.rows(skip), row, None))
        return f"{path}, line {line}"

    return sheet_of(replace(layout, notes=notes + layout.notes), frame, path, where, request)


def _with_dialect(path: Path, data: bytes, request: Request) -> _File:
    if b"\n" not in data[: text.SAMPLE_BYTES].rstrip():
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if data.endswith(b"\x1a"):
        data = data[:-1]
    separator = request.given.separator
    if hint := _EXCEL_HINT.match(data):
        separator, data = separator or hint[1].decode(), b"\n" + data[hint.end() :]
    separator = _SPELT.get(separator or "", separator) or _sniff(path, data, request)
    if len(separator.encode()) != 1 or separator in '"\r\n':
        raise InputError(f"--separator must be one character, tab or space, not {separator!r}")
    file = _File(path, data, separator)
    if separator == "\t" and b'"' in data:
        # Tab-separated text often has no quoting, and a message may well begin with a quote.
        try:
            for _ in file.rows(strict=True):
                pass
        except InputError:
            return replace(file, quoted=False)
    return file


def _sniff(path: Path, data: bytes, request: Request) -> str:
    """Return the separator under which the first lines make the most regular table."""
    head = data[: data.find(b"\n", _SNIFFED_BYTES) + 1 or len(data)].decode()
    lines = [line for line in head.splitlines() if line.strip() and not line.startswith("#")]
    lines = lines[:_SNIFFED_LINES] or head.splitlines()
    sample = "\n".join(line[:_SNIFFED_BYTES] for line in lines)
    candidates = [separator for separator in _SEPARATORS if separator in sample]
    if lines and _is_one_name(lines[0], request) and request.wants_documents:
        return "\x1f"
    spaced = sum(" " in line.strip() and not re.search("[,;|]", line) for line in lines)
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
    best = {dialect.delimiter for dialect in ConsistencyDetector.get_best_dialects(scores)}
    # A comma is the likeliest of them to be inside the cells.
    return min(best, key="\t;|, ".index)


def _is_one_name(line: str, request: Request) -> bool:
    name = line.strip(' "')
    return key(name) in request.expected or name.lower() in USUAL_NAMES


def _sample(file: _File) -> tuple[list[int], list[Row]]:
    lines: list[int] = []
    rows: list[Row] = []
    cells = filled = 0
    for line, row in file.rows():
        lines.append(line)
        rows.append([cell.strip() for cell in row])
        cells, filled = cells + len(row), filled + any(rows[-1])
        if filled >= SAMPLE_ROWS or (cells > _SAMPLE_CELLS and filled >= _FEWEST_SAMPLE_ROWS):
            break
    return lines, rows


def _with_width(layout: Layout, body: Sequence[Row]) -> tuple[Layout, int]:
    """Return the number of cells in a row, allowing for R's header, which omits the row names."""
    rows = [row for row in body if any(row)] or [[""]]
    width = Counter(map(len, rows)).most_common(1)[0][0]
    if layout.header is None:
        return layout, width
    header = list(layout.header)
    while len(header) > width and not header[-1]:
        header.pop()
    is_one_longer = all(len(row) == len(header) + 1 for row in rows)
    if is_one_longer and any(row[-1] for row in rows) and len({r[0] for r in rows}) == len(rows):
        header.insert(0, "")
    is_padded = width > len(header) and not any(any(row[len(header) :]) for row in rows)
    return replace(layout, header=header), width if is_padded else len(header)


def _decimal_mark(body: Sequence[Row], request: Request) -> numbers.Decimal | None:
    """Return the mark of the sample's numbers, or None if only the whole table can tell."""
    if request.given.decimal:
        return request.given.decimal
    cells = pl.Series([cell for row in body for cell in row], dtype=pl.String)
    marks = numbers.evidence(cells)
    return numbers.sole(marks) if marks or cells.str.contains(r"\d,\d").any() else "point"


def _plain_numbers(
    layout: Layout,
    body: Sequence[Row],
    width: int,
    decimal: numbers.Decimal | None,
    request: Request,
) -> dict[int, str]:
    """Find the features that the parser may read as numbers, and each one's sign for missing.

    Labels, ids and categories must keep their spelling, so any column that may be one is text.
    """
    if decimal is None or (request.like and not (layout.header and request.like.named)):
        return {}
    names = [*(layout.header or positions(width)), *[""] * width][:width]
    rows = [row for row in body if len(row) == width]
    like = request.like
    spelt = request.mentioned | {key(like.names[j]) for j in like.categories} if like else None
    spelt = spelt or request.mentioned
    found: dict[int, str] = {}
    is_last = True
    for place, cells in reversed(list(enumerate(map(set, zip(*rows, strict=True))))):
        name = names[place]
        is_spelt = not spelt.isdisjoint((key(name), str(place), str(place - width)))
        if is_spelt or not name or is_named_like_an_id(name) or not any(cells):
            continue
        others = {cell for cell in cells if cell and not numbers.is_plain(cell, decimal)}
        is_plain = len(others) < 2 and all(map(numbers.is_missing, others))
        if is_plain and not is_last and bare(name) not in USUAL_NAMES:
            found[place] = others.pop() if others else "?"
        is_last = False
    # Positions are counted without the empty columns, so these may not be the ones that are meant.
    has_margin = not all(names) or not all(map(any, zip(*rows, strict=True)))
    return {} if has_margin and any(name.lstrip("-").isdigit() for name in spelt) else found


def _parse(
    file: _File,
    skip: int,
    width: int,
    numeric: dict[int, str],
    decimal: numbers.Decimal | None,
    checked: bool = False,
) -> pl.DataFrame | None:
    """Parse the rows with Polars. Return None if they are not all regular."""
    if file.separator == " ":
        return None
    schema: Any = {str(at): pl.Float64 if at in numeric else pl.String for at in range(width)}
    try:
        frame = pl.read_csv(
            file.data,
            has_header=False,
            separator=file.separator,
            quote_char='"' if file.quoted and b'"' in file.data else None,
            skip_lines=skip,
            schema=schema,
            null_values={str(at): sign for at, sign in numeric.items()} or None,
            decimal_comma=decimal == "comma",
        )
    except pl.exceptions.PolarsError:
        return None
    return frame if checked or _is_regular(frame, file) else None


def _is_regular(frame: pl.DataFrame, file: _File) -> bool:
    """Look for what Polars passes over: a short row, and a quote that follows a space."""
    if file.quoted and b'"' in file.data and f'{file.separator} "'.encode() in file.data:
        return False
    last = frame.to_series(-1)
    if not last.null_count():
        return True
    return all(cell is None for row in frame.filter(last.is_null()).iter_rows() for cell in row)


def _regular(file: _File, skip: int, width: int) -> bytes:
    """Write the rows again as plain CSV, and refuse the first that has the wrong length."""
    out = io.StringIO()
    writer = csv.writer(out)
    remark = None
    for line, row in file.rows(skip, strict=file.separator == "," or _ends_in_quotes(file)):
        cells = [cell.strip() for cell in row]
        is_remark = len(cells) == 1 < width - 1 and " " in cells[0]
        if cells and len(cells) != width and cells[0].startswith("#"):
            cells = []
        if any(cells):
            is_ragged = (len(cells) < width or any(cells[width:])) and not is_remark
            if is_ragged or (remark and not is_remark):
                line, count = remark or (line, len(cells))
                raise InputError(
                    f"{file.path}, line {line}: expected {width} cells and found {count}; "
                    "repair the line, or give --separator if the cells are split wrongly"
                )
            remark = remark or ((line, 1) if is_remark else None)
        writer.writerow(cells[:width] + [""] * (width - len(cells)))
    return out.getvalue().encode()


def _ends_in_quotes(file: _File) -> bool:
    return file.data.count(b'"') % 2 == 1
