import os
import subprocess
import sys

import numpy as np
import pytest
from numba import njit

from hpcfs.core import simd
from hpcfs.core.simd import above, add_to, at_least, larger, square_root, store, where_positive
from tests.support import ROOT


@pytest.mark.parametrize(("dtype", "width"), [(np.float32, 32), (np.float64, 8)])
def test_operations_equal_numpys(dtype, width):
    load, splat = simd.vector_type(dtype, width)

    @njit
    def apply(rows, out):
        simd.prefetch(rows, 0, rows.size)
        a, b = load(rows, 0), load(rows, 1)
        total = a
        total += b
        total -= splat(0.5)
        store(out, 0, total)
        store(out, 1, a * b - a / b)
        store(out, 2, square_root(b))
        store(out, 3, larger(a, b))
        store(out, 4, where_positive(a, b))
        add_to(out, 5, a)
        return above(a, b), at_least(a, b)

    # One item in, so that the rows are not aligned. Some lanes are equal, and some are zero.
    rows = np.empty(2 * width + 1, dtype)[1:].reshape(2, width)
    rows[:] = a, b = np.arange(width) % 7 - 2, np.arange(width) % 2 + 2
    out = np.ones((7, width), dtype)
    bits = apply(rows, out)
    expected = [a + b - 0.5, a * b - a / b, b**0.5, np.maximum(a, b), b * (a > 0), 1 + a, b**0]
    np.testing.assert_allclose(out, expected, rtol=4 * np.finfo(dtype).eps)
    assert bits == tuple(holds @ 2 ** np.arange(width) for holds in (a > b, a >= b))


def test_absolute_and_the_operations_that_meet_nan():
    load, splat = simd.vector_type(np.float32, 4)

    @njit
    def apply(row, out):
        store(out, 0, simd.absolute(load(row, 0)))
        store(out, 1, simd.smaller(splat(1), load(row, 0)))
        store(out, 2, simd.unless_nan(load(row, 0), splat(7)))

    out = np.empty((3, 4), np.float32)
    apply(np.array([-2, 0, 3, np.nan], np.float32), out)
    np.testing.assert_equal(out, [[2, 0, 3, np.nan], [-2, 0, 1, np.nan], [-2, 0, 3, 7]])


def test_lowest_bit():
    lowest_bit = njit(lambda bits: simd.lowest_bit(bits))
    assert [lowest_bit(bits) for bits in (1, 6, 40, 1 << 62)] == [0, 1, 3, 62]


def test_aligned_zeros_start_on_a_cache_line():
    for rows in range(1, 10):
        zeros = simd.aligned_zeros(rows, 3)
        assert zeros.ctypes.data % simd.CACHE_LINE == 0
        assert zeros.tolist() == [[0, 0, 0]] * rows


def test_the_above_also_hold_without_compiling():
    words = [sys.executable, "-m", "pytest", __file__, "-k", "not without_compiling"]
    env = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run(words, cwd=ROOT, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
