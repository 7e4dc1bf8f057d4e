"""Products with sparse rows. Each stored value is read once, and serves all lanes."""

from typing import Any

from scipy.sparse import csr_array

from hpcfs.core.arrays import Floats, Mask
from hpcfs.core.csr import Csr
from hpcfs.core.jit import kernel
from hpcfs.core.simd import above, add_to, store
from hpcfs.models.linear.lanes import in_lanes, load, splat, zero_lanes


class SparseRows:
    """The `Rows` of a CSR matrix."""

    def __init__(self, X: csr_array) -> None:
        self._X, self.width = Csr.of(X).unsigned(), X.shape[1] + 1

    def times(self, vector: Floats, wanted: Mask, scores: Floats) -> None:
        _find_scores(self._X, vector, scores)

    def moments(self, pull: Floats, weight: Floats, planes: int) -> Floats:
        sums = zero_lanes(planes, 3 * self.width)
        _add_moments(self._X, pull, weight, sums)
        return sums

    def hessian_times(self, weight: Floats, vector: Floats, wanted: Mask, product: Floats) -> None:
        _add_hessian_product(self._X, weight, vector, in_lanes(wanted[:, None]), product)


@kernel(inline="always")
def _row_times(X: Csr, row: int, vector: Floats) -> Any:
    """Return x · vector for one row, with the bias."""
    dot = load(vector, len(vector) - 1)
    for at in range(X.indptr[row], X.indptr[row + 1]):
        dot += splat(vector, X.data[at]) * load(vector, X.indices[at])
    return dot


@kernel
def _find_scores(X: Csr, vector: Floats, scores: Floats) -> None:
    for row in range(len(scores)):
        store(scores, row, _row_times(X, row, vector))


@kernel
def _add_moments(X: Csr, pulls: Floats, weights: Floats, sums: Floats) -> None:
    bias = len(sums) - 3
    for row in range(len(weights)):
        pull, weight = load(pulls, row), load(weights, row)
        if not above(weight, splat(sums, 0.0)):
            continue
        for at in range(X.indptr[row], X.indptr[row + 1]):
            first, value = 3 * X.indices[at], splat(sums, X.data[at])
            add_to(sums, first, pull * value)
            add_to(sums, first + 1, weight * value)
            add_to(sums, first + 2, weight * value * value)
        add_to(sums, bias, pull)
        add_to(sums, bias + 1, weight)
        add_to(sums, bias + 2, weight)


@kernel
def _add_hessian_product(
    X: Csr, weights: Floats, vector: Floats, wanted: Floats, product: Floats
) -> None:
    mask = load(wanted, 0)
    for row in range(len(weights)):
        weight = load(weights, row) * mask
        if not above(weight, splat(vector, 0.0)):
            continue
        dot = weight * _row_times(X, row, vector)
        for at in range(X.indptr[row], X.indptr[row + 1]):
            add_to(product, X.indices[at], splat(vector, X.data[at]) * dot)
        add_to(product, len(vector) - 1, dot)
