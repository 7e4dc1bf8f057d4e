"""`Classifier`: any classifier of the registry, as `hpcfs train` fits it."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

from hpcfs.data.options import Kind, Reading
from hpcfs.estimators.base import BaseClassifier, warn_of_unused, with_options
from hpcfs.models.classifiers import CLASSIFIERS, Training
from hpcfs.models.model import fit_model


@dataclass(repr=False, eq=False)
class Classifier(BaseClassifier):
    """A classifier by name, on a standardised table or on documents of unit length.

    Parameters
    ----------
    classifier : str, default="svm"
        One of "svm", "cascade", "knn" and "rsknn".
    options : dict, default=None
        The classifier's own options, as `hpcfs train` names them, such as `{"neighbors": 5}`.
    kind : {"text", "table"}, default=None
        As for `FeatureSelector`.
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

    _allows_nan = True

    classifier: str = "svm"
    _: KW_ONLY
    options: dict[str, Any] | None = None
    kind: Kind | None = None
    comm: Any = None

    def fit(self, X: Any, y: Any) -> Self:
        """Train on a dense or sparse matrix, and its labels."""
        with self._collective("fit") as world:
            training = with_options(Training, self.get_params(), self.options)
            dataset, self.classes_ = self._training_block(X, y, Reading.of(self).kind, world)
            self.model_ = fit_model(dataset, None, training, world)
            self.kind_ = self._kind = dataset.kind
            self._predict = self.model_.predictor(world)
        warn_of_unused(self.options, CLASSIFIERS, training.name)
        return self
