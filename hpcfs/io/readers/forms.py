"""What labels look like: lists in a cell, or fractions that name classes."""

import re
from collections.abc import Collection
from contextlib import suppress

import msgspec
import numpy as np

from hpcfs.core.arrays import Floats, Ints
from hpcfs.data.measurements import FEW_CLASSES
from hpcfs.io.readers.coded import ITEM

SEPARATORS = "|;,"

_MOST_CODES = 1000
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_BRACKETED = re.compile(rf"\[(?:[\s,]*+(?:{_QUOTED}|-?\d++(?:\.0+)?+(?![.\d])))*+\s*\]")


def items_of(label: str, separator: str | None) -> list[str]:
    """Return the items of a list, of one as Python or JSON writes it, or of a cell."""
    if label.startswith(ITEM):
        return label[1:].split(ITEM)
    if is_bracketed(label):
        items = re.findall(rf"{_QUOTED}|[-\d.]+", label)
        return [_unquoted(item) if item[0] in "'\"" else item for item in items]
    return label.split(separator) if separator else [label]


def is_bracketed(label: str) -> bool:
    return bool(_BRACKETED.fullmatch(label))


def may_be_interval(label: str) -> bool:
    """Tell a list of two ascending numbers, such as [10, 20]."""
    ends = re.fullmatch(r"\[\s*(-?[\d.]+)[\s,]+(-?[\d.]+)\s*\]", label)
    return bool(ends and float(ends[1]) < float(ends[2]))


def separator_shown(labels: Collection[str]) -> str | None:
    """Return a character that cuts cells into fewer items than there are cells, in any place.

    Neither `Smith, John` nor the path `sport|tennis` has an item that comes both first and later.
    """
    for separator in filter("".join(labels).__contains__, SEPARATORS + " "):
        rows = [[item.strip() for item in label.split(separator)] for label in labels]
        first, later = {row[0] for row in rows}, {item for row in rows for item in row[1:]}
        if len(first | later) < len(rows) and 2 * len(first & later) >= min(len(first), len(later)):
            return separator
    return None


def are_measurements(numbers: Floats) -> bool:
    """Tell, from any share of the rows, that labels are numbers however they are spelt."""
    numbers = numbers[: 50 * _MOST_CODES]
    fractions = numbers[np.isfinite(numbers) & (numbers != np.rint(numbers))]
    return len(np.unique(fractions)) > _MOST_CODES


def are_codes(labels: Collection[str], sizes: Ints) -> bool:
    """Tell fractions that name classes: two alone, or some spelt as no program spells numbers."""
    if len(labels) > _MOST_CODES or 2 * len(labels) > sizes.sum() > FEW_CLASSES:
        return False
    decimals = [len(found[1]) for label in labels if (found := re.search(r"\.(\d+)$", label))]
    padded = [len(found[1]) for label in labels if (found := re.search(r"\.(\d+0)$", label))]
    is_uneven = padded and max(padded) > min(decimals)  # as 1.10 is beside 1.9
    return bool(len(labels) <= 2 or is_uneven or any(re.match(r"0\d", label) for label in labels))


def _unquoted(item: str) -> str:
    """Undo the escapes of JSON, or else Python's of a quote."""
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(item)
    return re.sub(r"\\(['\\])", r"\1", item[1:-1])
