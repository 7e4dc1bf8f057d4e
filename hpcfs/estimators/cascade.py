"""The cascade SVM, for scikit-learn."""

from typing import Any, Literal, Self

from hpcfs.classify.svm.cascade import fit_cascade
from hpcfs.estimators.svm import ClassWeight, MarginClassifier


class CascadeSVM(MarginClassifier):
    """A kernel SVM trained as a cascade of smaller ones, which ranks can solve at once.

    The rows are dealt into stratified leaves. Each is solved by scikit-learn's `SVC`, and the
    support vectors are merged in pairs and solved again until one SVM is left. It pays where few
    rows are support vectors. It scales nothing itself.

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

    def __init__(
        self,
        C: float = 1.0,
        *,
        kernel: Literal["rbf", "linear"] = "rbf",
        gamma: float | Literal["scale"] = "scale",
        leaves: int = 4,
        passes: int = 1,
        class_weight: ClassWeight = None,
        comm: Any = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.leaves = leaves
        self.passes = passes
        self.class_weight = class_weight
        self.comm = comm

    def fit(self, X: Any, y: Any) -> Self:
        """Train on a dense or sparse matrix, and its labels."""
        self._fit(X, y, fit_cascade)
        self.support_vectors_ = self.model_.support_vectors
        self.n_support_, self.n_iter_ = self.model_.support_sizes, self.model_.passes
        return self
