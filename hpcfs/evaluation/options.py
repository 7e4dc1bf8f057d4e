"""The options of a selection that call for more runs than one."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from hpcfs.core.options import Count, NonNegative, Options
from hpcfs.models.classifiers import ClassifierName
from hpcfs.selection.criteria import DEFAULT_CRITERION, CriterionOrAuto, Scoring

Resamples = Annotated[int, Meta(ge=0, le=1_000_000)]


@dataclass(frozen=True, kw_only=True)
class Choosing(Options):
    """The criterion, and automatic choices"""

    criterion: CriterionOrAuto = DEFAULT_CRITERION
    """What a feature is scored by; "auto" tries several on folds of the training rows."""
    judge: ClassifierName | None = None
    """The model for automatic choices: by default svm or ridge, and for a criterion also knn."""
    tolerance: NonNegative = 0.01
    """For -k auto: how much held-out F1 or R² may be given up against the best k."""
    max_k: Count = 2000
    """For -k auto: the largest k to try."""
    per_class: Annotated[int, Meta(ge=0)] = 0
    """Have at least this many features point to each class, where it has them."""


@dataclass(frozen=True, kw_only=True)
class Evidence(Options):
    """Whether a selection is real"""

    stability: Resamples = 0
    """Select again on this many half-samples, and say how often each feature is chosen."""
    permutations: Resamples = 0
    """Select again on this many shuffles of the labels, and give each round a p-value."""


@dataclass(frozen=True, kw_only=True)
class Selecting(Evidence, Scoring, Choosing):
    """All that decides a selection from given rows, but for the features that are named."""

    k: Count | Literal["auto"] = 200
