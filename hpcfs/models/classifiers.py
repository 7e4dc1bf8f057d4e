"""The registry of classifiers, with their options.

A classifier is a function `(X, target, options, world)` that returns a `Fitted`. X is this rank's
block of the numeric view: sparse rows of unit length, or a standardised table.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, Self

from hpcfs.core.methods import Entry, option_groups
from hpcfs.core.options import Count, Options, Positive


@dataclass(frozen=True, kw_only=True)
class CostOptions(Options):
    """The SVMs and logistic regression"""

    C: Positive = 1.0
    """What a badly fitted row costs, against the size of the weights. Less regularises more."""
    class_weight: Literal["balanced"] | None = None
    """Make every class count equally, whatever its size."""

    def class_costs(self, class_sizes: Sequence[float]) -> list[float]:
        """Return C for each class; "balanced" multiplies it by the mean size over the class's."""
        mean = sum(class_sizes) / len(class_sizes)
        return [self.C * (mean / size if self.class_weight and size else 1) for size in class_sizes]


@dataclass(frozen=True, kw_only=True)
class CascadeOptions(CostOptions):
    """The cascade"""

    kernel: Literal["rbf", "linear"] = "rbf"
    """The cascade's kernel."""
    gamma: Positive | Literal["scale"] = "scale"
    """The RBF kernel's width; "scale" is 1 / (columns × variance) over all rows."""
    leaves: Count = 4
    """How many parts the cascade starts from."""
    passes: Count = 1
    """The most times that the cascade is run, feeding its support vectors back."""


@dataclass(frozen=True, kw_only=True)
class RidgeOptions(Options):
    """Ridge regression"""

    alpha: Positive | Literal["scale"] = "scale"
    """How hard the ridge shrinks its weights; "scale" is the sum of the columns' variances."""


@dataclass(frozen=True, kw_only=True)
class KnnOptions(Options):
    """KNN"""

    neighbors: Count = 20
    """How many training rows vote."""


@dataclass(frozen=True, kw_only=True)
class ClassifierEntry(Entry):
    """`memory` is given the dataset, the view's width, its bytes on this rank, and the world."""

    has_neighbors: bool = False
    """Whether it can name the training rows that decided a prediction."""
    has_probabilities: bool = False
    """Whether its predictions have `probabilities`."""
    takes_sparse_tables: bool = False
    """Whether a table of many categories may come as a sparse matrix, scaled but not centred."""

    @property
    def has_shares(self) -> bool:
        """Whether a row's labels get shares of 1: probabilities, or parts of a vote."""
        return self.has_probabilities or self.has_neighbors


_linear = partial(ClassifierEntry, takes_sparse_tables=True, takes_weights=True)
_knn = partial(
    ClassifierEntry, memory="hpcfs.models.knn.fit:need", options=KnnOptions, has_neighbors=True
)

CLASSIFIERS = {
    "svm": _linear(
        title="Linear SVM",
        run="hpcfs.models.linear.fit:fit_svm",
        memory="hpcfs.models.linear.fit:svm_need",
        options=CostOptions,
        targets=("classes", "sets"),
    ),
    "logistic": _linear(
        title="Logistic regression",
        run="hpcfs.models.linear.fit:fit_logistic",
        memory="hpcfs.models.linear.fit:logistic_need",
        options=CostOptions,
        targets=("classes", "sets"),
        has_probabilities=True,
    ),
    "ridge": _linear(
        title="Ridge regression",
        run="hpcfs.models.linear.ridge:fit_ridge",
        memory="hpcfs.models.linear.ridge:need",
        options=RidgeOptions,
        targets=("numbers",),
    ),
    "cascade": ClassifierEntry(
        title="Cascade SVM", run="hpcfs.models.cascade.fit:fit_cascade", options=CascadeOptions
    ),
    "knn": _knn(
        title="KNN", run="hpcfs.models.knn.fit:fit_knn", targets=("classes", "numbers", "sets")
    ),
    "rsknn": _knn(title="RS-KNN", run="hpcfs.models.knn.fit:fit_rough_knn"),
}

DEFAULT_CLASSIFIERS = {"classes": "svm", "numbers": "ridge", "sets": "svm"}

ClassifierName: Any = Literal[*CLASSIFIERS]


@dataclass(frozen=True, kw_only=True)
class Training(*option_groups(CLASSIFIERS)):  # type: ignore[misc]
    """The classifier"""

    classifier: ClassifierName | None = None
    """The classifier, with its own options in the other groups: svm, or ridge for numbers."""

    @property
    def name(self) -> str:
        """The classifier, once it has been chosen or `suited_to` a target."""
        assert self.classifier
        return self.classifier

    @property
    def entry(self) -> ClassifierEntry:
        return CLASSIFIERS[self.name]

    @property
    def possible_names(self) -> list[str]:
        """The classifiers that may run, before the target is known."""
        return [self.classifier] if self.classifier else [*DEFAULT_CLASSIFIERS.values()]

    def suited_to(self, form: str) -> Self:
        """Fill in the default classifier for a form of target."""
        return self if self.classifier else replace(self, classifier=DEFAULT_CLASSIFIERS[form])
