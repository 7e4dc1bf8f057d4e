"""Find the few features that carry a label, and classify with them, on any number of MPI ranks."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Loaded on first use, so that the command line never pays for importing scikit-learn.
_ESTIMATORS = {
    "CascadeSVM": "svm",
    "Classifier": "classifier",
    "FeatureSelector": "selector",
    "KNNClassifier": "knn",
    "LinearSVM": "svm",
    "NeighborhoodReducer": "reducer",
    "RoughKNNClassifier": "knn",
}

__all__ = [*_ESTIMATORS]


def __getattr__(name: str) -> Any:
    if name not in _ESTIMATORS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"hpcfs.estimators.{_ESTIMATORS[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *__all__])
