"""Logistic and ridge regression for scikit-learn, and what the SVMs share with them."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn.utils import Tags

from hpcfs.core.arrays import Floats
from hpcfs.core.errors import InputError
from hpcfs.estimators.base import with_options
from hpcfs.estimators.predictors import BaseClassifier, BaseRegressor, Unscaled
from hpcfs.models.classifiers import Training

ClassWeight = Literal["balanced"] | dict[Any, float] | None


class MarginClassifier(BaseClassifier, Unscaled):
    """What the classifiers with a cost C share."""

    _classifier: ClassVar[str]
    class_weight: ClassWeight

    def decision_function(self, X: Any) -> Floats:
        """Return a score per row and label; for two classes, only the second's."""
        return self._margins(X)

    def _fit(self, X: Any, y: Any, sample_weight: Any = None) -> None:
        by_label = self.class_weight if isinstance(self.class_weight, dict) else None
        given: dict[str, Any] = {"classifier": self._classifier}
        given |= {} if by_label is None else {"class_weight": None}
        with self._collective("fit") as world:
            training = with_options(Training, self.get_params(), given)
            rows, labels = self._training_block(X, y, None, world, sample_weight)
            scale = _weights_in_order(by_label or {}, labels.values.tolist())
            scale = scale if labels.learnt is None else scale[labels.learnt]
            self.model_ = self._learn(rows, labels, training, world, scale=scale)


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
class LinearClassifier(MarginClassifier):
    """What the linear SVM and logistic regression share."""

    C: float = 1.0
    _: KW_ONLY
    class_weight: ClassWeight = None
    standardize: bool | Literal["auto"] = "auto"
    comm: Any = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on a matrix or a frame, and its classes or sets of labels."""
        self._fit(X, y, sample_weight)
        self.coef_, self.intercept_ = self.model_.weights.T, self.model_.bias
        self.n_iter_ = int(self.model_.iterations.max())
        if (learnt := self._labels.learnt) is not None:
            # A column of y that marks no row is never predicted.
            self.coef_ = np.zeros((len(self.classes_), len(self.model_.weights)))
            self.intercept_ = np.full(len(self.classes_), -np.inf)
            self.coef_[learnt], self.intercept_[learnt] = self.model_.weights.T, self.model_.bias
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class LogisticClassifier(LinearClassifier):
    """Logistic regression whose training rows stay on their ranks.

    It minimises the objective of scikit-learn's `LogisticRegression` by Newton's method:
    multinomial for more than two classes, and with a bias that is not regularised. For sets of
    labels, each label has a model of its own.

    Parameters
    ----------
    C : float, default=1.0
        What the loss counts for, against the size of the weights.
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
        The Newton steps taken. If they were not enough, `fit` gives a `ConvergenceWarning`.

    Examples
    --------
    >>> from hpcfs import LogisticClassifier
    >>> model = LogisticClassifier().fit([[0], [1], [3], [4]], ["low", "low", "high", "high"])
    >>> model.classes_.tolist(), model.predict_proba([[2], [4]]).round(2).tolist()
    (['high', 'low'], [[0.5, 0.5], [0.88, 0.12]])
    """

    _classifier = "logistic"

    def predict_proba(self, X: Any) -> Floats:
        """Return the probability of each class, or of each label."""
        return self._probabilities(X)


@dataclass(repr=False, eq=False)
class RidgeRegressor(BaseRegressor, Unscaled):
    """Ridge regression whose training rows stay on their ranks.

    It minimises the objective of scikit-learn's `Ridge`, for one number.

    Parameters
    ----------
    alpha : float or "scale", default=None
        How hard the weights are shrunk. "scale" is the sum of the columns' variances, which suits
        only columns that share a unit. None is "scale" if they are standardised, and otherwise 1.
    standardize : bool or "auto", default="auto"
        Whether to scale and code the columns as `hpcfs train` does. "auto" does so only for a
        frame with words.
    comm : mpi4py communicator or None, default=None
        With one, `fit` and `score` are collective, and each rank passes its own block of rows.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
    intercept_ : float
    alpha_ : float
        The strength that was used.

    Examples
    --------
    >>> from hpcfs import RidgeRegressor
    >>> ridge = RidgeRegressor(alpha=2).fit([[0], [1], [2]], [0.0, 4.0, 8.0])
    >>> ridge.predict([[3]]).round(2).tolist()
    [8.0]
    """

    alpha: float | Literal["scale"] | None = None
    _: KW_ONLY
    standardize: bool | Literal["auto"] = "auto"
    comm: Any = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on a matrix or a frame, and its numbers."""
        with self._collective("fit") as world:
            rows, labels = self._training_block(X, y, None, world, sample_weight)
            usual = "scale" if self.standardized_ else 1.0
            training = Training(
                classifier="ridge", alpha=usual if self.alpha is None else self.alpha
            )
            self.model_ = self._learn(rows, labels, training, world)
        self.coef_, self.intercept_ = self.model_.weights[:, 0], float(self.model_.bias[0])
        self.alpha_ = self.model_.alpha
        return self
