"""Products with dense rows, read where they lie.

BLAS would multiply every row, and read the table twice for a Hessian product. These kernels take a
block of rows into the cache, and there each hyperplane uses only its rows of positive weight, four
at a time. SIMD runs along the columns, so vectors have a row for each hyperplane.
"""

from typing import Any

import numpy as np

from hpcfs.core.arrays import Floats, Ints, Mask, blocks, read_only
from hpcfs.core.jit import kernel
from hpcfs.core.simd import add_to
from hpcfs.models.linear.lanes import by_plane, groups_of, in_lanes, load, zero_lanes
from hpcfs.models.linear.rows import tie

BLOCK_ROWS = 64
_TIED_BLOCK_CELLS, _LEAST_TIED_ROWS = 1 << 15, 256
_ANY_ORDER = {"reassoc", "contract"}
"""Lets the compiler split a sum among SIMD lanes."""


class DenseRows:
    """The `Rows` of a table."""

    def __init__(self, X: Floats) -> None:
        self._X, self.width = read_only(X), X.shape[1] + 1

    def times(self, vector: Floats, wanted: Mask, scores: Floats) -> None:
        scores[:] = 0
        vectors = by_plane(vector, len(wanted)).copy()
        _find_scores(self._X, vectors, wanted, by_plane(scores, len(wanted)))

    def moments(self, pull: Floats, weight: Floats, planes: int) -> Floats:
        sums = np.zeros((planes, 3, self.width))
        _add_moments(self._X, by_plane(pull, planes), by_plane(weight, planes), sums)
        return in_lanes(sums.swapaxes(1, 2).reshape(planes, -1))

    def hessian_times(self, weight: Floats, vector: Floats, wanted: Mask, product: Floats) -> None:
        planes = len(wanted)
        vectors, sums = by_plane(vector, planes).copy(), np.zeros((planes, self.width))
        _add_hessian_product(self._X, by_plane(weight, planes), vectors, wanted, sums)
        by_plane(product, planes)[:] = sums

    def tied_hessian_times(
        self, costs: Floats, shares: Floats, vector: Floats, product: Floats
    ) -> None:
        # Here every row counts for every hyperplane, which suits BLAS.
        block_rows = max(_TIED_BLOCK_CELLS // sum(vector.shape), _LEAST_TIED_ROWS)
        scores = zero_lanes(vector.shape[1], min(block_rows, len(costs)) + 1)
        for some in blocks(len(costs), 1, block_rows):
            block = self._X[some]
            used = np.matmul(block, vector[:-1], out=scores[: len(block)])
            _tie_block(costs[some], shares[some], vector[-1:], scores, product[-1:])
            product[:-1] += block.T @ used


@kernel(_nrt=False)
def _tie_block(costs: Floats, shares: Floats, bias: Floats, scores: Floats, sums: Floats) -> None:
    """Add the bias to each row's scores, `tie` them, and add the results to `sums`."""
    groups = groups_of(scores)
    for row in range(len(costs)):
        for group in range(groups):
            add_to(scores, row * groups + group, load(bias, group))
        tie(costs, shares, row, scores, row)
        for group in range(groups):
            add_to(sums, group, load(scores, row * groups + group))


@kernel(inline="always")
def _list_rows(weight: Floats, plane: int, start: int, rows: Ints) -> int:
    """List a block's rows of positive weight and count them. Three valid rows follow the list."""
    count = 0
    for row in range(start, min(start + BLOCK_ROWS, weight.shape[1])):
        rows[count] = row
        count += weight[plane, row] > 0
    for at in range(count, count + 3):
        rows[at] = rows[0]
    return count


@kernel(inline="always")
def _four(values: Floats, plane: int, rows: Ints, at: int, count: int) -> tuple[float, ...]:
    """Return the values of four listed rows, with zeros past the end of the list."""
    return (
        values[plane, rows[at]],
        values[plane, rows[at + 1]] * (at + 1 < count),
        values[plane, rows[at + 2]] * (at + 2 < count),
        values[plane, rows[at + 3]] * (at + 3 < count),
    )


@kernel(inline="always")
def _four_scores(X: Floats, rows: tuple[Any, ...], vectors: Floats, plane: int) -> Any:
    """Return x · vector for four rows, with the bias."""
    a, b, c, d = rows
    da = db = dc = dd = vectors[plane, X.shape[1]]
    for j in range(X.shape[1]):
        v = vectors[plane, j]
        da, db, dc, dd = da + v * X[a, j], db + v * X[b, j], dc + v * X[c, j], dd + v * X[d, j]
    return da, db, dc, dd


@kernel(fastmath=_ANY_ORDER)
def _find_scores(X: Floats, vectors: Floats, wanted: Mask, scores: Floats) -> None:
    last = len(X) - 1
    for row in range(0, len(X), 4):
        rows = row, min(row + 1, last), min(row + 2, last), min(row + 3, last)
        for plane in range(len(scores)):
            if wanted[plane]:
                found = _four_scores(X, rows, vectors, plane)
                for at in range(4):
                    scores[plane, rows[at]] = found[at]


@kernel(fastmath=_ANY_ORDER)
def _add_moments(X: Floats, pull: Floats, weight: Floats, sums: Floats) -> None:
    rows, bias = np.empty(BLOCK_ROWS + 3, np.uint64), X.shape[1]
    for start in range(0, len(X), BLOCK_ROWS):
        for plane in range(len(sums)):
            count = _list_rows(weight, plane, start, rows)
            for at in range(0, count, 4):
                a, b, c, d = rows[at], rows[at + 1], rows[at + 2], rows[at + 3]
                pa, pb, pc, pd = _four(pull, plane, rows, at, count)
                wa, wb, wc, wd = _four(weight, plane, rows, at, count)
                for j in range(bias):
                    xa, xb, xc, xd = X[a, j], X[b, j], X[c, j], X[d, j]
                    sums[plane, 0, j] += pa * xa + pb * xb + pc * xc + pd * xd
                    sums[plane, 1, j] += wa * xa + wb * xb + wc * xc + wd * xd
                    sums[plane, 2, j] += wa * xa * xa + wb * xb * xb + wc * xc * xc + wd * xd * xd
                sums[plane, 0, bias] += pa + pb + pc + pd
                sums[plane, 1, bias] += wa + wb + wc + wd
    sums[:, 2, bias] = sums[:, 1, bias]


@kernel(fastmath=_ANY_ORDER)
def _add_hessian_product(
    X: Floats, weight: Floats, vectors: Floats, wanted: Mask, sums: Floats
) -> None:
    rows, bias = np.empty(BLOCK_ROWS + 3, np.uint64), X.shape[1]
    for start in range(0, len(X), BLOCK_ROWS):
        for plane in range(len(sums)):
            count = _list_rows(weight, plane, start, rows) if wanted[plane] else 0
            for at in range(0, count, 4):
                a, b, c, d = rows[at], rows[at + 1], rows[at + 2], rows[at + 3]
                da, db, dc, dd = _four_scores(X, (a, b, c, d), vectors, plane)
                wa, wb, wc, wd = _four(weight, plane, rows, at, count)
                da, db, dc, dd = wa * da, wb * db, wc * dc, wd * dd
                for j in range(bias):
                    sums[plane, j] += da * X[a, j] + db * X[b, j] + dc * X[c, j] + dd * X[d, j]
                sums[plane, bias] += da + db + dc + dd
