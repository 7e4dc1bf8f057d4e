"""Numbers as people and spreadsheets write them."""

import re
from collections.abc import Iterable

import polars as pl

from hpcfs.io.readers.request import Decimal

MISSING = ("", "?")
"""A missing value in any column."""
NOT_A_NUMBER = (
    *MISSING,
    *[
        r"na",
        r"n/a",
        r"#n/a",
        r"<na>",
        r"nan",
        r"null",
        r"none",
        r"\n",
        r"-",
        r"--",
        r"–",
        r"—",
        r".",
    ],
)
"""A missing value among numbers, in lower case. Among words, `NA` may be North America."""

_UNIT = r"[$€£¥%]"
_ORNAMENTS = rf"\s?{_UNIT}\s?|^'"
_SPACED = r"(\d)[\s'’](\d{3})"
_PLAIN_SIGNS = dict(zip("−－０１２３４５６７８９．％", "--0123456789.%", strict=True))
_EXPONENT = r"(?:[eE][+-]?[0-9]+)?"


def _grammar(mark: str, group: str) -> str:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+)"
    return rf"[+-]?(?:{whole}(?:{mark}[0-9]*)?|{mark}[0-9]+){_EXPONENT}"


_GRAMMARS: dict[Decimal, str] = {"point": _grammar(r"\.", ","), "comma": _grammar(",", r"\.")}
_PLAIN = {
    "point": re.compile(rf"[+-]?[0-9]+(?:\.[0-9]+)?{_EXPONENT}"),
    "comma": re.compile(rf"[+-]?[0-9]+(?:,[0-9]+)?{_EXPONENT}"),
}
_LOOSE = re.compile(rf"['(]?[+−-]?{_UNIT}?\s?-?[.,]?\d[\d.,\s'’]*+{_EXPONENT}\s?{_UNIT}?\)?")


def is_missing(cell: str) -> bool:
    return cell.lower() in NOT_A_NUMBER


def is_number(cell: str) -> bool:
    """Tell whether one cell looks like a number, in any usual spelling."""
    return bool(_LOOSE.fullmatch(cell))


def is_plain(cell: str, decimal: Decimal) -> bool:
    """Tell whether one cell is a number that needs no cleaning."""
    return bool(_PLAIN[decimal].fullmatch(cell))


def clean(cells: pl.Series) -> pl.Series:
    """Remove currency and percent signs and the spaces in digits, and make other signs ASCII."""
    cells = cells.str.replace_many(_PLAIN_SIGNS).str.replace(_ORNAMENTS, "")
    cells = cells.str.replace(r"^\((.*)\)$", "-$1")
    # Twice, because the matches in 1 234 567 overlap.
    return cells.str.replace_all(_SPACED, "$1$2").str.replace_all(_SPACED, "$1$2")


def fits(cells: pl.Series, decimal: Decimal) -> pl.Series:
    """Mark the clean cells that are numbers with this decimal mark."""
    return cells.str.contains(f"^{_GRAMMARS[decimal]}$")


def evidence(cells: pl.Series) -> set[Decimal]:
    """Return the decimal marks that some clean cell cannot do without."""
    marked = cells.filter(cells.str.contains("[.,]"))
    point, comma = fits(marked, "point"), fits(marked, "comma")
    needs: dict[Decimal, pl.Series] = {"point": point & ~comma, "comma": comma & ~point}
    return {decimal for decimal, cells in needs.items() if cells.any()}


def sole(marks: Iterable[Decimal]) -> Decimal | None:
    distinct = set(marks)
    return distinct.pop() if len(distinct) == 1 else None


def to_floats(cells: pl.Series, decimal: Decimal) -> pl.Series:
    """Return clean cells as numbers, with null for any other cell."""
    group, mark = (",", ".") if decimal == "point" else (".", ",")
    digits = cells.str.replace_all(group, "", literal=True).str.replace(mark, ".", literal=True)
    numbers = digits.cast(pl.Float64, strict=False)
    return numbers.set(~fits(cells, decimal).fill_null(False), None)
