"""A target that is a number, such as a price or a dose."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import (
    Floats,
    Ints,
    Mask,
    Strings,
    evenly_spaced,
    numbers_as_text,
    starts,
    strings,
)
from hpcfs.core.errors import InputError
from hpcfs.data.metrics import NumberMetrics
from hpcfs.data.targets import UNLABELLED, Target
from hpcfs.parallel.sums import column_sums
from hpcfs.parallel.world import World

_MOST_STRATA = 20
_LEAST_STRATUM_ROWS = 10


@dataclass(frozen=True)
class NumberTarget(Target):
    """One number for each row: `y` is float64, with NaN for no label. It has no `names`."""

    form = "numbers"
    names: Strings = field(default_factory=lambda: strings([]))

    @property
    def labelled(self) -> Mask:
        return ~np.isnan(self.y)

    def texts(self) -> Strings:
        return numbers_as_text(self.y)

    def strata(self, world: World) -> Ints:
        """Cut the range into parts of about equal numbers of rows."""
        ascending = np.sort(world.concatenate(self.y[self.labelled]))
        count = min(len(ascending) // _LEAST_STRATUM_ROWS, _MOST_STRATA)
        edges = np.unique(ascending[evenly_spaced(len(ascending), count)[1:]])
        return np.where(self.labelled, np.searchsorted(edges, self.y, "right"), UNLABELLED)

    def marks(self, world: World) -> csr_array:
        parts = np.ones(self.labelled.sum(), bool), self.strata(world)[self.labelled]
        indptr = starts(self.labelled.view(np.uint8))
        return csr_array((*parts, indptr), shape=(self.n_rows, _MOST_STRATA))

    def for_learning(self, world: World) -> Self:
        """Refuse a number that never changes."""
        low, high = self._range(world)
        if low == high:
            raise InputError(f"the label is {low:g} in every row; at least two values are needed")
        return self

    def describe(self, world: World) -> str:
        return "numbers from {:g} to {:g}".format(*self._range(world))

    def score(self, predicted: Floats, world: World) -> NumberMetrics:
        y, predicted = self.y[self.labelled], predicted[self.labelled]
        n_rows = world.total(len(y))
        mean = column_sums(y[:, np.newaxis], world)[0] / max(n_rows, 1)
        errors = np.column_stack([y - predicted, y - mean])
        return NumberMetrics.of(*column_sums(np.square(errors), world).tolist(), n_rows=n_rows)

    def _range(self, world: World) -> tuple[float, float]:
        y = self.y[self.labelled]
        low, high = world.reduce(np.array([-y.min(initial=np.inf), y.max(initial=-np.inf)]), "max")
        return -float(low), float(high)
