"""The test rows that repeat a row whose label was learnt from."""

from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array
from xxhash import xxh3_64_intdigest

from hpcfs.arrays import Array, Mask, Matrix
from hpcfs.data.dataset import Dataset
from hpcfs.data.provenance import Provenance, equal_to_seen

_BLOCK_ROWS = 2048
_ENTRY = np.dtype([("column", "<u4"), ("weight", "<f4")])
_EMPTY_DOCUMENT = xxh3_64_intdigest(b"")


def row_digests(X: Matrix) -> Array:
    """Return 64 bits for each row as it was prepared, which are equal for equal rows."""
    digests = np.empty(X.shape[0], np.uint64)
    for start in range(0, len(digests), _BLOCK_ROWS):
        stop = min(start + _BLOCK_ROWS, len(digests))
        digests[start:stop] = [xxh3_64_intdigest(row) for row in _row_bytes(X, start, stop)]
    return digests


def repeated(test: Dataset, trained_on: Array, earlier: Provenance = ()) -> Mask:
    """Mark the rows that a classifier or an earlier step has seen, or has seen a twin of.

    `trained_on` is the sorted `row_digests` of the classifier's rows. A document with no known
    term repeats nothing.
    """
    digests = row_digests(test.X)
    found = trained_on.take(np.searchsorted(trained_on, digests), mode="clip") == digests
    if provenance := (*test.preparation.provenance, *earlier):
        found |= equal_to_seen(provenance, test.digests)
    return found & (digests != _EMPTY_DOCUMENT)


def _row_bytes(X: Matrix, start: int, stop: int) -> list[bytes]:
    if not isinstance(X, csr_array):
        # NaN and zero each have several bit patterns.
        cells = np.where(np.isnan(X[start:stop]), np.inf, X[start:stop] + 0.0).astype("<f8")
        return [row.tobytes() for row in cells]
    # Single precision hides the last bits of a weight, which depend on the order of a sum.
    first, last = X.indptr[start], X.indptr[stop]
    entries = np.empty(last - first, _ENTRY)
    entries["column"] = X.indices[first:last]
    with np.errstate(over="ignore"):
        entries["weight"] = X.data[first:last]
    packed = entries.tobytes()
    bounds = (X.indptr[start : stop + 1] - first).astype(np.int64) * _ENTRY.itemsize
    return [packed[begin:end] for begin, end in pairwise(bounds.tolist())]
