"""`Classifier` and `Regressor`: any model of the registry, as `hpcfs train` fits it."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

from sklearn.base import is_classifier
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from hpcfs.core.arrays import Floats
from hpcfs.core.methods import function_for
from hpcfs.data.options import Kind, Reading
from hpcfs.estimators.base import warn_of_unused, with_options
from hpcfs.estimators.predictors import BaseClassifier, BaseRegressor, Predictor
from hpcfs.estimators.weighted_fit import weighted_if
from hpcfs.models.classifiers import CLASSIFIERS, Training


def _takes_weights(estimator: "_ByName") -> bool:
    entry = CLASSIFIERS.get(str(estimator.classifier))
    return not entry or entry.takes_weights


class _ByName(Predictor):
    _allows_nan = True

    classifier: str
    kind: Kind | None
    options: dict[str, Any] | None

    @weighted_if(_takes_weights)
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on a matrix or a frame, and its labels. Only the linear models take weights."""
        with self._collective("fit") as world:
            training = with_options(Training, {"classifier": self.classifier}, self.options)
            if world.total(sample_weight is not None):
                # Weights are refused before they can leave rows out and cause another error.
                form = "classes" if is_classifier(self) else "numbers"
                function_for(CLASSIFIERS, training.suited_to(form).name, form, is_weighted=True)
            kind = Reading(kind=self.kind).kind
            rows, labels = self._training_block(X, y, kind, world, sample_weight)
            self._learn(rows, labels, training, world)
        self.model_, self.kind_ = self._model, rows.kind
        warn_of_unused(self.options, CLASSIFIERS, self._model.training.name)
        return self


def _estimates_probabilities(estimator: "Classifier") -> bool:
    entry = CLASSIFIERS.get(str(estimator.classifier))
    return bool(entry and entry.has_shares)


@dataclass(repr=False, eq=False)
class Classifier(BaseClassifier, _ByName):
    """A classifier by name, on a standardised table or on documents of unit length.

    Parameters
    ----------
    classifier : str, default="svm"
        One of "svm", "logistic", "cascade", "knn" and "rsknn". For sets of labels, one of
        "svm", "logistic" and "knn".
    options : dict, default=None
        The classifier's own options, as `hpcfs train` names them, such as `{"neighbors": 5}`.
    kind : {"text", "table"}, default=None
        As for `FeatureSelector`.
    categorical : sequence of int or str, default=()
        Positions or names of the columns whose numbers stand for categories.
    comm : mpi4py communicator or None, default=None
        With one, `fit` and `score` are collective, and each rank passes its own block of rows.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    kind_ : {"text", "table"}
        What X was taken for.
    model_ : Model

    Examples
    --------
    >>> from hpcfs import Classifier
    >>> knn = Classifier("knn", options={"neighbors": 1}).fit([[1, 900], [2, 1000]], ["a", "b"])
    >>> knn.predict([[2, 940]]).tolist()
    ['b']
    """

    classifier: str = "svm"
    _: KW_ONLY
    options: dict[str, Any] | None = None
    kind: Kind | None = None
    categorical: Sequence[int | str] = ()
    comm: Any = None

    @available_if(_estimates_probabilities)
    def predict_proba(self, X: Any) -> Floats:
        """Return each label's probability, or for KNN its share of the vote."""
        return self._probabilities(X)

    def decision_function(self, X: Any) -> Floats:
        """Return a score per row and label; for two classes, only the second's."""
        return self._margins(X)

    def __sklearn_tags__(self) -> Tags:
        tags, entry = super().__sklearn_tags__(), CLASSIFIERS.get(str(self.classifier))
        # scikit-learn would take KNN's shares of 0 and 1 for faults.
        takes_sets = entry and "sets" in entry.targets and not entry.has_neighbors
        tags.classifier_tags.multi_label = bool(takes_sets)
        return tags


@dataclass(repr=False, eq=False)
class Regressor(BaseRegressor, _ByName):
    """A model of a number by name, on a standardised table or on documents of unit length.

    Parameters
    ----------
    classifier : {"ridge", "knn"}, default="ridge"
        The model, under the name of its option in `hpcfs train`.
    options, kind, categorical, comm
        As for `Classifier`.

    Attributes
    ----------
    kind_ : {"text", "table"}
    model_ : Model

    Examples
    --------
    >>> from hpcfs import Regressor
    >>> knn = Regressor("knn", options={"neighbors": 2}).fit([[1], [2], [9]], [1.5, 2.5, 9.5])
    >>> knn.predict([[1.4]]).tolist()
    [2.0]
    """

    classifier: str = "ridge"
    _: KW_ONLY
    options: dict[str, Any] | None = None
    kind: Kind | None = None
    categorical: Sequence[int | str] = ()
    comm: Any = None
