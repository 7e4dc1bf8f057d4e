"""A wide table's rows in a basis of their own span, where there are only as many columns as rows.

The best weights are a sum of rows, and the objective depends only on the rows' products with each
other. So the rows of any F with F Fᵀ = X Xᵀ pose the same problem as those of X. Cholesky's F is
quickest to find. That of the principal axes has orthogonal columns, as the solver's preconditioner
takes them to have, and saves most of its steps.
"""

from typing import Self

import numpy as np

from hpcfs.core.arrays import Array, Floats, blocks
from hpcfs.models.linear.dense import DenseRows
from hpcfs.parallel.world import World

MOST_ROWS = 1000
"""With more rows, X Xᵀ costs about as much as the products that it saves."""
ROWS_PER_PLANE = 100
LEAST_SPREAD = 3
"""The principal axes are worth finding with at most this many rows for each hyperplane, if the
eigenvalues' mean square is at least this many times their squared mean."""
BLOCK_COLUMNS = 512
JITTER = 1e-12
"""The share of its trace that is added to the diagonal of X Xᵀ, since rows may be dependent."""


def span_pays(n_rows: int, width: int) -> bool:
    """Tell whether a dense table of this shape, over all ranks, is best solved in its span."""
    return n_rows <= min(MOST_ROWS, width // 2)


class Span:
    """Every rank holds the whole factor. `rows` are those that stand for its own."""

    def __init__(self, X: Floats, factor: Array, world: World) -> None:
        self._X, self._factor, self._world = X, factor, world
        self._own = world.own_rows(len(X))
        self.rows = DenseRows(factor[self._own])

    @classmethod
    def of(cls, X: Floats, planes: int, world: World) -> Self | None:
        """Return the span of all ranks' rows, unless it would not pay or overflows. Collective."""
        n_rows = world.total(len(X))
        if not span_pays(n_rows, X.shape[1]):
            return None
        gram = np.zeros((n_rows, n_rows))
        for some in blocks(X.shape[1], 1, BLOCK_COLUMNS * world.size):
            # Each rank multiplies all rows on a few columns at a time.
            columns = np.vstack(world.alltoall(np.array_split(X[:, some], world.size, axis=1)))
            gram += columns @ columns.T
        gram = world.reduce(gram)
        gram[np.diag_indices(n_rows)] += JITTER * (1 + gram.trace())
        factor = world.on_root(lambda: _factor(gram, planes) if gram.trace() < np.inf else None)
        return None if factor is None else cls(X, factor, world)

    def expand(self, w: Floats) -> Floats:
        """Return weights in the span as weights of the columns, with the bias last. Collective."""
        by_row = np.linalg.solve(self._factor.T, w[:, :-1].T)[self._own]
        return np.hstack([self._world.reduce(by_row.T @ self._X), w[:, -1:]])


def _factor(gram: Floats, planes: int) -> Array:
    spread = len(gram) * np.square(gram / gram.trace()).sum()
    if len(gram) > ROWS_PER_PLANE * planes or spread < LEAST_SPREAD:
        return np.linalg.cholesky(gram)
    values, vectors = np.linalg.eigh(gram)
    return vectors * np.sqrt(values)
