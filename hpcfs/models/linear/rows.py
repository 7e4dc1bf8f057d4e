"""What the solver asks of a rank's rows, however they are stored."""

from typing import Protocol

from hpcfs.core.arrays import Floats, Mask
from hpcfs.core.jit import kernel
from hpcfs.core.simd import store
from hpcfs.models.linear.lanes import add_lanes, groups_of, load, splat


class Rows(Protocol):
    """Products with rows x that end with a 1 for the bias. They know no loss, and no other rank.

    Arrays are in lanes. `pull`, `weight` and `scores` have an entry for each row, and a vector has
    one for each column, with the bias last. A row of zero weight is skipped.
    """

    width: int
    """The columns, with the bias."""

    def times(self, vector: Floats, wanted: Mask, scores: Floats) -> None:
        """Set `scores` to x · vector. The vector may be taken as zero in unwanted lanes."""

    def moments(self, pull: Floats, weight: Floats, planes: int) -> Floats:
        """Return Σ pull · x, Σ weight · x and Σ weight · x², with each column's three in turn."""

    def hessian_times(self, weight: Floats, vector: Floats, wanted: Mask, product: Floats) -> None:
        """Fill the zeros of `product` with Σ weight · x · (x · vector), in the wanted lanes."""

    def tied_hessian_times(
        self, costs: Floats, shares: Floats, vector: Floats, product: Floats
    ) -> None:
        """Fill the zeros of `product` with Σ x · `tie`(x · vector). `costs` is not in lanes."""


@kernel(no_cpython_wrapper=True, forceinline=True)
def tie(costs: Floats, shares: Floats, row: int, scores: Floats, at: int) -> None:
    """Turn row `at` of `scores` into cost · shares · (scores − their mean under the shares).

    The last row of `scores` is scratch.
    """
    groups, total = groups_of(shares), splat(shares, 0.0)
    for group in range(groups):
        total += load(shares, row * groups + group) * load(scores, at * groups + group)
    mean, cost = splat(shares, add_lanes(total, scores)), splat(shares, costs[row])
    for group in range(groups):
        deviation = load(scores, at * groups + group) - mean
        store(scores, at * groups + group, cost * load(shares, row * groups + group) * deviation)
