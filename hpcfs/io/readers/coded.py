"""A column of labels, ids or names as a file has it, with each spelling held once."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np

from hpcfs.core.arrays import Array, Ints, Strings, numbers_as_text, starts, strings

NUMBER_KINDS = "biuf"
ITEM = "\x02"
"""A list travels as one text, with this before each item. Alone, it is the empty list."""


def as_list(items: Iterable[str]) -> str:
    return ITEM + ITEM.join(items)


class Coded(NamedTuple):
    """Some rows' texts, as positions in a list of spellings. A code of -1 stands for ""."""

    spellings: Array
    """Texts, or else floats that have not had to be spelt."""
    codes: Ints | None = None
    """None when there is one spelling for each row."""

    @classmethod
    def of(cls, values: Array) -> "Coded":
        """Take numbers as people would spell them, with NaN as no value; decode bytes as UTF-8."""
        if values.dtype.kind in NUMBER_KINDS:
            return cls(values) if values.dtype == np.float64 else cls(values).distinct()
        items = values.tolist()
        return cls(strings(item.decode() if isinstance(item, bytes) else item for item in items))

    @classmethod
    def blank(cls, n_rows: int) -> Self:
        return cls(strings([]), np.full(n_rows, -1))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> "Coded":
        if len(parts) == 1:
            return parts[0]
        spellings, codes = zip(*(part.distinct() for part in parts), strict=True)
        firsts = starts(np.array([*map(len, spellings)]))
        moved = [np.where(own < 0, -1, own + at) for own, at in zip(codes, firsts, strict=False)]
        return cls(np.concatenate(spellings), np.concatenate(moved))

    @property
    def n_rows(self) -> int:
        return len(self.spellings if self.codes is None else self.codes)

    def take(self, rows: slice) -> "Coded":
        if self.codes is None:
            return Coded(self.spellings[rows])
        return Coded(self.spellings, self.codes[rows])

    def distinct(self) -> "Coded":
        """Return the same rows with codes, and with texts for spellings."""
        if self.codes is not None:
            return self
        if self.spellings.dtype.kind in NUMBER_KINDS:
            numbers, codes = np.unique(self.spellings, return_inverse=True)
            return Coded(numbers_as_text(numbers), codes)
        seen: dict[str, int] = {}
        places = [seen.setdefault(text, len(seen)) for text in self.spellings.tolist()]
        return Coded(strings(seen), np.array(places, np.intp))

    def by_row(self, values: Array, absent: object) -> Array:
        """Give each row the value of its spelling."""
        if self.codes is None:
            return values
        return np.append(values, np.array(absent, values.dtype))[self.codes]

    def texts(self) -> Strings:
        spelt = self.distinct() if self.spellings.dtype.kind in NUMBER_KINDS else self
        return spelt.by_row(spelt.spellings, "")
