"""The Gaussian models of one subset, and the information that their determinants give.

Model 0 is the covariance T of all rows. The others are the classes' (1 − λ) Σ_c + λ W, which
at λ = 1 are a single model, W. Each is a weighted sum of the rows' products, less a weighted
sum of the products of means:

    cov(a, b) = Σ_i row_weight[y_i] a_i b_i − Σ_c mean_weight[c] ā_c b̄_c

The mean of all rows counts as one more class, after the last.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from hpcfs.core.arrays import Floats, Ints
from hpcfs.selection.moments import Moments


@dataclass(frozen=True)
class Gaussians:
    sizes: Ints
    """The subset's rows in each class."""
    row_weight: Floats
    """Models × classes."""
    mean_weight: Floats
    """Models × (classes + 1)."""
    log_prior: Floats
    """log(p_c² / Σ p²) for each model but the first."""
    ridge: float

    @classmethod
    def of(cls, sizes: Ints, pooling: float, ridge: float) -> Self:
        rows = sizes.sum()
        if pooling == 1:
            own, prior = np.zeros((1, len(sizes))), np.ones(1)
        else:
            own, prior = np.diag((1 - pooling) / np.maximum(sizes, 1)), (sizes / rows) ** 2
        row_weight = np.vstack([np.full(len(sizes), 1 / rows), own + pooling / rows])
        mean_weight = np.zeros((len(row_weight), len(sizes) + 1))
        mean_weight[0, -1], mean_weight[1:, :-1] = 1, row_weight[1:] * sizes
        with np.errstate(divide="ignore"):
            return cls(sizes, row_weight, mean_weight, np.log(prior / prior.sum()), ridge)

    @property
    def count(self) -> int:
        return len(self.row_weight)

    @cached_property
    def weightings(self) -> Floats:
        """The rows of `row_weight`, or only the first where the other one is the same."""
        is_pooled = np.array_equal(self.row_weight[:1], self.row_weight[1:])
        return self.row_weight[:1] if is_pooled else self.row_weight

    def variances(self, moments: Moments) -> Floats:
        """Return each column's variance, as columns × models."""
        within = moments.within()
        variance = np.array(
            [moments.by_column(within * moments.of_class(weight)) for weight in self.row_weight]
        )
        variance[0] += moments.between() / self.sizes.sum()
        return variance.T

    def means(self, class_sums: Floats) -> Floats:
        """Turn columns × classes of sums into means, with the mean of all rows last."""
        overall = class_sums.sum(axis=1, keepdims=True) / self.sizes.sum()
        return np.hstack([class_sums / np.maximum(self.sizes, 1), overall])

    def offsets(self, means: Floats) -> Floats:
        """Turn models × columns × means into what centres a weighted row of each class."""
        centres = means[..., :-1].copy()
        centres[0] = means[0, :, -1:]
        return -centres * self.row_weight[:, np.newaxis]

    def shares(self, log_determinants: Floats) -> Floats:
        """Return each class model's share of Σ p_c² |Σ_c|^(−½), along the last axis."""
        terms = self.log_prior - log_determinants[..., 1:] / 2
        return np.exp(terms - np.logaddexp.reduce(terms, axis=-1, keepdims=True))


def information(log_determinants: Floats, log_prior: Floats) -> Floats:
    """Return I(S;Y) from the log-determinants of S, whose last axis runs over the models."""
    halves = log_determinants / 2
    return halves[..., 0] + np.logaddexp.reduce(log_prior - halves[..., 1:], axis=-1)
