"""Training the KNN classifiers. Every rank gets the whole model."""

from scipy.sparse import csr_array

from hpcfs.core.arrays import Matrix
from hpcfs.data.dataset import Dataset
from hpcfs.data.targets import Classes
from hpcfs.models.classifiers import KnnOptions
from hpcfs.models.knn.fitted import EuclideanKnnModel, KnnModel
from hpcfs.models.knn.neighbors import TrainingClasses, all_rows
from hpcfs.models.prediction import Fitted
from hpcfs.parallel.memory import Need
from hpcfs.parallel.world import World


def fit_knn(X: Matrix, target: Classes, options: KnnOptions, world: World) -> Fitted:
    """Keep all the rows: sparse ones for cosine KNN, and a table for Euclidean KNN."""
    classes = TrainingClasses.joined(target, options.neighbors, world)
    if isinstance(X, csr_array):
        return KnnModel(all_rows(X, world).matrix(X.shape[1]), *classes)
    return EuclideanKnnModel(world.replicate(X), *classes)


def fit_rough_knn(X: Matrix, target: Classes, options: KnnOptions, world: World) -> Fitted:
    """Also learn the approximations of the classes, unless X is a table."""
    classes = TrainingClasses.joined(target, options.neighbors, world)
    if not isinstance(X, csr_array):
        return EuclideanKnnModel(world.replicate(X), *classes, instead_of_rsknn=True)
    # Only these need Numba, which is slow to import.
    from hpcfs.models.knn.rough_fit import fit_rough_sets
    from hpcfs.models.knn.search import CosineKnn

    knn = CosineKnn(X, classes, world, by_class=True)
    return KnnModel(knn.index.rows.matrix(X.shape[1]), *classes, fit_rough_sets(knn, world), knn)


def need(dataset: Dataset, width: int, view_bytes: int, world: World) -> Need:
    """Count the copy of all ranks' rows that each node gets."""
    return Need(0, world.total(view_bytes) * (world.size > 1), "choose fewer `features=`")
