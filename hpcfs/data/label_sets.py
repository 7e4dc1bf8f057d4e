"""A target that gives each row a set of labels, such as a document's tags."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import Ints, Mask, Strings, strings
from hpcfs.core.errors import InputError
from hpcfs.data.metrics import SetMetrics
from hpcfs.data.names import listing
from hpcfs.data.targets import UNLABELLED, Target
from hpcfs.parallel.world import World


@dataclass(frozen=True)
class LabelSets(Target):
    """Any number of labels for each row: `y` is rows × `names`, as boolean CSR with sorted indices.

    The empty set is a label like any other.
    """

    form = "sets"
    unknown: Mask | None = None
    """The rows whose set is not known, if there are any. They are empty in `y`."""

    @property
    def labelled(self) -> Mask:
        return np.ones(self.n_rows, bool) if self.unknown is None else ~self.unknown

    def sizes(self, world: World) -> Ints:
        """Count each label's rows on all ranks."""
        return world.reduce(np.bincount(self.y.indices, minlength=len(self.names)))

    def strata(self, world: World) -> Ints:
        """Give each row its rarest label, which keeps rare labels spread. Empty sets come last."""
        by_rarity = np.argsort(self.sizes(world), kind="stable")
        has_label = np.diff(self.y.indptr) > 0
        rarity, firsts = np.argsort(by_rarity)[self.y.indices], self.y.indptr[:-1][has_label]
        strata = np.where(self.labelled, len(self.names), UNLABELLED)
        strata[has_label] = by_rarity[np.minimum.reduceat(rarity, firsts)]
        return strata

    def for_learning(self, world: World) -> Self:
        """Drop the labels that have no row, and refuse rows that all have one set."""
        sizes = self.sizes(world)
        if np.isin(sizes, (0, world.total(self.n_rows))).all():
            raise InputError("every row has the same set of labels; at least two sets are needed")
        used = np.flatnonzero(sizes)
        return replace(self, y=self.y[:, used], names=self.names[used])

    def describe(self, world: World) -> str:
        return f"sets of {len(self.names):,} labels, {listing(self.names.tolist())}"

    def score(self, predicted: csr_array, world: World) -> SetMetrics:
        y, predicted = self.y[self.labelled], predicted[self.labelled]
        shape = y.shape[0], len(self.names)  # A model lacks the labels that it never saw.
        predicted = csr_array((predicted.data, predicted.indices, predicted.indptr), shape=shape)
        parts = y.multiply(predicted), predicted, y
        counts = np.array([np.bincount(part.indices, minlength=shape[1]) for part in parts])
        right, called, support = world.reduce(counts)
        return SetMetrics.of(right, called, support, n_rows=world.total(shape[0]))

    def take(self, rows: Mask | slice) -> Self:
        unknown = None if self.unknown is None else self.unknown[rows]
        return replace(super().take(rows), unknown=unknown)

    def renumbered_as(self, known: Strings) -> Self:
        """Number the labels as in `known`, to which those never seen are appended."""
        place = {name: at for at, name in enumerate(known.tolist())}
        numbers = np.array(
            [place.setdefault(name, len(place)) for name in self.names.tolist()], int
        )
        parts = self.y.data.copy(), numbers[self.y.indices], self.y.indptr
        y = csr_array(parts, shape=(self.n_rows, len(place)))
        y.sort_indices()
        return replace(self, y=y, names=strings(place))
