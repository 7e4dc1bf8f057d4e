import math
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hpcfs.evaluation.conclusion import nogueira_index


def index_of(runs, width):
    return nogueira_index(np.bincount(np.concatenate(runs)), len(runs), width)


@given(st.integers(2, 6), st.integers(1, 19), st.integers(0, 1000))
def test_runs_of_one_size_give_kunchevas_index(runs, k, seed):
    rng, width = np.random.default_rng(seed), 20
    chosen = [rng.choice(width, k, replace=False) for _ in range(runs)]
    overlap = np.mean([len(set(one) & set(other)) for one, other in permutations(chosen, 2)])
    by_chance = k * k / width
    assert index_of(chosen, width) == pytest.approx((overlap - by_chance) / (k - by_chance))


def test_runs_of_different_sizes():
    # Shares 1, 1/2, 1/2 and 0 have variances that sum to 1, and the mean size is 2 of 4.
    assert index_of([[0], [0, 1, 2]], 4) == pytest.approx(0)


@pytest.mark.parametrize("runs", [[[0, 1]], [[0, 1, 2], [0, 1, 2]]])
def test_one_run_or_no_real_choice_has_no_index(runs):
    assert math.isnan(index_of(runs, 3))
