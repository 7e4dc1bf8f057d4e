"""From a bare matrix, however it is stored, to the one storage that its kind has."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from scipy import sparse

from hpcfs.core.arrays import Ints, Matrix
from hpcfs.core.errors import InputError
from hpcfs.data.options import Kind
from hpcfs.parallel.world import World

TEXT_DENSITY = 0.1
"""A matrix with no negative value and at most this share of non-zeros is text."""
LARGEST_VALUE = 1e150
"""Squares of larger values overflow."""
FREE_CELLS = 1 << 26
MOST_CELLS_PER_VALUE = 200
"""A sparse matrix of more than `FREE_CELLS` cells becomes a table only if it is this full."""


def canonical(
    block: Any, kind: Kind | None, world: World, first_row: int = 0, allow_nan: bool = True
) -> tuple[Matrix, Kind]:
    """Check this rank's rows and store them as `Dataset` does, finding the kind if not given.

    The caller's matrix is never changed, and is not copied if it is already in that form.
    Messages number the rows from `first_row`. With `allow_nan`, a dense table may lack cells.
    """
    X: Any = (
        _clean_csr(block) if sparse.issparse(block) else np.asarray(block, np.float64, order="C")
    )
    values = X.data if sparse.issparse(X) else X
    if kind is None:
        any_negative = np.fmin.reduce(values, axis=None, initial=0) < 0
        stored = values.size if any_negative or sparse.issparse(X) else np.count_nonzero(values)
        counts = [stored, X.shape[0] * X.shape[1], any_negative]
        nonzero, cells, negative = world.reduce(np.array(counts, np.float64))
        kind = "text" if not negative and nonzero <= TEXT_DENSITY * cells else "table"
    first = first_row + world.offset(X.shape[0])
    with world.together():
        _refuse_bad_values(X, first, allow_nan and kind == "table" and not sparse.issparse(X))
    if kind == "text":
        return (X if sparse.issparse(X) else sparse.csr_array(X)), kind
    _refuse_huge_dense_copy(X, world)
    return (X.toarray() if sparse.issparse(X) else X), kind


def missing_numbers(codes: Sequence[str]) -> list[float]:
    """Return the numbers that `missing=` names. Infinity stands for both its signs."""
    numbers = []
    for code in codes:
        with suppress(ValueError):
            number = float(code.replace("−", "-").replace(",", "."))
            numbers += [np.inf, -np.inf] if np.isinf(number) else [number]
    return numbers


def with_missing(block: Any, codes: Sequence[str]) -> Any:
    """Return a matrix with NaN for the values that `missing=` names, which makes it dense."""
    if not (numbers := missing_numbers(codes)):
        return block
    dense = block.toarray() if sparse.issparse(block) else block
    return np.where(np.isin(dense, numbers), np.nan, dense)


def _refuse_huge_dense_copy(X: Matrix, world: World) -> None:
    """Refuse to spell out a sparse matrix that would take far more memory than it does."""
    rows, stored = world.total(X.shape[0]), world.total(X.size)
    if rows * X.shape[1] > max(FREE_CELLS, MOST_CELLS_PER_VALUE * stored):
        raise InputError(
            f"as a table, {stored:,} values in {rows:,} rows and {X.shape[1]:,} columns would "
            f"take {rows * X.shape[1] / 2**27:,.1f} GiB; keep them sparse with `kind=text`"
        )


def _clean_csr(block: Any) -> sparse.csr_array:
    X = sparse.csr_array(block, dtype=np.float64)
    if not X.has_canonical_format or not X.data.all():
        X = X.copy()
        X.sum_duplicates()
        X.eliminate_zeros()
    return X


def _refuse_bad_values(X: Matrix, first_row: int, nan_is_missing: bool) -> None:
    values = X.data if isinstance(X, sparse.csr_array) else X.reshape(-1)
    if values.min(initial=0) >= -LARGEST_VALUE and values.max(initial=0) <= LARGEST_VALUE:
        return
    bad = np.abs(values) > LARGEST_VALUE
    if not nan_is_missing:
        bad |= np.isnan(values)
    if not bad.any():
        return
    at = int(bad.argmax())
    if isinstance(X, sparse.csr_array):
        row, column = int(np.searchsorted(X.indptr, at, "right")) - 1, X.indices[at]
    else:
        row, column = divmod(at, X.shape[1])
    raise InputError(
        f"row {first_row + row}, column {column} (from 0) holds "
        f"{'NaN' if np.isnan(values[at]) else values[at]}; "
        f"values must be finite and within ±{LARGEST_VALUE:g}"
    )


def move_columns(X: sparse.csr_array, new_column: Ints, width: int) -> sparse.csr_array:
    """Move each column to a new position, or drop it where that is negative."""
    indices = np.take(new_column, X.indices).astype(X.indices.dtype, copy=False)
    dropped = np.flatnonzero(indices < 0)
    indptr = X.indptr - np.searchsorted(dropped, X.indptr).astype(X.indptr.dtype)
    parts = np.delete(X.data, dropped), np.delete(indices, dropped), indptr
    moved = sparse.csr_array(parts, shape=(X.shape[0], width))
    moved.sort_indices()
    return moved


def join_rows(blocks: list[sparse.csr_array], width: int) -> sparse.csr_array:
    """Stack blocks of any value type as one float64 matrix, with no copy in between."""
    sizes = np.concatenate([[0], *(np.diff(block.indptr) for block in blocks)])
    index_type = sparse.get_index_dtype(maxval=max(sizes.sum(), width))
    data = np.concatenate([np.empty(0), *(block.data for block in blocks)], dtype=np.float64)
    indices = np.concatenate([sizes[:0], *(block.indices for block in blocks)], dtype=index_type)
    indptr = np.cumsum(sizes, dtype=index_type)
    return sparse.csr_array((data, indices, indptr), shape=(len(sizes) - 1, width))
