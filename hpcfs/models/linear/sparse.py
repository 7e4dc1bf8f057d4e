"""Products with sparse rows. Each stored value is read once, and serves all lanes."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import Floats, Mask
from hpcfs.core.csr import Csr
from hpcfs.core.jit import kernel
from hpcfs.core.simd import above, add_to, store
from hpcfs.models.linear.lanes import groups_of, in_lanes, load, splat, zero_lanes
from hpcfs.models.linear.rows import tie


class SparseRows:
    """The `Rows` of a CSR matrix."""

    def __init__(self, X: csr_array) -> None:
        self.X, self.width = Csr.of(X).unsigned(), X.shape[1] + 1

    @cached_property
    def squared_lengths(self) -> Floats:
        """Each row's, with the 1 for the bias."""
        squares = self.X._replace(data=np.square(self.X.data)).matrix(self.width)
        return squares @ np.ones(self.width) + 1

    def times(self, vector: Floats, wanted: Mask, scores: Floats) -> None:
        _find_scores(self.X, vector, scores)

    def moments(self, pull: Floats, weight: Floats, planes: int) -> Floats:
        sums = zero_lanes(planes, 3 * self.width)
        _add_moments(self.X, pull, weight, sums)
        return sums

    def hessian_times(self, weight: Floats, vector: Floats, wanted: Mask, product: Floats) -> None:
        _add_hessian_product(self.X, weight, vector, in_lanes(wanted[:, None]), product)

    def tied_hessian_times(
        self, costs: Floats, shares: Floats, vector: Floats, product: Floats
    ) -> None:
        scores = zero_lanes(vector.shape[1], 2)
        _add_tied_product(self.X, costs, shares, vector, scores, product)


@kernel(inline="always")
def row_times(X: Csr, row: int, vector: Floats, groups: int, group: int) -> Any:
    """Return x · vector for one row and one group of lanes, with the bias."""
    dot = load(vector, (len(vector) - 1) * groups + group)
    for at in range(X.indptr[row], X.indptr[row + 1]):
        dot += splat(vector, X.data[at]) * load(vector, X.indices[at] * groups + group)
    return dot


@kernel(inline="always")
def add_row(X: Csr, row: int, times: Any, sums: Floats, groups: int, group: int) -> None:
    """Add a multiple of one row, with the bias, to one group of lanes."""
    for at in range(X.indptr[row], X.indptr[row + 1]):
        add_to(sums, X.indices[at] * groups + group, splat(sums, X.data[at]) * times)
    add_to(sums, (len(sums) - 1) * groups + group, times)


@kernel
def _find_scores(X: Csr, vector: Floats, scores: Floats) -> None:
    groups = groups_of(vector)
    for row in range(len(scores)):
        for group in range(groups):
            store(scores, row * groups + group, row_times(X, row, vector, groups, group))


@kernel
def _add_moments(X: Csr, pulls: Floats, weights: Floats, sums: Floats) -> None:
    groups = groups_of(sums)
    for row in range(len(weights)):
        for group in range(groups):
            pull, weight = load(pulls, row * groups + group), load(weights, row * groups + group)
            if not above(weight, splat(sums, 0.0)):
                continue
            for at in range(X.indptr[row], X.indptr[row + 1]):
                first, value = 3 * groups * X.indices[at] + group, splat(sums, X.data[at])
                add_to(sums, first, pull * value)
                add_to(sums, first + groups, weight * value)
                add_to(sums, first + 2 * groups, weight * value * value)
            bias = (len(sums) - 3) * groups + group
            add_to(sums, bias, pull)
            add_to(sums, bias + groups, weight)
            add_to(sums, bias + 2 * groups, weight)


@kernel
def _add_hessian_product(
    X: Csr, weights: Floats, vector: Floats, wanted: Floats, product: Floats
) -> None:
    mask = load(wanted, 0)
    for row in range(len(weights)):
        weight = load(weights, row) * mask
        if above(weight, splat(vector, 0.0)):
            add_row(X, row, weight * row_times(X, row, vector, 1, 0), product, 1, 0)


@kernel(_nrt=False)
def _add_tied_product(
    X: Csr, costs: Floats, shares: Floats, vector: Floats, scores: Floats, product: Floats
) -> None:
    groups = groups_of(vector)
    for row in range(len(costs)):
        for group in range(groups):
            store(scores, group, row_times(X, row, vector, groups, group))
        tie(costs, shares, row, scores, 0)
        for group in range(groups):
            add_row(X, row, load(scores, group), product, groups, group)
