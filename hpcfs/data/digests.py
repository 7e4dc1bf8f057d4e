"""Short digests that identify rows by their contents, wherever and however they are stored.

A row gets two from its source, of 64 bits each. `BY_NAME` covers all its cells under their columns'
names, so it does not depend on which columns a command took for features. `BY_POSITION` covers the
features alone, so it survives new ids and a format that has no names. For a document, both cover
its text.

`prepared_digests` hashes the weighted row instead. It finds repeats of training rows, and is never
used to refuse a leak.
"""

from collections.abc import Iterable, Mapping
from itertools import pairwise, repeat
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import csr_array
from xxhash import xxh3_64_intdigest

from hpcfs.core.arrays import Array, Floats, Matrix, Strings

if TYPE_CHECKING:
    import polars as pl

BY_NAME, BY_POSITION = 0, 1
"""The columns of `Dataset.digests`."""

_LOWER_CASE = bytes(range(256)).lower()
_NOT_IN_WORDS = bytes(code for code in range(128) if not chr(code).isalnum())
_BLOCK_ROWS = 2048
_ENTRY = np.dtype([("column", "<u4"), ("weight", "<f4")])
EMPTY_DOCUMENT = xxh3_64_intdigest(b"")
_BLOCK_CELLS = 1 << 15
_DROPPED_BITS = np.uint64(22)
"""Numbers count to nine digits, since programs that save a table again often change the last."""


def document_digests(texts: "pl.Series") -> Array:
    """Return documents × 2 digests, which ignore ASCII's letter case, punctuation and spaces."""
    import polars as pl

    encoded = texts.cast(pl.Binary).to_list()
    digests = _hashes(map(bytes.translate, encoded, repeat(_LOWER_CASE), repeat(_NOT_IN_WORDS)))
    return np.column_stack([digests, digests])


def column_keys(width: int, names: Strings | None = None) -> Array:
    """Return columns × 2 random numbers: one that follows from the name, and one from the place."""
    by_place = _scrambled(np.arange(1, width + 1, dtype=np.uint64))
    return np.column_stack([by_place if names is None else _name_keys(names.tolist()), by_place])


def matrix_digests(X: Matrix, keys: Array, categories: Mapping[int, Strings]) -> Array:
    """Return rows × 2 digests: each cell's bits times its column's keys, added up modulo 2⁶⁴.

    A zero adds nothing, so sparse and dense rows agree. A category counts by its spelling.
    """
    if isinstance(X, csr_array):
        return csr_array((_bits(X.data), X.indices, X.indptr), shape=X.shape) @ keys
    digests = np.empty((len(X), 2), np.uint64)
    numeric_keys = keys.T.copy()
    numeric_keys[:, list(categories)] = 0
    step = _BLOCK_CELLS // X.shape[1] + 1
    for start in range(0, len(X), step):
        digests[start : start + step] = _bits(X[start : start + step]) @ numeric_keys.T
    for column, spellings in categories.items():
        import polars as pl

        values = np.append(_as_numbers(pl.Series(spellings.tolist(), dtype=pl.String)), np.nan)
        codes = np.nan_to_num(X[:, column], nan=-1).astype(np.intp)
        digests += np.outer(_bits(values)[codes], keys[column])
    return digests


def other_cells_digest(name: str, cells: "pl.Series") -> Array:
    """Return what a column that is not a feature adds to its rows' digests `BY_NAME`."""
    return _bits(_as_numbers(cells)) * _name_keys([name])


def _as_numbers(cells: "pl.Series") -> Floats:
    """Return the number that each cell spells, NaN for a missing one, and a hash for any other."""
    import polars as pl

    if cells.dtype.is_numeric():
        return cells.cast(pl.Float64).to_numpy()
    numbers = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    is_word = numbers.is_null() & ~cells.is_in(["", "?"])
    values = numbers.to_numpy(writable=True)
    values[is_word.to_numpy()] = _hashes(cells.filter(is_word).cast(pl.Binary).to_list())
    return values


def _bits(values: Floats) -> Array:
    """Return the leading bits of numbers, with one pattern for zero and one for NaN."""
    plain = np.fmin(values, np.inf, dtype=np.float64)
    plain += 0.0
    bits = plain.view(np.uint64)
    bits += np.uint64(1) << (_DROPPED_BITS - np.uint64(1))
    bits >>= _DROPPED_BITS
    # Small whole numbers end in zeros, which would clear the low bits of a product.
    bits ^= bits >> np.uint64(21)
    return bits


def _name_keys(names: list[str]) -> Array:
    return _hashes(name.encode() for name in names) | np.uint64(1)


def _hashes(items: Iterable[bytes]) -> Array:
    return np.fromiter(map(xxh3_64_intdigest, items), np.uint64)


def _scrambled(x: Array) -> Array:
    """Return odd numbers that look random, by SplitMix64's constants."""
    x = x * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return (x ^ (x >> np.uint64(31))) | np.uint64(1)


def prepared_digests(X: Matrix) -> Array:
    """Return 64 bits for each row as it was prepared, which may hide how two sources differ."""
    bounds = pairwise([*range(0, X.shape[0], _BLOCK_ROWS), X.shape[0]])
    return _hashes(row for start, stop in bounds for row in _row_bytes(X, start, stop))


def _row_bytes(X: Matrix, start: int, stop: int) -> list[bytes]:
    if not isinstance(X, csr_array):
        # NaN and zero each have several bit patterns.
        cells = np.where(np.isnan(X[start:stop]), np.inf, X[start:stop] + 0.0).astype("<f8")
        return [row.tobytes() for row in cells]
    # Single precision hides the last bits of a weight, which depend on the order of a sum.
    first, last = X.indptr[start], X.indptr[stop]
    entries = np.empty(last - first, _ENTRY)
    entries["column"] = X.indices[first:last]
    with np.errstate(over="ignore"):
        entries["weight"] = X.data[first:last]
    packed = entries.tobytes()
    bounds = (X.indptr[start : stop + 1] - first).astype(np.int64) * _ENTRY.itemsize
    return [packed[begin:end] for begin, end in pairwise(bounds.tolist())]
