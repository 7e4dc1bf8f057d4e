"""What the solver asks of a rank's rows, however they are stored."""

from typing import Protocol

from hpcfs.core.arrays import Floats, Mask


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
