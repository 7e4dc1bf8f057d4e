"""From each rank's block of rows to its pieces, with the products that suit the data's shape."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import starmap
from typing import Literal

import numpy as np

from hpcfs.core.arrays import Floats, Ints, read_only
from hpcfs.core.csr import Csr
from hpcfs.core.jit import kernel
from hpcfs.data.class_sums import class_sums
from hpcfs.data.profile import LARGEST_OFFSET
from hpcfs.parallel.exchange import Piece, deliver, fixed_blocks, plan_stripes, stripe_width
from hpcfs.parallel.sums import ExactSum
from hpcfs.parallel.world import World
from hpcfs.selection.candidates import plan_columns
from hpcfs.selection.moments import DenseMoments
from hpcfs.selection.numbers import Numbers
from hpcfs.selection.renyi.dense_products import (
    DenseProducts,
    GramProducts,
    weighted_products,
)
from hpcfs.selection.renyi.gaussians import Gaussians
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
        width, n_rows = len(self.numbers.scale), sum(own.sizes.sum() for own in self.gaussians)
        kept = self.k * subsets * len(self.gaussians[0].weightings)
        storage = storage_for(not isinstance(rows, Csr), n_rows, width, kept)
        if isinstance(rows, Csr) or factor is None or storage == "sparse":
            rows = rows if isinstance(rows, Csr) else Csr.of(rows)
            if factor is not None:
                rows = rows._replace(data=rows.data * factor[rows.indices])
            plan = plan_columns(rows, self.numbers.candidates.nonzeros, self.world, subsets)
            return plan, self._sparse(rows, plan)

        stripe = width if storage == "gram" else stripe_width(width)
        plan = plan_stripes(width, stripe, subsets, self.world.size)
        return plan, (self._gram if storage == "gram" else self._dense)(rows, factor, plan)

    def _sparse(self, rows: Csr, plan: list[Piece]) -> Pieces:
        candidates = self.numbers.candidates
        # Empty columns to keep: k winners, and the category indicators that winners may rule out.
        n_empty = self.k + int((candidates.category > 0).sum())

        def laid_out(piece: Piece, part: Csr, y: Ints) -> tuple[Piece, Products]:
            eligible, own = candidates.eligible[piece.columns], self.gaussians[piece.subset]
            return piece, SparseProducts(part, y, own, self.k, eligible, n_empty)

        # Unlike a loop, this lets go of each piece before the next arrives.
        return starmap(laid_out, deliver(rows, self.numbers.y, self.subset_of, plan, self.world))

    def _dense(self, rows: Floats, factor: Floats, plan: list[Piece]) -> Pieces:
        numbers, stripe = self.numbers, stripe_width(len(factor))
        delivered = deliver(rows, numbers.y, self.subset_of, plan, self.world)
        if (kept := numbers.delivered) and kept.plan == plan:  # The profile has brought them.
            delivered = iter([(kept.piece, kept.X, kept.y)] if kept.piece.width else [])
        for piece, part, y in delivered:
            sums = kept.sums if kept and part is kept.X else class_sums(part, y, numbers.n_classes)
            moments = DenseMoments.of(sums, y)
            own = factor[piece.columns], moments, self.gaussians[piece.subset]
            yield piece, DenseProducts(part, y, *own, self.k, stripe)

    def _gram(self, rows: Floats, factor: Floats, plan: list[Piece]) -> Pieces:
        """Multiply blocks of rows where they lie, and add the blocks up exactly."""
        n_classes, width, subsets = self.numbers.n_classes, len(factor), len(self.gaussians)
        n_rows, scale = self.world.total(len(rows)), np.outer(factor, factor)
        # No weight is over 1, and no column's mean square is over this.
        bound = n_rows * (1 + LARGEST_OFFSET**2)
        shape = len(self.gaussians[0].weightings), width, width
        grams = [ExactSum(shape, bound) for _ in range(subsets)]
        sums = [ExactSum((n_classes, width), bound) for _ in range(subsets)]
        height = max(GRAM_BLOCK_ROWS, 8 * n_classes) * subsets
        arrays = [rows, self.numbers.y, self.subset_of]
        for block, y, subset_of in fixed_blocks(arrays, height, self.world):
            for subset, gaussians in enumerate(self.gaussians):
                mine = np.flatnonzero(subset_of == subset)
                part, classes = (block.take(mine, axis=0), y[mine]) if subsets > 1 else (block, y)
                by_class = np.zeros((n_classes, width))
                _add_by_class(read_only(part), classes, by_class)
                sums[subset].add(by_class * factor)
                grams[subset].add(weighted_products(part, classes, gaussians) * scale)
        for piece in plan:
            totals = grams[piece.subset].total(self.world), sums[piece.subset].total(self.world)
            if piece.rank == self.world.rank:
                yield piece, GramProducts(*totals, self.gaussians[piece.subset], self.k)


@kernel
def _add_by_class(rows: Floats, y: Ints, sums: Floats) -> None:
    for i in range(len(rows)):
        c = np.uint32(y[i])
        for j in range(rows.shape[1]):
            sums[c, j] += rows[i, j]
