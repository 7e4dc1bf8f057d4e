"""Exact cosine KNN and RS-KNN, for scikit-learn."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

from hpcfs.core.arrays import Floats
from hpcfs.data.numeric import unit_rows
from hpcfs.estimators.base import BaseClassifier
from hpcfs.models.classifiers import Training
from hpcfs.models.knn.approximations import BINS
from hpcfs.models.model import fit_classifier
from hpcfs.models.prediction import Prediction


@dataclass(repr=False, eq=False)
class _CosineClassifier(BaseClassifier):
    """What the two KNN classifiers share."""

    _parameter_names: ClassVar = {"neighbors": "n_neighbors"}

    n_neighbors: int = 20
    _: KW_ONLY
    comm: Any = None

    def predict_proba(self, X: Any) -> Floats:
        """Return each class's share of each row's vote, which is not a calibrated probability."""
        return self._prediction(X).scores

    def explain(self, X: Any) -> Prediction:
        """Return the predictions with their reasons.

        Returns
        -------
        Prediction
            `predicted` holds positions in `classes_`, and `scores` the shares of the vote.
            `neighbors` holds positions among the training rows, nearest first and padded with
            -1, and `similarities` their cosines. RS-KNN adds `regions` (0 positive, 1 boundary,
            2 negative) and `compared`, the share of the training rows that was searched.
        """
        return self._prediction(X, keep_neighbors=True)

    def _fit(self, X: Any, y: Any, classifier: str) -> Any:
        with self._collective("fit") as world:
            training = Training(classifier=classifier, neighbors=self.n_neighbors)
            dataset, self.classes_ = self._training_block(X, y, "text", world)
            fitted = fit_classifier(unit_rows(dataset.X), dataset.target, training, world)
            self._predict = fitted.predictor(world)
        return fitted

    def _prediction(self, X: Any, keep_neighbors: bool = False) -> Prediction:
        X = unit_rows(self._test_block(X, "text"))
        return self._predict(X, keep_neighbors=keep_neighbors)


class KNNClassifier(_CosineClassifier):
    """Exact k-nearest neighbours by cosine similarity, for sparse or dense rows.

    The k training rows of highest positive similarity vote, with that similarity as weight.
    Ties go to the earlier row and the earlier class. A row that is similar to none takes the
    largest class.

    Parameters
    ----------
    n_neighbors : int, default=20
        How many training rows vote.
    comm : mpi4py communicator or None, default=None
        With one, `fit` and `score` are collective, and each rank passes its own block of rows.
        After `fit` every rank has all the rows, and can predict alone.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)

    Examples
    --------
    >>> from hpcfs import KNNClassifier
    >>> knn = KNNClassifier(2).fit([[0, 2], [1, 3], [1, 0], [2, 1]], ["up", "up", "right", "right"])
    >>> knn.predict([[5, 1]]).tolist()
    ['right']
    >>> knn.explain([[5, 1]]).neighbors.tolist()
    [[2, 3]]
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Index a dense or sparse matrix, and its labels."""
        self._fit(X, y, "knn")
        return self


class RoughKNNClassifier(_CosineClassifier):
    """RS-KNN: cosine KNN that compares a row only with the classes it could belong to.

    A row inside a class's lower approximation takes that class at once. Any other is classified
    by `KNNClassifier`'s rule, among the classes whose upper approximation holds it. `fit` checks
    the approximations against plain KNN, and widens or drops them if they lose accuracy.

    Parameters
    ----------
    n_neighbors : int, default=20
        How many training rows vote.
    comm : mpi4py communicator or None, default=None
        With one, `fit` and `score` are collective, and each rank passes its own block of rows.
        After `fit` every rank has all the rows, and can predict alone.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    beta_ : float
        The rate of mistakes that was traded for one comparison; 0 if the self-check allowed none.
    theta_ : float
        A class is searched if its centroid is at least this share as similar as the best one.
    self_check_ : SelfCheck
        How many `rows` were checked, and how many were `lost` and `won` against plain KNN.

    Examples
    --------
    >>> from hpcfs import RoughKNNClassifier
    >>> X, y = [[0, 2], [1, 3], [1, 0], [3, 1]], ["up", "up", "right", "right"]
    >>> knn = RoughKNNClassifier(2).fit(X, y)
    >>> knn.predict([[5, 1]]).tolist(), knn.explain([[5, 1]]).compared.tolist()
    (['right'], [0.0])
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Index a dense or sparse matrix, and learn the approximations of its classes."""
        rough_sets = self._fit(X, y, "rsknn").rough_sets
        self.beta_ = rough_sets.approximations.beta
        self.theta_ = rough_sets.approximations.upper / BINS
        self.self_check_ = rough_sets.self_check
        return self
