"""The cells of a file, whatever its format, before any column has a meaning."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from scipy.sparse import csc_array, hstack, vstack

from hpcfs.core.errors import InputError
from hpcfs.data.names import key, listing, numbered_repeats
from hpcfs.io.readers.cells import has_words
from hpcfs.io.readers.decoding import about_encoding
from hpcfs.io.readers.request import Request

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
    declared: dict[str, str] = field(default_factory=dict)
    """What the file says that some columns are: "nominal", a 0/1 "flag", "label", "ignored"."""
    label_last: bool = False
    """Whether the format's habit is to put the label last."""
    notes: tuple[str, ...] = ()
    learnt: dict[str, Any] = field(default_factory=dict)
    """What was found in reading, such as the separator, under the name of its option."""
    marks: frozenset[str] = frozenset()
    """The decimal mark of the fractions that the file's parser has read."""
    sparse: csc_array | None = None
    """The numbers of a sparse file. They stand for the columns that have no type in `frame`."""

    def __post_init__(self) -> None:
        if not self.frame.height:
            raise InputError(f"{self.source} holds no rows")
        names = [" ".join(name.replace("\0", "").split()) for name in self.names]
        object.__setattr__(self, "names", numbered_repeats(names))
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            note = f"Later columns of one name are numbered, from .1: {listing(repeated)}."
            object.__setattr__(self, "notes", (*self.notes, note))

    def column(self, place: int) -> pl.Series:
        if self.sparse is not None and self.is_sparse(place):
            return pl.Series(self.sparse[:, [place]].toarray()[:, 0])
        return self.frame.to_series(place)

    def is_sparse(self, place: int) -> bool:
        return self.sparse is not None and self.frame.to_series(place).dtype == pl.Null

    def dense(self) -> Self:
        """Spell out the sparse columns."""
        if self.sparse is None:
            return self
        refuse_huge(*self.frame.shape, self.source)
        columns = [*map(self.column, range(self.frame.width))]
        return replace(self, frame=frame_of(columns), sparse=None)

    def text(self, place: int, *more: int, option: str = "ignore_column") -> pl.Series:
        """Return a column as text, with "" for an empty cell. Several become lines of one text."""
        column = self.column(place)
        if column.dtype.is_nested():
            raise InputError(
                f"{self.where(column.is_not_null().arg_max() or 0)}: {self.names[place]!r} holds "
                f"a list or an object, and must be one value; see `{option}=`"
            )
        if column.dtype.is_float():
            column = column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        column = column.cast(pl.String).fill_null("")
        return column + "\n" + self.text(*more, option=option) if more else column

    def noting(self, note: str) -> Self:
        return replace(self, notes=(*self.notes, note))

    def in_encoding(self, encoding: str, request: Request) -> Self:
        """Remember the file's encoding, and mention it."""
        notes, learnt = about_encoding(encoding, request)
        return replace(self, notes=notes + self.notes, learnt=self.learnt | learnt)

    def with_column(self, name: str, cells: pl.Series) -> Self:
        frame, sparse = frame_of([*self.frame, cells]), self.sparse
        if sparse is not None:
            sparse = hstack([sparse, csc_array((len(cells), 1))], "csc")
        return replace(self, names=[*self.names, name], frame=frame, sparse=sparse)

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
        frame = frame_of([*map(self.frame.to_series, order)])
        sparse = None if self.sparse is None else self.sparse[:, order]
        return replace(self, names=first.names, frame=frame, sparse=sparse)

    def samples(self, ignored: Sequence[str]) -> list[int]:
        """Return the columns that would be rows: not the features' names, nor their annotations."""
        first, *others = (re.sub(r"\d", "", name) for name in self.names)
        has_numbers = self.named and first not in others and self.column(0).is_unique().all()
        worded = [has_words(column) for column in self.frame]
        places = range(has_numbers or worded[0], len(worded))
        unworded = [place for place in places if all(worded) or not worded[place]]
        return [place for place in unworded if self.names[place] not in ignored]

    def transposed(self, samples: list[int]) -> "Sheet":
        """Turn some columns into rows. The first may name the features, and the header the rows."""
        if not samples:
            raise InputError(f"{self.source} has no column of values; give `transpose=False`")
        named = samples[0] > 0
        names = self.text(0).to_list() if named else positions(self.frame.height)
        cells = pl.concat([_as_written(self, place) for place in samples])
        # Thousands of rows become columns, so those of plain numbers are parsed all at once.
        numbers, shape = cells.cast(pl.Float64, strict=False), (-1, self.frame.height)
        is_plain = ((numbers.is_not_null() | (cells == "")).to_numpy()).reshape(shape).all(axis=0)
        is_plain &= not cells.str.contains(r"\d,\d").any()
        columns = [
            (numbers if plain else cells).gather_every(len(names), at)
            for at, plain in enumerate(np.atleast_1d(is_plain))
        ]
        if self.named:
            names, columns = ["id", *names], [pl.Series(self.names).gather(samples), *columns]
        where = f"{self.source}, column {{}}".format
        sheet = Sheet(self.source, names, frame_of(columns), lambda row: where(samples[row] + 1))
        note = f"Transposed: {len(samples):,} of the file's {len(self.names):,} columns are rows."
        learnt, notes = self.learnt | {"transpose": True}, (*self.notes, note, *sheet.notes)
        return replace(sheet, named=named or self.named, notes=notes, learnt=learnt)


