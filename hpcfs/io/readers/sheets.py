"""The cells of a file, whatever its format, before any column has a meaning."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from hpcfs.core.errors import InputError
from hpcfs.data.names import key
from hpcfs.io.readers import text
from hpcfs.io.readers.request import Decimal, Request, listing

_CELLS_OF_ANY_FILE = 50_000_000
_CELLS_TO_A_BYTE = 200
"""Beyond both of these, a file declares far more cells than it can be thought to hold."""


@dataclass(frozen=True)
class Sheet:
    """Columns of text or numbers, with null for an empty cell."""

    source: Path
    names: list[str]
    frame: pl.DataFrame
    """Its columns are known by position."""
    where: Callable[[int], str]
    """Names a row's file and line, for a message."""
    named: bool = True
    """False when there is no header, so that `names` are positions."""
    nominal: frozenset[int] = field(default_factory=frozenset)
    """The columns that the file itself declares to be categorical."""
    notes: tuple[str, ...] = ()
    learnt: dict[str, str] = field(default_factory=dict)
    """The encoding, separator or sheet that was used, under the name of its option."""
    marks: frozenset[Decimal] = frozenset()
    """The decimal mark of the fractions that the file's parser has read."""

    def __post_init__(self) -> None:
        if not self.frame.height:
            raise InputError(f"{self.source} holds no rows")
        names = [" ".join(name.replace("\0", "").split()) for name in self.names]
        object.__setattr__(self, "names", names)
        for name, count in Counter(names).items():
            if count > 1:
                raise InputError(f"{self.source} has {count} columns named {name!r}; rename them")

    def column(self, place: int) -> pl.Series:
        return self.frame.to_series(place)

    def text(self, place: int, option: str) -> pl.Series:
        """Return a column as text, with "" for an empty cell."""
        column = self.column(place)
        if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
            row = column.is_not_null().arg_max() or 0
            raise InputError(
                f"{self.where(row)}: {self.names[place]!r} holds a list or an object, and must "
                f"be one value; see {option}"
            )
        if column.dtype == pl.Duration:
            column = column.dt.to_string()
        if column.dtype.is_float():
            column = column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        return column.cast(pl.String).fill_null("")

    def with_encoding(self, encoding: str, request: Request) -> Self:
        """Remember the file's encoding, and mention it."""
        notes = (*text.encoding_notes(encoding, request), *self.notes)
        return replace(self, notes=notes, learnt=self.learnt | text.learnt(encoding))

    def without_rows(self, dropped: pl.Series) -> Self:
        if not dropped.any():
            return self
        kept, where = (~dropped).arg_true(), self.where
        return replace(self, frame=self.frame[kept], where=lambda row: where(kept[row]))

    def in_order_of(self, first: "Sheet") -> Self:
        """Arrange the columns as in the first file of the same source."""
        places = {key(name): place for place, name in enumerate(self.names)}
        places |= {name: place for place, name in enumerate(self.names)}
        order = [places.get(name, places.get(key(name), -1)) for name in first.names]
        if sorted(order) != list(range(len(self.names))):
            differing = listing(sorted(set(first.names) ^ set(self.names)))
            raise InputError(
                f"{first.source} and {self.source} differ in columns {differing}; "
                "the files of one source must have the same ones"
            )
        return replace(self, names=first.names, frame=frame_of(list(map(self.column, order))))


def frame_of(columns: Sequence[pl.Series]) -> pl.DataFrame:
    return pl.DataFrame({str(place): column for place, column in enumerate(columns)})


def tidy(cells: pl.Series) -> pl.Series:
    """Give one spelling to values that look alike, and drop NUL, which HDF5 cannot store."""
    if cells.str.contains(r"^ | $|[^ -~]").any():
        return (
            cells.str.replace_all("[\x00\u200b\ufeff]", "").str.strip_chars().str.normalize("NFC")
        )
    return cells


def positions(width: int) -> list[str]:
    """Return the names of columns that have none."""
    return list(map(str, range(width)))


def refuse_huge(rows: int, columns: int, source: Path, size: int) -> None:
    """Refuse a shape before memory is set aside for it, given the file's size in bytes."""
    if rows * columns > max(_CELLS_OF_ANY_FILE, _CELLS_TO_A_BYTE * size):
        raise InputError(
            f"{source} spans {rows:,} rows of {columns:,} columns in {size:,} bytes, too many "
            "cells to hold; delete stray cells, or save sparse data as svmlight or .h5ad"
        )


def join(sheets: Sequence[Sheet]) -> Sheet:
    """Stack the sheets of several files, whose columns are in one order."""
    starts = np.cumsum([0, *(sheet.frame.height for sheet in sheets)])
    wheres = [sheet.where for sheet in sheets]

    def where(row: int) -> str:
        part = int(np.searchsorted(starts, row, "right")) - 1
        return wheres[part](row - int(starts[part]))

    columns = []
    for place in range(len(sheets[0].names)):
        parts = [sheet.column(place) for sheet in sheets]
        if len({part.dtype for part in parts}) > 1:
            parts = [_as_written(sheet, place) for sheet in sheets]
        columns.append(pl.concat(parts))
    notes = tuple(dict.fromkeys(note for sheet in sheets for note in sheet.notes))
    learnt = {name: value for sheet in reversed(sheets) for name, value in sheet.learnt.items()}
    marks = frozenset(mark for sheet in sheets for mark in sheet.marks)
    frame = frame_of(columns)
    return replace(sheets[0], frame=frame, where=where, notes=notes, learnt=learnt, marks=marks)


def _as_written(sheet: Sheet, place: int) -> pl.Series:
    """Return a column as text, with the decimal mark that its numbers had in the file."""
    cells = sheet.text(place, "`ignore_column=`")
    had_commas = "comma" in sheet.marks and sheet.column(place).dtype.is_float()
    return cells.str.replace(".", ",", literal=True) if had_commas else cells
