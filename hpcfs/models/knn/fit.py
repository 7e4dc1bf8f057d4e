"""Training the KNN classifiers. Every rank gets the whole model."""

from scipy.sparse import csr_array

from hpcfs.core.arrays import Matrix
from hpcfs.data.dataset import Dataset
from hpcfs.data.targets import Classes, Target
from hpcfs.models.classifiers import KnnOptions
from hpcfs.models.knn.fitted import EuclideanKnnModel, KnnModel
from hpcfs.models.knn.neighbors import all_rows
from hpcfs.models.knn.voters import Voters
from hpcfs.models.prediction import Fitted
from hpcfs.parallel.memory import Need
from hpcfs.parallel.world import World


def fit_knn(X: Matrix, target: Target, options: KnnOptions, world: World) -> Fitted:
    """Keep all the rows: sparse ones of unit length for cosine KNN, and dense for Euclidean KNN."""
    voters = Voters.joined(target, options.neighbors, world)
    if isinstance(X, csr_array):
        return KnnModel(all_rows(X, world).matrix(X.shape[1]), *voters)
    return EuclideanKnnModel(world.replicate(X), *voters)


def fit_rough_knn(X: Matrix, target: Classes, options: KnnOptions, world: World) -> Fitted:
    """Also learn the approximations of the classes, unless X is a table."""
    voters = Voters.joined(target, options.neighbors, world)
    if not isinstance(X, csr_array):
        return EuclideanKnnModel(world.replicate(X), *voters, instead_of_rsknn=True)
    # Only these need Numba, which is slow to import.
    from hpcfs.models.knn.rough_fit import fit_rough_sets
    from hpcfs.models.knn.search import CosineKnn

    knn = CosineKnn(X, voters, world, by_class=True)
    return KnnModel(knn.index.rows.matrix(X.shape[1]), *voters, fit_rough_sets(knn, world), knn)


def need(dataset: Dataset, width: int, view_bytes: int, world: World) -> Need:
    """Count the copy of all ranks' rows that each node gets."""
    return Need(0, world.total(view_bytes) * (world.size > 1), "choose fewer `features=`")
