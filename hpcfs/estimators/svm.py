"""The linear SVM and the cascade, for scikit-learn."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self

import numpy as np

from hpcfs.core.arrays import Floats
from hpcfs.core.errors import InputError
from hpcfs.estimators.base import with_options
from hpcfs.estimators.predictors import BaseClassifier, Unscaled
from hpcfs.models.classifiers import Training

ClassWeight = Literal["balanced"] | dict[Any, float] | None


class MarginClassifier(BaseClassifier, Unscaled):
    """What the classifiers with a cost C share."""

    class_weight: ClassWeight

    def decision_function(self, X: Any) -> Floats:
        """Return a score per row and class; for two classes, only the second's."""
        return self._margins(X)

    def _fit(self, X: Any, y: Any, classifier: str, sample_weight: Any = None) -> None:
        by_label = self.class_weight if isinstance(self.class_weight, dict) else None
        given = {"classifier": classifier} | ({} if by_label is None else {"class_weight": None})
        with self._collective("fit") as world:
            training = with_options(Training, self.get_params(), given)
            rows, labels = self._training_block(X, y, None, world, sample_weight)
            scale = _weights_in_order(by_label or {}, labels.values.tolist())
            scale = scale if labels.learnt is None else scale[labels.learnt]
            self.model_ = self._learn(rows, labels, training, world, scale=scale)


@dataclass(repr=False, eq=False)
class LinearSVM(MarginClassifier):
    """A one-vs-rest linear SVM whose training rows stay on their ranks.

    It minimises the objective of scikit-learn's `LinearSVC` (squared hinge loss, with the bias
    regularised like a weight) by Newton's method.

    Parameters
    ----------
    C : float, default=1.0
        What a row on the wrong side of its margin costs.
    class_weight : dict, "balanced" or None, default=None
        What to multiply C by, for each label; "balanced" is in inverse proportion to its rows.
    standardize : bool or "auto", default="auto"
        Whether to scale and code the columns as `hpcfs train` does. "auto" does so only for a
        frame with words or missing cells.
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

    C: float = 1.0
    _: KW_ONLY
    class_weight: ClassWeight = None
    standardize: bool | Literal["auto"] = "auto"
    comm: Any = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on a matrix or a frame, and its labels."""
        self._fit(X, y, "svm", sample_weight)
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


@dataclass(repr=False, eq=False)
class CascadeSVM(MarginClassifier):
    """A kernel SVM trained as a cascade of smaller ones, which ranks can solve at once.

    The rows are dealt into stratified leaves. Each is solved by scikit-learn's `SVC`, and the
    support vectors are merged in pairs and solved again until one SVM is left. It pays where few
    rows are support vectors.

    Parameters
    ----------
    C : float, default=1.0
        What a row on the wrong side of its margin costs.
    kernel : "rbf" or "linear", default="rbf"
    gamma : float or "scale", default="scale"
        The RBF kernel's width; "scale" is 1 / (n_features × the variance of all of X).
    leaves : int, default=4
        How many parts the cascade starts from. With 1 it is one `SVC`.
    passes : int, default=1
        The most times that the cascade is run, with the last support vectors added to each leaf.
    class_weight : dict, "balanced" or None, default=None
        What to multiply C by, for each label; "balanced" is in inverse proportion to its rows.
    standardize : bool or "auto", default="auto"
        Whether to scale and code the columns as `hpcfs train` does. "auto" does so only for a
        frame with words or missing cells.
    comm : mpi4py communicator or None, default=None
        With one, `fit` and `score` are collective, and each rank passes its own block of rows.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    support_vectors_ : ndarray or sparse array of shape (n_vectors, n_features)
        Sorted by class.
    n_support_ : ndarray of shape (n_classes,)
    n_iter_ : int
        The passes that were run.

    Examples
    --------
    >>> from hpcfs import CascadeSVM
    >>> X, y = [[0, 0], [1, 1], [0, 1], [1, 0]] * 5, ["same", "same", "differ", "differ"] * 5
    >>> CascadeSVM().fit(X, y).predict([[0.9, 0.1]]).tolist()
    ['differ']
    """

    C: float = 1.0
    _: KW_ONLY
    kernel: Literal["rbf", "linear"] = "rbf"
    gamma: float | Literal["scale"] = "scale"
    leaves: int = 4
    passes: int = 1
    class_weight: ClassWeight = None
    standardize: bool | Literal["auto"] = "auto"
    comm: Any = None

    def fit(self, X: Any, y: Any) -> Self:
        """Train on a matrix or a frame, and its labels."""
        self._fit(X, y, "cascade")
        self.support_vectors_ = self.model_.support_vectors
        self.n_support_, self.n_iter_ = self.model_.support_sizes, self.model_.passes
        return self
