"""Find the few features that carry a label, and classify with them, on any number of MPI ranks."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Loaded on first use, so that the command line never pays for importing scikit-learn.
_MODULES = {
    "CascadeSVM": "estimators.svm",
    "Classifier": "estimators.classifier",
    "FeatureSelector": "estimators.selector",
    "KNNClassifier": "estimators.knn",
    "LinearSVM": "estimators.svm",
    "LogisticClassifier": "estimators.linear",
    "NeighborhoodReducer": "estimators.reducer",
    "Regressor": "estimators.classifier",
    "RidgeRegressor": "estimators.linear",
    "RoughKNNClassifier": "estimators.knn",
    "TermVectorizer": "estimators.vectorizer",
    "load": "api.loading",
    "read": "api.reading",
}

__all__ = [*_MODULES]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"hpcfs.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *__all__])
