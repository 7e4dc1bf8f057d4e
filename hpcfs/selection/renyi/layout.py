"""From each rank's block of rows to its pieces, with the products that suit the data's shape."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import starmap
from typing import Literal

import numpy as np

from hpcfs.core.arrays import Floats, Ints
from hpcfs.core.csr import Csr
from hpcfs.data.profile import LARGEST_OFFSET
from hpcfs.parallel.exchange import Piece, Rows, deliver, fixed_blocks, plan_dense
from hpcfs.parallel.sums import ExactSum
from hpcfs.parallel.world import World
from hpcfs.selection.candidates import plan_columns
from hpcfs.selection.moments import DenseMoments, class_moments
from hpcfs.selection.numbers import Numbers, row_positions
from hpcfs.selection.renyi.dense_products import (
    DenseProducts,
    GramProducts,
    weighted_products,
)
from hpcfs.selection.renyi.gaussians import Gaussians
from hpcfs.selection.renyi.kernels import dense_design_sums
from hpcfs.selection.renyi.products import Products
from hpcfs.selection.renyi.sparse_products import SparseProducts

WIDEST_GRAM = 256
GRAM_BLOCK_ROWS = 8192
"""About this many rows of each subset are multiplied at a time."""

Pieces = Iterator[tuple[Piece, Products]]


def storage_for(
    is_dense: bool, n_rows: int, width: int, kept: int
) -> Literal["gram", "dense", "sparse"]:
    """Choose the products. Dense ones keep `kept` figures for each column, over all the pieces.

    Where those would far outgrow the table, it is laid out as if it were sparse.
    """
    if is_dense and width <= WIDEST_GRAM:
        return "gram"
    return "dense" if is_dense and kept <= 3 * n_rows else "sparse"


@dataclass(frozen=True)
class Layout:
    """Some numbers, of which column j is to count `factor[j]` times. Collective."""

    numbers: Numbers
    factor: Floats | None
    """None for text."""
    subset_of: Ints
    gaussians: list[Gaussians]
    """One for each subset."""
    k: int
    world: World

    def pieces(self) -> tuple[list[Piece], Pieces]:
        """Return every rank's pieces, and an iterator that brings this rank's one at a time."""
        rows, factor, subsets = self.numbers.rows, self.factor, len(self.gaussians)
        width, n_rows = len(self.numbers.scale), len(self.numbers.response.y)
        kept = self.k * subsets * len(self.gaussians[0].weightings)
        storage = storage_for(not isinstance(rows, Csr), n_rows, width, kept)
        if isinstance(rows, Csr) or factor is None or storage == "sparse":
            rows = rows if isinstance(rows, Csr) else Csr.of(rows)
            if factor is not None:
                rows = rows._replace(data=rows.data * factor[rows.indices])
            plan = plan_columns(rows, self.numbers.candidates.nonzeros, self.world, subsets)
            return plan, self._sparse(rows, plan)

        if storage == "dense":
            plan = plan_dense(width, self.world.size, subsets)
            return plan, self._dense(rows, factor, plan)
        plan = [piece._replace(stop=width) for piece in plan_dense(1, self.world.size, subsets)]
        return plan, self._gram(rows, factor, plan)

    def _sparse(self, rows: Csr, plan: list[Piece]) -> Pieces:
        candidates = self.numbers.candidates
        # Empty columns to keep: k winners, and the category indicators that winners may rule out.
        n_empty = self.k + int((candidates.category > 0).sum())

        def laid_out(piece: Piece, part: Csr, _: Ints) -> tuple[Piece, Products]:
            eligible, own = candidates.eligible[piece.columns], self.gaussians[piece.subset]
            return piece, SparseProducts(part, own, self.k, eligible, n_empty)

        # Unlike a loop, this lets go of each piece before the next arrives.
        return starmap(laid_out, self._deliver(rows, plan))

    def _deliver(self, rows: Rows, plan: list[Piece]) -> Iterator[tuple[Piece, Rows, Ints]]:
        """The subsets' `gaussians` already have the rows' labels, so any numbers do for those."""
        return deliver(rows, self.subset_of, self.subset_of, plan, self.world)

    def _dense(self, rows: Floats, factor: Floats, plan: list[Piece]) -> Pieces:
        delivered = self._deliver(rows, plan)
        if (kept := self.numbers.delivered) and kept.plan == plan:  # The profile has brought them.
            delivered = iter([(kept.piece, kept.X, kept.y)] if kept.piece.width else [])
        for piece, part, _ in delivered:
            own = self.gaussians[piece.subset]
            moments = (
                DenseMoments.of(kept.sums, kept.y, own.response.weights)
                if kept and part is kept.X
                else class_moments(part, piece.width, own.response)
            )
            yield piece, DenseProducts(part, factor[piece.columns], moments, own, self.k)

    def _gram(self, rows: Floats, factor: Floats, plan: list[Piece]) -> Pieces:
        """Multiply blocks of rows where they lie, and add the blocks up exactly."""
        response, width, subsets = self.numbers.response, len(factor), len(self.gaussians)
        # No column's sum of squares is over this.
        bound, scale = response.weight * (1 + LARGEST_OFFSET**2), np.outer(factor, factor)
        shape = len(self.gaussians[0].weightings), width, width
        grams = [ExactSum(shape, bound * own.row_weight.max()) for own in self.gaussians]
        sums = [ExactSum((response.design_width, width), bound) for _ in range(subsets)]
        height = max(GRAM_BLOCK_ROWS, 8 * response.design_width) * subsets
        arrays = [rows, row_positions(rows, self.world), self.subset_of]
        for block, positions, subset_of in fixed_blocks(arrays, height, self.world):
            for subset, gaussians in enumerate(self.gaussians):
                mine = np.flatnonzero(subset_of == subset)
                own = response.take(positions[mine])
                part = own.scaled(block.take(mine, axis=0) if subsets > 1 else block)
                sums[subset].add(dense_design_sums(part, own) * factor)
                grams[subset].add(weighted_products(part, own.y, gaussians) * scale)
        for piece in plan:
            totals = grams[piece.subset].total(self.world), sums[piece.subset].total(self.world)
            if piece.rank == self.world.rank:
                yield piece, GramProducts(*totals, self.gaussians[piece.subset], self.k)
