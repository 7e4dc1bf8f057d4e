"""From a dataset to a self-contained model, and from a model to predictions, all in memory."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from hpcfs.arrays import Array, Ints, Matrix, Strings
from hpcfs.classify.knn.models import EuclideanKnnModel, KnnModel
from hpcfs.classify.prediction import Prediction
from hpcfs.classify.svm.models import CascadeModel, LinearModel
from hpcfs.data.dataset import Dataset, Preparation
from hpcfs.data.labels import for_learning
from hpcfs.data.numeric import TableView, TextView, fit_view
from hpcfs.data.provenance import Provenance
from hpcfs.options.training import Training
from hpcfs.parallel.world import World

Classifier = LinearModel | CascadeModel | KnnModel | EuclideanKnnModel


@dataclass(frozen=True)
class Model:
    """A classifier with all that it needs to read new data. Only rank 0's is sure to be whole."""

    preparation: Preparation
    view: TextView | TableView
    classes: Strings
    training: Training
    classifier: Classifier
    row_digests: Array | None = None
    """In a file: the sorted digests of the training rows, from `evaluation.repeats`."""
    row_ids: Strings | None = None
    """In a KNN model's file: the training rows' ids, to name neighbours by."""
    provenance: Provenance = ()

    @property
    def has_neighbors(self) -> bool:
        return self.training.classifier in ("knn", "rsknn")


def fit_model(dataset: Dataset, columns: Ints | None, training: Training, world: World) -> Model:
    """Train on the labelled rows of every rank, with some columns or with all.

    A class with no row is left out, so predictions are positions in the model's own `classes`.
    """
    dataset = for_learning(dataset, world)
    view = fit_view(dataset, columns, world)
    fit = _fitter(training)
    classifier = fit(view.apply(dataset.X), dataset.y, len(dataset.classes), training, world)
    return Model(dataset.preparation, view, dataset.classes, training, classifier)


def predictor(
    model: Model | None, world: World, keep_neighbors: bool = False
) -> Callable[[Matrix], Prediction]:
    """Share rank 0's model, and return a local function that classifies rows of a dataset."""
    outline: Any = (model.view, model.has_neighbors) if model else None
    view, has_neighbors = world.broadcast(outline)
    classifier: Any = model.classifier if model else None
    if has_neighbors:
        from hpcfs.classify.knn.train import knn_predictor

        predict = knn_predictor(classifier, world, keep_neighbors)
    else:
        predict = world.broadcast(classifier).predict
    return lambda X: predict(view.apply(X))


def _fitter(training: Training) -> Callable[[Matrix, Ints, int, Training, World], Classifier]:
    """Import only the classifier in use: Numba and scikit-learn are slow to load."""
    if training.classifier == "svm":
        from hpcfs.classify.svm.linear import fit_svm

        return fit_svm
    if training.classifier == "cascade":
        from hpcfs.classify.svm.cascade import fit_cascade

        return fit_cascade
    from hpcfs.classify.knn.train import fit_knn

    return fit_knn
