"""From a dataset to a self-contained model, and from a model to predictions, all in memory."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pkgutil import resolve_name
from typing import Any, Self

import numpy as np

from hpcfs.core.arrays import Array, Ints, Matrix, Strings
from hpcfs.core.csr import ENTRY_BYTES
from hpcfs.core.methods import function_for
from hpcfs.data.dataset import Dataset
from hpcfs.data.digests import prepared_digests
from hpcfs.data.numeric import View, fit_view, view_bytes, view_width
from hpcfs.data.preparation import Preparation
from hpcfs.data.provenance import Provenance
from hpcfs.data.targets import Target
from hpcfs.models.classifiers import CLASSIFIERS, Training
from hpcfs.models.prediction import Fitted, Prediction
from hpcfs.parallel import memory
from hpcfs.parallel.world import World


@dataclass(frozen=True)
class Model:
    """A trained classifier with all that it needs to read new data."""

    preparation: Preparation
    view: View
    classes: Strings
    training: Training
    fitted: Fitted
    row_digests: Array | None = None
    """The sorted `prepared_digests` of the training rows."""
    row_ids: Strings | None = None
    """The training rows' ids, if the classifier can name neighbours."""
    provenance: Provenance = ()

    def with_row_records(self, dataset: Dataset, provenance: Provenance, world: World) -> Self:
        """Add what tells repeated rows and names neighbours. Collective."""
        digests = np.sort(world.concatenate(prepared_digests(dataset.X)))
        names_rows = self.training.entry.has_neighbors
        ids = world.concatenate(dataset.row_ids(world)) if names_rows else None
        return replace(self, row_digests=digests, row_ids=ids, provenance=provenance)

    def predictor(self, world: World, keep_neighbors: bool = False) -> Callable[..., Prediction]:
        """Return a local function that classifies a dataset's matrix. Collective."""
        return partial(_predict, self.view, self.fitted.predictor(world, keep_neighbors))


def fit_model(dataset: Dataset, columns: Ints | None, training: Training, world: World) -> Model:
    """Train on the labelled rows of every rank, with some columns or with all.

    A class with no row is left out, so predictions are positions in the model's own `classes`.
    """
    dataset, training = dataset.for_learning(world), training.suited_to(dataset.target.form)
    view = fit_view(dataset, columns, world, training.entry.takes_sparse_tables)
    fitted = fit_classifier(view.apply(dataset.X), dataset.target, training, world)
    return Model(dataset.preparation, view, dataset.target.names, training, fitted)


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


def _predict(view: View, predict: Callable[..., Prediction], X: Any) -> Prediction:
    return predict(view.apply(X))
