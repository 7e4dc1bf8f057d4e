"""A few linear combinations of a dense matrix's rows, in one pass that reads it where it lies.

For so few, BLAS spends half its time copying the matrix. And it may round a column by where that
lies in the call, whereas here every sum runs down the rows in order.
"""

import numpy as np

from hpcfs.core.arrays import Floats, read_only
from hpcfs.core.jit import kernel
from hpcfs.core.simd import aligned_zeros, store, vector_type

STRIP, GROUP = 8, 4
"""The sums of this many columns, in this many combinations, stay in registers."""
load, splat = vector_type(np.float64, STRIP)

_TILE_ROWS, _TILE_STRIPS = 16, 256
"""The processor reads ahead in only so many rows at once."""


def combine_rows(out: Floats, *terms: tuple[Floats, Floats]) -> None:
    """Fill `out` with the sum of `factors @ rows`, over some pairs of factors and rows."""
    count, (n_strips, n_left) = len(out), divmod(out.shape[1], STRIP)
    sums, whole = aligned_zeros(n_strips + 1, -(-count // GROUP) * GROUP, STRIP), n_strips * STRIP
    for factors, rows in terms:
        by_row = np.zeros((len(rows), sums.shape[1]))
        by_row[:, :count] = factors.T
        _add_strips(read_only(rows), by_row, sums[:-1])
        if n_left:
            last = np.zeros((len(rows), STRIP))
            last[:, :n_left] = rows[:, whole:]
            _add_strips(read_only(last), by_row, sums[-1:])
    # Splitting one axis in two never makes a copy.
    out[:, :whole].reshape(count, n_strips, STRIP)[:] = sums[:-1, :count].swapaxes(0, 1)
    out[:, whole:] = sums[-1, :count, :n_left]


@kernel
def _add_strips(rows: Floats, by_row: Floats, sums: Floats) -> None:
    """Add to strips × combinations × `STRIP`, given rows × combinations of factors."""
    count, factors = by_row.shape[1], by_row.reshape(-1)
    for first in range(0, len(sums), _TILE_STRIPS):
        for top in range(0, len(rows), _TILE_ROWS):
            for strip in range(first, min(first + _TILE_STRIPS, len(sums))):
                for group in range(0, count, GROUP):
                    at = strip * count + group
                    a, b = load(sums, at), load(sums, at + 1)
                    c, d = load(sums, at + 2), load(sums, at + 3)
                    for i in range(top, min(top + _TILE_ROWS, len(rows))):
                        x, p = load(rows[np.uint64(i)], strip), np.uint64(i * count + group)
                        a += splat(factors[p]) * x
                        b += splat(factors[p + np.uint64(1)]) * x
                        c += splat(factors[p + np.uint64(2)]) * x
                        d += splat(factors[p + np.uint64(3)]) * x
                    store(sums, at, a)
                    store(sums, at + 1, b)
                    store(sums, at + 2, c)
                    store(sums, at + 3, d)
