"""The numbers that a column of labels or of weights spells, on all ranks by one decimal mark."""

from typing import NamedTuple

import numpy as np

from hpcfs.core.arrays import Array, Floats, Mask
from hpcfs.parallel.world import World


class Numbers(NamedTuple):
    values: Floats
    """NaN for a missing cell, and for a word."""
    is_word: Mask
    decimal: str | None = "point"
    """None when a cell such as 1,234 could be read in two ways."""


def plain_numbers(spellings: Array) -> Floats | None:
    """Return numbers as programs write them, with NaN for "", or None if any is not so."""
    if spellings.dtype.kind == "f":
        return spellings
    try:
        values = np.where(spellings == "", "nan", spellings).astype(np.float64)
    except ValueError:
        return None
    return None if (np.strings.find(spellings, "_") >= 0).any() else values  # Python allows 1_000.


def spelt_numbers(spellings: Array, given: str | None, usual: str | None, world: World) -> Numbers:
    """Go by the mark that is given, or that the cells show, or else the usual. Collective."""
    is_text = spellings.dtype.kind != "f"
    plain = None if is_text and (given or usual) == "comma" else plain_numbers(spellings)
    if not world.total(plain is None):
        assert plain is not None
        return Numbers(plain, np.zeros(len(plain), bool))
    import polars as pl

    from hpcfs.io.readers import cells

    written = pl.Series(spellings.tolist() if is_text else [], dtype=pl.String).str.strip_chars()
    cleaned = cells.clean(written)
    marks = set().union(*world.allgather(cells.marks_needed(cleaned)))
    decimal = given or cells.sole(marks) or usual
    if not world.total(bool(cleaned.str.contains(",", literal=True).any())):
        decimal = decimal or "point"
    if not is_text:
        return Numbers(spellings, np.zeros(len(spellings), bool), decimal)
    values = cells.to_floats(cleaned, decimal or "point")
    values = values.set(written.str.contains("(?i)^[+-]?inf(inity)?$"), np.inf)
    is_word = values.is_null() & ~written.str.to_lowercase().is_in(cells.NOT_A_NUMBER)
    return Numbers(values.to_numpy(), is_word.to_numpy(), decimal)
