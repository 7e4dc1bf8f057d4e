"""Where a table lies in a grid of cells: below a title, with or without a header."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse, islice
from pathlib import Path
from statistics import mode

import polars as pl

from hpcfs.core.errors import InputError
from hpcfs.data.names import key, shorten
from hpcfs.io.readers.cells import is_missing, is_number
from hpcfs.io.readers.request import ID_NAMES, LABEL_NAMES, TEXT_NAMES, USUAL_NAMES, Request, bare
from hpcfs.io.readers.sheets import Sheet, frame_of, positions

Row = Sequence[str]

SAMPLE_ROWS = 200

_MOST_TITLE_ROWS = 30
_MOST_FOOTER_ROWS = 5
_COLUMNS_TO_JUDGE = 300
_ROWS_TO_JUDGE = 20
"""With fewer rows than this, a value that occurs once is nothing unusual."""
_ORANGE = {"d": "nominal", "discrete": "nominal", "class": "label", "ignore": "ignored"}
_TOTAL = re.compile(r"(grand )?totals?:?|sum|合计|总计", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    start: int
    """The first row of data."""
    header: Row | None
    notes: tuple[str, ...]
    declared: dict[str, str]
    """As for a `Sheet`."""


def find_layout(rows: Sequence[Row], source: Path, request: Request) -> Layout:
    """Find the title and the header among the first rows, whose cells are stripped."""
    filled = [sum(map(bool, row)) for row in rows]
    counts = sorted(filter(None, filled))
    if not counts:
        raise InputError(f"{source} holds no rows")
    full = counts[len(counts) * 3 // 4]
    top = next(at for at, count in enumerate(filled) if count)
    for at in range(top, min(top + _MOST_TITLE_ROWS, len(rows))):
        if filled[at] and not _is_title(rows[at], filled[at], full):
            break
    else:
        at = top
    at = _below_preamble(rows, filled, full) or at
    if declared := _declared_by_orange(rows[at : at + 4]):
        return Layout(at + 3, rows[at], (), declared)
    body = [row for row in rows[at + 1 :] if any(row)]
    header = request.given.header
    if header is None:
        header = _is_header(rows[at], body, source, request)
        if header and request.inherited.header is False:
            header = _is_new_header(rows[at], body, source, request)
    if header and at + 1 == len(rows):
        raise InputError(f"{source} holds a header and no rows; give `header=False` if it is a row")
    if not header:
        # Without a header to end it, only prose or a comment is surely a title and not a row.
        at = next(n for n in range(top, at + 1) if n == at or _may_be_data(rows[n], rows[at]))
    title = f"Left out above the table: {shorten(next(filter(None, rows[top])))}."
    return Layout(at + header, rows[at] if header else None, (title,) if at > top else (), {})


def sheet_of(
    layout: Layout, frame: pl.DataFrame, source: Path, where: Callable[[int], str], request: Request
) -> Sheet:
    """Name the columns of the rows from `layout.start` on, and drop the padding around them."""
    columns = frame.get_columns()
    if layout.header is None:
        kept = _without_margins(columns, request)
        names = positions(len(kept))
    else:
        header = [*layout.header, *[""] * len(columns)][: len(columns)]
        header[:1] = [name.removeprefix("# ") for name in header[:1]]  # as NumPy writes it
        kept = [j for j, name in enumerate(header) if name.strip(",; ") or _has_values(columns[j])]
        names = [header[at] or f"Unnamed: {place}" for place, at in enumerate(kept)]
    if not kept:
        raise InputError(f"{source} holds no rows")
    frame = frame if len(kept) == frame.width else frame_of([columns[at] for at in kept])
    sheet = Sheet(source, names, frame, where, bool(layout.header), layout.declared)
    sheet = replace(sheet, notes=layout.notes + sheet.notes)
    return _without_footer(_without_headers(_without_blank_rows(sheet)))


def _declared_by_orange(rows: Sequence[Row]) -> dict[str, str]:
    """Read the two rows that Orange puts below the header: each column's type, and its role."""
    is_marked = len(rows) == 4 and "class" in rows[2] and "class" not in rows[3]
    if not is_marked or any(map(is_number, rows[1])):
        return {}
    words = [(name, cell) for row in rows[1:3] for name, cell in zip(rows[0], row, strict=False)]
    return {name: _ORANGE[cell] for name, cell in words if cell in _ORANGE}


