"""What the search keeps between rounds, and what it returns."""

from dataclasses import dataclass

import numpy as np

from hpcfs.core.arrays import Floats, Ints, Mask
from hpcfs.roughset.space import Space

UNPROVEN = -1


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
    """For each of the first `kept`, a positive row that has a foe without it, or `UNPROVEN`."""
    deleting: bool = False
    """True once the forward search has ended."""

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
