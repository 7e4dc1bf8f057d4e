"""From a dataset to a self-contained model, and from a model to predictions, all in memory."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pkgutil import resolve_name
from typing import Any, Self

import numpy as np

from hpcfs.core.arrays import Array, Ints, Matrix, Strings, blocks
from hpcfs.core.csr import ENTRY_BYTES
from hpcfs.core.errors import InputError
from hpcfs.core.methods import function_for
from hpcfs.data.columns import preparation_cut_down
from hpcfs.data.dataset import Dataset
from hpcfs.data.digests import prepared_digests
from hpcfs.data.numeric import TextView, View, fit_view, view_bytes, view_width
from hpcfs.data.preparation import Preparation
from hpcfs.data.provenance import Provenance
from hpcfs.data.row_weights import RowWeights
from hpcfs.data.targets import Target
from hpcfs.models.classifiers import CLASSIFIERS, Training
from hpcfs.models.explaining import explained, weight_columns
from hpcfs.models.linear.fitted import LinearModel
from hpcfs.models.prediction import Fitted, Prediction
from hpcfs.parallel import memory
from hpcfs.parallel.world import World

_MOST_SCORES = 1 << 21


@dataclass(frozen=True)
class Model:
    """A trained classifier with all that it needs to read new data."""

    preparation: Preparation
    view: View
    classes: Strings
    training: Training
    fitted: Fitted
    target: str = "classes"
    """The form of the target. For numbers there are no `classes`."""
    row_digests: Array | None = None
    """The sorted `prepared_digests` of the training rows, unless the vocabulary was cut down."""
    row_ids: Strings | None = None
    """The training rows' ids, if the classifier can name neighbours."""
    provenance: Provenance = ()
    kept_terms: Ints | None = None
    n_terms: int | None = None
    """If the vocabulary was cut down: its terms' columns in the whole one, and that one's size."""

    def to_store(self, dataset: Dataset, provenance: Provenance, world: World) -> Self:
        """Add what tells repeated rows and names neighbours, and drop unused terms. Collective."""
        names_rows = self.training.entry.has_neighbors
        ids = world.concatenate(dataset.row_ids(world)) if names_rows else None
        model, used = replace(self, row_ids=ids, provenance=provenance), self.view.columns
        # Both digests of a document are of its text, unless a file of format 1 has lost that.
        lacks_texts = world.total(int((dataset.digests[:, 0] != dataset.digests[:, 1]).sum()))
        if not self.preparation.of_documents or lacks_texts or len(used) == dataset.n_features:
            digests = np.sort(world.concatenate(prepared_digests(dataset.X)))
            return replace(model, row_digests=digests)
        # The view scales each document again, so the other terms never had any effect.
        return replace(
            model,
            preparation=preparation_cut_down(self.preparation, used),
            view=TextView(np.arange(len(used))),
            kept_terms=used,
            n_terms=dataset.n_features,
        )

    def predictor(
        self, world: World, keep_neighbors: bool = False, explain: int | None = None
    ) -> Callable[..., Prediction]:
        """Return a local function that predicts the rows of a dataset's matrix. Collective."""
        if keep_neighbors and not self.training.entry.has_neighbors:
            able = [name for name, entry in CLASSIFIERS.items() if entry.has_neighbors]
            raise InputError(
                f"`keep_neighbors=` needs a {' or '.join(able)} model, and this one was trained "
                f"with `classifier={self.training.name}`"
            )
        if explain:
            self.linear("`explain=`")
        return partial(self.apply, self.fitted.predictor(world, keep_neighbors), explain=explain)

    def apply(
        self,
        classify: Callable[..., Prediction],
        X: Any,
        explain: int | None = None,
        all_scores: bool = False,
    ) -> Prediction:
        """Predict rows, given the classifier's own `predictor`.

        For sets it keeps only the scores of the likeliest labels, unless asked for `all_scores`.
        """
        if self.target == "sets" and not all_scores:
            cuts = list(blocks(X.shape[0], len(self.classes), _MOST_SCORES)) or [slice(0)]
            parts = (self.apply(classify, X[cut], explain, all_scores=True) for cut in cuts)
            return Prediction.join([part.with_sparse_scores() for part in parts])
        prediction = classify(rows := self.view.apply(X))
        return (
            explained(prediction, self.linear("explain"), rows, self.view, explain)
            if explain
            else prediction
        )

    def linear(self, purpose: str) -> LinearModel:
        """Return the classifier, or refuse it for a purpose that needs weights."""
        if not isinstance(self.fitted, LinearModel):
            raise InputError(
                f"{purpose} needs a linear model, and this one was trained with "
                f"`classifier={self.training.name}`"
            )
        return self.fitted

    def weight_table(self) -> dict[str, Array]:
        """Return a linear model's weights as columns, with the bias in the last row."""
        fitted = self.linear("a table of weights")
        return weight_columns(fitted, self.view, self.preparation, self.classes.tolist())


def fit_model(
    dataset: Dataset,
    columns: Ints | None,
    training: Training,
    world: World,
    view: View | None = None,
    **more: Any,
) -> Model:
    """Train on the labelled rows of every rank, with some columns or with all.

    A class with no row is left out, so predictions are positions in the model's own `classes`.
    With a `view` of the caller's own, the weights too are taken as they are. `more` go to the
    classifier.
    """
    dataset, training = dataset.for_learning(world), training.suited_to(dataset.target.form)
    target = dataset.target
    if view is None:
        view = fit_view(dataset, columns, world, training.entry.takes_sparse_tables)
        target = replace(target, weights=RowWeights.of(target, world).own)
    fitted = fit_classifier(view.apply(dataset.X), target, training, world, **more)
    return Model(dataset.preparation, view, target.names, training, fitted, target.form)


def fit_classifier(X: Matrix, target: Target, training: Training, world: World, **more: Any) -> Any:
    """Train the classifier that `training` names on rows as they are."""
    training = training.suited_to(target.form)
    fit = function_for(CLASSIFIERS, training.name, target.form, target.weights is not None)
    return fit(X, target, training.entry.options.of(training), world, **more)


def broadcast_model(model: Model | None, world: World) -> Model:
    """Give every rank enough of rank 0's model to predict with."""
    light: Any = model and replace(model, fitted=model.fitted.without_training_rows(), row_ids=None)
    light = world.broadcast(light)
    return model or light


def require_memory(
    dataset: Dataset, columns: Ints | None, training: Training, world: World
) -> None:
    """Refuse training that cannot fit in memory, with its view of the rows."""
    entry = training.suited_to(dataset.target.form).entry
    width = view_width(dataset.preparation, columns)
    size = view_bytes(dataset, columns, world, entry.takes_sparse_tables)
    need = memory.Need(remedy="choose fewer `features=`")
    if entry.memory:
        need = resolve_name(entry.memory)(dataset, width, size, world)
    # A view of text shares its indices.
    own = size * 8 / ENTRY_BYTES if dataset.kind == "text" else size
    memory.check_fits("train", need._replace(own=need.own + own), world)