def _is_title(row: Row, filled: int, full: int) -> bool:
    is_comment = row[0].startswith("#") and filled != full
    return is_comment or (filled == 1 < full) or (filled <= 3 and 2 * filled < full)


def _below_preamble(rows: Sequence[Row], filled: list[int], full: int) -> int | None:
    """Return the first row of the table's own shape, if it is all words and numbers follow."""
    length = mode(len(row) for row in reversed(rows) if any(row))
    shaped = (at for at, row in enumerate(rows) if len(row) == length and filled[at] >= full)
    at = next(shaped, len(rows))
    if at >= min(_MOST_TITLE_ROWS, len(rows) - 1) or not any(map(is_number, rows[at + 1])):
        return None
    return None if any(is_number(c) or is_missing(c) for c in filter(None, rows[at])) else at


def _may_be_data(row: Row, first_full_row: Row) -> bool:
    if not any(row) or row[0].startswith("#") or len(row) != len(first_full_row):
        return False
    return sum(map(bool, row)) > 1 or any(map(is_number, row)) or not row[0]


def _is_expected(first: Row, request: Request) -> bool:
    """Tell whether most cells are names that the options or the training data mention."""
    return 2 * sum(key(cell) in request.expected for cell in first if cell) > sum(map(bool, first))


def _is_header(first: Row, body: Sequence[Row], source: Path, request: Request) -> bool:
    cells = [cell for cell in first if cell]
    if _is_expected(first, request):
        return True
    if len(cells) > 3 and cells == positions(len(cells)):
        return True  # as pandas names columns
    words, numbers, recurring, single = [], 0, 0, []
    for place, cell in enumerate(first[:_COLUMNS_TO_JUDGE]):
        if is_missing(cell) or is_number(cell):
            numbers += is_number(cell)
            continue
        below = [row[place] for row in body if place < len(row)]
        start = list(islice(filterfalse(is_missing, below), _ROWS_TO_JUDGE))
        if 2 * sum(map(is_number, start)) > len(start):
            words.append(cell)
        elif cell in below:
            recurring += 1
        elif len(start) == _ROWS_TO_JUDGE and 4 * len(set(below)) <= len(below):
            single.append(cell)
    usual = {*LABEL_NAMES, *TEXT_NAMES, *ID_NAMES} if numbers else USUAL_NAMES
    is_known = any(bare(cell) in usual or key(cell) in request.expected for cell in first)
    if len(words) > numbers:
        return True
    if recurring > len(single) and not words:
        return False
    if is_known:
        return True
    if not numbers:
        are_short = all(len(cell) <= 30 and len(cell.split()) <= 3 for cell in cells)
        return bool(single or (body and are_short))
    if doubtful := words or ([] if recurring or request.like else single):
        raise InputError(
            f"{source}: the first row has numbers, like data, and {shorten(doubtful[0])}, like a "
            "header; give `header=True` or `header=False`"
        )
    return False


def _is_new_header(first: Row, body: Sequence[Row], source: Path, request: Request) -> bool:
    """Look again at what seems a header, since the training data had none."""
    assert request.like
    seen = {value for values in request.like.categories.values() for value in values.tolist()}
    words = [cell for cell in first if not (is_missing(cell) or is_number(cell))]
    if 2 * sum(word in seen for word in words) > len(words):
        return False
    pairs = zip(first, body[0] if body else (), strict=False)
    is_over_numbers = any(cell in words and is_number(below) for cell, below in pairs)
    is_usual = 2 * sum(bare(word) in USUAL_NAMES for word in words) > len(words)
    if is_over_numbers or is_usual or _is_expected(first, request):
        return True
    raise InputError(
        f"{source}: the first row could be a header, and the training data had none; "
        "give `header=True` or `header=False`"
    )


