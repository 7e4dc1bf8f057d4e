"""Products of sparse columns, in time and memory that follow their non-zeros."""

import numpy as np

from hpcfs.core.arrays import Floats, Ints, Mask
from hpcfs.core.csr import Csr
from hpcfs.core.simd import aligned_zeros
from hpcfs.parallel.exchange import cut
from hpcfs.selection.moments import sparse_moments
from hpcfs.selection.renyi.gaussians import Gaussians
from hpcfs.selection.renyi.kernels import (
    BAND_ROWS,
    LANES,
    Trial,
    cross_products,
    in_lanes,
    own_products,
    project,
    sparse_design_sums,
)
from hpcfs.selection.renyi.products import Shortlist
from hpcfs.selection.renyi.storage import ColumnTiles, GrowingRows


class SparseProducts:
    """Keeps the chosen columns, and forms each row's residuals afresh in every sweep."""

    def __init__(
        self, rows: Csr, gaussians: Gaussians, k: int, eligible: Mask, n_empty: int
    ) -> None:
        """Of the `eligible` columns that are empty here, `n_empty` are held."""
        response, y = gaussians.response, gaussians.response.y
        self._y, self._gaussians, self._k, self._size = y, gaussians, k, 0
        moments = sparse_moments(rows, len(eligible), y, response.n_classes, response.weights)
        rows = response.scaled(rows)
        nonzeros = moments.by_column(moments.cells.nonzeros)
        # Columns that are empty here all tie, so only the first few can ever be nominated.
        empty = np.flatnonzero(eligible & (nonzeros == 0))[:n_empty]
        held = np.concatenate([np.flatnonzero(nonzeros), empty])
        # With the fullest first, neighbouring runs have like lengths, and a sweep is quicker.
        self.held = held[np.argsort(-nonzeros[held])]
        self.variances = gaussians.of_sparse(rows, moments)[self.held]
        place = np.zeros(len(eligible), np.int32)
        place[self.held] = np.arange(len(held))
        self._tiles = ColumnTiles.of(rows, place, len(held))
        self._chosen = GrowingRows.with_room(np.zeros(len(y), np.int64))

    def shortlist(self, places: Ints) -> Shortlist:
        columns = self._tiles.columns(places)
        sums = sparse_design_sums(columns, self._gaussians.response)
        weightings = self._gaussians.weightings
        products = np.zeros((len(weightings), len(places), self._size))
        for weight, out in zip(weightings, products, strict=True):
            cross_products(columns, self._chosen, self._y, weight, out)
        return Shortlist(columns, sums, products.swapaxes(0, 1))

    def among(self, columns: Csr) -> Floats:
        count, groups = columns.n_rows, -(-columns.n_rows // LANES)
        band, weightings = aligned_zeros(BAND_ROWS, groups, LANES), self._gaussians.weightings
        products = aligned_zeros(len(weightings), count, groups, LANES)
        for weight, out in zip(weightings, products, strict=True):
            own_products(columns, band, self._y, weight, out)
        lower = np.tril(products.reshape(-1, count, groups * LANES)[..., :count])
        return lower + np.tril(lower, -1).mT

    def put_on_trial(self, columns: Csr, picks: Ints) -> None:
        self._on_trial = cut(columns, picks, 0, len(self._y))
        self._chosen = self._chosen.extended(self._on_trial, self._size, self._k)

    def project(self, coefficients: Floats, offsets: Floats, covariance: Floats) -> None:
        weights, design = self._gaussians.row_weight, self._gaussians.response.design.unsigned()
        lanes = in_lanes(coefficients), weights, design, in_lanes(offsets)
        trial = Trial(self._chosen, self._y, *lanes)
        residual = aligned_zeros(min(self._tiles.height, len(self._y)), 2, LANES)
        project(self._tiles, trial, residual, covariance)

    def accept(self, count: int) -> None:
        self._chosen.drop(self._on_trial.indices[self._on_trial.indptr[count] :])
        self._size += count
