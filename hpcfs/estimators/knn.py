"""Exact KNN and RS-KNN, for scikit-learn."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
from scipy import sparse

from hpcfs.core.arrays import Floats, Matrix
from hpcfs.core.options import Options
from hpcfs.data.dataset import Dataset
from hpcfs.data.matrices import made_dense
from hpcfs.data.numeric import fit_view, unit_rows
from hpcfs.data.options import Kind
from hpcfs.estimators.predictors import BaseClassifier, Unscaled
from hpcfs.models.classifiers import Training
from hpcfs.models.knn.approximations import BINS
from hpcfs.models.prediction import Prediction
from hpcfs.parallel.world import World

Metric = Literal["auto", "cosine", "euclidean"]


@dataclass(frozen=True, kw_only=True)
class _Measuring(Options):
    metric: Metric = "cosine"


@dataclass(frozen=True)
class _MetricView:
    """A view stored for one metric: KNN takes the cosine of sparse rows, and of no others."""

    view: Any
    metric: Metric

    def apply(self, X: Matrix) -> Matrix:
        rows = self.view.apply(X)
        if self.metric == "cosine":
            return unit_rows(sparse.csr_array(rows))
        return made_dense(rows, "`metric=euclidean` needs")


class _NeighborsClassifier(BaseClassifier, Unscaled):
    """What the two KNN classifiers share."""

    _parameter_names: ClassVar = {"neighbors": "n_neighbors"}

    n_neighbors: int

    @property
    def standardize(self) -> Any:
        """With "auto" for a metric all is as in `train`. Any other leaves numbers as they are."""
        return True if getattr(self, "metric", "cosine") == "auto" else "auto"

    def predict_proba(self, X: Any) -> Floats:
        """Return each class's share of each row's vote, which is not a calibrated probability."""
        return self._probabilities(X)

    def explain(self, X: Any) -> Prediction:  # type: ignore[override]
        """Return the predictions with their reasons.

        Returns
        -------
        Prediction
            `predicted` holds positions in `classes_`, and `scores` the shares of the vote.
            `neighbors` holds positions among the training rows, nearest first and padded with
            -1, and `similarities` their cosines, or 1 / (1 + distance). RS-KNN adds `regions`
            (0 positive, 1 boundary, 2 negative) and `compared`, the share of the training rows
            that was searched.
        """
        prediction, positions = self._prediction(X), self._model.row_ids
        if positions is None:
            return prediction
        return replace(prediction, neighbors=np.append(positions, -1)[prediction.neighbors])

    def _fit(self, X: Any, y: Any, classifier: str) -> Any:
        kind: Kind | None = "text" if sparse.issparse(X) else None
        with self._collective("fit") as world:
            training = Training(classifier=classifier, neighbors=self.n_neighbors)
            return self._learn(*self._training_block(X, y, kind, world), training, world)

    def _view(self, rows: Dataset, world: World) -> Any:
        if (metric := _Measuring.of(self).metric) == "auto":
            return None
        return _MetricView(super()._view(rows, world) or fit_view(rows, None, world), metric)


@dataclass(repr=False, eq=False)
class KNNClassifier(_NeighborsClassifier):
    """Exact k-nearest neighbours, by cosine similarity or Euclidean distance.

    By cosine, the k training rows of highest positive similarity vote, with that similarity as
    weight, and a row that is similar to none takes the largest class. By distance, they vote
    equally. Ties go to the earlier row and the earlier class.

    Parameters
    ----------
    n_neighbors : int, default=20
        How many training rows vote.
    metric : {"auto", "cosine", "euclidean"}, default="auto"
        "auto" is the cosine for a sparse matrix. For a dense one or a frame it does as
        `hpcfs train`: Euclidean distance over standardised columns, unless it is mostly zeros.
        The other two take a matrix as it is.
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
    [[3, 2]]
    """

    n_neighbors: int = 20
    _: KW_ONLY
    metric: Metric = "auto"
    comm: Any = None

    def fit(self, X: Any, y: Any) -> Self:
        """Index a matrix or a frame, and its labels."""
        self._fit(X, y, "knn")
        return self


@dataclass(repr=False, eq=False)
class RoughKNNClassifier(_NeighborsClassifier):
    """RS-KNN: cosine KNN that compares a row only with the classes it could belong to.

    A row inside a class's lower approximation takes that class at once. Any other is classified
    by `KNNClassifier`'s rule, among the classes whose upper approximation holds it. `fit` checks
    the approximations against plain KNN, and widens or drops them if they lose accuracy.
    A frame with words gets Euclidean KNN, as in `hpcfs train`.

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

    n_neighbors: int = 20
    _: KW_ONLY
    comm: Any = None

    def _view(self, rows: Dataset, world: World) -> Any:
        return None if self.standardized_ else super()._view(rows, world)

    def fit(self, X: Any, y: Any) -> Self:
        """Index a matrix or a frame, and learn the approximations of its classes."""
        if not (rough_sets := getattr(self._fit(X, y, "rsknn"), "rough_sets", None)):
            self.beta_, self.theta_, self.self_check_ = 0.0, 0.0, None
            return self
        self.beta_ = rough_sets.approximations.beta
        self.theta_ = rough_sets.approximations.upper / BINS
        self.self_check_ = rough_sets.self_check
        return self
