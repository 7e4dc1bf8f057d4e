"""Training the KNN classifiers, and getting a model ready to predict on every rank.

Numba and scikit-learn are slow to import, so each is loaded only by the model that needs it.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from hpcfs.arrays import Ints, Matrix
from hpcfs.classify.knn_models import EuclideanKnnModel, KnnModel
from hpcfs.classify.knn_rows import Rows
from hpcfs.classify.knn_vote import Electorate, in_blocks
from hpcfs.classify.prediction import Prediction
from hpcfs.options.training import Training
from hpcfs.parallel.world import World


def fit_knn(
    X: Matrix, y: Ints, n_classes: int, training: Training, world: World
) -> KnnModel | EuclideanKnnModel:
    """Train on each rank's block: sparse rows of unit length, or a standardised table.

    Every rank gets the whole model. With fewer rows than neighbours asked for, all of them vote.
    """
    y = world.concatenate(y.astype(np.int32))
    k, rough = min(training.neighbors, len(y)), training.classifier == "rsknn"
    if not isinstance(X, csr_array):
        return EuclideanKnnModel(world.replicate(X), y, n_classes, k, instead_of_rsknn=rough)
    rows = Rows.of(X).joined(world)
    model = KnnModel(rows.matrix(X.shape[1]), y, n_classes, k)
    if not rough:
        return model
    from hpcfs.classify.rsknn_fit import fit_rough_sets

    knn = _cosine_knn(rows, model, y, world)
    return replace(model, rough_sets=fit_rough_sets(knn, model.rows, world))


def knn_predictor(
    model: KnnModel | EuclideanKnnModel | None, world: World, keep_neighbors: bool = False
) -> Callable[[Matrix], Prediction]:
    """Share rank 0's model, and return a function that predicts rows without communicating."""
    outline = world.broadcast(replace(model, rows=model.rows[:0]) if model else None)
    assert outline is not None
    mine = (model if model and world.is_root else outline).rows
    predict: Any
    if isinstance(outline, EuclideanKnnModel):
        from hpcfs.classify.knn_euclidean import EuclideanKnn

        electorate = Electorate(outline.row_classes, outline.n_classes)
        predict = EuclideanKnn(world.replicate(mine), electorate, outline.n_neighbors)
    elif (rough := outline.rough_sets) is None:
        one_group = np.zeros_like(outline.row_classes)
        predict = _cosine_knn(Rows.of(mine).joined(world), outline, one_group, world)
    else:
        from hpcfs.classify.rsknn import RoughKnn

        knn = _cosine_knn(Rows.of(mine).joined(world), outline, outline.row_classes, world)
        predict = RoughKnn(knn, Rows.of(rough.centroids), rough.approximations)
    return partial(in_blocks, predict, outline.n_classes + outline.n_neighbors, keep_neighbors)


def _cosine_knn(rows: Rows, model: KnnModel, groups: Ints, world: World) -> Any:
    from hpcfs.classify.knn_cosine import CosineKnn
    from hpcfs.classify.knn_index import build_index

    index = build_index(rows, model.rows.shape[1], groups, world)
    return CosineKnn(index, Electorate(model.row_classes, model.n_classes), model.n_neighbors)
