"""The record in a comparison file."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from hpcfs.core.arrays import Floats, Ints, Strings

ALL, REDUCT = "all", "reduct"
"""What stands beside the criteria of selection: every feature, and a neighborhood reduct."""

Scheme = Literal["folds", "holdout", "test"]


class Figures(NamedTuple):
    """How one setting did on one fold. `Comparison` has an array of each, and explains them."""

    delta: float
    n_features: int
    accuracy: float
    macro_f1: float
    select_seconds: float
    classify_seconds: float
    n_scored: int
    n_repeated: int
    accuracy_without_repeats: float
    macro_f1_without_repeats: float
    tolerance: float


class Average(NamedTuple):
    """One setting's figures over all the folds. None stands for what does not apply."""

    criterion: str
    k: int | None
    delta: float | None
    n_features: float
    accuracy: float
    accuracy_sd: float | None
    macro_f1: float
    macro_f1_sd: float | None
    stability: float | None
    select_seconds: float
    classify_seconds: float
    accuracy_without_repeats: float | None = None
    macro_f1_without_repeats: float | None = None
    tolerance: float | None = None

    @property
    def seconds(self) -> float:
        return self.select_seconds + self.classify_seconds

    @property
    def name(self) -> str:
        radius = "" if self.delta is None else f" δ={self.delta:.3g}"
        return (
            self.criterion + radius + (f" tolerance={self.tolerance:g}" if self.tolerance else "")
        )


@dataclass(frozen=True)
class Comparison:
    """How well each setting did.

    A setting is a criterion with one k, a reduct with one δ and one tolerance, or all features.
    The first three arrays have an entry per setting, and the others are folds × settings.
    """

    criterion: Strings
    k: Ints
    """The number of features asked for, or 0."""
    stability: Floats
    """Nogueira's index over the folds, or NaN."""
    delta: Floats
    """The radius that a reduct was found with, or NaN."""
    n_features: Ints
    accuracy: Floats
    macro_f1: Floats
    select_seconds: Floats
    classify_seconds: Floats
    """Training and predicting."""
    scheme: Scheme
    """What was scored: cross-validation's folds, or as one fold a held-out share or a test set."""
    n_scored: Ints | None = None
    """The rows that were scored. Format 1 has neither this count nor the figures on repeats."""
    n_repeated: Ints | None = None
    """The scored rows that repeat a row whose label was learnt from."""
    accuracy_without_repeats: Floats | None = None
    macro_f1_without_repeats: Floats | None = None
    """NaN where every row is a repeat."""
    tolerance: Floats | None = None
    """The tolerance that a reduct was found with, or NaN."""

    @property
    def folds(self) -> int:
        return len(self.accuracy)

    def repeats(self) -> tuple[int, int]:
        """Count the repeated rows in all the folds, and the scored ones."""
        assert self.n_repeated is not None and self.n_scored is not None
        return int(self.n_repeated[:, 0].sum()), int(self.n_scored[:, 0].sum())

    def averages(self) -> list[Average]:
        """Return each setting's means, and its standard deviations if there are several folds."""

        def deviation(scores: Floats) -> float | None:
            return float(scores.std(ddof=1)) if self.folds > 1 else None

        def without_repeats(scores: Floats | None, at: int) -> float | None:
            # A fold may be left with very few rows, so each counts by the number that it has.
            if scores is None or self.n_scored is None or self.n_repeated is None:
                return None
            rows = (self.n_scored - self.n_repeated)[:, at]
            return float(np.nansum(scores[:, at] * rows) / rows.sum()) if rows.any() else None

        tolerance = self.delta * 0 if self.tolerance is None else self.tolerance
        means = "n_features", "accuracy", "macro_f1", "select_seconds", "classify_seconds"
        return [
            Average(
                criterion=criterion,
                k=int(self.k[at]) or None,
                delta=_unless_nan(np.median(self.delta[:, at])),
                stability=_unless_nan(self.stability[at]),
                **{name: getattr(self, name)[:, at].mean().item() for name in means},
                accuracy_sd=deviation(self.accuracy[:, at]),
                macro_f1_sd=deviation(self.macro_f1[:, at]),
                accuracy_without_repeats=without_repeats(self.accuracy_without_repeats, at),
                macro_f1_without_repeats=without_repeats(self.macro_f1_without_repeats, at),
                tolerance=_unless_nan(np.fmax.reduce(tolerance[:, at])),
            )
            for at, criterion in enumerate(self.criterion.tolist())
        ]


def _unless_nan(value: float) -> float | None:
    return None if np.isnan(value) else float(value)
