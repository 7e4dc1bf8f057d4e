"""Whether a column holds numbers or categories, and its values as either."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from hpcfs.core.arrays import Floats, Ints, Strings
from hpcfs.core.errors import InputError
from hpcfs.io.readers import numbers
from hpcfs.io.readers.request import Decimal, shorten
from hpcfs.io.readers.sheets import Sheet, tidy

_SPELLINGS_OF_TRUTH = ["true", "false", "True", "False", "TRUE", "FALSE"]


class Categorical(NamedTuple):
    categories: pl.Series
    """Sorted."""
    positions: Floats
    """Each row's category, or NaN."""


class Usual(NamedTuple):
    """How to read a column whose own cells do not show their decimal mark."""

    decimal: Decimal
    doubtful: str = ""
    """The marks that are asked about."""


def factorise(cells: pl.Series) -> tuple[pl.Series, Ints]:
    """Return the distinct spellings in a column, tidied, and each row's position among them."""
    spellings = pl.Categories.random()
    coded = cells.cast(pl.Categorical(spellings))
    return tidy(spellings.to_series()), coded.to_physical().to_numpy()


class TextColumn:
    """A feature that the file's parser did not read as numbers. Each spelling is judged once."""

    def __init__(self, sheet: Sheet, place: int) -> None:
        self._sheet, self._place = sheet, place
        self._cells, self._codes = factorise(sheet.text(place, "`ignore_column=`"))
        self._present = ~self._cells.str.to_lowercase().is_in(numbers.NOT_A_NUMBER)

    @cached_property
    def _cleaned(self) -> pl.Series:
        return numbers.clean(self._cells)

    @property
    def has_points(self) -> bool:
        return bool(self._cleaned.str.contains(r"\d\.\d").any())

    @cached_property
    def marks(self) -> set[Decimal]:
        """The decimal marks that some cell needs."""
        return numbers.evidence(self._cleaned)

    def is_numeric(self) -> bool:
        """Tell whether at least half the cells that are not missing hold numbers."""
        fit = numbers.fits(self._cleaned, "point") | numbers.fits(self._cleaned, "comma")
        if not fit.any():
            return not self._present.any()
        counts = pl.Series(np.bincount(self._codes))
        return 2 * counts.filter(fit).sum() >= counts.filter(self._present).sum()

    def as_numbers(self, given: Decimal | None, usual: Usual, remedy: str) -> pl.Series:
        """Return the numbers, by the mark that is given, or that the cells show, or the usual."""
        for mark in "" if given or self.marks else usual.doubtful:
            self._refuse(
                numbers.fits(self._cleaned, "comma")
                & self._cleaned.str.contains(mark, literal=True),
                f"which could have a decimal {'comma' if mark == ',' else 'point'} or a thousands "
                "separator; give `decimal=comma` or `decimal=point`",
            )
        decimal = given or numbers.sole(self.marks) or usual.decimal
        values = numbers.to_floats(self._cleaned, decimal)
        among = (
            f"among numbers with a decimal {decimal}" if self.marks or given else "among numbers"
        )
        self._refuse(values.is_null() & self._present, f"{among}; {remedy}")
        percent = self._cells.str.contains("%", literal=True)
        if (self._present & ~percent).any():
            self._refuse(percent, "among numbers with no % sign; write all alike")
        return values.gather(self._codes)

    def as_categories(self, trained: Strings | None) -> Categorical:
        """Formats differ in how they write whole numbers and truth, so those get one spelling."""
        cells = self._cells.set(self._cells.is_in(numbers.MISSING), None)
        if trained is not None:  # whose spelling depended on the rest of its column
            known = pl.Series(trained.tolist(), dtype=pl.String)
            spellings = dict(zip([*_plain(known), *known], [*known, *known], strict=True))
            pairs = zip(cells, _plain(cells), strict=True)
            spelt = [spellings.get(cell, spellings.get(plain, plain)) for cell, plain in pairs]
            cells = pl.Series(spelt, dtype=pl.String)
        elif cells.drop_nulls().is_in(_SPELLINGS_OF_TRUTH).all():
            cells = cells.str.to_lowercase()
        elif cells.cast(pl.Float64, strict=False).null_count() == cells.null_count():
            cells = cells.str.replace(r"\.0+$", "")
        positions = cells.rank("dense").cast(pl.Float64).to_numpy() - 1
        return Categorical(cells.drop_nulls().unique().sort(), positions[self._codes])

    def _refuse(self, spellings: pl.Series, reason: str) -> None:
        if spellings.any():
            row = int(spellings.to_numpy()[self._codes].argmax())
            name, cell = self._sheet.names[self._place], self._cells[int(self._codes[row])]
            raise InputError(
                f"{self._sheet.where(row)}: column {name!r} holds {shorten(cell)}, {reason}"
            )


def _plain(cells: pl.Series) -> pl.Series:
    """Write truth in lower case, and whole numbers without a point."""
    truth = {spelling: spelling.lower() for spelling in _SPELLINGS_OF_TRUTH}
    return cells.replace(truth).str.replace(r"^([+-]?\d+)\.0+$", "$1")
