"""The record in a comparison file."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from hpcfs.core.arrays import Floats, Ints, Strings
from hpcfs.evaluation.measures import MEASURES, Measure

ALL, REDUCT, RANDOM = "all", "reduct", "random"
"""Beside the criteria of selection: every feature, a neighborhood reduct, and any k features."""
GUESSES = tuple(measure.baseline for measure in MEASURES.values())
"""What predicts with no feature."""
BASELINES = (RANDOM, *GUESSES, ALL)

Scheme = Literal["folds", "holdout", "test"]


class Average(NamedTuple):
    """One setting's figures over all the folds. None stands for what does not apply."""

    criterion: str
    k: int | None
    delta: float | None
    n_features: float
    scores: dict[str, Any]
    """Each score's mean as `NAME`, with `NAME_sd` and `NAME_without_repeats`."""
    stability: float | None
    select_seconds: float
    classify_seconds: float
    tolerance: float | None = None
    terms: str | None = None
    interval: list[float] | None = None
    difference: float | None = None
    p_value: float | None = None
    p_unadjusted: float | None = None

    @classmethod
    def of(cls, result: dict[str, Any]) -> Self:
        """Undo `as_dict`."""
        own = {name: result[name] for name in cls._fields if name in result}
        return cls(**own, scores={name: result[name] for name in result.keys() - own.keys()})

    def as_dict(self) -> dict[str, Any]:
        """Return the figures as one of the `results` in JSON."""
        own = self._asdict()
        return {"criterion": self.criterion, "k": self.k} | own.pop("scores") | own

    def figure(self, name: str) -> Any:
        """Return a score or any other figure by its name, or None if there is none."""
        return getattr(self, name, self.scores.get(name))

    @property
    def seconds(self) -> float:
        return self.select_seconds + self.classify_seconds

    @property
    def method(self) -> str:
        """What the settings of one line in a plot have in common."""
        return self.criterion + (f" {self.terms}" if self.terms else "")

    @property
    def name(self) -> str:
        radius = "" if self.delta is None else f" δ={self.delta:.3g}"
        return self.method + radius + (f" tolerance={self.tolerance:g}" if self.tolerance else "")


@dataclass(frozen=True)
class Comparison:
    """How well each setting did. Format 1 has only the entries up to `macro_f1`.

    A setting is a criterion with one k, a reduct with one δ and one tolerance, a list of features,
    or a baseline. Arrays are folds × settings, unless they say otherwise.
    """

    criterion: Strings
    """One for each setting, like the next two."""
    k: Ints
    """The number of features asked for, or 0."""
    stability: Floats
    """Nogueira's index over the folds, or NaN."""
    delta: Floats
    """The radius that a reduct was found with, or NaN."""
    n_features: Ints
    select_seconds: Floats
    classify_seconds: Floats
    """Training and predicting."""
    scheme: Scheme
    """What was scored: cross-validation's folds, or as one fold a held-out share or a test set."""
    accuracy: Floats | None = None
    """Like the next four, only where it is among the target's scores."""
    macro_f1: Floats | None = None
    micro_f1: Floats | None = None
    r2: Floats | None = None
    rmse: Floats | None = None
    target: str = "classes"
    tolerance: Floats | None = None
    """The tolerance that a reduct was found with, or NaN."""
    terms: Strings | None = None
    """Each setting's kind of term, where several were compared."""

    n_scored: Ints | None = None
    n_repeated: Ints | None = None
    """The scored rows that repeat a row whose label was learnt from."""
    accuracy_without_repeats: Floats | None = None
    """Like the next four, NaN where every row is a repeat."""
    macro_f1_without_repeats: Floats | None = None
    micro_f1_without_repeats: Floats | None = None
    r2_without_repeats: Floats | None = None
    rmse_without_repeats: Floats | None = None

    interval: Floats | None = None
    """Settings × 2: the 95% interval of the main score, or NaN."""
    difference: Floats | None = None
    """Each setting's main score less that of the first criterion at the same k, or NaN."""
    p_unadjusted: Floats | None = None
    p_value: Floats | None = None
    """Of each `difference`: alone, and allowing for all the others."""
    chance: float | None = None
    """The most that guessing can be expected to score."""
    beats_chance: bool | None = None
    """Whether some setting clearly scores more."""

    features: Strings | None = None
    """The names of those that were ever chosen."""
    chosen: Ints | None = None
    """A row for each choice, in order: the fold, the setting, and the place in `features`."""
    id: Strings | None = None
    """The scored rows, fold by fold."""
    fold: Ints | None = None
    classes: Strings | None = None
    label: Any = None
    """The scored rows' `y`: places in `classes`, numbers, or a sparse matrix of rows × labels."""
    predicted: tuple[Any, ...] = ()
    """For each setting, like `label`."""

    @property
    def folds(self) -> int:
        """How many were scored, over all repeats."""
        return len(self.n_features)

    @property
    def measure(self) -> Measure:
        return MEASURES[self.target]

    def repeated_rows(self) -> tuple[int, int]:
        """Count the repeated rows in all the folds, and the scored ones."""
        assert self.n_repeated is not None and self.n_scored is not None
        return int(self.n_repeated[:, 0].sum()), int(self.n_scored[:, 0].sum())

    def averages(self) -> list[Average]:
        """Return each setting's means, and its standard deviations if there are several folds."""
        tolerance = self.delta * 0 if self.tolerance is None else self.tolerance
        means = "n_features", "select_seconds", "classify_seconds"
        tests = "interval", "difference", "p_value", "p_unadjusted"
        tests_made = [name for name in tests if getattr(self, name) is not None]
        return [
            Average(
                criterion=criterion,
                k=int(self.k[at]) or None,
                delta=_unless_nan(np.median(self.delta[:, at])),
                scores=self._scores(at),
                stability=_unless_nan(self.stability[at]),
                tolerance=_unless_nan(np.fmax.reduce(tolerance[:, at])),
                terms=None if self.terms is None else self.terms[at] or None,
                **{name: getattr(self, name)[:, at].mean().item() for name in means},
                **{name: _unless_nan(getattr(self, name)[at]) for name in tests_made},
            )
            for at, criterion in enumerate(self.criterion.tolist())
        ]

    def _scores(self, at: int) -> dict[str, float | None]:
        scores: dict[str, float | None] = {}
        for name, *_ in self.measure.scores:
            by_fold, without_repeats = getattr(self, name)[:, at], f"{name}_without_repeats"
            scores[name] = float(by_fold.mean())
            scores[f"{name}_sd"] = float(by_fold.std(ddof=1)) if self.folds > 1 else None
            scores[without_repeats] = self._mean_by_fresh_rows(getattr(self, without_repeats), at)
        return scores

    def _mean_by_fresh_rows(self, scores: Floats | None, at: int) -> float | None:
        """A fold may be left with very few rows, so each counts by the number that it has."""
        if scores is None or self.n_scored is None or self.n_repeated is None:
            return None
        rows = (self.n_scored - self.n_repeated)[:, at]
        return float(np.nansum(scores[:, at] * rows) / rows.sum()) if rows.any() else None


def _unless_nan(value: Any) -> Any:
    return None if np.isnan(value).any() else value.tolist()