def frame_of(columns: Sequence[pl.Series]) -> pl.DataFrame:
    return pl.DataFrame({str(place): column for place, column in enumerate(columns)})


def positions(width: int) -> list[str]:
    """Return the names of columns that have none."""
    return list(map(str, range(width)))


def refuse_huge(rows: int, columns: int, source: Path) -> None:
    """Refuse a shape that is out of all proportion to its file, before memory is taken for it."""
    if rows * columns > max(_CELLS_OF_ANY_FILE, _CELLS_TO_A_BYTE * source.stat().st_size):
        raise InputError(
            f"{source} spans {rows:,} rows of {columns:,} columns, too many cells to hold; "
            "delete stray cells, or save sparse data as svmlight or .h5ad"
        )


def join(sheets: Sequence[Sheet]) -> Sheet:
    """Stack the sheets of several files, or of parts of one, whose columns are in one order."""
    if len(sheets) == 1:
        return sheets[0]
    matrices = [sheet.sparse for sheet in sheets if sheet.sparse is not None]
    if len(matrices) < len(sheets):
        sheets, matrices = [sheet.dense() for sheet in sheets], []
    starts = np.cumsum([0, *(sheet.frame.height for sheet in sheets)])
    wheres = [sheet.where for sheet in sheets]

    def where(row: int) -> str:
        part = int(np.searchsorted(starts, row, "right")) - 1
        return wheres[part](row - int(starts[part]))

    def joined(place: int) -> pl.Series:
        if all(sheet.is_sparse(place) for sheet in sheets):
            return pl.Series(dtype=pl.Null).extend_constant(None, int(starts[-1]))
        if len({sheet.column(place).dtype for sheet in sheets}) == 1:
            return pl.concat([sheet.column(place) for sheet in sheets])
        return pl.concat([_as_written(sheet, place) for sheet in sheets])

    frame = frame_of([*map(joined, range(sheets[0].frame.width))])
    notes = tuple(dict.fromkeys(note for sheet in sheets for note in sheet.notes))
    learnt = {name: value for sheet in reversed(sheets) for name, value in sheet.learnt.items()}
    marks = frozenset(mark for sheet in sheets for mark in sheet.marks)
    whole = replace(sheets[0], frame=frame, sparse=vstack(matrices, "csc") if matrices else None)
    return replace(whole, where=where, notes=notes, learnt=learnt, marks=marks)


def _as_written(sheet: Sheet, place: int) -> pl.Series:
    """Return a column as text, with the decimal mark that its numbers had in the file."""
    had_commas = "comma" in sheet.marks and sheet.column(place).dtype.is_float()
    return sheet.text(place).str.replace(".", "," if had_commas else ".", literal=True)
