"""exp and log of all lanes at once, to about 14 digits. The C library takes one number at a time.

Each function is given an array in lanes, which only says how many lanes there are.
"""

import math
from typing import Any

from hpcfs.core.arrays import Floats
from hpcfs.core.jit import kernel
from hpcfs.core.simd import larger
from hpcfs.models.linear.lanes import splat

LEAST_EXPONENT = -64.0
_SQUARINGS = 7
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(11, -1, -1))
_ARTANH_SERIES = tuple(1 / power for power in range(29, 0, -2))


@kernel(no_cpython_wrapper=True, forceinline=True)
def exp_of_negative(like: Floats, x: Any) -> Any:
    """Return exp(x) for x ≤ 0, as a power of exp(x / 128). It never falls to zero."""
    small = larger(x, splat(like, LEAST_EXPONENT)) * splat(like, 0.5**_SQUARINGS)
    result = splat(like, 0.0)
    for coefficient in _EXP_SERIES:
        result = result * small + splat(like, coefficient)
    for _ in range(_SQUARINGS):
        result = result * result
    return result


@kernel(no_cpython_wrapper=True, forceinline=True)
def log_of_one_plus(like: Floats, x: Any) -> Any:
    """Return log(1 + x) for x from 0 to 1, as 2 artanh(x / (2 + x))."""
    ratio, series = x / (splat(like, 2.0) + x), splat(like, 0.0)
    for coefficient in _ARTANH_SERIES:
        series = series * (ratio * ratio) + splat(like, coefficient)
    return (ratio + ratio) * series
