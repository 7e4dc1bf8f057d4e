import numpy as np
import pytest
from scipy.sparse import csr_array

from hpcfs.evaluation import repeats
from hpcfs.evaluation.repeats import repeated, row_digests


@pytest.mark.parametrize("store", [np.asarray, csr_array])
def test_equals_comparing_all_pairs(store, monkeypatch):
    monkeypatch.setattr(repeats, "_BLOCK_ROWS", 7)
    rows = np.random.default_rng(0).integers(3, size=(120, 4)).astype(float)
    train, test = np.array_split(rows[rows.any(axis=1)], 2)
    expected = (test[:, None] == train).all(axis=2).any(axis=1)
    assert 0 < expected.sum() < len(test)
    found = repeated(row_digests(store(test)), row_digests(store(train)))
    np.testing.assert_array_equal(found, expected)


def test_a_tables_cells_are_compared_exactly_by_value():
    train = np.array([[np.nan, 0.0], [1e9, 1]])
    test = np.array([[-np.nan, -0.0], [1e9 + 1, 1]])
    assert repeated(row_digests(test), row_digests(train)).tolist() == [True, False]


def test_an_empty_document_repeats_nothing():
    digests = row_digests(csr_array([[0.0, 0], [0, 1]]))
    assert repeated(digests, digests).tolist() == [False, True]
