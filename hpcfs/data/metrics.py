"""How well each form of target was predicted."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from hpcfs.core.arrays import Floats, Ints


class Score(NamedTuple):
    """One figure of a form's metrics, as summaries, files and plots show it."""

    name: str
    """The field of the metrics, and the key in JSON."""
    title: str
    is_share: bool = True
    """Whether it runs from 0 to 1, and is shown in percent."""
    perfect: float = 1.0
    digits: str = ".3f"
    """The format of one that is not a share."""

    @property
    def capitalized(self) -> str:
        return self.title[0].upper() + self.title[1:]

    @property
    def heading(self) -> str:
        """The heading over `bare` values."""
        return self.title + " %" * self.is_share

    def bare(self, value: float, places: int = 1, sign: str = "") -> str:
        """Write a value, a deviation or a difference without its unit. `places` is for shares."""
        if self.is_share:
            return f"{100 * value:{sign}z.{places}f}"
        return f"{value:{sign}z,.0f}" if abs(value) >= 1000 else f"{value:{sign}z{self.digits}}"

    def show(self, value: float, places: int = 1) -> str:
        return self.bare(value, places) + "%" * self.is_share

    def gap(self, size: float) -> str:
        """Write a round difference, such as a tolerance."""
        if not self.is_share:
            return f"{size:g}"
        return f"{100 * size:g} point{'' if size == 0.01 else 's'}"


ACCURACY = Score("accuracy", "accuracy")
MACRO_F1 = Score("macro_f1", "macro-F1")
MICRO_F1 = Score("micro_f1", "micro-F1")
R2 = Score("r2", "R²", is_share=False)
RMSE = Score("rmse", "RMSE", is_share=False, perfect=0.0, digits="#.4g")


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


@dataclass(frozen=True)
class SetMetrics:
    """Like `Metrics`, for sets of labels."""

    micro_f1: float
    """The F1 of all pairs of a row and a label together."""
    macro_f1: float
    """The mean F1 of all labels, with 0 for one that these rows lack, as in scikit-learn."""
    precision: Floats
    recall: Floats
    f1: Floats
    support: Ints
    n_rows: int

    @classmethod
    def of(cls, right: Ints, called: Ints, support: Ints, n_rows: int) -> Self:
        each = Metrics.of(right, called, support)
        micro_f1 = float(2 * right.sum() / max(support.sum() + called.sum(), 1))
        macro_f1 = float(each.f1.sum() / max(len(each.f1), 1))
        return cls(micro_f1, macro_f1, each.precision, each.recall, each.f1, support, n_rows)


@dataclass(frozen=True)
class NumberMetrics:
    """The errors of predicted numbers."""

    r2: float
    """The share of the variance that is explained. Without variance it is 1 if exact, else 0."""
    rmse: float
    n_rows: int

    @classmethod
    def of(cls, error: float, spread: float, *, n_rows: int) -> Self:
        """Work from the sums of squares about the predictions, and about the mean."""
        r2 = 1 - error / spread if spread else float(error == 0)
        return cls(r2, math.sqrt(error / max(n_rows, 1)), n_rows)
