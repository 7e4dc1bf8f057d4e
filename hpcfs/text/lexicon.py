"""Numbering strings in the order first seen, without making Python objects of them."""

import numpy as np
import polars as pl

from hpcfs.core.arrays import Array, Ints, read_only
from hpcfs.core.jit import kernel
from hpcfs.text.spans import Spans

UNKNOWN = -1

_FNV_BASIS, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)


class Lexicon:
    """A hash table from strings, which hold no NUL, to consecutive numbers."""

    def __init__(self) -> None:
        self.size = 0
        self._slots = np.full(1 << 12, UNKNOWN, np.int32)
        self._offsets = np.zeros(len(self._slots) // 2 + 1, np.int64)
        self._utf8 = np.empty(1 << 15, np.uint8)

    @property
    def n_bytes(self) -> int:
        return int(self._offsets[self.size])

    def number(self, spans: Spans, add: bool = True) -> Ints:
        """Return each string's number. A new string is added, or else is `UNKNOWN`."""
        numbers = np.empty(len(spans.starts), np.int32)
        done = 0
        while True:
            table = self._slots, self._offsets, self._utf8
            done, self.size = _number(spans, numbers, done, table, self.size, add)
            if done == len(numbers):
                return numbers
            self._grow(int(spans.stops[done] - spans.starts[done]))

    def spans(self) -> Spans:
        """Return the strings in the order of their numbers."""
        offsets = self._offsets[: self.size + 1]
        return Spans(read_only(self._utf8), offsets[:-1], offsets[1:] - 1)

    def strings(self) -> pl.Series:
        return pl.Series([self.spans().joined()]).str.split("\0").item().head(self.size)

    def _grow(self, needed_bytes: int) -> None:
        if self.n_bytes + needed_bytes >= len(self._utf8):
            self._utf8 = np.resize(self._utf8, 2 * (self.n_bytes + needed_bytes))
            return
        stored, self._utf8 = self.spans(), np.empty_like(self._utf8)
        self._slots = np.full(2 * len(self._slots), UNKNOWN, np.int32)
        self._offsets, self.size = np.zeros(len(self._slots) // 2 + 1, np.int64), 0
        self.number(stored)


@kernel
def _number(
    spans: Spans, numbers: Ints, first: int, table: tuple[Ints, Ints, Array], size: int, add: bool
) -> tuple[int, int]:
    """Fill `numbers` from `first` until the table is full; return where it got, and the size."""
    (utf8, starts, stops), (slots, offsets, stored) = spans, table
    mask = np.uint64(len(slots) - 1)
    for span in range(first, len(starts)):
        start, length = np.uint64(starts[span]), np.uint64(stops[span] - starts[span])
        digest = _FNV_BASIS
        for at in range(start, start + length):
            digest = (digest ^ utf8[at]) * _FNV_PRIME
        slot = (digest ^ (digest >> np.uint64(29))) & mask
        while slots[slot] != UNKNOWN:
            offset = np.uint64(offsets[slots[slot]])
            if np.uint64(offsets[slots[slot] + 1] - 1) == offset + length:
                difference = 0
                for at in range(length):
                    difference |= stored[offset + at] ^ utf8[start + at]
                if not difference:
                    break
            slot = (slot + np.uint64(1)) & mask
        if add and slots[slot] == UNKNOWN:
            offset = np.uint64(offsets[size])
            if size + 1 == len(offsets) or offset + length >= len(stored):
                return span, size
            for at in range(length):
                stored[offset + at] = utf8[start + at]
            stored[offset + length] = 0
            offsets[size + 1] = offset + length + np.uint64(1)
            slots[slot] = size
            size += 1
        numbers[span] = slots[slot]
    return len(starts), size
