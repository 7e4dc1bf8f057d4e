"""CSV, TSV, columns aligned with spaces, and lines that start with their label."""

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

from hpcfs.core.arrays import blocks
from hpcfs.core.errors import InputError
from hpcfs.data.names import key
from hpcfs.io.readers import cells, decoding, dialects
from hpcfs.io.readers.layout import SAMPLE_ROWS, Layout, Row, find_layout, sheet_of
from hpcfs.io.readers.request import USUAL_NAMES, Request, bare, is_named_like_an_id
from hpcfs.io.readers.sheets import Sheet, frame_of, positions

_SAMPLE_CELLS = 20_000
_FEWEST_SAMPLE_ROWS = 12


@dataclass(frozen=True)
class _File:
    """A file's text in UTF-8, and its dialect."""

    path: Path
    data: decoding.Content
    separator: str
    quote: str | None

    def lines(self) -> Iterator[str]:
        return (line[0].decode() for line in re.finditer(rb".*\n|.+", self.data))

    def rows(self, skip: int = 0) -> Iterator[tuple[int, list[str]]]:
        """Yield the rows after `skip` lines, stripped, each with the number of its first line."""
        csv.field_size_limit(decoding.LARGEST_DOCUMENT)
        lines: Iterator[str] = islice(self.lines(), skip, None)
        if self.separator == " ":
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        elif self.quote == '"':
            after_quote = re.compile(rf'" +(?={re.escape(self.separator)}|\r?$)')
            lines = (after_quote.sub('"', line) if '" ' in line else line for line in lines)
        dialect: Any = {"delimiter": self.separator, "quotechar": self.quote}
        reader, line = csv.reader(lines, skipinitialspace=True, strict=True, **dialect), skip + 1
        try:
            for row in reader:
                yield line, [cell.strip() for cell in row]
                line = skip + reader.line_num + 1
        except csv.Error as error:
            if "field limit" in str(error):
                raise decoding.too_large(f"{self.path}, line {line}") from None
            raise InputError(
                f"{self.path}, line {line}: a quote or a line break is out of place ({error}); "
                'put such a cell in quotes, and write a quote inside it as ""'
            ) from None


def read_delimited(path: Path, request: Request) -> Sheet:
    """Read a whole file, with the first of the likely quotes under which it is a table."""
    data, encoding = decoding.read_utf8(path, request)
    data, separator = dialects.with_separator(data, request)
    if separator in (dialects.FIRST_SPACE, dialects.WHOLE_LINES):
        sheet = _labelled_lines(path, data, separator == dialects.FIRST_SPACE)
        return sheet.in_encoding(encoding, request)
    refusals = []
    for quote in dialects.likely_quotes(data, separator):
        try:
            sheet = _table(_File(path, data, separator, quote), request)
            return sheet.in_encoding(encoding, request)
        except InputError as error:
            refusals.append(error)
    raise refusals[0]


def _labelled_lines(path: Path, data: decoding.Content, has_labels: bool) -> Sheet:
    """Read lines of a label, a space and a text. As fastText writes them, a label may be absent."""
    lines = pl.Series(str(data, "utf-8").split("\n")).str.strip_chars()
    is_plain = has_labels and data.find(b"__label__", 0) < 0
    start = r"^(\S*)\s*" if is_plain else r"^(?:__label__(\S+(?:\s+__label__\S+)*)\s*)?"
    labels = lines.str.extract(start)
    if labels.str.contains(r"\s").any():
        labels = labels.str.replace_all(r"\s+__label__", " ").str.split(" ")
    frame = frame_of([labels, lines.str.replace(start, "")])
    for row in frame["1"].str.contains("__label__", literal=True).arg_true()[:1]:
        raise InputError(f"{path}, line {row + 1}: put each line's labels at its start")
    learnt = {"separator": dialects.FIRST_SPACE}
    sheet = Sheet(path, ["label", "text"], frame, lambda r: f"{path}, line {r + 1}", learnt=learnt)
    form = "a label and then a text" if has_labels else "a text; see `separator=first-space`"
    return sheet.noting(f"Each line is {form}.").without_rows(lines == "")


def _table(file: _File, request: Request) -> Sheet:
    lines, rows = _sample(file)
    layout = find_layout(rows, file.path, request)
    skip, body = lines[layout.start] - 1, rows[layout.start :]
    layout, width = _with_width(layout, body)
    decimal = _parsers_mark(file, body, request)
    numeric = _plain_numbers(layout, body, width, decimal, request) if decimal else {}
    frame = _parse(file, skip, width, numeric, decimal)
    if frame is None or not _is_regular(frame, file, skip):
        regular = _File(file.path, _regular(file, skip, width), ",", '"')
        frame = _parse(regular, 0, width, numeric, decimal)
        if frame is None:  # a cell below the sample is not a plain number
            frame = _parse(regular, 0, width, {}, decimal)
    if frame is None:
        raise InputError(f"{file.path} cannot be read as a table; save it again as CSV")

    def where(row: int) -> str:
        return f"{file.path}, line {next(islice(file.rows(skip), row, None))[0]}"

    parsed = [column for column in frame if column.dtype == pl.Float64]
    groups = (pl.concat(parsed[some]) for some in blocks(len(parsed), frame.height, _SAMPLE_CELLS))
    has_fractions = any((values != values.floor()).any() for values in groups)
    marks = frozenset([decimal] if decimal and has_fractions else [])
    learnt = {"separator": file.separator if width > 1 else request.inherited.separator}
    return replace(sheet_of(layout, frame, file.path, where, request), learnt=learnt, marks=marks)


