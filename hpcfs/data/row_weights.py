"""Rows' weights as counts: a row of weight 3 stands for three rows."""

from typing import NamedTuple, Self

import numpy as np

from hpcfs.core.arrays import Floats
from hpcfs.data.targets import Target
from hpcfs.parallel.sums import column_sums
from hpcfs.parallel.world import World


class RowWeights(NamedTuple):
    """How many rows each of this rank's rows counts for, and all ranks' rows together."""

    own: Floats | None
    """None is 1 for each."""
    total: float

    @classmethod
    def of(cls, target: Target, world: World) -> Self:
        """Raise weights that average less than 1, such as shares, until they average 1.

        As they stand they would count as a handful of rows, too few to show anything.
        """
        n_rows, weights = world.total(target.n_rows), target.weights
        if weights is None:
            return cls(None, n_rows)
        total = float(column_sums(weights[:, np.newaxis], world)[0])
        return cls(weights / total * n_rows, n_rows) if 0 < total < n_rows else cls(weights, total)

    def of_all_ranks(self, world: World) -> Floats | None:
        """Return every row's weight. Collective."""
        return None if self.own is None else world.concatenate(self.own)


def or_ones(weights: Floats | None, n_rows: int) -> Floats:
    """Spell out the weights of some rows, as kernels take them."""
    return np.ones(n_rows) if weights is None else weights
