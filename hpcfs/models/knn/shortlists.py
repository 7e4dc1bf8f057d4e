"""Keeping each query's k best rows, when similarities first arrive as float32 estimates.

Each query has a shortlist and a cut. A row whose estimate is below the cut is proven, rounding
allowed for, to have k better rows. Whatever remains is summed again in float64, term by term in
order, so the answer depends on neither the order of arrival nor the processor.
"""

from typing import NamedTuple, Self

import numpy as np

from hpcfs.core.arrays import Array, Floats, Ints
from hpcfs.core.csr import Csr
from hpcfs.core.jit import kernel
from hpcfs.core.simd import prefetch
from hpcfs.models.knn.index import STRIP_ROWS, Index
from hpcfs.models.knn.voters import NO_ROW

ABOVE_ZERO = float(np.finfo(np.float32).tiny)
"""The first cut when no value is negative. Otherwise a positive sum may round to zero or below."""

_MARGIN_PER_TERM = 2.0**-22
"""Two estimates within ±1 each gain at most 2⁻²⁴ of error a term; this is twice their sum."""
_BISECTIONS = 12


class Shortlists(NamedTuple):
    """The rows that may yet be among each query's k best."""

    queries: Csr
    training: Csr
    rows: Ints
    estimates: Array
    sizes: Ints
    cuts: Array
    margins: Array
    """By how much one estimate must exceed another to prove that its row is better."""
    best_rows: Ints
    """Queries × k: the best rows that were moved off the list, as a heap with the worst on top."""
    best_similarities: Floats
    dense_query: Floats
    """Scratch, with a zero for each term."""

    @classmethod
    def empty(cls, queries: Csr, index: Index, k: int) -> Self:
        """Return lists with no rows, whose cuts admit every row of positive similarity."""
        count, room = len(queries.indptr) - 1, 2 * k + 2 * STRIP_ROWS
        margins = ((np.diff(queries.indptr) + 8) * _MARGIN_PER_TERM).astype(np.float32)
        signed = index.signed or queries.data.min(initial=0) < 0
        return cls(
            queries.read_only(),
            index.rows.read_only(),
            rows=np.empty((count, room), np.int64),
            estimates=np.empty((count, room), np.float32),
            sizes=np.zeros(count, np.int64),
            cuts=-margins if signed else np.full(count, ABOVE_ZERO, np.float32),
            margins=margins,
            best_rows=np.full((count, k), NO_ROW),
            best_similarities=np.zeros((count, k)),
            dense_query=np.zeros(index.width),
        )


@kernel(inline="always")
def offer(lists: Shortlists, query: int, row: int, estimate: float) -> None:
    """Put a row on a query's list, and make room for the next."""
    size = lists.sizes[query]
    lists.rows[query, size], lists.estimates[query, size] = row, estimate
    lists.sizes[query] += 1
    if size + 1 == lists.rows.shape[1]:
        _make_room(lists, query)


@kernel(_nrt=False)
def raise_cut(lists: Shortlists, query: int, estimates: Array) -> None:
    """Raise the cut to a margin below a level that k of these rows are known to reach."""
    k = lists.best_rows.shape[1]
    # Counting is vectorised and has no branch to mispredict, so bisection beats selection.
    low, high = lists.cuts[query], np.float32(1.0)
    for _ in range(_BISECTIONS):
        middle = (low + high) * np.float32(0.5)
        reaching = np.int32(0)
        for entry in range(len(estimates)):
            reaching = np.int32(reaching + (estimates[entry] >= middle))
        low, high = (middle, high) if reaching >= k else (low, middle)
        if k <= reaching <= k + k // 8:
            break
    lists.cuts[query] = max(lists.cuts[query], low - lists.margins[query])


@kernel(_nrt=False)
def finish(lists: Shortlists) -> None:
    """Decide every query's k best, and sort them, best first."""
    for query in range(len(lists.sizes)):
        if lists.sizes[query]:
            _shorten(lists, query)
            _settle(lists, query)
        rows, similarities = lists.best_rows[query], lists.best_similarities[query]
        for last in range(len(rows) - 1, 0, -1):
            row, similarity = rows[last], similarities[last]
            rows[last], similarities[last] = rows[0], similarities[0]
            _replace_worst(rows, similarities, last, row, similarity)


@kernel(_nrt=False)
def _make_room(lists: Shortlists, query: int) -> None:
    """Shorten a full list, or settle it if too many rows tie for estimates to tell them apart."""
    _shorten(lists, query)
    if lists.sizes[query] > lists.rows.shape[1] * 3 // 4:
        _settle(lists, query)


@kernel(_nrt=False)
def _shorten(lists: Shortlists, query: int) -> None:
    """Raise the cut as far as the list allows, and drop the rows under it."""
    rows, estimates = lists.rows[query], lists.estimates[query, : lists.sizes[query]]
    if len(estimates) > lists.best_rows.shape[1]:
        raise_cut(lists, query, estimates)
    cut, kept = lists.cuts[query], 0
    for entry in range(len(estimates)):
        rows[kept], estimates[kept] = rows[entry], estimates[entry]
        kept += estimates[entry] >= cut
    lists.sizes[query] = kept


@kernel(_nrt=False)
def _settle(lists: Shortlists, query: int) -> None:
    """Empty the list into the query's k best, by similarity in float64."""
    queries, training, values = lists.queries, lists.training, lists.dense_query
    listed = lists.rows[query, : lists.sizes[query]]
    best_rows, best = lists.best_rows[query], lists.best_similarities[query]
    for row in listed:
        prefetch(training.indices, training.indptr[row], 1)
        prefetch(training.data, training.indptr[row], 1)
    for entry in range(queries.indptr[query], queries.indptr[query + 1]):
        values[queries.indices[entry]] = queries.data[entry]
    for row in listed:
        similarity = 0.0
        for entry in range(training.indptr[row], training.indptr[row + 1]):
            similarity += values[training.indices[entry]] * training.data[entry]
        if _worse(best[0], best_rows[0], similarity, row):
            _replace_worst(best_rows, best, len(best), row, similarity)
    for entry in range(queries.indptr[query], queries.indptr[query + 1]):
        values[queries.indices[entry]] = 0.0
    lists.sizes[query] = 0
    lists.cuts[query] = max(lists.cuts[query], best[0] - lists.margins[query])


@kernel(_nrt=False)
def _replace_worst(rows: Ints, similarities: Floats, size: int, row: int, value: float) -> None:
    """Drop the top of a heap of `size` rows, and sink another row to its place."""
    parent = 0
    while 2 * parent + 1 < size:
        left, right = 2 * parent + 1, min(2 * parent + 2, size - 1)
        child = left + _worse(similarities[right], rows[right], similarities[left], rows[left])
        if not _worse(similarities[child], rows[child], value, row):
            break
        rows[parent], similarities[parent] = rows[child], similarities[child]
        parent = child
    rows[parent], similarities[parent] = row, value


@kernel(_nrt=False)
def _worse(similarity: float, row: int, other_similarity: float, other_row: int) -> bool:
    """Say whether a row ranks after another. `NO_ROW` ranks before any row of similarity 0."""
    return (similarity < other_similarity) | ((similarity == other_similarity) & (row > other_row))
