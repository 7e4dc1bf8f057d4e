"""The options of a selection that are settled by trying them on the training rows."""

from dataclasses import dataclass

from hpcfs.core.options import Count, NonNegative, Options
from hpcfs.models.classifiers import ClassifierName
from hpcfs.selection.criteria import DEFAULT_CRITERION, CriterionOrAuto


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
