"""A target that gives each row a set of labels, such as a document's tags."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, get_index_dtype, hstack, vstack

from hpcfs.core.arrays import Ints, Mask, Strings, starts, strings
from hpcfs.core.errors import InputError
from hpcfs.data.metrics import SetMetrics
from hpcfs.data.names import listing
from hpcfs.data.targets import UNLABELLED, Classes, Target
from hpcfs.parallel.world import World


@dataclass(frozen=True)
class LabelSets(Target):
    """Any number of labels for each row: `y` is rows × `names`, as boolean CSR with sorted indices.

    The empty set is a label like any other.
    """

    form = "sets"
    unknown: Mask | None = None
    """The rows whose set is not known, or None for no such row. They are empty in `y`."""

    @classmethod
    def of(cls, rows: Sequence[Sequence[str] | None], world: World) -> Self:
        """Number the labels in each row's list as classes are numbered. None is no known set."""
        entries = Classes.of(strings(chain.from_iterable(filter(None, rows))), world)
        y = _marked(entries, starts(np.array([len(row or ()) for row in rows], int)))
        return cls(y, entries.names, np.array([row is None for row in rows], bool))

    @property
    def labelled(self) -> Mask:
        return np.ones(self.n_rows, bool) if self.unknown is None else ~self.unknown

    def texts(self) -> Strings:
        """Write each set as a list in JSON."""
        written = (json.dumps(row, ensure_ascii=False) for row in self.lists())
        return np.where(self.labelled, strings(written), "")

    def lists(self) -> list[list[str]]:
        """Return each row's labels."""
        labels = self.names[self.y.indices].tolist()
        return [labels[start:stop] for start, stop in pairwise(self.y.indptr.tolist())]

    def sizes(self, world: World) -> Ints:
        return world.reduce(np.bincount(self.y.indices, minlength=len(self.names)))

    def strata(self, world: World) -> Ints:
        """Give each row its rarest label, which keeps rare labels spread. Empty sets come last."""
        by_rarity = np.argsort(self.sizes(world), kind="stable")
        has_label = np.diff(self.y.indptr) > 0
        rarity, firsts = np.argsort(by_rarity)[self.y.indices], self.y.indptr[:-1][has_label]
        strata = np.where(self.labelled, len(self.names), UNLABELLED)
        strata[has_label] = by_rarity[np.minimum.reduceat(rarity, firsts)]
        return strata

    def marks(self, world: World) -> csr_array:
        """Mark each label, and then the empty set."""
        is_empty = self.labelled & (np.diff(self.y.indptr) == 0)
        return hstack([self.y, csr_array(is_empty[:, np.newaxis])], "csr")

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

    def take(self, rows: Mask | Ints | slice) -> Self:
        unknown = None if self.unknown is None else self.unknown[rows]
        return replace(super().take(rows), unknown=unknown)

    def with_similar(self, choice: str | None, world: World) -> Self:
        return self._with(self._entries.with_similar(choice, world))

    def renumbered_as(self, known: Strings) -> Self:
        """Number the labels as in `known`, to which those never seen are appended."""
        return self._with(self._entries.renumbered_as(known))

    @classmethod
    def _stacked(cls, parts: Sequence[Self]) -> dict[str, Any]:
        blocks = [part.renumbered_as(parts[-1].names).y for part in parts]
        return {"y": vstack(blocks, "csr"), "unknown": ~np.hstack([p.labelled for p in parts])}

    @property
    def _entries(self) -> Classes:
        """Each pair of a row and a label, as if it were a row of that class."""
        return Classes(self.y.indices, self.names, similar=self.similar)

    def _with(self, entries: Classes) -> Self:
        y = self.y if entries.names is self.names else _marked(entries, self.y.indptr)
        return replace(self, y=y, names=entries.names, similar=entries.similar)


def _marked(entries: Classes, indptr: Ints) -> csr_array:
    """Return the matrix whose rows mark runs of entries, which may repeat or be unlabelled."""
    indptr = starts(entries.labelled.view(np.uint8), get_index_dtype(maxval=entries.n_rows))[indptr]
    indices = entries.y[entries.labelled].astype(indptr.dtype)
    shape = len(indptr) - 1, len(entries.names)
    y = csr_array((np.ones(len(indices), bool), indices, indptr), shape=shape)
    y.sum_duplicates()
    return y
