"""The linear SVM and the cascade, for scikit-learn."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self

from hpcfs.estimators.linear import ClassWeight, LinearClassifier, MarginClassifier


class LinearSVM(LinearClassifier):
    """A one-vs-rest linear SVM whose training rows stay on their ranks.

    It minimises the objective of scikit-learn's `LinearSVC` (squared hinge loss, with the bias
    regularised like a weight) by Newton's method. It also takes sets of labels.

    Parameters
    ----------
    C : float, default=1.0
        What a row on the wrong side of its margin costs.
    class_weight : dict, "balanced" or None, default=None
        What to multiply C by, for each label; "balanced" is in inverse proportion to its rows.
    standardize : bool or "auto", default="auto"
        Whether to scale and code the columns as `hpcfs train` does. "auto" does so only for a
        frame with words.
    comm : mpi4py communicator or None, default=None
        With one, `fit` and `score` are collective, and each rank passes its own block of rows.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    coef_ : ndarray of shape (n_classes, n_features), or (1, n_features) for two classes
        If X was standardised there is a column for each category, and `to_frame` names them.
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

    _classifier = "svm"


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
        frame with words.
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

    _classifier = "cascade"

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
        self._fit(X, y)
        self.support_vectors_ = self.model_.support_vectors
        self.n_support_, self.n_iter_ = self.model_.support_sizes, self.model_.passes
        return self