def _has_values(column: pl.Series) -> bool:
    if column.dtype == pl.String:
        return bool(column.str.contains(r"[^,;\s]").any())
    return column.null_count() < len(column)


def _without_margins(columns: list[pl.Series], request: Request) -> list[int]:
    """Return the columns from the first with a value to the last."""
    start, stop = 0, len(columns)
    # In a few rows for prediction, an empty column may be a feature that is missing.
    like = request.like
    fewest = len(request.training_layout or (like.names if like and not like.vocabulary else ()))
    while stop - start > fewest and not _has_values(columns[stop - 1]):
        stop -= 1
    while stop - start > fewest and not _has_values(columns[start]):
        start += 1
    return list(range(start, stop))


def _blank_rows(frame: pl.DataFrame) -> pl.Series:
    blank = pl.repeat(True, frame.height, eager=True)
    for column in frame:
        is_text = column.dtype == pl.String
        blank &= (column.str.strip_chars() == "").fill_null(True) if is_text else column.is_null()
        if not blank.any():
            break
    return blank


def _without_blank_rows(sheet: Sheet) -> Sheet:
    """Drop rows with no cell. Between the rows of a lone column, they are missing values."""
    blank = _blank_rows(sheet.frame)
    around = blank.cum_min() | blank.cum_min(reverse=True)
    if sheet.frame.width == 1:
        return sheet.without_rows(around)
    if between := (blank & ~around).sum():
        sheet = sheet.noting(f"Blank rows left out: {between:,}.")
    return sheet.without_rows(blank)


def _without_headers(sheet: Sheet) -> Sheet:
    """Drop the repeats of the header that joining files with `cat` leaves."""
    if not sheet.named or sheet.frame.width < 2 or set(sheet.frame.dtypes) != {pl.String}:
        return sheet
    repeats = pl.repeat(True, sheet.frame.height, eager=True)
    for name, column in zip(sheet.names, sheet.frame, strict=True):
        repeats &= (column.str.strip_chars(" \ufeff") == name).fill_null(name.startswith("Unnamed"))
        if not repeats.any():
            return sheet
    return sheet.without_rows(repeats).noting(f"Repeats of the header left out: {repeats.sum():,}.")


def _ends_in_sum(column: pl.Series) -> bool:
    """Tell whether a column's last cell is the sum of the others, give or take its rounding."""
    numbers = column.cast(pl.String).str.replace(",", ".").cast(pl.Float64, strict=False)
    return math.isclose(numbers[-1] or math.nan, numbers.head(-1).sum(), rel_tol=1e-3)


def _without_footer(sheet: Sheet) -> Sheet:
    """Drop last rows that are a total, or a remark in the first column."""
    frame, remark = sheet.frame, None
    if frame.width < 3 or frame.dtypes[0] != pl.String:
        return sheet
    for _ in range(min(_MOST_FOOTER_ROWS, frame.height - 1)):
        first, *rest = ("" if cell is None else str(cell).strip() for cell in frame.row(-1))
        is_remark = " " in first and not any(rest)
        is_total = _TOTAL.fullmatch(first) and (not all(rest) or _ends_in_sum(frame.to_series(-1)))
        if not (is_remark or is_total) or (frame.to_series().head(-1) == first).any():
            break
        frame, remark = frame.head(-1), first
    # Where rows above have only a first cell too, these are documents that lack a label.
    if remark is None or _blank_rows(frame[:, 1:]).any():
        return sheet
    return replace(sheet, frame=frame).noting(f"Left out below the table: {shorten(remark)}.")
