"""The linear SVM, for scikit-learn."""

import warnings
from collections.abc import Callable
from typing import Any, Literal, Self

from scipy import sparse
from sklearn.base import ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from hpcfs.arrays import Array, Floats
from hpcfs.classify.prediction import Prediction
from hpcfs.estimators.base import Estimator
from hpcfs.options.reading import Kind
from hpcfs.options.training import Training


class MarginClassifier(ClassifierMixin, Estimator):
    """What the two SVMs share."""

    def predict(self, X: Any) -> Array:
        """Return the class of each row, on this rank alone."""
        predicted = self._prediction(X).predicted
        return self.classes_[predicted]

    def decision_function(self, X: Any) -> Floats:
        """Return a score per row and class; for two classes, only the second's."""
        scores = self._prediction(X).scores
        return (scores[:, 1] - scores[:, 0]) / 2 if len(self.classes_) == 2 else scores

    def _fit(self, X: Any, y: Any, fit: Callable[..., Any]) -> None:
        training = Training.of(self)
        # Nothing is scaled here, so the kind only keeps the rows stored as they came.
        kind: Kind = "text" if sparse.issparse(X) else "table"
        dataset, self.classes_, world = self._training_block(X, y, kind)
        self._kind = kind
        self.model_ = fit(dataset.X, dataset.y, len(self.classes_), training, world)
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
    class_weight : "balanced" or None, default=None
        With "balanced", a class's rows cost more in inverse proportion to their number.
    comm : mpi4py communicator or None, default=None
        With one, `fit` is collective, and each rank passes its own block of rows.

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
        self, C: float = 1.0, *, class_weight: Literal["balanced"] | None = None, comm: Any = None
    ) -> None:
        self.C = C
        self.class_weight = class_weight
        self.comm = comm

    def fit(self, X: Any, y: Any) -> Self:
        """Train on a dense or sparse matrix, and its labels."""
        from hpcfs.classify.svm import fit_svm

        self._fit(X, y, fit_svm)
        self.coef_, self.intercept_ = self.model_.weights.T, self.model_.bias
        self.n_iter_ = int(self.model_.iterations.max())
        return self
