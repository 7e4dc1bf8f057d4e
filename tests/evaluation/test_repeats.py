import numpy as np
import pytest
from scipy.sparse import csr_array

from hpcfs.data import digests
from hpcfs.data.digests import prepared_digests
from hpcfs.evaluation.splits import repeated
from tests.support import dataset_of


def repeats_of(test, train):
    return repeated(dataset_of(test, np.zeros(test.shape[0])), np.sort(prepared_digests(train)))


@pytest.mark.parametrize("store", [np.asarray, csr_array])
def test_equals_comparing_all_pairs(store, monkeypatch):
    monkeypatch.setattr(digests, "_BLOCK_ROWS", 7)
    rows = np.random.default_rng(0).integers(3, size=(120, 4)).astype(float)
    train, test = np.array_split(rows[rows.any(axis=1)], 2)
    expected = (test[:, None] == train).all(axis=2).any(axis=1)
    assert 0 < expected.sum() < len(test)
    found = repeats_of(store(test), store(train))
    np.testing.assert_array_equal(found, expected)


def test_a_tables_cells_are_compared_exactly_by_value():
    train = np.array([[np.nan, 0.0], [1e9, 1]])
    test = np.array([[-np.nan, -0.0], [1e9 + 1, 1]])
    assert repeats_of(test, train).tolist() == [True, False]


def test_an_empty_document_repeats_nothing():
    X = csr_array([[0.0, 0], [0, 1]])
    assert repeats_of(X, X).tolist() == [False, True]
