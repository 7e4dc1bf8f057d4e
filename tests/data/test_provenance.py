from collections import Counter

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from hpcfs.core.arrays import strings
from hpcfs.data import digests
from hpcfs.data.digests import column_keys, document_digests, matrix_digests, other_cells_digest
from hpcfs.data.provenance import ProvenanceStep, find_leak
from hpcfs.parallel.world import World

SERIAL = World()


def of(X, names=None, categories=None):
    keys = column_keys(X.shape[1], names and strings(names))
    return matrix_digests(X, keys, categories or {})


def pairs(numbers):
    return np.column_stack([numbers, numbers]).astype(np.uint64)


def leak(seen, rows, aside):
    step = ProvenanceStep(None).having_seen(pairs(seen), SERIAL)
    found = find_leak((step,), pairs(rows), np.array(aside), SERIAL)
    return found[1] if found else 0


def test_rows_have_equal_digests_just_when_they_are_equal(monkeypatch):
    monkeypatch.setattr(digests, "_BLOCK_CELLS", 50)
    X = np.random.default_rng(0).choice([0, 1, -1, 1.5, 1e9, 1e9 + 1, 1e-170], (3000, 4))
    same = (X[:, None] == X).all(axis=2)
    for column in of(X).T:
        np.testing.assert_array_equal(column[:, None] == column, same)
    np.testing.assert_array_equal(of(csr_array(X)), of(X))


def test_spellings_of_one_cell_agree():
    assert (
        of(np.array([[np.nan, 0.0, 0.1]])) == of(np.array([[-np.nan, -0.0, 0.1 + 2e-17]]))
    ).all()
    as_number, as_code = np.array([[7.0], [np.nan]]), np.array([[1.0], [np.nan]])
    assert (of(as_number) == of(as_code, categories={0: strings(["3", "7"])})).all()


def test_one_digest_follows_the_names_and_the_other_the_places():
    X = np.array([[1.0, 2, 0]])
    whole = of(X, "abc", {2: strings(["red"])})
    assert of(X[:, ::-1], "cba", {0: strings(["red"])})[0, 0] == whole[0, 0]
    assert of(X, "xyz", {2: strings(["red"])})[0, 1] == whole[0, 1]
    assert of(X[:, :2], "ab")[:, 0] + other_cells_digest("c", pl.Series(["red"])) == whole[0, 0]


def test_a_document_is_known_whatever_its_case_spaces_and_punctuation():
    found = document_digests(pl.Series(["a\r\nb\r\n", "A, b!", "a c"]))[:, 0]
    assert found[0] == found[1] != found[2]


@given(st.lists(st.tuples(st.integers(0, 9), st.booleans(), st.booleans()), min_size=1))
def test_a_leak_is_what_twins_cannot_account_for(table):
    seen = [row for row, is_seen, _ in table if is_seen]
    kept = Counter(row for row, _, is_aside in table if not is_aside)
    rows, _, aside = zip(*table, strict=True)
    assert leak(seen, rows, aside) == (Counter(seen) - kept).total()


@pytest.mark.parametrize(
    ("seen", "rows", "expected"),
    [
        (range(100), range(95, 200), 0),
        (range(100), range(30, 110), 70),
        (range(100), range(10), 10),
        ([1, 2, 3] * 30, [1, 2] * 40 + [3], 0),
    ],
)
def test_other_data_may_share_some_rows(seen, rows, expected):
    assert leak(list(seen), list(rows), [True] * len(rows)) == expected
