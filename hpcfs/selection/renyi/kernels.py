"""The inner loops of Rényi selection. Arrays of variances are models × columns × lanes."""

import numpy as np

from hpcfs.arrays import Floats, Ints
from hpcfs.jit import kernel
from hpcfs.parallel.exchange import Rows
from hpcfs.selection.renyi.lanes import (
    LANES,
    larger,
    load,
    multiply_add,
    spread,
    square_root,
    store,
)
from hpcfs.selection.renyi.storage import GrowingRows, Tiles


@kernel
def sum_squares(rows: Rows, out: Floats) -> None:
    """Find each row's sum of squares."""
    for i in range(len(out)):
        total = 0.0
        for value in rows.data[rows.indptr[i] : rows.indptr[i + 1]]:
            total += value * value
        out[i] = total


@kernel
def cross_products(columns: Rows, rows: GrowingRows, y: Ints, weight: Floats, out: Floats) -> None:
    """Add Σ_i weight[y_i] · columns[u, i] · rows[i, s] to out[u, s]."""
    for u in range(len(columns.indptr) - 1):
        for p in range(columns.indptr[u], columns.indptr[u + 1]):
            i = columns.indices[p]
            scale = weight[y[i]] * columns.data[p]
            for q in range(rows.begin[i], rows.end[i]):
                out[u, rows.column[q]] += scale * rows.value[q]


@kernel
def project(
    tiles: Tiles,
    chosen: GrowingRows,
    y: Ints,
    coefficients: Floats,
    weight: Floats,
    offset: Floats,
    residual: Floats,
    covariance: Floats,
) -> None:
    """Add Xᵀ (weight[y] · (chosen @ coefficients) + offset[y]) to `covariance`, tile by tile."""
    for tile in range(len(tiles.first_run) - 1):
        top = tile * tiles.height
        for i in range(top, min(top + tiles.height, len(y))):
            total = spread(0.0)
            for p in range(chosen.begin[i], chosen.end[i]):
                term = load(coefficients, chosen.column[p])
                total = multiply_add(spread(chosen.value[p]), term, total)
            store(residual, i - top, multiply_add(spread(weight[y[i]]), total, load(offset, y[i])))
        for run in range(np.uint64(tiles.first_run[tile]), np.uint64(tiles.first_run[tile + 1])):
            total = load(covariance, tiles.column[run])
            for p in range(tiles.first_entry[run], tiles.first_entry[run + np.uint64(1)]):
                total = multiply_add(spread(tiles.value[p]), load(residual, tiles.row[p]), total)
            store(covariance, tiles.column[run], total)


@kernel
def downdate(variance: Floats, ridge: float, covariance: Floats) -> None:
    """Replace each lane's covariance by the conditional variance that is left after it."""
    for j in range(len(variance)):
        left = variance[j]
        for lane in range(LANES):
            left -= covariance[j, lane] * covariance[j, lane]
            covariance[j, lane] = max(left, ridge)


@kernel
def peak_ratios(
    variance: Floats, shares: Floats, masks: Floats, mask_of: Ints, columns: Ints, peaks: Floats
) -> None:
    """Find the largest exp(2 · gain) in each of len(peaks) equal groups of `columns`.

    Column j counts as zero in the lanes where `masks[mask_of[j]]` is.
    """
    width, size = variance.shape[1], len(columns) // len(peaks)
    for group in range(len(peaks)):
        peak = spread(0.0)
        for j in columns[group * size : (group + 1) * size]:
            mixture = spread(0.0)
            for model in range(1, len(variance)):
                shrinkage = square_root(load(variance, j) / load(variance, model * width + j))
                mixture = multiply_add(load(shares, model - 1), shrinkage, mixture)
            peak = larger(mixture * mixture * load(masks, mask_of[j]), peak)
        store(peaks, group, peak)
