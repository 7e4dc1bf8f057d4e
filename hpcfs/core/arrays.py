"""Names for the array types that pass between modules, and small functions on them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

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


def is_missing(value: Any) -> bool:
    """Tell None, NaN, and pandas' own marks."""
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def evenly_spaced(count: int, most: int) -> Ints:
    """Return at most `most` evenly spaced positions below `count`."""
    most = min(most, count)
    return np.arange(most) * count // max(most, 1)


def blocks(count: int, cells_per_row: int, most: int) -> Iterator[slice]:
    """Cover `count` rows with slices of at most `most` cells, or else of one row."""
    step = max(most // max(cells_per_row, 1), 1)
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def starts(sizes: Ints, dtype: type = np.int64) -> Ints:
    """Return where each of some consecutive runs starts, and where the last one ends."""
    return np.cumulative_sum(sizes, dtype=dtype, include_initial=True)


def stacked(parts: Sequence[Any]) -> Any:
    """Put blocks of rows end to end, whether they are arrays or CSR."""
    if len(parts) == 1:
        return parts[0]
    return vstack(parts, "csr") if isinstance(parts[0], csr_array) else np.concatenate(parts)


def order_by_class(y: Ints) -> Ints:
    """Return a stable order of class numbers. In the narrowest type, it takes a radix sort."""
    return np.argsort(y.astype(np.min_scalar_type(-1 - int(y.max(initial=0)))), kind="stable")


def squared_lengths(rows: Matrix) -> Floats:
    return (rows * rows).sum(axis=-1)


def read_only(array: Array) -> Array:
    """Return a read-only view, so that a kernel compiles once for shared and private arrays."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def numbers_as_text(numbers: Array) -> Strings:
    """Return numbers as text: whole ones without a point, and NaN as ""."""
    texts = strings(numbers)
    if numbers.dtype.kind == "f":
        whole = (np.abs(numbers) < 2.0**63) & (numbers == np.trunc(numbers))
        texts[whole] = strings(numbers[whole].astype(np.int64))
        texts[np.isnan(numbers)] = ""
    return texts
