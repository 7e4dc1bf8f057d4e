"""What all four classifiers owe to awkward input."""

from functools import partial

import numpy as np
import pytest
from scipy import sparse

from hpcfs import CascadeSVM, KNNClassifier, LinearSVM, RoughKNNClassifier
from tests.models.knn_samples import documents

pytestmark = pytest.mark.parametrize(
    "Classifier",
    [partial(KNNClassifier, metric="cosine"), RoughKNNClassifier, LinearSVM, CascadeSVM],
)


def untidy(X):
    """Return X with each value stored as two halves, a stored zero, and unsorted indices."""
    indices = [np.r_[row.indices[::-1], 0, row.indices] for row in X]
    data = [np.r_[row.data[::-1] / 2, 0, row.data / 2] for row in X]
    indptr = np.cumsum([0, *map(len, data)])
    return sparse.csr_array((np.concatenate(data), np.concatenate(indices), indptr), X.shape)


def test_two_rows_in_all(Classifier):
    fitted = Classifier().fit([[1, 0], [0, 1]], ["NA", "None"])
    assert fitted.predict([[1, 3], [3, 1]]).tolist() == ["None", "NA"]


def test_an_untidy_matrix_is_read_as_the_clean_one(Classifier):
    X, y = documents(60, seed=0)
    found = Classifier().fit(untidy(X), y).predict(untidy(X))
    np.testing.assert_array_equal(found, Classifier().fit(X, y).predict(X))


@pytest.mark.parametrize(
    ("y", "cause"),
    [([0] * 60, "one class"), (np.arange(60) / 7, "continuous"), (range(60), "measurement")],
)
@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_labels_that_are_no_classes_are_refused(Classifier, y, cause):
    with pytest.raises(ValueError, match=cause):
        Classifier().fit(np.eye(60), y)


@pytest.mark.parametrize("stored", [np.array, sparse.csr_array])
@pytest.mark.parametrize(("value", "name"), [(np.inf, "inf"), (np.nan, "NaN")])
def test_a_bad_value_is_refused_with_its_place(Classifier, stored, value, name):
    bad, message = stored([[1, 0], [value, 1]]), f"row 1, column 0 .* holds {name}"
    with pytest.raises(ValueError, match=message):
        Classifier().fit(bad, [0, 1])
    with pytest.raises(ValueError, match=message):
        Classifier().fit(np.eye(2), [0, 1]).predict(bad)


@pytest.mark.parametrize(("indices", "indptr"), [([0, 9], [0, 1, 2]), ([0, 1], [0, 3, 2])])
def test_broken_matrix_is_refused_before_a_kernel_reads_it(Classifier, indices, indptr):
    broken = sparse.csr_array(([1.0, 1.0], indices, indptr), shape=(2, 2))
    with pytest.raises(ValueError, match="ind"):
        Classifier().fit(broken, [0, 1])
    with pytest.raises(ValueError, match="ind"):
        Classifier().fit(np.eye(2), [0, 1]).predict(broken)


@pytest.mark.mpi
def test_labels_of_mixed_types_on_one_rank_are_refused_on_all(Classifier, comm, world):
    y = np.array(["a", "b" if world.rank else 1], object)
    with pytest.raises(ValueError if world.size > 1 else TypeError):
        Classifier(comm=comm).fit(np.eye(2), y)
