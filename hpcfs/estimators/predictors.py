"""What the estimators that predict have in common: one `Model`, fitted on some view of X."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from scipy import sparse
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.validation import check_is_fitted

from hpcfs.api.explanations import explanation_of, frame_of_arrays
from hpcfs.api.inputs import is_matrix
from hpcfs.api.rows import warn_of_unseen
from hpcfs.core.arrays import Array, Floats, Ints, Matrix, Strings
from hpcfs.core.errors import InputError, advising, naming_parameters
from hpcfs.core.options import Options
from hpcfs.data.dataset import Dataset
from hpcfs.data.matrices import dense_columns
from hpcfs.data.measurements import refuse_measurement
from hpcfs.data.options import Kind
from hpcfs.data.preparation import Preparation
from hpcfs.data.row_weights import or_ones
from hpcfs.data.targets import Classes
from hpcfs.estimators.base import checking, weights_of
from hpcfs.estimators.labels import Block, Labels, block_of
from hpcfs.estimators.tabular import TableEstimator
from hpcfs.models.classifiers import Training
from hpcfs.models.model import Model, fit_model
from hpcfs.models.prediction import Prediction
from hpcfs.parallel.world import World


class Predictor(TableEstimator):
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
            return explanation_of(
                self._model, self._classify, self._labels.of_model, self._rows(X), n
            )

    def to_frame(self) -> Any:
        """Return a linear model's weights as a Polars frame, as `hpcfs export` writes them."""
        check_is_fitted(self)
        with naming_parameters(self._parameter_names):
            return frame_of_arrays(self._model.weight_table())

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy, or R² for numbers. With `comm` it covers the rows of all ranks.

        A set of labels is right only if all of it is. Rows with no label are left out.
        """
        with self._collective("score") as world:
            with checking(world):
                predicted, block = self._predicted(X), self._label_block(y, self._labels.are_lists)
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
        if training.entry.has_neighbors and rows.ids is not None:  # Some rows were left out.
            self._model = replace(self._model, row_ids=world.concatenate(rows.ids).astype(int))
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
            rows = self._test_block(X, like := self._model.preparation, World())
        warn_of_unseen(rows, like, np.arange(rows.n_features))
        return rows.X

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

    def _label_block(self, y: Any, as_lists: bool) -> Block:
        if (block := block_of(y, None, as_lists)).form == "numbers":
            raise InputError(
                "Unknown label type: y is continuous, and a classifier needs classes; use Regressor"
            )
        return block

    def _refuse_measurement(self, classes: Classes, values: Array, world: World) -> None:
        super()._refuse_measurement(classes, values, world)
        try:
            with advising("if they are no classes, use Regressor"):
                refuse_measurement(classes, "y", world)
        except InputError as doubt:
            warnings.warn(str(doubt), stacklevel=2)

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

    def _label_block(self, y: Any, as_lists: bool) -> Block:
        return block_of(y, "numbers", as_lists)


@dataclass(frozen=True)
class AsGiven:
    """The view that scales nothing."""

    columns: Ints
    mean: Floats | None = None
    """What a missing cell counts as, if there may be any."""

    def apply(self, X: Any) -> Matrix:
        if self.mean is None or not (missing := np.isnan(dense := dense_columns(X, None))).any():
            return X
        return np.where(missing, self.mean, dense)


@dataclass(frozen=True, kw_only=True)
class _Scaling(Options):
    standardize: bool | Literal["auto"]


class Unscaled(Predictor):
    """A predictor that takes a matrix as it is, as those of scikit-learn do.

    A frame's missing cells count as their columns' means. A frame with words cannot be taken as it
    is, and gets the view of `hpcfs train`.
    """

    standardize: Any
    standardized_: bool

    @property
    def _allows_nan(self) -> bool:  # type: ignore[override]
        return self.standardize is True or getattr(self, "_had_frame", False)

    def _training_matrix(
        self, rows: Any, names: Strings, named: bool, kind: Kind | None, world: World
    ) -> tuple[Matrix, Preparation]:
        standardize, self._had_frame = _Scaling.of(self).standardize, not is_matrix(rows)
        own = rows.with_words if self._had_frame and rows.shape[0] else set()
        worded = set().union(*world.allgather(own))
        self.standardized_ = bool(worded) if standardize == "auto" else standardize
        if self.standardized_:
            return super()._training_matrix(rows, names, named, kind, world)
        if worded:
            name = names[min(worded)]
            raise InputError(f"column {name!r} of X holds words; give `standardize=True`")
        # Nothing is scaled, so the kind only keeps the rows stored as they came.
        kind = "text" if sparse.issparse(rows) else "table"
        cells = rows.numbers() if self._had_frame else rows
        return super()._training_matrix(cells, names, named, kind, world)

    def _view(self, rows: Dataset, world: World) -> Any:
        if self.standardized_:
            return None
        if not self._had_frame:
            return AsGiven(np.arange(rows.n_features))
        present, weights = ~np.isnan(rows.X), or_ones(rows.target.weights, rows.n_rows)
        total, weight = world.reduce(weights @ np.array([np.where(present, rows.X, 0), present]))
        return AsGiven(np.arange(rows.n_features), total / np.where(weight > 0, weight, 1))
