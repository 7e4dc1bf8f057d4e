"""Names for the array types that pass between modules, and small functions on them."""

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


def numbers_as_text(numbers: Array) -> Strings:
    """Return numbers as text: whole ones without a point, and NaN as ""."""
    texts = strings(numbers)
    if numbers.dtype.kind == "f":
        whole = (np.abs(numbers) < 2.0**63) & (numbers == np.trunc(numbers))
        texts[whole] = strings(numbers[whole].astype(np.int64))
        texts[np.isnan(numbers)] = ""
    return texts
