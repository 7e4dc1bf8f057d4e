from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from hpcfs.core.arrays import strings
from hpcfs.core.errors import InputError
from hpcfs.data.matrices import canonical
from hpcfs.data.numeric import fit_view
from hpcfs.parallel.world import World
from hpcfs.text.preparing import prepare_like
from tests.support import dataset_of

NAN = np.nan
MIXED = dataset_of(
    [[1e9, 0, 0.1], [1e9 + 2, 1, 0.1], [NAN, NAN, 0.1], [1e9 + 1, 1, 0.1]],
    [0, 1, 0, 1],
    {1: strings(["blue", "red"])},
)


def renamed(dataset, names, **changes):
    preparation = replace(dataset.preparation, names=strings(names), **changes)
    return replace(dataset, preparation=preparation)


def test_table_view_has_indicators_and_means():
    view = fit_view(MIXED, None, World())
    plain = np.array([[0, 1, 0], [2, 0, 1], [1, 0, 0], [1, 0, 1]])
    assert view.columns.tolist() == [0, 1, 1, 2]
    np.testing.assert_allclose(view.apply(MIXED.X)[:, :3], (plain - plain.mean(0)) / plain.std(0))
    assert not view.apply(MIXED.X)[:, 3].any()


def test_text_view_rescales_rows():
    text = dataset_of(sparse.csr_array([[3, 9, 4], [0, 1, 0], [0, 0, 2]]), [0, 1, 0])
    viewed = fit_view(text, np.array([2, 0]), World()).apply(text.X)
    assert viewed.toarray().tolist() == [[0.6, 0.8], [0, 0], [0, 1]]


def test_columns_are_matched_by_name_and_categories_by_value():
    test = dataset_of([[1, 7, 8, 9], [0, 4, 5, 6]], [0, 1], {0: strings(["green", "red"])})
    matched = prepare_like(renamed(test, ["f1", "extra", "f2", "f0"]), MIXED.preparation)
    assert matched.X.tolist() == [[9, 1, 8], [6, 2, 5]]
    assert matched.preparation.categories[1].tolist() == ["blue", "red", "green"]


def test_only_needed_columns_must_be_there():
    test = renamed(dataset_of([[5]], [0]), ["f2"])
    matched = prepare_like(test, MIXED.preparation, needed=np.array([2]))
    np.testing.assert_equal(matched.X, [[NAN, NAN, 5]])
    with pytest.raises(InputError, match="column 'f0' and 1 more"):
        prepare_like(test, MIXED.preparation)


def test_nameless_columns_must_agree_in_width():
    with pytest.raises(InputError, match="no names"):
        prepare_like(renamed(dataset_of([[5]], [0]), ["0"], named=False), MIXED.preparation)


@pytest.mark.parametrize("store", [np.array, sparse.csr_array, sparse.csc_matrix])
def test_kind_follows_the_values_and_not_the_storage(store):
    assert sparse.issparse(canonical(store(np.eye(10)), None, World())[0])
    assert canonical(store(np.eye(9)), None, World())[1] == "table"
    assert canonical(store(-np.eye(10)), None, World())[1] == "table"


@pytest.mark.parametrize(("store", "value"), [(np.array, np.inf), (sparse.csr_array, NAN)])
def test_bad_values_are_named_by_row_and_column(store, value):
    with pytest.raises(InputError, match="row 1, column 2"):
        canonical(store([[0, 1, 0], [1, 0, value]]), None, World())
