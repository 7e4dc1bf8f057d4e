"""The linear SVM, for scikit-learn."""

import warnings
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, Literal, Self

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from hpcfs.arrays import Array, Floats
from hpcfs.classify.prediction import Prediction
from hpcfs.errors import InputError
from hpcfs.estimators.base import Classifier
from hpcfs.options.reading import Kind
from hpcfs.options.training import Training

ClassWeight = Literal["balanced"] | dict[Any, float] | None


class MarginClassifier(Classifier):
    """What the two SVMs share."""

    class_weight: ClassWeight

    def predict(self, X: Any) -> Array:
        """Return the class of each row, on this rank alone."""
        predicted = self._prediction(X).predicted
        return self.classes_[predicted]

    def decision_function(self, X: Any) -> Floats:
        """Return a score per row and class; for two classes, only the second's."""
        scores = self._prediction(X).scores
        return (scores[:, 1] - scores[:, 0]) / 2 if len(self.classes_) == 2 else scores

    def _fit(self, X: Any, y: Any, fit: Callable[..., Any]) -> None:
        world = self._agreed_world("fit")
        by_label = self.class_weight if isinstance(self.class_weight, dict) else None
        parameters = self.get_params() | ({} if by_label is None else {"class_weight": None})
        training = Training.of(SimpleNamespace(**parameters))
        # Nothing is scaled here, so the kind only keeps the rows stored as they came.
        kind: Kind = "text" if sparse.issparse(X) else "table"
        dataset, self.classes_ = self._training_block(X, y, kind, world)
        self._kind = kind
        scale = _weights_in_order(by_label or {}, self.classes_.tolist())
        self.model_ = fit(dataset.X, dataset.y, len(self.classes_), training, world, scale)
        if not self.model_.converged:
            warnings.warn(" ".join(self.model_.describe()), ConvergenceWarning, stacklevel=3)

    def _prediction(self, X: Any) -> Prediction:
        check_is_fitted(self)
        return self.model_.predict(self._test_block(X, self._kind))


class LinearSVM(MarginClassifier):
    """A one-vs-rest linear SVM whose training rows stay on their ranks.

    It minimises the objective of scikit-learn's `LinearSVC` (squared hinge loss, with the bias
    regularised like a weight) by Newton's method, and scales nothing itself.

    Parameters
    ----------
    C : float, default=1.0
        What a row on the wrong side of its margin costs.
    class_weight : dict, "balanced" or None, default=None
        What to multiply C by, for each label; "balanced" is in inverse proportion to its rows.
    comm : mpi4py communicator or None, default=None
        With one, `fit` and `score` are collective, and each rank passes its own block of rows.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    coef_ : ndarray of shape (n_classes, n_features), or (1, n_features) for two classes
    intercept_ : ndarray of shape (n_classes,), or (1,) for two classes
    n_iter_ : int
        The most Newton steps that a class took. If they were not enough, `fit` gives a
        `ConvergenceWarning`.

    Examples
    --------
    >>> from hpcfs import LinearSVM
    >>> svm = LinearSVM().fit([[0, 2], [0, 1], [1, 0], [2, 0]], ["up", "up", "right", "right"])
    >>> svm.predict([[3, 1]]).tolist()
    ['right']
    """

    def __init__(
        self, C: float = 1.0, *, class_weight: ClassWeight = None, comm: Any = None
    ) -> None:
        self.C = C
        self.class_weight = class_weight
        self.comm = comm

    def fit(self, X: Any, y: Any) -> Self:
        """Train on a dense or sparse matrix, and its labels."""
        from hpcfs.classify.svm.linear import (
            fit_svm,  # loads Numba, which `CascadeSVM` does not need
        )

        self._fit(X, y, fit_svm)
        self.coef_, self.intercept_ = self.model_.weights.T, self.model_.bias
        self.n_iter_ = int(self.model_.iterations.max())
        return self


def _weights_in_order(by_label: dict[Any, float], labels: list[Any]) -> Floats:
    """Return each class's weight, which is 1 unless given."""
    # A fold may lack a class, so a stray label is a mistake only while another has no weight.
    if (strays := by_label.keys() - labels) and labels - by_label.keys():
        raise InputError(f"class_weight names {min(map(repr, strays))}, which is not a class")
    weights = np.array([by_label.get(label, 1) for label in labels], np.float64)
    if not (np.isfinite(weights) & (weights > 0)).all():
        raise InputError("class_weight must hold positive numbers")
    return weights
