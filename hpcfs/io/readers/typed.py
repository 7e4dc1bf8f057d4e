"""Formats whose cells have types: Parquet, workbooks and ARFF."""

import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from hpcfs.core.errors import InputError, JobError
from hpcfs.data.names import lookup
from hpcfs.io.readers import text
from hpcfs.io.readers.layout import SAMPLE_ROWS, find_layout, sheet_of
from hpcfs.io.readers.request import Request, find, listing
from hpcfs.io.readers.sheets import Sheet, frame_of, positions, refuse_huge

_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="(?:\w+:)?([A-Z]{1,3})([0-9]{1,9})"')
_ARFF_DATA = re.compile(r"^[ \t]*@data", re.IGNORECASE | re.MULTILINE)
_ARFF_TYPE = re.compile(
    r"""^([ \t]*@attribute)\s+('[^'\n]*'|"[^"\n]*"|[^\s{]+)\s*(?:(integer)\b|(date)\b.*)?""",
    re.IGNORECASE | re.MULTILINE,
)


def read_parquet(path: Path, request: Request) -> Sheet:
    # Polars' own reader aborts the process on some damaged files.
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    with text.opened(path) as file, _refusing(path, "Parquet"):
        data = pa.py_buffer(file.read()) if text.is_compressed(path) else pa.memory_map(str(path))
        parquet = ParquetFile(data, page_checksum_verification=True)
        rows, width = parquet.metadata.num_rows, parquet.metadata.num_columns
        refuse_huge(rows, width, path, path.stat().st_size)
        table = parquet.read(use_threads=False)
        table.validate(full=True)
        names = [name or f"Unnamed: {place}" for place, name in enumerate(table.column_names)]
        frame = pl.DataFrame(table.rename_columns(positions(len(names))))
    coded = (pl.Categorical, pl.Enum)
    nominal = frozenset(place for place, dtype in enumerate(frame.dtypes) if dtype in coded)
    return Sheet(path, names, frame, lambda row: f"{path}, row {row + 1}", nominal=nominal)


def read_workbook(path: Path, request: Request) -> Sheet:
    """Read one sheet of an Excel or OpenDocument workbook."""
    with _refusing(path, "an Excel workbook"):
        rows, learnt, notes = _workbook_rows(path, request)
    top = next((at for at, row in enumerate(rows) if any(cell != "" for cell in row)), 0)
    sample = [[_spelt(cell).strip() for cell in row] for row in rows[top : top + SAMPLE_ROWS]]
    layout = find_layout(sample, path, request)
    layout, start = replace(layout, notes=notes + layout.notes), top + layout.start
    frame = frame_of([_column(cells) for cells in zip(*rows[start:], strict=True)])
    sheet = sheet_of(layout, frame, path, lambda row: f"{path}, row {start + row + 1}", request)
    # A true number in a column with words has just been written out, with a point.
    worded = [at for at, dtype in enumerate(frame.dtypes) if dtype == pl.String]
    has_points = any(
        type(row[at]) is float and row[at] % 1 for row in rows[start:] for at in worded
    )
    return replace(sheet, learnt=learnt, marks=frozenset(["point"] if has_points else []))


def read_arff(path: Path, request: Request) -> Sheet:
    import arff

    data, encoding = text.read_utf8(path, request)
    content = data.decode()
    split = found.start() if (found := _ARFF_DATA.search(content)) else 0
    content = _ARFF_TYPE.sub(_supported_type, content[:split]) + content[split:]
    with _refusing(path, "ARFF"):
        width = len(_ARFF_TYPE.findall(content, 0, split))
        refuse_huge(content.count("\n", split), width, path, len(data))
        parsed = arff.loads(content)
    names = [name for name, _ in parsed["attributes"]]
    kinds = [kind for _, kind in parsed["attributes"]]
    columns = [
        pl.Series(cells, dtype=pl.Float64 if kind in ("NUMERIC", "REAL") else pl.String)
        for kind, cells in zip(kinds, zip(*parsed["data"], strict=True), strict=False)
    ]
    nominal = frozenset(place for place, kind in enumerate(kinds) if isinstance(kind, list))

    def where(row: int) -> str:
        return f"{path}, data row {row + 1}"

    sheet = Sheet(path, names, frame_of(columns), where, nominal=nominal)
    return sheet.with_encoding(encoding, request)


