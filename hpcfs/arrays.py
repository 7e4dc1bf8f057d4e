"""Names for the array types that pass between modules."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Strings: TypeAlias = NDArray[Any]
"""Of `np.dtypes.StringDType`."""
Matrix: TypeAlias = csr_array | Floats


def strings(values: Iterable[Any]) -> Strings:
    """Return the values as an array of variable-width strings."""
    items = values if isinstance(values, np.ndarray) else list(values)
    return np.asarray(items, dtype=np.dtypes.StringDType())


def evenly_spaced(count: int, most: int) -> Ints:
    """Return at most `most` evenly spaced positions below `count`."""
    most = min(most, count)
    return np.arange(most) * count // max(most, 1)
