"""From a bare matrix, however it is stored, to its kind and the storage that suits it."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from scipy import sparse

from hpcfs.core.arrays import Floats, Ints, Matrix, Strings, blocks
from hpcfs.core.errors import InputError
from hpcfs.data.options import Kind
from hpcfs.parallel.world import World

MOSTLY_ZERO = 0.1
"""A matrix with at most this share of non-zeros is mostly zero."""
FULLEST_SPARSE = 1 / 3
"""A sparse table with a larger share of non-zeros is quicker and hardly larger when dense."""
LONGEST_TFIDF_ROW = 0.5, 1.005
"""Rows of TF-IDF have unit length, or less once columns are dropped. A file may round them."""
LARGEST_VALUE = 1e150
"""Squares of larger values overflow."""
FREE_CELLS = 1 << 26
MOST_CELLS_PER_VALUE = 200
"""A sparse matrix of more than `FREE_CELLS` cells is made dense only if it is this full."""
_BLOCK_CELLS = 1 << 16


def canonical(
    block: Any,
    kind: Kind | None,
    world: World,
    first_row: int = 0,
    allow_nan: bool = True,
    names: Strings | None = None,
) -> tuple[Matrix, Kind]:
    """Check this rank's rows and store them as `Dataset` does, finding the kind if not given.

    The caller's matrix is never changed, and is not copied if it is already in that form.
    Messages number the rows from `first_row`, and use the columns' `names` if there are any.
    With `allow_nan`, a table may lack cells.
    """
    X: Any = (
        _clean_csr(block) if sparse.issparse(block) else np.asarray(block, np.float64, order="C")
    )
    first = first_row + world.offset(X.shape[0])
    # In a sparse matrix, NaN is more often a mistake than a missing cell.
    may_lack_cells = kind == "table" or (kind is None and not sparse.issparse(X))
    with world.together():
        has_nan = _check_values(X, first, allow_nan and may_lack_cells, names)
    has_nan, n_sparse = world.total(has_nan) > 0, world.total(sparse.issparse(X))
    if kind is None and not has_nan and is_mostly_zero(X, world):
        X = sparse.csr_array(X)
        return X, "text" if _looks_like_tfidf(X, world) else "table"
    if kind == "text" or (n_sparse == world.size and is_mostly_zero(X, world, FULLEST_SPARSE)):
        return sparse.csr_array(X), kind or "table"
    return dense_columns(X, None), "table"


def is_mostly_zero(X: Matrix, world: World, most: float = MOSTLY_ZERO) -> bool:
    """Tell whether at most a share of all ranks' cells is not zero."""
    allowed, count = most * world.total(X.shape[0]) * X.shape[1], 0
    if isinstance(X, sparse.csr_array):
        return world.total(X.nnz) <= allowed
    for rows in blocks(len(X), X.shape[1], _BLOCK_CELLS):
        if (count := count + int(np.count_nonzero(X[rows] != 0))) > allowed:
            break
    return world.total(count) <= allowed


def dense_columns(X: Matrix, columns: Ints | None) -> Floats:
    """Return a dense copy of some columns. With None, return all, and copy only a sparse X."""
    if isinstance(X, sparse.csr_array):
        return (X if columns is None else X[:, columns]).toarray()
    return X if columns is None else X.take(columns, axis=1)


def made_dense(X: Matrix, reason: str) -> Floats:
    """Spell out a sparse matrix, unless it would take far more memory than it does."""
    if (cells := X.shape[0] * X.shape[1]) > max(FREE_CELLS, MOST_CELLS_PER_VALUE * X.size):
        raise InputError(
            f"{reason} a dense table, and {X.size:,} values in {X.shape[0]:,} rows and "
            f"{X.shape[1]:,} columns would take {cells / 2**27:,.1f} GiB as one"
        )
    return dense_columns(X, None)


def _looks_like_tfidf(X: sparse.csr_array, world: World) -> bool:
    firsts = X.indptr[:-1][np.diff(X.indptr) > 0]
    squares = np.add.reduceat(np.square(X.data), firsts)
    own = np.array([np.sqrt(squares.max(initial=0)), -X.data.min(initial=0), X.nnz > len(firsts)])
    # Rows of one value each are those of a single one-hot variable.
    longest, most_negative, has_several = world.reduce(own, "max")
    is_unit = LONGEST_TFIDF_ROW[0] <= longest <= LONGEST_TFIDF_ROW[1]
    return bool(is_unit and has_several and not most_negative)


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
    dense = (
        made_dense(sparse.csr_array(block), "`missing=` needs") if sparse.issparse(block) else block
    )
    return np.where(np.isin(dense, numbers), np.nan, dense)


def _clean_csr(block: Any) -> sparse.csr_array:
    X = sparse.csr_array(block, dtype=np.float64)
    if not X.has_canonical_format or not X.data.all():
        X = X.copy()
        X.sum_duplicates()
        X.eliminate_zeros()
    return X


def _check_values(X: Matrix, first_row: int, nan_is_missing: bool, names: Strings | None) -> bool:
    """Refuse a value that cannot be used, and tell whether any is missing."""
    values = X.data if isinstance(X, sparse.csr_array) else X.reshape(-1)
    with np.errstate(over="ignore", invalid="ignore"):
        if values @ values < LARGEST_VALUE**2:  # The quickest pass that there is.
            return False
    bad, missing = (values > LARGEST_VALUE) | (values < -LARGEST_VALUE), np.isnan(values)
    if not nan_is_missing:
        bad |= missing
    if not bad.any():
        return bool(missing.any())
    at = int(bad.argmax())
    if isinstance(X, sparse.csr_array):
        row, column = int(np.searchsorted(X.indptr, at, "right")) - 1, X.indices[at]
    else:
        row, column = divmod(at, X.shape[1])
    called = f"{column} (from 0)" if names is None else repr(names[column])
    raise InputError(
        f"row {first_row + row}, column {called} holds "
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
