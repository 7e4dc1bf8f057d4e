"""Cells as people and spreadsheets write them: numbers, categories and prose."""

import re
from collections.abc import Iterable

import polars as pl

from hpcfs.core.arrays import Ints, Strings, evenly_spaced

MISSING = ("", "?")
"""A missing value in any column."""
NOT_A_NUMBER = (*MISSING, *r"na n/a #n/a <na> nan null none \n - -- – — .".split())  # noqa: SIM905
"""A missing value among numbers, in lower case. Among words, `NA` may be North America."""
SAMPLE_CELLS = 500

_TRUTHS = ["true", "false", "True", "False", "TRUE", "FALSE"]
_UNIT = r"[$€£¥%]"
_SPACED = r"(\d)[\s'’](\d{3})"
_PLAIN_SIGNS = dict(zip("−－０１２３４５６７８９．％", "--0123456789.%", strict=True))
_EXPONENT = r"(?:[eE][+-]?[0-9]+)?"
_LOOSE = re.compile(rf"['(]?[+−-]?{_UNIT}?\s?-?[.,]?\d[\d.,\s'’]*+{_EXPONENT}\s?{_UNIT}?\)?")
_SIGNS = {"point": (".", ","), "comma": (",", ".")}
"""Each decimal mark, and the separator of thousands that goes with it."""


def is_missing(cell: str) -> bool:
    return cell.lower() in NOT_A_NUMBER


def is_number(cell: str) -> bool:
    """Tell whether one cell looks like a number, in any usual spelling."""
    return bool(_LOOSE.fullmatch(cell))


def plain_number(decimal: str) -> re.Pattern[str]:
    """Return the pattern of a number that a parser reads exactly, with no cleaning."""
    return re.compile(rf"[+-]?[0-9]{{1,15}}(?:[{_SIGNS[decimal][0]}][0-9]+)?{_EXPONENT}")


def clean(cells: pl.Series) -> pl.Series:
    """Remove currency and percent signs and the spaces in digits, and make other signs ASCII."""
    cells = cells.str.replace_many(_PLAIN_SIGNS).str.replace(rf"\s?{_UNIT}\s?|^'", "")
    cells = cells.str.replace(r"^\((.*)\)$", "-$1")
    # Twice, because the matches in 1 234 567 overlap.
    return cells.str.replace_all(_SPACED, "$1$2").str.replace_all(_SPACED, "$1$2")


def fits(cells: pl.Series, decimal: str) -> pl.Series:
    """Mark the clean cells that are numbers with this decimal mark."""
    mark, group = _SIGNS[decimal]
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{group}][0-9]{{3}})+)"
    return cells.str.contains(rf"^[+-]?(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+){_EXPONENT}$")


def marks_needed(cells: pl.Series) -> set[str]:
    """Return the decimal marks that some clean cell cannot do without."""
    marked = cells.filter(cells.str.contains("[.,]"))
    point, comma = fits(marked, "point"), fits(marked, "comma")
    needs = {"point": point & ~comma, "comma": comma & ~point}
    return {decimal for decimal, needed in needs.items() if needed.any()}


def sole(marks: Iterable[str]) -> str | None:
    distinct = set(marks)
    return distinct.pop() if len(distinct) == 1 else None


def to_floats(cells: pl.Series, decimal: str) -> pl.Series:
    """Return clean cells as numbers, with null for any other cell."""
    mark, group = _SIGNS[decimal]
    digits = cells.str.replace_all(group, "", literal=True).str.replace(mark, ".", literal=True)
    return digits.cast(pl.Float64, strict=False).set(~fits(cells, decimal), None)


def tidy(cells: pl.Series) -> pl.Series:
    """Give one spelling to values that look alike, and drop NUL, which HDF5 cannot store."""
    if not cells.str.contains(r"^ | $|[^ -~]").any():
        return cells
    return cells.str.replace_all("[\x00\u200b\ufeff]", "").str.strip_chars().str.normalize("NFC")


def factorise(cells: pl.Series) -> tuple[pl.Series, Ints]:
    """Return the distinct spellings in a column, tidied, and each row's position among them."""
    spellings = pl.Categories.random()
    coded = cells.cast(pl.Categorical(spellings))
    return tidy(spellings.to_series()), coded.to_physical().to_numpy()


def as_categories(cells: pl.Series, trained: Strings | None) -> pl.Series:
    """Give whole numbers and truth one spelling, which is training's if it had one."""
    plain = cells.replace({truth: truth.lower() for truth in _TRUTHS})
    plain = plain.str.replace(r"^([+-]?\d+)\.0+$", "$1")
    if trained is None:
        are_numbers = cells.cast(pl.Float64, strict=False).null_count() == cells.null_count()
        return plain if are_numbers or cells.drop_nulls().is_in(_TRUTHS).all() else cells
    known = trained.tolist()
    by_plain = {re.sub(r"^([+-]?\d+)\.0+$", r"\1", name): name for name in known}
    by_plain |= {name.lower(): name for name in known if name in _TRUTHS}
    return cells.zip_with(cells.is_in(known).fill_null(True), plain.replace(by_plain))


def sample(column: pl.Series) -> pl.Series:
    """Return some of a column's values as text, without the empty ones."""
    if column.dtype.is_nested():
        return pl.Series(dtype=pl.String)
    column = column.drop_nulls()
    cells = column.gather(evenly_spaced(len(column), SAMPLE_CELLS)).cast(pl.String)
    cells = cells.str.strip_chars()
    return cells.filter(cells != "")


def many_numbers(column: pl.Series) -> pl.Series | None:
    """Parse plain numbers that seldom repeat, and so gain nothing from `factorise`."""
    if column.dtype != pl.String or 2 * sample(column).n_unique() < SAMPLE_CELLS:
        return None
    numbers = column.cast(pl.Float64, strict=False)
    return numbers if numbers.null_count() == column.null_count() else None


def has_words(column: pl.Series) -> bool:
    """Tell whether most of a column's values are not numbers."""
    cells = [] if column.dtype.is_numeric() else sample(column)[:50].to_list()
    return 2 * sum(map(is_number, cells)) < sum(not is_missing(cell) for cell in cells)


def words_of_prose(column: pl.Series) -> float:
    """Return the mean number of words in a cell, or 0 if cells repeat as categories do."""
    cells = sample(column)
    words = cells.str.slice(0, 200).str.count_matches(r"\p{Han}{1,2}|\p{L}{1,10}").sum()
    return float(words) / len(cells) if 2 * cells.n_unique() > len(cells) else 0
