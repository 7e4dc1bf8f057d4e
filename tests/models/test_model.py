import numpy as np
import pytest
from scipy import sparse

from hpcfs.core.errors import InputError
from hpcfs.models.classifiers import Training
from hpcfs.models.model import broadcast_model, fit_model
from hpcfs.parallel.world import World
from tests.models.test_svm import problem
from tests.support import block_of, dataset_of, relabelled

CLASSIFIERS = ["svm", "cascade", "knn", "rsknn"]


def scores(dataset, columns=None, **options):
    model = fit_model(dataset, columns, Training(**options), World())
    return model.predictor(World())(dataset.X).scores


def test_only_the_chosen_terms_count_and_rows_are_rescaled():
    X, y = problem(60, 6, 3)
    stretched = np.abs(X) * np.arange(1, len(y) + 1)[:, None]
    np.testing.assert_allclose(
        scores(dataset_of(sparse.csr_array(stretched), y), np.array([4, 1])),
        scores(dataset_of(sparse.csr_array(np.abs(X[:, [1, 4]])), y)),
        atol=1e-6,
    )


@pytest.mark.parametrize("classifier", ["svm", "cascade"])
def test_a_tables_units_do_not_matter(classifier):
    X, y = problem(60, 2, 3)
    X = np.rint(4 * X)
    np.testing.assert_allclose(
        scores(dataset_of(X * [1, 1e-12] + [1e9, 0], y), classifier=classifier),
        scores(dataset_of(X, y), classifier=classifier),
        atol=5e-3,
    )


def test_a_class_without_rows_is_left_out():
    dataset = dataset_of(*problem(30, 3, 3))
    model = fit_model(dataset.take(dataset.classes.y != 1), None, Training(), World())
    assert model.classes.tolist() == ["0", "2"]


def test_one_class_is_refused():
    dataset = dataset_of(*problem(30, 3, 2))
    with pytest.raises(InputError, match="at least two"):
        fit_model(relabelled(dataset, dataset.classes.y * 0), None, Training(), World())


@pytest.mark.mpi
@pytest.mark.parametrize("classifier", CLASSIFIERS)
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_every_rank_predicts_with_rank_zeros_model(world, classifier, store):
    X, y = problem(80, 6, 3)
    dataset, columns = dataset_of(store(np.abs(X)), y), np.array([5, 0, 2])
    model = fit_model(block_of(dataset, world), columns, Training(classifier=classifier), world)
    predict = broadcast_model(model if world.is_root else None, world).predictor(world)
    serial = scores(dataset, columns, classifier=classifier)
    np.testing.assert_allclose(predict(dataset.X).scores, serial, atol=1e-4)
    assert predict(dataset.X[:0]).scores.shape == (0, 3)
