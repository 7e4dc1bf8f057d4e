import os
import subprocess
import sys

import numpy as np
import pytest
from numba import njit

from hpcfs.core import integer_simd as simd
from tests.support import ROOT


@pytest.mark.parametrize(("dtype", "width"), [(np.uint16, 64), (np.uint32, 64), (np.int32, 16)])
def test_operations_equal_numpys(dtype, width):
    load = simd.loader(width)

    @njit
    def apply(items, out):
        a, b = load(items, 1), load(items, 1 + width)
        simd.store(out, 0, a + b * simd.filled(a, 3))
        simd.store(out, width, (a - b) | (a & b))
        simd.store(out, 2 * width, simd.larger(a, b))
        simd.store(out, 3 * width, simd.smaller(a, b))
        simd.store(out, 4 * width, simd.excess(a, b))
        simd.store(out, 5 * width, simd.equal(a, b) & a)
        simd.store(out, 6 * width, simd.unequal(a, b) & a)
        return simd.nonzero_bits(a), simd.any_lane(a), simd.any_lane(a - a), simd.largest(a)

    items = np.random.default_rng(0).choice([0, 1, 5, np.iinfo(dtype).max], 2 * width + 1)
    items, out = items.astype(dtype), np.empty((7, width), dtype)
    bits, some, none, most = apply(items, out)
    a, b = items[1:].reshape(2, width)
    high, low = np.maximum(a, b), np.minimum(a, b)
    expected = [a + 3 * b, (a - b) | (a & b), high, low, a - low, a * (a == b), a * (a != b)]
    np.testing.assert_array_equal(out, expected)
    assert [bits >> lane & 1 for lane in range(width)] == (a != 0).tolist()
    assert some and not none and most == a.max()


def test_signed_lanes():
    load = simd.loader(4)

    @njit
    def apply(items):
        a, b = load(items, 0), load(items, 4)
        simd.store(items, 0, simd.absolute(a))
        simd.store(items, 4, simd.above(a, b))

    items = np.array([-7, 0, 3, -1, 2, 0, -5, -2], np.int32)
    apply(items)
    assert items.tolist() == [7, 0, 3, 1, 0, 0, -1, -1]


def test_the_above_also_hold_without_compiling():
    words = [sys.executable, "-m", "pytest", __file__, "-k", "not without_compiling"]
    env = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run(words, cwd=ROOT, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
