"""A model file, applied to strings, frames and matrices in memory."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from hpcfs.api.explanations import explanation_of, frame_of_arrays
from hpcfs.api.new_rows import NewRows
from hpcfs.api.result import Result
from hpcfs.api.typed_labels import label_lists, typed_labels
from hpcfs.core.arrays import Array, Floats
from hpcfs.core.errors import naming_parameters
from hpcfs.models.model import Model
from hpcfs.models.prediction import Prediction
from hpcfs.parallel.world import World

if TYPE_CHECKING:
    import polars as pl


class LoadedModel(Result):
    """A trained model. It takes data as the source of its training data had it.

    For documents that is one string or several. For a table it is a frame, whose columns are
    matched by name, or a matrix with the training data's columns.
    """

    record: Model

    @cached_property
    def classes_(self) -> Array:
        """The labels, in the order of the scores."""
        return typed_labels(self.record.classes)

    @cached_property
    def features(self) -> list[str]:
        """The terms or columns that the model uses."""
        names = self.record.preparation.names[self.record.view.columns]
        return list(dict.fromkeys(names.tolist()))

    def predict(self, X: Any) -> Any:
        """Return an array of each row's class or number, or a list of each row's labels."""
        predicted = self._prediction(X, all_scores=False).predicted
        if self.record.target == "sets":
            return label_lists(predicted, self.classes_)
        return self.classes_[predicted] if self.record.target == "classes" else predicted

    @property
    def predict_proba(self) -> Callable[[Any], Floats]:
        """Return rows × `classes_` of probabilities, or for KNN of shares of the vote."""
        if not (self.record.training.entry.has_shares and len(self.record.classes)):
            raise AttributeError(
                f"a model of {self.record.training.name} has no predict_proba; train one with "
                "--classifier logistic"
            )
        return lambda X: self._prediction(X).shares

    def decision_function(self, X: Any) -> Floats:
        """Return rows × `classes_` of scores, or for two classes only the second's."""
        return self._prediction(X).decision_scores

    @naming_parameters()
    def explain(self, X: Any, n: int = 5) -> "pl.DataFrame":
        """Return each row's `n` most telling features, or for KNN its nearest training rows."""
        return explanation_of(self.record, self._classify, self.classes_, self._rows.matrix(X), n)

    @naming_parameters()
    def to_frame(self) -> "pl.DataFrame":
        """Return a linear model's weights."""
        return frame_of_arrays(self.record.weight_table())

    @naming_parameters()
    def _prediction(self, X: Any, all_scores: bool = True) -> Prediction:
        return self.record.apply(self._classify, self._rows.matrix(X), all_scores=all_scores)

    @cached_property
    def _classify(self) -> Callable[..., Prediction]:
        return self.record.fitted.predictor(World(), self.record.training.entry.has_neighbors)

    @cached_property
    def _rows(self) -> NewRows:
        model = self.record
        return NewRows(model.preparation, model.view.columns, model.kept_terms, model.n_terms)
