"""The inner loops of Rényi selection. Arrays with lanes are items × models × lanes."""

from typing import NamedTuple

import numpy as np

from hpcfs.core.arrays import Floats, Ints, read_only
from hpcfs.core.csr import Csr
from hpcfs.core.jit import kernel
from hpcfs.core.simd import aligned_zeros, larger, prefetch, square_root, store, vector_type
from hpcfs.selection.renyi.storage import ColumnTiles, GrowingRows
from hpcfs.selection.response import Response

LANES = 16
"""One for each round of a sweep."""
load, splat = vector_type(np.float64, LANES)

BAND_ROWS = 512
"""The shortlist's columns are walked together, this many rows at a time."""
_RUNS_AHEAD = 6


def in_lanes(values: Floats) -> Floats:
    """Turn models × picks × items into items × models × lanes."""
    models, picks, items = values.shape
    lanes = aligned_zeros(items, models, LANES)
    lanes[..., :picks] = values.transpose(2, 0, 1)
    return lanes


@kernel
def sum_squares(rows: Csr, out: Floats) -> None:
    """Find each row's sum of squares."""
    for i in range(len(out)):
        total = 0.0
        for value in rows.data[rows.indptr[i] : rows.indptr[i + 1]]:
            total += value * value
        out[i] = total


def dense_design_sums(rows: Floats, response: Response) -> Floats:
    """Return design × columns of products, for rows that are scaled as the design is."""
    sums = np.zeros((response.design_width, rows.shape[1]))
    _add_dense(read_only(rows), response.design.unsigned(), sums)
    return sums


@kernel
def _add_dense(rows: Floats, design: Csr, sums: Floats) -> None:
    for i in range(len(rows)):
        for q in range(design.indptr[i], design.indptr[i + 1]):
            label, value = design.indices[q], design.data[q]
            for j in range(rows.shape[1]):
                sums[label, j] += value * rows[i, j]


def sparse_design_sums(columns: Csr, response: Response) -> Floats:
    """Return columns × design of products, for columns that are each one sparse row."""
    sums = np.zeros((columns.n_rows, response.design_width))
    _add_sparse(columns.unsigned(), response.design.unsigned(), sums)
    return sums


@kernel
def _add_sparse(columns: Csr, design: Csr, sums: Floats) -> None:
    for u in range(len(sums)):
        for p in range(columns.indptr[u], columns.indptr[u + 1]):
            i, value = columns.indices[p], columns.data[p]
            for q in range(design.indptr[i], design.indptr[i + 1]):
                sums[u, design.indices[q]] += value * design.data[q]


@kernel
def _next_band(columns: Csr, bottom: int, begin: Ints, end: Ints) -> None:
    """Move each column's span on to its entries above row `bottom`."""
    for u in range(len(end)):
        begin[u] = p = end[u]
        while p < columns.indptr[u + 1] and columns.indices[p] < bottom:
            p += 1
        end[u] = p


@kernel
def cross_products(columns: Csr, rows: GrowingRows, y: Ints, weight: Floats, out: Floats) -> None:
    """Add Σ_i weight[y_i] · columns[u, i] · rows[i, s] to out[u, s]."""
    begin, end = columns.indptr[:-1].copy(), columns.indptr[:-1].copy()
    for top in range(0, len(y), BAND_ROWS):
        _next_band(columns, top + BAND_ROWS, begin, end)
        for u in range(len(end)):
            for p in range(begin[u], end[u]):
                i = columns.indices[p]
                scale = weight[y[i]] * columns.data[p]
                for q in range(rows.begin[i], rows.end[i]):
                    out[u, rows.column[q]] += scale * rows.value[q]


