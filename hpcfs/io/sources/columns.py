"""Whether a column holds numbers or categories, and its values as either."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from hpcfs.errors import InputError
from hpcfs.io.sources import numbers
from hpcfs.io.sources.numbers import Decimal
from hpcfs.io.sources.request import shorten
from hpcfs.io.sources.sheets import Sheet

_SPELLINGS_OF_TRUTH = ["true", "false", "True", "False", "TRUE", "FALSE"]


@dataclass(frozen=True)
class TextColumn:
    """A feature that the file's parser did not read as numbers."""

    sheet: Sheet
    place: int

    @cached_property
    def cells(self) -> pl.Series:
        return self.sheet.text(self.place, "--ignore-column")

    @cached_property
    def counts(self) -> pl.DataFrame:
        """Each distinct `cell` that could not stand for a missing number, and its `count`."""
        cells = self.cells.alias("cell")
        counts = cells.value_counts(name="count")
        return counts.filter(~counts["cell"].str.to_lowercase().is_in(numbers.NOT_A_NUMBER))

    @cached_property
    def cleaned(self) -> pl.Series:
        return numbers.clean(self.counts["cell"])

    @cached_property
    def marks(self) -> set[Decimal]:
        return numbers.evidence(self.cleaned)

    def is_numeric(self) -> bool:
        """Tell whether at least half the cells that are not missing hold numbers."""
        fit = numbers.fits(self.cleaned, "point") | numbers.fits(self.cleaned, "comma")
        counts = self.counts["count"]
        return 2 * counts.filter(fit).sum() >= counts.sum()

    def as_numbers(self, given: Decimal | None, usual: Decimal | None, remedy: str) -> pl.Series:
        """Return the numbers. `usual` is the decimal mark of the table's other columns."""
        cells = self.counts["cell"]
        decimal = given or numbers.sole(self.marks) or usual or "point"
        if not (given or self.marks or usual):
            self._refuse(
                cells.filter(numbers.fits(self.cleaned, "comma") & cells.str.contains(",")),
                "which could have a decimal comma or a thousands separator; "
                "give --decimal comma or --decimal point",
            )
        values = numbers.to_floats(self.cleaned, decimal)
        self._refuse(
            cells.filter(values.is_null()), f"among numbers with a decimal {decimal}; {remedy}"
        )
        percent = cells.str.contains("%", literal=True)
        if not percent.all():
            self._refuse(cells.filter(percent), "among numbers with no % sign; write all alike")
        return self.cells.replace_strict(cells, values, default=None, return_dtype=pl.Float64)

    def as_categories(self) -> pl.Series:
        """Return the cells, with null where one is missing.

        Formats differ in how they write whole numbers and truth, so those get one spelling.
        """
        cells = self.cells.str.replace_all("\0", "", literal=True)
        cells = cells.set(cells.is_in(numbers.MISSING), None)
        if cells.drop_nulls().is_in(_SPELLINGS_OF_TRUTH).all():
            return cells.str.to_lowercase()
        if cells.cast(pl.Float64, strict=False).null_count() == cells.null_count():
            return cells.str.replace(r"\.0+$", "")
        return cells

    def _refuse(self, cells: pl.Series, reason: str) -> None:
        if len(cells):
            row = self.cells.is_in(cells.implode()).arg_max() or 0
            name, cell = self.sheet.names[self.place], shorten(self.cells[row])
            raise InputError(f"{self.sheet.where(row)}: column {name!r} holds {cell}, {reason}")
