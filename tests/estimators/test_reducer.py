import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_wine
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from hpcfs import NeighborhoodReducer
from hpcfs.core.errors import InputError
from tests.reference.roughset import Table, to_units
from tests.roughset.tables import assert_explored, problem, sparse_problem


@parametrize_with_checks([NeighborhoodReducer()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_in_a_pipeline():
    X, y = load_wine(return_X_y=True)
    model = make_pipeline(NeighborhoodReducer(), StandardScaler(), KNeighborsClassifier())
    assert model.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.85
    assert (model[0].transform(X) == X[:, np.sort(model[0].reduct_)]).all()


@pytest.mark.parametrize("store", [np.array, sparse.csr_array, sparse.csc_matrix])
def test_storage_does_not_matter(store):
    task = sparse_problem(2)
    fitted = NeighborhoodReducer(0.3).fit(store(task.X), task.y)
    assert fitted.reduct_.tolist() == task.solve().columns.tolist()


def test_partial_fit_takes_new_classes_and_categories():
    task = problem(4, rows=90, columns=5, mixed=False)
    X, labels = task.X.copy(), np.array(["b", "c", "d"], "U9")[task.y]
    X[:, 1] = np.where(np.arange(90) < 30, 7.5, -2.0) * (np.arange(90) % 3)
    X[40, 1], labels[50:55] = np.nan, "a new one"
    frame = pd.DataFrame(X, columns=list("vwxyz"))
    fitted = NeighborhoodReducer(0.2, categorical=["w"])
    for rows in (slice(30), slice(30, 31), slice(31, 90)):
        fitted.partial_fit(frame[rows], labels[rows])
    table = Table(to_units(X * [1, 2, 1, 1, 1], [1]), labels, 0.2, categorical=[1])
    assert table.is_reduct(fitted.reduct_)
    assert (fitted.positive_ == table.positive(table.all)).all()
    assert len(fitted.cases_) == 59


@pytest.mark.filterwarnings("ignore:invalid value")
def test_refused_rows_leave_the_reducer_as_it_was():
    fitted = NeighborhoodReducer(0.1).fit([[0, 5], [1, 5]], [0, 1])
    with pytest.raises(InputError, match="afresh"):
        fitted.partial_fit([[0.5, 5], [1e6, 5]], [2, 2])
    for labels in ([np.nan], [0.5], ["one"], [0, 1]):
        with pytest.raises(ValueError, match=r"label|NaN|type of y"):
            fitted.partial_fit([[0.5, 5]], labels)
    assert fitted.partial_fit([[0.05, 5]], [1]).positive_.tolist() == [False, True, False]


@pytest.mark.parametrize(
    "parameters",
    [
        {"delta": -1},
        {"delta": np.nan},
        {"metric": "l1"},
        {"tolerance": 1},
        {"alternatives": -1},
        {"core": "yes"},
        {"categorical": [2]},
        {"categorical": "x"},
    ],
)
def test_bad_parameters_are_refused(parameters):
    with pytest.raises(InputError, match=next(iter(parameters))):
        NeighborhoodReducer(**parameters).fit([[0, 1], [1, 0]], [0, 1])


@pytest.mark.mpi
def test_blocks_on_ranks_equal_one_fit(comm, world):
    task = problem(6, rows=300, columns=6)
    ours = NeighborhoodReducer(categorical=task.categorical, comm=comm)
    serial = NeighborhoodReducer(categorical=task.categorical)
    for rows in np.split(np.arange(300), [100, 101]):
        mine = rows[world.block(len(rows))]
        ours.partial_fit(task.X[mine], task.y[mine])
        serial.partial_fit(task.X[rows], task.y[rows])
        for name in ("reduct_", "delta_", "positive_", "cases_"):
            assert np.array_equal(getattr(ours, name), getattr(serial, name))


def test_too_many_terms_are_refused_without_naming_a_flag():
    with pytest.raises(InputError, match=r"select about 500 first, and give them as X=$"):
        NeighborhoodReducer().fit(sparse.eye_array(4, 6000, format="csr"), [0, 0, 1, 1])


def test_the_tolerance_the_core_and_the_alternatives_follow_each_batch():
    task = problem(4, rows=60, columns=6, mixed=False)._replace(delta=0.2, tolerance=0.1)
    fitted = NeighborhoodReducer(0.2, tolerance=0.1, core=True, alternatives=2)
    for start, stop in ((0, 20), (20, 60)):
        fitted.partial_fit(task.X[start:stop], task.y[start:stop])
        table = task._replace(X=task.X[:stop], y=task.y[:stop]).definition()
        assert table.is_reduct(fitted.reduct_)
        assert_explored(table, fitted.reduct_, fitted.core_, fitted.alternatives_, 2)
    plain = NeighborhoodReducer().fit(task.X, task.y)
    assert (plain.core_, plain.alternatives_) == (None, [])
