"""Discrete features of a dense table, as bits, so that one instruction counts 64 rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from hpcfs.core.arrays import Array, Floats, Ints, order_by_class, starts
from hpcfs.core.jit import kernel
from hpcfs.selection.discrete.listed import n_log_n

WORD = 64
_TILE_ITEMS = 512


def count_words(class_sizes: Ints) -> Ints:
    """Return the words that each class takes, as none shares a word with another."""
    return -(-class_sizes // WORD)


@dataclass(frozen=True)
class BitFeatures:
    bits: Array
    """Words × items, with the rows in order of class."""
    first_item: Ints
    """Where each feature's items begin, and after them the end of the last."""
    class_sizes: Ints

    @classmethod
    def of(cls, levels: Ints, counts: Ints, y: Ints, n_classes: int) -> Self:
        """Take features × rows of levels, and each feature's count of levels."""
        sizes, first_item = np.bincount(y, minlength=n_classes), starts(counts)
        first_word = starts(count_words(sizes))
        bits = np.zeros((first_word[-1], first_item[-1]), np.uint64)
        _set_bits(levels, first_item, order_by_class(y), sizes, bits)
        return cls(bits, first_item, sizes)

    def levels(self, feature: int) -> Array:
        return self.bits[:, slice(*self.first_item[feature : feature + 2])].copy()

    def entropy(self, given: Array | None = None) -> Floats:
        return self._entropies(given, by_class=False)[0]

    def class_information(self, given: Array | None = None) -> Floats:
        overall, by_class = self._entropies(given, by_class=True)
        return overall - by_class

    def largest_lifts(self) -> Floats:
        sizes = self.class_sizes[self.class_sizes > 0]
        first_word = starts(count_words(sizes))[:-1]
        counts = np.add.reduceat(np.bitwise_count(self.bits), first_word, dtype=np.int64)
        shares = (counts / sizes[:, np.newaxis]).max(axis=0, initial=0)
        lifts = shares * sizes.sum() / np.maximum(counts.sum(axis=0), 1)
        return np.maximum.reduceat(lifts, self.first_item[:-1])

    def _entropies(self, given: Array | None, by_class: bool) -> Floats:
        """Return H(j | given), and if asked H(j | given, Y)."""
        given = self._every_row if given is None else given
        nats = np.zeros((2, len(self.first_item) - 1))
        first_word = starts(count_words(self.class_sizes))
        _sum_nats(self.bits, self.first_item, first_word, given, self._n_log_n, by_class, nats)
        return nats / max(self.class_sizes.sum(), 1)

    @cached_property
    def _every_row(self) -> Array:
        first_feature = self.bits[:, : self.first_item[:2].max()]
        return np.bitwise_or.reduce(first_feature, axis=1, keepdims=True)

    @cached_property
    def _n_log_n(self) -> Floats:
        return n_log_n(self.class_sizes.sum())


@kernel
def _set_bits(levels: Ints, first_item: Ints, by_class: Ints, sizes: Ints, bits: Array) -> None:
    for left in range(0, len(levels), WORD):
        word = end = 0
        for size in sizes:
            end += size
            for top in range(end - size, end, WORD):
                rows = by_class[top : min(top + WORD, end)]
                for j in range(left, min(left + WORD, len(levels))):
                    first = np.uint64(first_item[j])
                    for bit in range(len(rows)):
                        item = first + np.uint64(levels[j, np.uint64(rows[bit])])
                        bits[word, item] |= np.uint64(1) << np.uint64(bit)
                word += 1


@kernel
def _count_bits(x: np.uint64) -> Any:
    """Count in pairs, fours and bytes. The compiler knows this, and uses one instruction."""
    x -= (x >> np.uint64(1)) & np.uint64(0x5555555555555555)
    x = (x & np.uint64(0x3333333333333333)) + ((x >> np.uint64(2)) & np.uint64(0x3333333333333333))
    x = (x + (x >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((x * np.uint64(0x0101010101010101)) >> np.uint64(56))


@kernel
def _sum_nats(
    bits: Array,
    first_item: Ints,
    first_word: Ints,
    given: Array,
    n_log_n: Floats,
    by_class: bool,
    nats: Floats,
) -> None:
    """Find each feature's Σ size · log size − Σ n log n, over groups of rows and its items.

    The groups are the levels of `given` for `nats[0]`, and their classes for `nats[1]`.
    """
    count, total = np.empty(_TILE_ITEMS, np.int64), np.empty(_TILE_ITEMS, np.int64)
    of_item, of_groups = np.zeros((2, bits.shape[1])), np.zeros(2)
    for left in range(0, bits.shape[1], _TILE_ITEMS):
        first, width = np.uint64(left), np.uint64(min(_TILE_ITEMS, bits.shape[1] - left))
        of_groups[:] = 0
        for level in range(given.shape[1]):
            total[:] = level_size = 0
            for c in range(len(first_word) - 1):
                count[:] = size = 0
                for word in range(first_word[c], first_word[c + 1]):
                    members = given[word, level]
                    if members:
                        size += _count_bits(members)
                        for t in range(width):
                            count[t] += _count_bits(bits[word, first + t] & members)
                level_size += size
                for t in range(width):
                    total[t] += count[t]
                if by_class and size > 1:
                    of_groups[1] += n_log_n[size]
                    for t in range(width):
                        of_item[1, first + t] += n_log_n[np.uint64(count[t])]
            of_groups[0] += n_log_n[level_size]
            for t in range(width):
                of_item[0, first + t] += n_log_n[np.uint64(total[t])]
    for row in range(2):
        for j in range(nats.shape[1]):
            left_over = of_groups[row]
            for item in range(np.uint64(first_item[j]), np.uint64(first_item[j + 1])):
                left_over -= of_item[row, item]
            nats[row, j] = left_over
