import numpy as np
import pytest

from hpcfs.selection.renyi.combinations import combine_rows


@pytest.mark.parametrize(("count", "n_rows", "width"), [(1, 1, 1), (5, 40, 19), (16, 17, 2056)])
def test_combinations_equal_numpys_and_a_column_has_the_same_bits_anywhere(count, n_rows, width):
    rng = np.random.default_rng(0)
    factors, rows = rng.normal(size=(count, n_rows)), rng.normal(size=(n_rows, width))
    rows[:, -1] = rows[:, 0]
    found = np.empty((width, count)).T
    combine_rows(found, (factors, rows), (factors[:, :3], rows[:3]))
    np.testing.assert_allclose(found, factors @ rows + factors[:, :3] @ rows[:3], atol=1e-12)
    assert found[:, -1].tolist() == found[:, 0].tolist()