@contextmanager
def _refusing(path: Path, kind: str) -> Iterator[None]:
    """Refuse the file if its library fails on it, as each does in many ways on damaged ones."""
    try:
        yield
    except (InputError, JobError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in a Rust library is not an Exception.
        try:
            cause = str(error).partition("\n")[0][:200].rstrip(".")
        except (TypeError, ValueError):  # liac-arff formats its messages with the bad line in them
            cause = f"at line {getattr(error, 'line', '?')}"
        raise InputError(f"{path} cannot be read as {kind} ({cause}); save it again") from None


def _workbook_rows(
    path: Path, request: Request
) -> tuple[list[list[Any]], dict[str, str], tuple[str, ...]]:
    """Return the cells of one sheet from A1 on, with its name and a note if there are others."""
    from python_calamine import CalamineWorkbook

    with text.opened(path) as file:
        data = file.read()
    if data.startswith(b"PK"):
        _check_archive(data, path)
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    names = book.sheet_names
    wanted, trained = request.given.sheet, request.inherited.sheet
    place = find(wanted, names, "sheet", path, "sheet") if wanted else lookup(trained, names)
    candidates = names if place is None else [names[place]]
    sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in candidates]
    sizes = [sheet.height * sheet.width for sheet in sheets]
    # A cover or a page of notes may come first.
    sheet, *others = (s for s, size in zip(sheets, sizes, strict=True) if 10 * size >= max(sizes))
    if trained and others:
        raise InputError(
            f"{path} lacks the training data's sheet {trained!r}; "
            f"choose one of {listing(names)} with `sheet=`"
        )
    last_row, last_column = sheet.end or (0, 0)
    refuse_huge(last_row + 1, last_column + 1, path, len(data))
    note = f"Sheet: {sheet.name!r}, of {listing(names)}; `sheet=` chooses another."
    rows = sheet.to_python(skip_empty_area=False) if sheet.end else []
    if len(names) == 1:
        return rows, {}, ()
    return rows, {"sheet": sheet.name}, () if wanted else (note,)


def _check_archive(data: bytes, path: Path) -> None:
    """Check each sheet's declared span, as the reader sets memory aside for empty cells too."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.namelist()
        if not any(name.startswith(("xl/", "content.xml")) for name in members):
            raise InputError(f"{path} is an archive and not a workbook; unpack it first")
        if (damaged := archive.testzip()) is not None:
            raise ValueError(f"{damaged} fails its checksum")
        for name in (name for name in members if name.startswith("xl/worksheets/")):
            with archive.open(name) as member:
                found = _DIMENSION.search(member.read(4096))
            letters, rows = (found[1], int(found[2])) if found else (b"", 0)
            width = sum((letter - 64) * 26**at for at, letter in enumerate(reversed(letters)))
            refuse_huge(rows, width, path, len(data))


def _column(cells: Sequence[Any]) -> pl.Series:
    """Return a workbook's column as numbers if it holds nothing else, and otherwise as text."""
    kinds = set(map(type, cells))
    if kinds <= {float, int}:
        return pl.Series(cells, dtype=pl.Float64, strict=False)
    if kinds <= {float, int, str} and not any(cell for cell in cells if type(cell) is str):
        return pl.Series([None if cell == "" else float(cell) for cell in cells], dtype=pl.Float64)
    return pl.Series(list(map(_spelt, cells)), dtype=pl.String)


def _spelt(cell: Any) -> str:
    if isinstance(cell, bool):
        return str(cell).lower()
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _supported_type(declaration: re.Match[str]) -> str:
    """Declare integers as real, which liac-arff would truncate, and dates as strings."""
    keyword, name, integer, date = declaration.groups()
    return f"{keyword} {name} {'real' if integer else 'string' if date else ''}"
