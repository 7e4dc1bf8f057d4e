"""The Gaussian models of one subset, and the information that their determinants give.

Model 0 is the covariance T of all rows. The others are the classes' (1 − λ) Σ_c + λ W, which
at λ = 1 are a single model, W. Each is a weighted sum of the rows' products, less a weighted
sum of the products of means:

    cov(a, b) = Σ_i row_weight[y_i] a_i b_i − Σ_c mean_weight[c] ā_c b̄_c

The mean of all rows counts as one more class, after the last. The rows that are multiplied have
been scaled by the roots of their own weights.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from hpcfs.core.arrays import Floats
from hpcfs.core.csr import Csr
from hpcfs.selection.moments import Moments
from hpcfs.selection.response import Response


@dataclass(frozen=True)
class Gaussians:
    response: Response
    """Of the subset's rows."""
    row_weight: Floats
    """Models × classes."""
    mean_weight: Floats
    """Models × (classes + 1)."""
    log_prior: Floats
    """log(p_c² / Σ p²) for each model but the first."""
    ridge: float

    @classmethod
    def of(cls, response: Response, pooling: float, ridge: float) -> Self:
        sizes, rows = response.class_sizes, response.weight
        if pooling == 1:
            own, prior = np.zeros((1, len(sizes))), np.ones(1)
        else:
            own, prior = np.diag((1 - pooling) / _or_one(sizes)), (sizes / rows) ** 2
        row_weight = np.vstack([np.full(len(sizes), 1 / rows), own + pooling / rows])
        mean_weight = np.zeros((len(row_weight), len(sizes) + 1))
        mean_weight[0, -1], mean_weight[1:, :-1] = 1, row_weight[1:] * sizes
        with np.errstate(divide="ignore"):
            return cls(response, row_weight, mean_weight, np.log(prior / prior.sum()), ridge)

    @property
    def count(self) -> int:
        return len(self.row_weight)

    @cached_property
    def weightings(self) -> Floats:
        """The rows of `row_weight`, or only the first where the other one is the same."""
        is_pooled = np.array_equal(self.row_weight[:1], self.row_weight[1:])
        return self.row_weight[:1] if is_pooled else self.row_weight

    def of_dense(self, rows: Floats, moments: Moments) -> tuple[Floats, Floats]:
        """Return the sums of dense rows, as design × columns, and columns × models of variances."""
        return moments.cell_total, self._class_variances(moments)

    def of_sparse(self, rows: Csr, moments: Moments) -> Floats:
        """Return the variances alone."""
        return self._class_variances(moments)

    def _class_variances(self, moments: Moments) -> Floats:
        within = moments.within()
        variance = np.array(
            [moments.by_column(within * moments.of_class(weight)) for weight in self.row_weight]
        )
        variance[0] += moments.between() / self.response.weight
        return variance.T

    def means(self, sums: Floats) -> Floats:
        """Turn columns × design of sums into means, with the mean of all rows last."""
        overall = sums.sum(axis=1, keepdims=True) / self.response.weight
        return np.hstack([sums / _or_one(self.response.class_sizes), overall])

    def offsets(self, means: Floats) -> Floats:
        """Turn models × columns × means into the multiples of the design that centre a row."""
        centres = means[..., :-1].copy()
        centres[0] = means[0, :, -1:]
        return -centres * self.row_weight[:, np.newaxis]

    def explained(self, means: Floats) -> Floats:
        """Return the share of the target's variance that each of some whitened columns explains."""
        shares = self.response.class_sizes / self.response.weight
        between = np.square(means[:, :-1] - means[:, -1:]) @ shares
        return between / max(int(np.count_nonzero(shares)) - 1, 1)

    def shares(self, log_determinants: Floats) -> Floats:
        """Return each class model's share of Σ p_c² |Σ_c|^(−½), along the last axis."""
        terms = self.log_prior - log_determinants[..., 1:] / 2
        return np.exp(terms - np.logaddexp.reduce(terms, axis=-1, keepdims=True))


def _or_one(sizes: Floats) -> Floats:
    return np.where(sizes > 0, sizes, 1)


def information(log_determinants: Floats, log_prior: Floats) -> Floats:
    """Return I(S;Y) from the log-determinants of S, whose last axis runs over the models."""
    halves = log_determinants / 2
    return halves[..., 0] + np.logaddexp.reduce(log_prior - halves[..., 1:], axis=-1)
