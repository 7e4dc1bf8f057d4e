"""The target as the criteria see it: classes, or columns of numbers, with the rows' weights."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, TypeVar

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import Floats, Ints, Strings, starts, strings
from hpcfs.core.csr import Csr
from hpcfs.data.label_sets import LabelSets
from hpcfs.data.number_target import NumberTarget
from hpcfs.data.row_weights import RowWeights, or_ones
from hpcfs.data.targets import UNLABELLED, Target
from hpcfs.parallel.world import World

Rows = TypeVar("Rows", Csr, Floats)

DIRECTIONS = ("higher", "lower")
"""What a feature points to, if the target is a number."""
_LEAST_SPREAD = 1e-12
"""A label that varies by less than this share of its sum of squares is constant."""


def pointed_names(target: Target) -> Strings:
    """Return what a feature can point to."""
    return strings(DIRECTIONS) if isinstance(target, NumberTarget) else target.names


def response_of(target: Target, world: World) -> "Response":
    """Give every rank the target of all the rows."""
    weights = RowWeights.of(target, world).of_all_ranks(world)
    if isinstance(target, LabelSets):
        labels = Csr.joined(world.allgather(Csr.of(target.y))).matrix(len(target.names))
        return LabelResponse(np.zeros(labels.shape[0], np.int32), 1, weights, labels)
    y = world.concatenate(target.y)
    if not isinstance(target, NumberTarget):
        return Response(y, len(target.names), weights)
    centred = y - np.average(y, weights=weights)
    centred /= np.abs(centred).max() or 1
    centred /= np.sqrt(np.average(np.square(centred), weights=weights)) or 1
    directions = csr_array(np.column_stack([centred, -centred]))
    return LabelResponse(np.zeros(len(y), np.int32), 1, weights, directions)


@dataclass(frozen=True)
class Response:
    """The classes of some rows. Each class is one *label*."""

    y: Ints
    n_classes: int
    weights: Floats | None

    @property
    def has_classes(self) -> bool:
        return True

    @property
    def is_plain(self) -> bool:
        """Whether counts of rows by class say all there is."""
        return self.has_classes and self.weights is None

    @cached_property
    def class_sizes(self) -> Floats:
        """The weight of each class."""
        return np.bincount(self.y, self.weights, self.n_classes).astype(float)

    @property
    def weight(self) -> float:
        return float(self.class_sizes.sum())

    @property
    def label_sizes(self) -> Floats:
        """The weighted sum of each label's column."""
        return self.class_sizes

    def take(self, rows: Ints) -> Self:
        """Keep some ascending rows."""
        if len(rows) == len(self.y):
            return self
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, y=self.y[rows], weights=weights)

    def scaled(self, rows: Rows) -> Rows:
        """Multiply each row by the root of its weight, after which plain products are weighted."""
        if self.weights is None:
            return rows
        if isinstance(rows, Csr):
            roots = np.repeat(np.sqrt(self.weights), np.diff(rows.indptr))
            return rows._replace(data=np.multiply(roots, rows.data, out=roots))
        return rows * np.sqrt(self.weights)[:, np.newaxis]

    @cached_property
    def design(self) -> Csr:
        """Rows × `design_width`, `scaled`: what the columns of X are regressed on."""
        return self.scaled(self._indicators())

    @property
    def design_width(self) -> int:
        return self.n_classes

    def points_to(self, sums: Floats) -> Ints:
        """Return the class of highest mean, given columns × `design_width` of weighted sums."""
        return (sums / np.where(self.class_sizes > 0, self.class_sizes, 1)).argmax(axis=1)

    def label_sums(
        self, rows: Csr | Floats, width: int, every_column: bool = False
    ) -> Iterator[tuple[int, Ints, Floats]]:
        """Yield each label, largest first, with some columns and their weighted sums over it.

        A sum of zero is given only for the largest label that has it, where it says the most,
        unless `every_column` is wanted.
        """
        X = rows.matrix(width) if isinstance(rows, Csr) else rows
        by_label, never_zero = self._labels().tocsc(), np.ones(width, bool)
        values = by_label.data * or_ones(self.weights, len(self.y))[by_label.indices]
        for label in np.argsort(-self.label_sizes, kind="stable").tolist():
            own = slice(*by_label.indptr[label : label + 2])
            sums = _combine_rows(X, by_label.indices[own], values[own])
            is_filled = sums != 0
            columns = np.flatnonzero(is_filled | never_zero)
            never_zero &= is_filled | every_column
            yield label, columns, sums[columns]

    def _labels(self) -> csr_array:
        return self._indicators().matrix(self.n_classes)

    def _indicators(self) -> Csr:
        n_rows = len(self.y)
        return Csr(np.arange(n_rows + 1), self.y.astype(np.int32, copy=False), np.ones(n_rows))


@dataclass(frozen=True)
class LabelResponse(Response):
    """A column for each label, with all the rows in one class.

    The labels of a number are its `DIRECTIONS`: the number standardised, and its negative.
    """

    labels: csr_array

    @property
    def has_classes(self) -> bool:
        return False

    @cached_property
    def label_sizes(self) -> Floats:
        return self.labels.T @ or_ones(self.weights, len(self.y))

    @cached_property
    def label_spreads(self) -> Floats:
        """Each label's sum of squares about its mean, and infinity for a constant one."""
        squares = self.labels.power(2).T @ or_ones(self.weights, len(self.y))
        spreads = squares - self.label_sizes**2 / (self.weight or 1)
        return np.where(spreads > _LEAST_SPREAD * squares, spreads, np.inf)

    def take(self, rows: Ints) -> Self:
        some = super().take(rows)
        return some if some is self else replace(some, labels=self.labels[rows])

    @cached_property
    def design(self) -> Csr:
        """The labels, and then a constant."""
        indptr, indices, data = Csr.of(self.labels)
        indices = np.insert(indices, indptr[1:], self.labels.shape[1])
        return self.scaled(
            Csr(starts(np.diff(indptr) + 1), indices, np.insert(data, indptr[1:], 1))
        )

    @property
    def design_width(self) -> int:
        return self.labels.shape[1] + 1

    def leanings(self, label: int | slice, sums: Floats, totals: Floats) -> Floats:
        """Return columns' correlations with labels, times the roots of their own sums of squares.

        `sums` are over the label, and `totals` over all the rows.
        """
        expected = totals * (self.label_sizes[label] / (self.weight or 1))
        return (sums - expected) / np.sqrt(self.label_spreads[label])

    def points_to(self, sums: Floats) -> Ints:
        """Return the label of highest correlation, if that is positive.

        The highest mean would mostly be that of some label with a row or two.
        """
        leanings = self.leanings(slice(None), sums[:, :-1], sums[:, -1:])
        return np.where(leanings.max(axis=1) > 0, leanings.argmax(axis=1), UNLABELLED)

    def _labels(self) -> csr_array:
        return self.labels


def _combine_rows(X: csr_array | Floats, rows: Ints, factors: Floats) -> Floats:
    """Add up multiples of some rows in their order, which BLAS would not promise."""
    if isinstance(X, csr_array):
        return (X if len(rows) == X.shape[0] else X[rows]).T @ factors
    return (csr_array((factors, rows, [0, len(rows)]), shape=(1, len(X))) @ X)[0]
