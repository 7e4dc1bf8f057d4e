import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_wine
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from hpcfs import FeatureSelector
from hpcfs.core.errors import InputError
from tests.selection.samples import text


@pytest.mark.filterwarnings("ignore:k is 2")
@parametrize_with_checks([FeatureSelector(2), FeatureSelector(2, criterion="mrmr")])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_in_a_pipeline_with_text_labels():
    X, y = load_wine(return_X_y=True)
    y = np.array(["barolo", "grignolino", "barbera"])[y]
    pipeline = make_pipeline(FeatureSelector(3), RidgeClassifier()).fit(X, y)
    assert pipeline[0].order_.tolist() == [6, 12, 9]
    assert pipeline[0].points_to_.tolist() == ["barolo", "barolo", "barbera"]
    assert pipeline[0].get_feature_names_out().tolist() == ["x6", "x9", "x12"]
    assert pipeline.score(X, y) > 0.9


def test_storage_does_not_matter():
    dataset = text(columns=40, density=0.06)
    X = dataset.X
    halves = np.repeat(X.data / 2, 2), np.repeat(X.indices, 2), 2 * X.indptr
    stored = X, X.tocsc(), X.toarray(), sparse.csr_array(halves, shape=X.shape)
    fits = [FeatureSelector(9).fit(matrix, dataset.classes.y) for matrix in stored]
    assert len({(tuple(fit.order_), tuple(fit.scores_)) for fit in fits}) == 1


def test_too_large_a_k_keeps_all_and_warns():
    with pytest.warns(UserWarning, match="only 13 columns"):
        assert len(FeatureSelector().fit(*load_wine(return_X_y=True)).order_) == 13


@pytest.mark.parametrize(
    "bad", [{"k": 0}, {"k": -1}, {"criterion": "chi"}, {"pooling": 2}, {"kind": "words"}]
)
def test_bad_parameters_are_refused(bad):
    with pytest.raises(InputError, match="cannot be"):
        FeatureSelector(**bad).fit(*load_wine(return_X_y=True))


@pytest.mark.mpi
def test_a_fit_over_ranks_equals_the_serial_fit(comm, world):
    X, y = load_wine(return_X_y=True)
    mine = world.block(len(y))
    found = FeatureSelector(5, subsets=3, comm=comm).fit(X[mine], y[mine])
    assert found.order_.tolist() == [6, 9, 12, 0, 11]
    assert found.scores_.tolist() == FeatureSelector(5, subsets=3).fit(X, y).scores_.tolist()


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"subsets": 9}, "4 rows cannot fill 9 subsets; lower subsets=$"),
        ({"k": 0}, "^k cannot be 0"),
        ({"criterion": "chi2"}, "use criterion='anova'$"),
        ({"options": {"bin": 3}}, "did you mean 'bins'"),
    ],
)
def test_errors_name_parameters_and_not_flags(parameters, message):
    with pytest.raises(InputError, match=message):
        FeatureSelector(**parameters).fit([[-1], [2], [3], [4]], [0, 0, 1, 1])
