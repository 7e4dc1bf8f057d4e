"""How a classifier is trained."""

from dataclasses import dataclass
from typing import Annotated, Literal

from cyclopts import Parameter

from hpcfs.errors import InputError
from hpcfs.options.base import Count, Options, Positive


@dataclass(frozen=True, kw_only=True)
class Training(Options):
    """The classifier"""

    classifier: Literal["svm", "cascade", "knn", "rsknn"] = "svm"
    """A linear SVM, the cascade of kernel SVMs, exact KNN, or rough-set KNN."""
    C: Annotated[Positive, Parameter(name=("-C", "--cost"))] = 1.0
    """What an SVM pays for a row on the wrong side of its margin."""
    class_weight: Literal["balanced"] | None = None
    """Make every class count equally in an SVM, whatever its size."""
    neighbors: Count = 20
    """How many training rows vote in KNN."""
    kernel: Literal["rbf", "linear"] = "rbf"
    """The cascade's kernel."""
    gamma: Positive | Literal["scale"] = "scale"
    """The RBF kernel's width; "scale" is 1 / (columns × variance) over all rows."""
    leaves: Count = 4
    """How many parts the cascade starts from."""
    passes: Count = 1
    """The most times that the cascade is run, feeding its support vectors back."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.class_weight and self.classifier in ("knn", "rsknn"):
            raise InputError("--class-weight is for the SVMs; drop it, or use --classifier svm")
