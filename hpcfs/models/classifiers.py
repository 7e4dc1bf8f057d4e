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
class SvmOptions(Options):
    """The SVMs"""

    C: Positive = 1.0
    """What an SVM pays for a row on the wrong side of its margin."""
    class_weight: Literal["balanced"] | None = None
    """Make every class count equally in an SVM, whatever its size."""

    def class_costs(self, class_sizes: Sequence[int]) -> list[float]:
        """Return C for each class; "balanced" multiplies it by the mean size over the class's."""
        mean = sum(class_sizes) / len(class_sizes)
        return [self.C * (mean / size if self.class_weight else 1) for size in class_sizes]


@dataclass(frozen=True, kw_only=True)
class CascadeOptions(SvmOptions):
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
class KnnOptions(Options):
    """KNN"""

    neighbors: Count = 20
    """How many training rows vote."""


@dataclass(frozen=True, kw_only=True)
class ClassifierEntry(Entry):
    """`memory` is given the dataset, the view's width, its bytes on this rank, and the world."""

    has_neighbors: bool = False
    """Whether it can name the training rows that decided a prediction."""
    takes_sparse_tables: bool = False
    """Whether a table of many categories may come as a sparse matrix, scaled but not centred."""


_knn = partial(
    ClassifierEntry, memory="hpcfs.models.knn.fit:need", options=KnnOptions, has_neighbors=True
)

CLASSIFIERS = {
    "svm": ClassifierEntry(
        title="Linear SVM",
        run="hpcfs.models.linear.fit:fit_svm",
        memory="hpcfs.models.linear.fit:need",
        options=SvmOptions,
        takes_sparse_tables=True,
    ),
    "cascade": ClassifierEntry(
        title="Cascade SVM", run="hpcfs.models.cascade.fit:fit_cascade", options=CascadeOptions
    ),
    "knn": _knn(title="KNN", run="hpcfs.models.knn.fit:fit_knn"),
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