def _sample(file: _File) -> tuple[list[int], Sequence[Row]]:
    """Return the first rows, and the line of each."""
    lines, rows, n_cells, filled = [], [], 0, 0
    for line, row in file.rows():
        lines.append(line)
        rows.append(row)
        n_cells, filled = n_cells + len(row), filled + any(row)
        if filled >= SAMPLE_ROWS or (n_cells > _SAMPLE_CELLS and filled >= _FEWEST_SAMPLE_ROWS):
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


def _parsers_mark(file: _File, body: Sequence[Row], request: Request) -> str | None:
    """Return the decimal mark to parse numbers by, or None if only the whole table can tell."""
    sample = pl.Series([cell for row in body for cell in row], dtype=pl.String)
    marks = cells.marks_needed(sample)
    if marks or not sample.str.contains(r"\d[.,]\d").any():
        marks = (marks or {"point"}) | request.trained_marks
    decimal = request.given.decimal or cells.sole(marks)
    if file.data.find(b".", 0) < 0:
        return decimal or "point"  # under which the parser takes only whole numbers
    return None if decimal == "comma" else decimal  # Polars would take 1.234 for a fraction too


def _plain_numbers(
    layout: Layout, body: Sequence[Row], width: int, decimal: str, request: Request
) -> dict[int, str]:
    """Find the features that the parser may read as numbers, and each one's sign for missing.

    Labels, ids and categories must keep their spelling, so any column that may be one is text.
    """
    like, names = request.like, [*(layout.header or positions(width)), *[""] * width]
    if request.wants_documents or (like and not (layout.header and like.named)):
        return {}
    kept = request.mentioned | ({key(like.names[j]) for j in like.categories} if like else set())
    found, pattern = {}, cells.plain_number(decimal)
    columns = zip(*(row for row in body if len(row) == width), strict=True)
    filled = [(place, values) for place, values in enumerate(map(set, columns)) if any(values)]
    for place, values in filled[:-1] if len(filled) > 3 else ():
        name = names[place]
        is_kept = not kept.isdisjoint((key(name), str(place), str(place - width)))
        if name and not (is_kept or is_named_like_an_id(name, place) or bare(name) in USUAL_NAMES):
            others = {cell for cell in values if cell and not pattern.fullmatch(cell)}
            if len(others) < 2 and all(map(cells.is_missing, others)):
                found[place] = others.pop() if others else "?"
    return found


def _parse(
    file: _File, skip: int, width: int, numeric: dict[int, str], decimal: str | None
) -> pl.DataFrame | None:
    """Parse the rows with Polars. Return None if it refuses them."""
    schema: Any = {str(at): pl.Float64 if at in numeric else pl.String for at in range(width)}
    signs = {str(at): sign for at, sign in numeric.items()} or None
    source = file.data if isinstance(file.data, bytes) else file.path
    dialect: Any = {"separator": file.separator, "quote_char": file.quote, "skip_lines": skip}
    dialect |= {"schema": schema, "null_values": signs, "decimal_comma": decimal == "comma"}
    if file.separator == " " or file.quote == "'":
        return None
    try:
        return pl.read_csv(source, glob=False, has_header=False, **dialect)
    except pl.exceptions.PolarsError:
        return None


def _is_regular(frame: pl.DataFrame, file: _File, skip: int) -> bool:
    """Look for what Polars passes over: a quote that follows a space, and a short row."""
    words = [column for column in frame if column.dtype == pl.String] if file.quote else []
    if any(column.str.contains(r'^ +"').any() for column in words):
        return False
    if not frame.to_series(-1).null_count():
        return True
    between = decoding.count(file.data, file.separator)
    between -= "".join(islice(file.lines(), skip)).count(file.separator)
    between -= sum(int(c.str.count_matches(file.separator, literal=True).sum()) for c in words)
    end = file.data[-100:]
    blank_at_end = max(end.count(b"\n", len(end.rstrip(b"\r\n"))) - 1, 0)
    return between == (frame.height - blank_at_end) * (frame.width - 1)


def _regular(file: _File, skip: int, width: int) -> bytes:
    """Write the rows again as plain CSV, and refuse the first that has the wrong length."""
    writer, remark = csv.writer(out := io.StringIO()), None
    for line, row in file.rows(skip):
        is_comment = len(row) != width and re.match(r"#(\s|#|$)", row[0] if row else "")
        if any(row) and not is_comment:
            # A remark may end the table, but is a short row if anything else follows it.
            is_remark = len(row) == 1 < width - 1 and " " in row[0]
            if not is_remark and (remark or len(row) < width or any(row[width:])):
                at, count = remark or (line, len(row))
                other = "`separator=` if the cells are split wrongly"
                if file.separator == " ":
                    other = "`separator=first-space` if each line is a label and then a text"
                raise InputError(
                    f"{file.path}, line {at}: expected {width} cells and found {count}; "
                    f"repair the line, or give {other}"
                )
            remark = remark or ((line, 1) if is_remark else None)
        writer.writerow([""] * width if is_comment else (row + [""] * width)[:width])
    return out.getvalue().encode()
