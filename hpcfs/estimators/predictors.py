"""What the estimators that predict have in common: one `Model`, fitted on some view of X."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy import sparse
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.validation import check_is_fitted

from hpcfs.api.explanations import explanation_of
from hpcfs.api.inputs import is_matrix
from hpcfs.core.arrays import Array, Floats, Ints, Matrix, Strings
from hpcfs.core.errors import InputError, naming_parameters
from hpcfs.core.options import Options
from hpcfs.data.dataset import Dataset
from hpcfs.data.options import Kind
from hpcfs.data.preparation import Preparation
from hpcfs.estimators.base import Estimator, checking, weights_of
from hpcfs.estimators.labels import Block, Labels, block_of
from hpcfs.models.classifiers import Training
from hpcfs.models.model import Model, fit_model
from hpcfs.models.prediction import Prediction
from hpcfs.parallel.world import World


class Predictor(Estimator):
    """An estimator that predicts. Its model sees X as `hpcfs train` would."""

    _model: Model
    _labels: Labels
    _classify: Callable[..., Prediction]

    def predict(self, X: Any) -> Any:
        """Return each row's label, in the type and the form that y had. It uses this rank alone."""
        predicted = self._predicted(X)
        return self._labels.decode(predicted)

    def explain(self, X: Any, n: int = 5) -> Any:
        """Return a Polars frame of each row's `n` most telling features, or nearest rows."""
        check_is_fitted(self)
        with naming_parameters(self._parameter_names):
            return explanation_of(self._model, self._classify, self._rows(X), n)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy, or R² for numbers. With `comm` it covers the rows of all ranks.

        A set of labels is right only if all of it is. Rows with no label are left out.
        """
        with self._collective("score") as world:
            with checking(world):
                predicted, block = self._predicted(X), self._label_block(y)
                if len(block.labelled) != predicted.shape[0]:
                    raise InputError("X and y have inconsistent numbers of rows")
                given = 1 if sample_weight is None else sample_weight
                weights = weights_of(given, len(block.labelled))
                columns = (*self._labels.paired(block, predicted), weights)
            truth, predicted, weights = (world.concatenate(c[block.labelled]) for c in columns)
        if not 0 < weights.sum() < np.inf:
            raise InputError("there are no rows to score, or their weights have no finite sum")
        score = r2_score if self._labels.form == "numbers" else accuracy_score
        return float(score(truth, predicted, sample_weight=weights))

    def _learn(
        self, rows: Dataset, labels: Labels, training: Training, world: World, **more: Any
    ) -> Any:
        """Train the model, and return its classifier. `more` go to the classifier's function."""
        training = training.suited_to(labels.form)
        view = self._view(rows, world)
        self._model, self._labels = fit_model(rows, None, training, world, view, **more), labels
        self._classify = self._model.fitted.predictor(world, training.entry.has_neighbors)
        if labels.form != "numbers":
            self.classes_ = labels.values
        if not (fitted := self._model.fitted).figures().get("converged", True):
            warnings.warn(" ".join(fitted.describe()), ConvergenceWarning, stacklevel=3)
        return fitted

    def _view(self, rows: Dataset, world: World) -> Any:
        """Return the view for the model to use, or None for that of `train`."""
        return None

    def _rows(self, X: Any) -> Matrix:
        check_is_fitted(self)
        with naming_parameters(self._parameter_names):
            return self._test_block(X, self._model.preparation, World()).X

    def _prediction(self, X: Any, all_scores: bool = True) -> Prediction:
        rows = self._rows(X)
        return self._model.apply(self._classify, rows, all_scores=all_scores)

    def _predicted(self, X: Any) -> Any:
        predicted = self._prediction(X, all_scores=False).predicted
        return self._labels.widened(predicted)


class BaseClassifier(ClassifierMixin, Predictor):
    """An estimator that predicts classes, or sets of labels."""

    classes_: Array
    score = Predictor.score

    def _label_block(self, y: Any) -> Block:
        if (block := block_of(y)).form == "numbers":
            raise InputError(
                "Unknown label type: y is continuous, and a classifier needs classes; use Regressor"
            )
        return block

    def _margins(self, X: Any) -> Floats:
        """Return a score for each row and label; for two classes, only the second's."""
        scores = self._prediction(X).decision_scores
        return self._labels.widened(scores, -np.inf)

    def _probabilities(self, X: Any) -> Floats:
        shares = self._prediction(X).shares
        return self._labels.widened(shares)


class BaseRegressor(RegressorMixin, Predictor):
    """An estimator that predicts a number."""

    score = Predictor.score

    def _label_block(self, y: Any) -> Block:
        return block_of(y, "numbers")


@dataclass(frozen=True)
class AsGiven:
    """The view that changes nothing."""

    columns: Ints

    def apply(self, X: Matrix) -> Matrix:
        return X


@dataclass(frozen=True, kw_only=True)
class _Scaling(Options):
    standardize: bool | Literal["auto"]


class Unscaled(Predictor):
    """A predictor that takes a matrix as it is, as those of scikit-learn do.

    A frame with words or missing cells cannot be taken so, and gets the view of `hpcfs train`.
    """

    standardize: Any
    standardized_: bool

    @property
    def _allows_nan(self) -> bool:  # type: ignore[override]
        return getattr(self, "standardized_", self.standardize is True)

    def _training_matrix(
        self, rows: Any, names: Strings, named: bool, kind: Kind | None, world: World
    ) -> tuple[Matrix, Preparation]:
        standardize = _Scaling.of(self).standardize
        is_worded = not is_matrix(rows) and rows.shape[0] > 0 and bool(rows.worded)
        cells = rows if is_matrix(rows) or is_worded else rows.numbers()
        if standardize == "auto":
            must = is_worded or (cells is not rows and np.isnan(cells).any())
            self.standardized_ = world.total(int(must)) > 0
        else:
            self.standardized_ = standardize
        if self.standardized_:
            return super()._training_matrix(rows, names, named, kind, world)
        with world.together():
            if is_worded:
                name = names[min(rows.worded)]
                raise InputError(f"column {name!r} of X holds words; give `standardize=True`")
        # Nothing is scaled, so the kind only keeps the rows stored as they came.
        kind = "text" if sparse.issparse(cells) else "table"
        return super()._training_matrix(cells, names, named, kind, world)

    def _rows(self, X: Any) -> Matrix:
        try:
            return super()._rows(X)
        except InputError as error:
            advice = ", or fit with standardize=True" if "holds NaN" in str(error) else ""
            raise InputError(f"{error}{advice}") from None

    def _view(self, rows: Dataset, world: World) -> Any:
        return None if self.standardized_ else AsGiven(np.arange(rows.n_features))
