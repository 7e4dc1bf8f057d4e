"""Numbering strings in the order first seen, without making Python objects of them."""

import numpy as np

from hpcfs.core.arrays import Array, Ints, read_only
from hpcfs.core.jit import kernel
from hpcfs.core.simd import prefetch
from hpcfs.text.spans import Spans

UNKNOWN = -1

_FNV_BASIS, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)
_NUMBER, _HASH = 0, 1
"""The columns of the slots."""
_AHEAD = 12
"""How many strings ahead a slot is fetched, since a large table is not in the cache."""


class Lexicon:
    """A hash table from strings, which hold no NUL, to consecutive numbers."""

    def __init__(self) -> None:
        self.size = 0
        self._slots = np.full((1 << 10, 2), UNKNOWN, np.int32)
        self._offsets = np.zeros(len(self._slots) // 2 + 1, np.int64)
        self._utf8 = np.empty(1 << 13, np.uint8)

    @property
    def n_bytes(self) -> int:
        return int(self._offsets[self.size])

    def number(self, spans: Spans, add: bool = True) -> Ints:
        """Return each string's number. A new string is added, or else is `UNKNOWN`."""
        numbers, done = _hashes(spans), 0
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

    def _grow(self, needed_bytes: int) -> None:
        if self.n_bytes + needed_bytes >= len(self._utf8):
            self._utf8 = _longer(self._utf8, 2 * (self.n_bytes + needed_bytes))
            return
        old, self._slots = self._slots, np.full((2 * len(self._slots), 2), UNKNOWN, np.int32)
        self._offsets = _longer(self._offsets, len(old) + 1)
        _move(old, self._slots)


def _longer(array: Array, length: int) -> Array:
    """Return a copy with room at its end, which takes no memory until it is written."""
    longer = np.empty(length, array.dtype)
    longer[: len(array)] = array
    return longer


@kernel
def _hashes(spans: Spans) -> Ints:
    """Return 31 bits of each string's FNV-1a hash."""
    utf8, starts, stops = spans
    hashes = np.empty(len(starts), np.int32)
    for span in range(len(starts)):
        digest = _FNV_BASIS
        for at in range(np.uint64(starts[span]), np.uint64(stops[span])):
            digest = (digest ^ utf8[at]) * _FNV_PRIME
        hashes[span] = (digest ^ (digest >> np.uint64(29))) & np.uint64(2**31 - 1)
    return hashes


@kernel
def _number(
    spans: Spans, hashes: Ints, first: int, table: tuple[Ints, Ints, Array], size: int, add: bool
) -> tuple[int, int]:
    """Replace `hashes` by numbers until the table is full; return where it got, and the size."""
    (utf8, starts, stops), (slots, offsets, stored) = spans, table
    mask = len(slots) - 1
    for span in range(first, len(starts)):
        prefetch(slots, 2 * (hashes[min(span + _AHEAD, len(starts) - 1)] & mask), 1)
        start, length = np.uint64(starts[span]), np.uint64(stops[span] - starts[span])
        slot = hashes[span] & mask
        while slots[slot, _NUMBER] != UNKNOWN:
            if slots[slot, _HASH] == hashes[span]:
                number = slots[slot, _NUMBER]
                offset = np.uint64(offsets[number])
                if np.uint64(offsets[number + 1] - 1) == offset + length:
                    difference = 0
                    for at in range(length):
                        difference |= stored[offset + at] ^ utf8[start + at]
                    if not difference:
                        break
            slot = (slot + 1) & mask
        if add and slots[slot, _NUMBER] == UNKNOWN:
            offset = np.uint64(offsets[size])
            if size + 1 == len(offsets) or offset + length >= len(stored):
                return span, size
            for at in range(length):
                stored[offset + at] = utf8[start + at]
            stored[offset + length] = 0
            offsets[size + 1] = offset + length + np.uint64(1)
            slots[slot, _NUMBER], slots[slot, _HASH] = size, hashes[span]
            size += 1
        hashes[span] = slots[slot, _NUMBER]
    return len(starts), size


@kernel
def _move(old: Ints, slots: Ints) -> None:
    """Fill empty `slots` with the entries of a smaller table."""
    mask = len(slots) - 1
    for entry in range(len(old)):
        if old[entry, _NUMBER] != UNKNOWN:
            slot = old[entry, _HASH] & mask
            while slots[slot, _NUMBER] != UNKNOWN:
                slot = (slot + 1) & mask
            slots[slot, _NUMBER], slots[slot, _HASH] = old[entry, _NUMBER], old[entry, _HASH]
