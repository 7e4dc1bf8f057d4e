"""What the search keeps between rounds, and what it returns."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from hpcfs.core.arrays import Floats, Ints, Mask
from hpcfs.roughset.space import Space

UNPROVEN = -1


def rows_required(positive_all: Mask, tolerance: float) -> int:
    """Return the least count that is (1 − tolerance) × the size of `positive_all`, or more."""
    size = int(np.count_nonzero(positive_all))
    # In decimals, as it was typed: in floats, (1 − 0.7) × 10 is more than 3.
    return math.ceil((1 - Fraction(str(tolerance))) * size) if tolerance else size


@dataclass(frozen=True)
class SearchState:
    """The state after a round, equal on every rank. Columns are numbered as in the space."""

    positive: Mask
    """The positive region under `kept`."""
    positive_all: Mask
    """The positive region under all columns."""
    included: tuple[int, ...] = ()
    """Columns that are chosen first and never deleted."""
    forward: tuple[int, ...] = ()
    """The columns that were added, in order."""
    forward_positive: tuple[int, ...] = ()
    """The size of the positive region after each of them."""
    kept: tuple[int, ...] = ()
    """The columns in hand, in order of choice."""
    witnesses: tuple[int, ...] = ()
    """For each of the first `kept`, a positive row that has a foe without it, or `UNPROVEN`.

    One row proves nothing where there is a tolerance, so then all are `UNPROVEN`.
    """
    deleting: bool = False
    """True once the forward search has ended."""
    tolerance: float = 0.0
    """The share of `positive_all` that a reduct may give up."""
    losses: tuple[int, ...] = ()
    """For each of `kept`, how many rows need it, if the search has counted that on its way."""

    @property
    def required(self) -> int:
        """How many rows a reduct must make positive."""
        return rows_required(self.positive_all, self.tolerance)

    @property
    def surplus(self) -> int:
        """How many more rows are positive than are required. Negative if `kept` falls short."""
        return int(np.count_nonzero(self.positive)) - self.required

    def longest_at(self, tolerance: float) -> int | None:
        """Return how many columns the search would have added at a tolerance, if it got so far.

        Deleting can only shorten that.
        """
        required = rows_required(self.positive_all, tolerance)
        steps = int(np.searchsorted(self.forward_positive, required)) + 1
        return max(steps, len(self.included)) if steps <= len(self.forward) else None

    @property
    def rounds(self) -> int:
        """How many columns have been added, and how many examined for deletion."""
        deleted = len(self.forward) - len(self.kept)
        return len(self.forward) + deleted + len(self.witnesses)


@dataclass(frozen=True)
class Reduct:
    """A finished search with the table that it ran on: all that an update needs."""

    space: Space
    search: SearchState

    @property
    def columns(self) -> Ints:
        """The reduct's positions in the dataset, in order of choice."""
        return self.in_dataset(self.search.kept)

    @property
    def delta(self) -> float:
        return self.space.delta

    def in_dataset(self, columns: tuple[int, ...]) -> Ints:
        """Return the dataset's positions of some of the space's columns."""
        return self.space.scale.columns[np.array(columns, np.int64)]


@dataclass(frozen=True)
class Explanation:
    """Why a reduct is what it is. Shares are of all rows."""

    steps: Ints
    """The dataset's columns, in the order that they were added."""
    dependency: Floats
    """The positive region's share after each step."""
    significance: Floats
    """For each column of the reduct, the share that stops being positive without it."""
    lower: Ints
    """For each class, how many rows have only neighbours of that class."""
    upper: Ints
    """For each class, how many rows have any neighbour of that class."""


@dataclass(frozen=True)
class Alternatives:
    """Other reducts of the same table, with the same tolerance and included columns."""

    columns: tuple[Ints, ...]
    """For each, its positions in the dataset."""
    sought: int
    """How many were asked for."""
    complete: bool
    """True if it is proven that there are no more."""
