"""What Rényi selection asks of the data. Only this differs between sparse and dense storage."""

from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from hpcfs.core.arrays import Floats, Ints
from hpcfs.core.csr import Csr


class Shortlist(NamedTuple):
    """Columns that may soon be chosen, as the pieces of a subset send them to each other."""

    columns: Any
    """One row for each, in the form that their `Products` keep."""
    sums: Floats
    products: Floats
    """Columns × weightings × S: the weighted sums of products with the chosen columns."""

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        columns, sums, products = map(list, zip(*parts, strict=True))
        join: Any = Csr.joined if isinstance(columns[0], Csr) else np.concatenate
        return cls(join(columns), np.concatenate(sums), np.concatenate(products))


class Products(Protocol):
    """The weighted sums of products of one piece's columns with others of its subset."""

    held: Ints
    """The piece's columns that are scored. Their positions in this are their *places*."""
    variances: Floats
    """Places × models, with no ridge."""

    def shortlist(self, places: Ints) -> Shortlist:
        """Relate some of this piece's columns to the design and to S."""

    def among(self, columns: Any) -> Floats:
        """Return weightings × columns × columns, for a whole shortlist."""

    def put_on_trial(self, columns: Any, picks: Ints) -> None:
        """Add some of a whole shortlist after S, for now."""

    def project(self, coefficients: Floats, offsets: Floats, covariance: Floats) -> None:
        """Fill the zeros of places × models × lanes with the covariances with some residuals.

        A row's residual is its weight times its S and trial columns times `coefficients`, plus its
        design times `offsets`. Both are models × picks × their own axis.
        """

    def accept(self, count: int) -> None:
        """Let the first `count` columns on trial join S, and forget the others."""
