"""Training the KNN classifiers, and getting a model ready to predict on every rank.

Numba and scikit-learn are slow to import, so each is loaded only by the model that needs it.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from scipy.sparse import csr_array

from hpcfs.arrays import Ints, Matrix
from hpcfs.classify.knn.models import EuclideanKnnModel, KnnModel
from hpcfs.classify.knn.rows import Rows
from hpcfs.classify.knn.vote import Electorate, Predictor
from hpcfs.classify.prediction import Prediction
from hpcfs.options.training import Training
from hpcfs.parallel.world import World


def fit_knn(
    X: Matrix, y: Ints, n_classes: int, training: Training, world: World
) -> KnnModel | EuclideanKnnModel:
    """Train on each rank's block: sparse rows of unit length, or a standardised table.

    Every rank gets the whole model.
    """
    voters = Electorate.joined(y, n_classes, training.neighbors, world)
    shared, rough = (voters.row_classes, n_classes, voters.k), training.classifier == "rsknn"
    if not isinstance(X, csr_array):
        return EuclideanKnnModel(world.replicate(X), *shared, instead_of_rsknn=rough)
    if not rough:
        return KnnModel(Rows.of(X).joined(world).matrix(X.shape[1]), *shared)
    from hpcfs.classify.knn.cosine import CosineKnn
    from hpcfs.classify.knn.rough_fit import fit_rough_sets

    knn = CosineKnn(X, voters, world, by_class=True)
    return KnnModel(knn.index.rows.matrix(X.shape[1]), *shared, fit_rough_sets(knn, world))


def knn_predictor(
    model: KnnModel | EuclideanKnnModel | None, world: World, keep_neighbors: bool = False
) -> Callable[[Matrix], Prediction]:
    """Share rank 0's model, and return a function that predicts rows without communicating."""
    rowless = world.broadcast(model and replace(model, rows=model.rows[:0]))
    mine = model if world.is_root else rowless
    assert mine is not None
    return partial(_predictor(mine, world).predict, keep_neighbors=keep_neighbors)


def _predictor(model: KnnModel | EuclideanKnnModel, world: World) -> Predictor:
    """Join the rows of the ranks' models, which are otherwise equal, and index them."""
    voters = Electorate(model.row_classes, model.n_classes, model.n_neighbors)
    if isinstance(model, EuclideanKnnModel):
        from hpcfs.classify.knn.euclidean import EuclideanKnn

        return EuclideanKnn(world.replicate(model.rows), voters)
    from hpcfs.classify.knn.cosine import CosineKnn
    from hpcfs.classify.knn.rough import RoughKnn

    knn = CosineKnn(model.rows, voters, world, by_class=model.rough_sets is not None)
    return RoughKnn(knn, model.rough_sets) if model.rough_sets else knn