@kernel
def own_products(columns: Csr, band: Floats, y: Ints, weight: Floats, out: Floats) -> None:
    """Do as `cross_products` for the columns with each other, on and below the diagonal.

    The zeroed `band` holds some rows densely. It and `out` have the columns in groups of lanes.
    """
    groups = band.shape[1]
    begin, end = columns.indptr[:-1].copy(), columns.indptr[:-1].copy()
    for top in range(0, len(y), BAND_ROWS):
        _next_band(columns, top + BAND_ROWS, begin, end)
        for u in range(len(end)):
            for p in range(begin[u], end[u]):
                i = columns.indices[p]
                band[i - top, u // LANES, u % LANES] = weight[y[i]] * columns.data[p]
            for group in range(u // LANES + 1):
                total = load(out, u * groups + group)
                for p in range(begin[u], end[u]):
                    row = load(band, (columns.indices[p] - top) * groups + group)
                    total += splat(columns.data[p]) * row
                store(out, u * groups + group, total)
        for u in range(len(end)):
            for i in columns.indices[begin[u] : end[u]]:
                band[i - top, u // LANES, u % LANES] = 0


@kernel
def restart(variance: Floats, lane: int, before: Floats) -> None:
    """Move one lane to `before`, and clear all lanes."""
    for row in range(len(before)):
        before[row] = variance[row, lane]
        store(variance, row, splat(0.0))


class Trial(NamedTuple):
    """The trial columns' residuals: weight[y] · (chosen @ coefficients) + design @ offset."""

    chosen: GrowingRows
    y: Ints
    coefficients: Floats
    weight: Floats
    design: Csr
    offset: Floats


@kernel
def project(tiles: ColumnTiles, trial: Trial, residual: Floats, covariance: Floats) -> None:
    """Add Xᵀ times the trial's residuals to `covariance`, tile by tile. `residual` is scratch.

    Models go in pairs, a and b, which halves the passes; an odd last one is paired with itself.
    """
    chosen, y, coefficients, weight, design, offset = trial
    models, last_run = covariance.shape[1], tiles.first_run[-1] - 1
    for a in range(0, models, 2):
        b = min(a + 1, models - 1)
        for tile in range(len(tiles.first_run) - 1):
            top = tile * tiles.height
            for i in range(top, min(top + tiles.height, len(y))):
                sum_a = sum_b = splat(0.0)
                for p in range(chosen.begin[i], chosen.end[i]):
                    x, s = splat(chosen.value[p]), chosen.column[p] * models
                    sum_a += x * load(coefficients, s + a)
                    sum_b += x * load(coefficients, s + b)
                c, row = y[i], 2 * (i - top)
                sum_a, sum_b = splat(weight[a, c]) * sum_a, splat(weight[b, c]) * sum_b
                for p in range(design.indptr[i], design.indptr[i + 1]):
                    x, s = splat(design.data[p]), design.indices[p] * models
                    sum_a += x * load(offset, s + a)
                    sum_b += x * load(offset, s + b)
                store(residual, row, sum_a)
                store(residual, row + 1, sum_b)
            for run in range(tiles.first_run[tile], tiles.first_run[tile + 1]):
                soon = tiles.column[min(run + _RUNS_AHEAD, last_run)] * models
                prefetch(covariance, (soon + a) * LANES, 2 * LANES)
                j = tiles.column[run] * models
                sum_a, sum_b = load(covariance, j + a), load(covariance, j + b)
                for p in range(tiles.first_entry[run], tiles.first_entry[run + 1]):
                    x, row = splat(tiles.value[p]), 2 * tiles.row[p]
                    sum_a += x * load(residual, row)
                    sum_b += x * load(residual, row + 1)
                store(covariance, j + a, sum_a)
                store(covariance, j + b, sum_b)


@kernel
def downdate(before: Floats, ridge: float, covariance: Floats) -> None:
    """Replace each lane's covariance by the conditional variance that is left after it."""
    for row in range(len(before)):
        left = before[row]
        for lane in range(LANES):
            left -= covariance[row, lane] * covariance[row, lane]
            covariance[row, lane] = max(left, ridge)


@kernel
def peak_ratios(
    variance: Floats, shares: Floats, masks: Floats, mask_of: Ints, columns: Ints, peaks: Floats
) -> None:
    """Find the largest exp(2 · gain) in each of len(peaks) equal groups of `columns`.

    Column j counts as zero in the lanes where `masks[mask_of[j]]` is.
    """
    models, size = variance.shape[1], len(columns) // max(len(peaks), 1)
    for group in range(len(peaks)):
        peak = splat(0.0)
        for j in columns[group * size : (group + 1) * size]:
            # Measured against the first class model, so that a pooled one needs no square root.
            first, mixture = load(variance, j * models + 1), load(shares, 0)
            for model in range(2, models):
                shrinkage = square_root(first / load(variance, j * models + model))
                mixture += load(shares, model - 1) * shrinkage
            ratio = load(variance, j * models) / first * mixture * mixture
            peak = larger(ratio * load(masks, mask_of[j]), peak)
        store(peaks, group, peak)
