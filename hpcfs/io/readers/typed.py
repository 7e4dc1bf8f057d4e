"""Binary formats whose cells have types: Parquet and workbooks."""

import io
import json
import re
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from hpcfs.core.errors import InputError
from hpcfs.data.names import listing, lookup
from hpcfs.io.readers.decoding import is_compressed, opened, refusing
from hpcfs.io.readers.layout import SAMPLE_ROWS, find_layout, sheet_of
from hpcfs.io.readers.request import Request, find
from hpcfs.io.readers.sheets import Sheet, frame_of, refuse_huge

_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="(?:\w+:)?([A-Z]{1,3})([0-9]{1,9})"')


def read_parquet(path: Path, _: Request) -> Sheet:
    # Polars' own reader aborts the process on some damaged files.
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    with opened(path) as file, refusing(path, "Parquet"):
        data = pa.py_buffer(file.read()) if is_compressed(path) else pa.memory_map(str(path))
        parquet = ParquetFile(data, page_checksum_verification=True)
        refuse_huge(parquet.metadata.num_rows, parquet.metadata.num_columns, path)
        table = parquet.read(use_threads=False)
        table.validate(full=True)
        about = json.loads((table.schema.metadata or {}).get(b"huggingface", "{}"))
        kinds = about.get("info", {}).get("features", {})
        names = [name or f"Unnamed: {place}" for place, name in enumerate(table.column_names)]
        frame = frame_of([*map(_from_arrow, table.columns, map(kinds.get, names))])
    dtypes = zip(names, frame.dtypes, strict=True)
    declared = {name: "nominal" for name, dtype in dtypes if dtype in (pl.Categorical, pl.Enum)}
    return Sheet(path, names, frame, lambda row: f"{path}, row {row + 1}", declared=declared)


def _from_arrow(cells: Any, kind: Any) -> pl.Series:
    """Return a column as numbers or text. `kind` is what Hugging Face says of it, if anything."""
    if "arrow.uuid" in str(cells.type):
        return pl.Series([cell and str(cell) for cell in cells.to_pylist()], dtype=pl.String)
    cells = cells.cast(getattr(cells.type, "storage_type", cells.type))
    column = pl.Series(cells.cast("float64") if str(cells.type).startswith("decimal") else cells)
    if isinstance(kind, dict) and kind.get("_type") == "ClassLabel":
        names = column.replace_strict(dict(enumerate(kind["names"])), default=None)
        return names.cast(pl.Categorical)
    item = kind.get("feature") if isinstance(kind, dict) else kind and kind[0]
    if isinstance(item, dict) and item.get("_type") == "ClassLabel":
        named = pl.element().replace_strict(dict(enumerate(item["names"])), default=None)
        return column.cast(pl.List(pl.Int64)).list.eval(named)
    if column.dtype == pl.Binary:
        texts = [(cell or b"").decode(errors="backslashreplace") for cell in column]
        return pl.Series(texts, dtype=pl.String)
    return column.dt.to_string() if column.dtype == pl.Duration else column


def read_workbook(path: Path, request: Request) -> Sheet:
    """Read one sheet of an Excel or OpenDocument workbook."""
    with refusing(path, "an Excel workbook"):
        rows, name, names = _workbook_rows(path, request)
    top = next((at for at, row in enumerate(rows) if any(cell != "" for cell in row)), 0)
    sample = [[_as_text(cell).strip() for cell in row] for row in rows[top : top + SAMPLE_ROWS]]
    layout = find_layout(sample, path, request)
    start = top + layout.start
    columns = list(zip(*rows[start:], strict=True))
    frame = frame_of([*map(_column, columns)])
    sheet = sheet_of(layout, frame, path, lambda row: f"{path}, row {start + row + 1}", request)
    # A true number in a column with words has just been written out, with a point.
    worded = [columns[at] for at, dtype in enumerate(frame.dtypes) if dtype == pl.String]
    if any(type(cell) is float and cell % 1 for cells in worded for cell in cells):
        sheet = replace(sheet, marks=frozenset(["point"]))
    note = f"Sheet: {name!r}, of {listing(names)}; `sheet=` chooses another."
    return replace(sheet.noting(note), learnt={"sheet": name}) if len(names) > 1 else sheet


def _workbook_rows(path: Path, request: Request) -> tuple[list[list[Any]], str, list[str]]:
    """Return the cells of one sheet from A1 on, its name, and the names of all."""
    from python_calamine import CalamineWorkbook

    with opened(path) as file:
        data = file.read()
    if data.startswith(b"PK"):
        _check_archive(data, path)
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    names, wanted, trained = book.sheet_names, request.given.sheet, request.inherited.sheet
    place = find(wanted, names, "sheet", path) if wanted else lookup(trained, names)
    candidates = names if place is None else [names[place]]
    sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in candidates]
    # A cover or a page of notes may come first.
    largest = max(sheet.height * sheet.width for sheet in sheets)
    sheet, *others = (sheet for sheet in sheets if 10 * sheet.height * sheet.width >= largest)
    if trained and others:
        cause = f"{path} lacks the training data's sheet {trained!r}"
        raise InputError(f"{cause}; choose one of {listing(names)} with `sheet=`")
    last_row, last_column = sheet.end or (0, 0)
    refuse_huge(last_row + 1, last_column + 1, path)
    return sheet.to_python(skip_empty_area=False) if sheet.end else [], sheet.name, names


def _check_archive(data: bytes, path: Path) -> None:
    """Check each sheet's declared span, as the reader sets memory aside for empty cells too."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if not any(name.startswith(("xl/", "content.xml")) for name in archive.namelist()):
            raise InputError(f"{path} is an archive and not a workbook; unpack it first")
        if (damaged := archive.testzip()) is not None:
            raise ValueError(f"{damaged} fails its checksum")
        for name in (name for name in archive.namelist() if name.startswith("xl/worksheets/")):
            with archive.open(name) as member:
                if span := _DIMENSION.search(member.read(4096)):
                    width = sum((letter - 64) * 26**at for at, letter in enumerate(span[1][::-1]))
                    refuse_huge(int(span[2]), width, path)


def _column(cells: Sequence[Any]) -> pl.Series:
    """Return a workbook's column as numbers if it holds nothing else, and otherwise as text."""
    kinds = set(map(type, cells))
    if kinds <= {float, int}:
        return pl.Series(cells, dtype=pl.Float64, strict=False)
    if kinds <= {float, int, str} and not any(cell for cell in cells if type(cell) is str):
        return pl.Series([None if cell == "" else float(cell) for cell in cells], dtype=pl.Float64)
    return pl.Series(list(map(_as_text, cells)), dtype=pl.String)


def _as_text(cell: Any) -> str:
    if isinstance(cell, bool):
        return str(cell).lower()
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
