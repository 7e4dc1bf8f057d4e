"""The two Gaussian models of one subset, if the target is a number or a set of labels.

W is what is left of T after regression on the labels Y, T − Cov(X,Y) Cov(Y)⁺ Cov(Y,X). That is the
same as regression on the design A = [Y, 1] with no centring, which keeps a term's sums s = Aᵀx
sparse. With V Vᵀ = (AᵀA)⁺ / N, the vector Vᵀs takes the place of the column's class means.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import blas, lapack

from hpcfs.core.arrays import Floats, Ints, blocks
from hpcfs.core.csr import Csr
from hpcfs.core.jit import kernel
from hpcfs.parallel.exchange import cut
from hpcfs.selection.moments import Moments
from hpcfs.selection.renyi.gaussians import Gaussians
from hpcfs.selection.renyi.kernels import dense_design_sums, sparse_design_sums
from hpcfs.selection.response import Response

FEW_LABELS = 8
"""With a design this narrow, every column's sums are found at once."""
RARE_SHARE = 1 / 6
"""For a column that meets at most this share of the labels, pairs of them are quicker than BLAS."""
PANEL = 192
"""BLAS is always given this many columns, so that it rounds each alike on any number of ranks."""
_LEAST_PIVOT = 1e-10
"""A label is a combination of others if they leave less than this share of it."""


@dataclass(frozen=True)
class LabelGaussians(Gaussians):
    @classmethod
    def of(cls, response: Response, pooling: float, ridge: float) -> Self:
        row_weight = np.full((2, 1), 1 / response.weight)
        mean_weight = np.zeros((2, response.design_width + 1))
        mean_weight[0, -1] = mean_weight[1, :-1] = 1
        return cls(response, row_weight, mean_weight, np.zeros(1), ridge)

    def means(self, sums: Floats) -> Floats:
        means = np.zeros((len(sums), sums.shape[1] + 1))
        means[:, : len(self._factor[0])] = self._whitened(sums)
        means[:, -1] = sums[:, -1] / self.response.weight
        return means

    def offsets(self, means: Floats) -> Floats:
        labels, whitener = self._factor
        offsets = np.zeros_like(means[..., :-1])
        offsets[0, :, -1] = -means[0, :, -1] / self.response.weight
        offsets[1][:, labels] = blas.dtrmm(-1.0, whitener, means[1, :, : len(labels)].T).T
        return offsets

    def explained(self, means: Floats) -> Floats:
        between = np.square(means[:, :-1]).sum(axis=1) - np.square(means[:, -1])
        return np.maximum(between, 0) / max(len(self._factor[0]) - 1, 1)

    def of_dense(self, rows: Floats, moments: Moments) -> tuple[Floats, Floats]:
        sums = dense_design_sums(rows, self.response)
        return sums, self._variances(moments, self._explained(sums.T))

    def of_sparse(self, rows: Csr, moments: Moments) -> Floats:
        X, design, count = rows.matrix(moments.width), self.response.design, len(self.mean_weight.T)
        if count - 1 <= FEW_LABELS:
            sums = X.T @ design.matrix(count - 1).toarray()
            return self._variances(moments, self._explained(sums))
        columns, explained = Csr.of(X.T.tocsr()), np.empty(moments.width)
        most = int(RARE_SHARE * len(self._factor[0]))
        _explain_rare(columns.unsigned(), design.unsigned(), self._precision(), most, explained)
        common = np.flatnonzero(np.isnan(explained))
        for some in blocks(len(common), 1, PANEL):
            sums = sparse_design_sums(cut(columns, common[some], 0, rows.n_rows), self.response)
            explained[common[some]] = self._explained(sums)
        return self._variances(moments, explained)

    def _variances(self, moments: Moments, explained: Floats) -> Floats:
        weight = self.response.weight
        overall = moments.by_column(moments.within()) / weight
        left = moments.by_column(moments.cell_squares) / weight - explained
        return np.column_stack([overall, np.maximum(left, 0)])

    def _explained(self, sums: Floats) -> Floats:
        """Return the mean square of each column's fit, given columns × design of sums."""
        explained, panel = np.empty(len(sums)), np.zeros((PANEL, sums.shape[1]))
        for some in blocks(len(sums), 1, PANEL):
            count = some.stop - some.start
            panel[:count] = sums[some]
            explained[some] = np.square(self._whitened(panel)).sum(axis=1)[:count]
        return explained

    def _whitened(self, sums: Floats) -> Floats:
        labels, whitener = self._factor
        kept = sums.take(labels, axis=1).T
        return blas.dtrmm(1.0, whitener, kept, trans_a=True, overwrite_b=True).T

    def _precision(self) -> Floats:
        """Return V Vᵀ, with zeros for the labels that were left out."""
        (labels, whitener), count = self._factor, self.response.design_width
        upper, precision = lapack.dlauum(whitener)[0], np.zeros((count, count))
        precision[np.ix_(labels, labels)] = upper + np.triu(upper, 1).T
        return precision

    @cached_property
    def _factor(self) -> tuple[Ints, Floats]:
        """Some columns of the design that span it, and their upper triangular V."""
        design = self.response.design.matrix(self.response.design_width)
        gram = (design.T @ design).toarray(order="F")
        lengths = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
        gram /= lengths
        gram /= lengths[:, np.newaxis]
        factor, order, rank, _ = lapack.dpstrf(gram, _LEAST_PIVOT, overwrite_a=True)
        labels = order[:rank] - 1
        whitener = np.asfortranarray(np.triu(lapack.dtrtri(factor[:rank, :rank])[0]))
        whitener /= lengths[labels, np.newaxis] * np.sqrt(self.response.weight)
        return labels, whitener


@kernel
def _explain_rare(columns: Csr, design: Csr, precision: Floats, most: int, out: Floats) -> None:
    """Find sᵀ · precision · s for each column, or NaN if s would have over `most` entries."""
    sums, is_met = np.zeros(len(precision)), np.zeros(len(precision), np.bool_)
    met, values = np.empty(len(precision) + 1, np.uint32), np.empty(len(precision))
    for j in range(len(out)):
        count = 0
        for p in range(columns.indptr[j], columns.indptr[j + 1]):
            i = columns.indices[p]
            for q in range(design.indptr[i], design.indptr[i + 1]):
                label = met[count] = design.indices[q]
                count += not is_met[label]
                is_met[label] = True
                sums[label] += columns.data[p] * design.data[q]
            if count > most:
                break
        for a in range(count):
            values[a], sums[met[a]], is_met[met[a]] = sums[met[a]], 0.0, False
        out[j] = _quadratic(precision, met, values, count) if count <= most else np.nan


@kernel(fastmath={"reassoc", "contract"})
def _quadratic(matrix: Floats, places: Ints, values: Floats, count: int) -> float:
    total = 0.0
    for a in range(count):
        row, below = matrix[places[a]], 0.0
        for b in range(np.uint64(a)):
            below += row[places[b]] * values[b]
        total += values[a] * (2 * below + row[places[a]] * values[a])
    return total
