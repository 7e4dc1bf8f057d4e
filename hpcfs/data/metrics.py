"""How well classes were predicted."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hpcfs.core.arrays import Floats, Ints


@dataclass(frozen=True)
class Metrics:
    """Shares from 0 to 1, with one entry per true class in the arrays. 0 / 0 counts as 0."""

    accuracy: float
    macro_f1: float
    """The mean F1 of the classes that occur or are predicted, as in scikit-learn."""
    precision: Floats
    recall: Floats
    f1: Floats
    support: Ints
    """How many rows truly belong to each class."""

    @classmethod
    def of(cls, right: Ints, called: Ints, support: Ints) -> Self:
        """Work from each class's rows that were predicted rightly, predicted as it, and in it."""
        f1 = 2 * right / np.maximum(support + called, 1)
        return cls(
            accuracy=float(right.sum() / max(support.sum(), 1)),
            macro_f1=float(f1.sum() / max(np.count_nonzero(support + called), 1)),
            precision=right / np.maximum(called, 1),
            recall=right / np.maximum(support, 1),
            f1=f1,
            support=support,
        )

    @property
    def n_rows(self) -> int:
        return int(self.support.sum())
