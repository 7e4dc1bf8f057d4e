"""CSV, TSV and columns aligned with spaces."""

import csv
import io
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from hpcfs.core.errors import InputError
from hpcfs.data.names import key
from hpcfs.io.readers import numbers, text
from hpcfs.io.readers.dialects import Delimited, character, with_dialect
from hpcfs.io.readers.layout import SAMPLE_ROWS, Layout, Row, find_layout, sheet_of
from hpcfs.io.readers.request import (
    LIKELY_TEXT_NAMES,
    TEXT_NAMES,
    USUAL_NAMES,
    Decimal,
    Request,
    bare,
    is_named_like_an_id,
    usual,
)
from hpcfs.io.readers.sheets import Sheet, positions

_SAMPLE_CELLS = 20_000
_FEWEST_SAMPLE_ROWS = 12


def read_delimited(path: Path, request: Request) -> Sheet:
    """Read a whole file."""
    data, encoding = text.map_utf8(path, request)
    file = with_dialect(path, data, request)
    lines, rows = _sample(file)
    layout = find_layout(rows, path, request)
    if layout.start == len(rows):
        raise InputError(f"{path} holds a header and no rows; give `header=False` if it is a row")
    skip, body = lines[layout.start] - 1, rows[layout.start :]
    layout, width = _with_width(layout, body)
    decimal = _decimal_mark(body, request)
    if data.find(b".", 0) < 0:
        decimal = decimal or "point"  # under which the parser takes only whole numbers
    elif decimal == "comma":
        decimal = None  # Polars would take the point of 1.234 for a decimal mark too
    numeric = _plain_numbers(layout, body, width, decimal, request)
    frame = _parse(file, skip, width, numeric, decimal)
    if frame is None or not _is_regular(frame, file, skip):
        file = file.with_quoting_checked(None)
        regular = Delimited(path, _regular(file, skip, width), ",", quoted=True)
        frame = _parse(regular, 0, width, numeric, decimal)
        if frame is None:  # a cell below the sample is not a plain number
            frame = _parse(regular, 0, width, {}, decimal)
    if frame is None:
        raise InputError(f"{path} cannot be read as a table; save it again as CSV")

    def where(row: int) -> str:
        line, _ = next(islice(file.rows(skip), row, None))
        return f"{path}, line {line}"

    parsed = (column for column in frame if column.dtype == pl.Float64)
    marks = [decimal] if decimal and any((c != c.floor()).any() for c in parsed) else []
    separator = file.separator if width > 1 else character(request.inherited.separator)
    sheet = sheet_of(layout, frame, path, where, request)
    sheet = replace(sheet, learnt={"separator": separator}, marks=frozenset(marks))
    return sheet.with_encoding(encoding, request)


def _sample(file: Delimited) -> tuple[list[int], list[Row]]:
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


def _decimal_mark(body: Sequence[Row], request: Request) -> Decimal | None:
    """Return the mark of the sample's numbers, or None if only the whole table can tell."""
    if request.given.decimal:
        return request.given.decimal
    cells = pl.Series([cell for row in body for cell in row], dtype=pl.String)
    marks = numbers.evidence(cells)
    if not marks and cells.str.contains(r"\d[.,]\d").any():
        return None
    return numbers.sole((marks or {"point"}) | request.trained_marks)


def _plain_numbers(
    layout: Layout,
    body: Sequence[Row],
    width: int,
    decimal: Decimal | None,
    request: Request,
) -> dict[int, str]:
    """Find the features that the parser may read as numbers, and each one's sign for missing.

    Labels, ids and categories must keep their spelling, so any column that may be one is text.
    """
    if decimal is None or (request.like and not (layout.header and request.like.named)):
        return {}
    names = [*(layout.header or positions(width)), *[""] * width][:width]
    rows = [row for row in body if len(row) == width]
    spelt = request.mentioned
    if like := request.like:
        spelt = spelt | {key(like.names[j]) for j in like.categories}
    found: dict[int, str] = {}
    is_last = True
    for place, cells in reversed(list(enumerate(map(set, zip(*rows, strict=True))))):
        name = names[place]
        is_spelt = not spelt.isdisjoint((key(name), str(place), str(place - width)))
        if is_spelt or not name or is_named_like_an_id(name, place) or not any(cells):
            continue
        others = {cell for cell in cells if cell and not numbers.is_plain(cell, decimal)}
        is_plain = len(others) < 2 and all(map(numbers.is_missing, others))
        if is_plain and not is_last and bare(name) not in USUAL_NAMES:
            found[place] = others.pop() if others else "?"
        is_last = False
    if (
        len(found) < 3
        or request.given.text
        or usual(TEXT_NAMES + LIKELY_TEXT_NAMES, names, range(width))
    ):
        return {}  # beside documents, any column may turn out to be the label
    # Positions are counted without the empty columns, so these may not be the ones that are meant.
    has_margin = not all(names) or not all(map(any, zip(*rows, strict=True)))
    return {} if has_margin and any(name.lstrip("-").isdigit() for name in spelt) else found


def _parse(
    file: Delimited,
    skip: int,
    width: int,
    numeric: dict[int, str],
    decimal: Decimal | None,
) -> pl.DataFrame | None:
    """Parse the rows with Polars. Return None if it refuses them."""
    if file.separator == " ":
        return None
    schema: Any = {str(at): pl.Float64 if at in numeric else pl.String for at in range(width)}
    try:
        return pl.read_csv(
            file.source,
            glob=False,
            has_header=False,
            separator=file.separator,
            quote_char='"' if file.quoted else None,
            skip_lines=skip,
            schema=schema,
            null_values={str(at): sign for at, sign in numeric.items()} or None,
            decimal_comma=decimal == "comma",
        )
    except pl.exceptions.PolarsError:
        return None


def _is_regular(frame: pl.DataFrame, file: Delimited, skip: int) -> bool:
    """Look for what Polars passes over: a quote that follows a space, and a short row."""
    words = [column for column in frame if column.dtype == pl.String] if file.quoted else []
    if any(column.str.contains(r'^ +"').any() for column in words):
        return False
    if not frame.to_series(-1).null_count():
        return True
    between = np.count_nonzero(np.frombuffer(file.data, np.uint8) == ord(file.separator))
    between -= "".join(islice(file.lines(), skip)).count(file.separator)
    between -= sum(int(c.str.count_matches(file.separator, literal=True).sum()) for c in words)
    end = file.data[-100:]
    blank_at_end = max(end.count(b"\n", len(end.rstrip(b"\r\n"))) - 1, 0)
    return int(between) == (frame.height - blank_at_end) * (frame.width - 1)


def _regular(file: Delimited, skip: int, width: int) -> bytes:
    """Write the rows again as plain CSV, and refuse the first that has the wrong length."""
    out = io.StringIO()
    writer = csv.writer(out)
    remark = None
    for line, row in file.rows(skip):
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
                    "repair the line, or give `separator=` if the cells are split wrongly"
                )
            remark = remark or ((line, 1) if is_remark else None)
        writer.writerow(cells[:width] + [""] * (width - len(cells)))
    return out.getvalue().encode()
