"""What every estimator owes to ranks that share a communicator."""

import copy
import pickle
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV

from hpcfs import (
    CascadeSVM,
    FeatureSelector,
    KNNClassifier,
    LinearSVM,
    NeighborhoodReducer,
    RoughKNNClassifier,
)

pytestmark = pytest.mark.mpi

X, y = load_iris(return_X_y=True)
CLASSIFIERS = [LinearSVM, CascadeSVM, KNNClassifier, RoughKNNClassifier]
PARAMETER = {
    LinearSVM: "C",
    CascadeSVM: "C",
    KNNClassifier: "n_neighbors",
    RoughKNNClassifier: "n_neighbors",
    FeatureSelector: "k",
    NeighborhoodReducer: "delta",
}

LOAD = """
import pickle, sys
sys.modules["mpi4py"] = None
estimators, X = pickle.load(sys.stdin.buffer)
results = [(e.predict if hasattr(e, "predict") else e.transform)(X) for e in estimators]
pickle.dump(results, sys.stdout.buffer)
"""


@pytest.fixture
def block(comm):
    if comm.size == 1:
        pytest.skip("needs several ranks")
    return X[comm.rank :: comm.size], y[comm.rank :: comm.size]


@pytest.mark.parametrize("Estimator", PARAMETER)
@pytest.mark.parametrize("odd", [3, -1])
def test_ranks_whose_parameters_differ_are_all_refused(Estimator, odd, comm, block):
    estimator = Estimator(odd if comm.rank == 1 else 2, comm=comm)
    with pytest.raises(ValueError, match=f"{PARAMETER[Estimator]} is 2 on rank 0 and {odd} on"):
        estimator.fit(*block)


def test_ranks_whose_classes_differ_are_all_refused(comm, block):
    with pytest.raises(ValueError, match=r"KNNClassifier\.fit on rank 0 and RoughKNNClassifier"):
        (RoughKNNClassifier if comm.rank else KNNClassifier)(comm=comm).fit(*block)


def test_equal_parameters_may_be_spelled_differently(comm, block):
    weights = {0: 2.0, 1: 3.0} if comm.rank else {np.int64(1): np.float64(3), 0: 2.0}
    assert LinearSVM(class_weight=weights, comm=comm).fit(*block).coef_.shape == (3, 4)


def test_sparse_blocks_beside_dense_ones_are_refused(comm, block):
    with pytest.raises(ValueError, match="sparse and others dense"):
        LinearSVM(comm=comm).fit(sparse.csr_array(block[0]) if comm.rank else block[0], block[1])


def test_a_parameter_of_a_wrong_type_on_one_rank_is_refused_on_all(comm, block):
    reducer = NeighborhoodReducer(categorical=3 if comm.rank else (), comm=comm)
    with pytest.raises(ValueError, match=r"categorical is \[\] on rank 0 and 3 on rank 1"):
        reducer.fit(sparse.csr_array(block[0]), block[1])


class Unreadable:
    def __array__(self, *args, **kwargs):
        raise OSError("the disk has gone")


@pytest.mark.parametrize("Estimator", PARAMETER)
def test_any_error_in_reading_one_ranks_block_is_raised_on_all(Estimator, comm, block):
    with pytest.raises(OSError, match="the disk has gone"):
        Estimator(comm=comm).fit(Unreadable() if comm.rank == 1 else block[0], block[1])


def test_partial_fit_is_refused_on_all_ranks(comm, block):
    reducer = NeighborhoodReducer(comm=comm).fit(*block)
    with pytest.raises(ValueError, match="dict"):
        reducer.partial_fit([[{}] * 4] if comm.rank else X[:1], y[:1])
    with pytest.raises(ValueError, match="partial_fit on rank 0"):
        (NeighborhoodReducer(comm=comm) if comm.rank else reducer).partial_fit(*block)
    with pytest.raises(ValueError, match="classic is False on rank 0"):
        reducer.set_params(classic=comm.rank > 0).partial_fit(*block)


@pytest.mark.parametrize("Classifier", CLASSIFIERS)
def test_score_covers_the_rows_of_all_ranks(Classifier, comm, block):
    fitted = Classifier(comm=comm).fit(*block)
    truth, weights = np.roll(y, 20), np.arange(len(y)) / 7
    right = fitted.predict(X) == truth
    # The last rank has no rows, and then rank 0 has only a row that weighs nothing.
    for cuts in ([len(y)], [1]):
        rows = [*np.split(np.arange(len(y)), cuts), *[y[:0]] * comm.size][comm.rank]
        assert fitted.score(X[rows], truth[rows]) == right.mean()
        weighted = fitted.score(X[rows], truth[rows], weights[rows])
        assert weighted == pytest.approx(np.average(right, weights=weights))
    with pytest.raises(ValueError, match="features"):
        fitted.score(X[:, :2] if comm.rank else X, y)
    with pytest.raises(ValueError, match="no rows"):
        fitted.score(X[:0], y[:0])


def test_grid_search_picks_the_same_parameters_on_all_ranks(comm, block):
    search = GridSearchCV(KNNClassifier(comm=comm), {"n_neighbors": [1, 5, 40]}, cv=3).fit(*block)
    mine = search.best_params_, search.cv_results_["mean_test_score"].tolist()
    assert comm.allgather(mine) == [mine] * comm.size


@pytest.mark.filterwarnings("ignore:k is 200")
def test_fitted_estimators_load_without_mpi(comm, block):
    own = comm.Dup()  # which, unlike the world, mpi4py cannot pickle
    fitted = [Estimator(comm=own).fit(*block) for Estimator in PARAMETER]
    fitted.append(GridSearchCV(LinearSVM(comm=own), {"C": [1, 2]}, cv=2).fit(*block))
    sent = pickle.dumps((fitted, X))
    assert fitted[0].comm is own
    if comm.rank == 0:
        loaded = pickle.loads(subprocess.check_output([sys.executable, "-c", LOAD], input=sent))
        for estimator, found in zip(fitted, loaded, strict=True):
            apply = estimator.predict if hasattr(estimator, "predict") else estimator.transform
            np.testing.assert_array_equal(found, apply(X))


def test_unfitted_pickle_does_not_learn_from_one_rank(comm, block):
    with pytest.raises(ValueError, match="n_jobs=1"):
        pickle.loads(pickle.dumps(LinearSVM(comm=comm))).fit(*block)


def test_copies_share_the_communicator(comm, block):
    reducer = NeighborhoodReducer(comm=comm.Dup()).fit(*block)
    twin = copy.deepcopy(reducer)
    assert twin.comm is copy.copy(reducer).comm is reducer.comm
    assert len(twin.partial_fit(*block).positive_) == 2 * len(reducer.positive_) == 2 * len(y)
