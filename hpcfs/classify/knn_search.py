"""Exact search for the most similar rows: screen in float32, then decide in float64.

Each query keeps a shortlist and a cut. A row whose float32 similarity is below the cut is
proven, rounding allowed for, to have k better rows. Whatever remains is summed again in
float64, term by term in order, so the answer depends on neither the tiles nor the processor.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from hpcfs.arrays import Array, Floats, Ints, Mask
from hpcfs.classify.knn_index import TILE_ROWS, Index, Tiles, rounded
from hpcfs.classify.knn_lanes import (
    LANES,
    at_least,
    load,
    lowest_bit,
    multiply_add,
    prefetch,
    spread,
    store,
)
from hpcfs.classify.knn_rows import Rows
from hpcfs.classify.knn_vote import NO_ROW, Neighbors
from hpcfs.jit import kernel

_ROUNDING = 2.0**-23
"""Twice the most that one float32 operation adds to the error of a sum within ±1."""
_ABOVE_ZERO = float(np.finfo(np.float32).tiny)
_BISECTIONS = 16


class _Shortlists(NamedTuple):
    """The rows that may yet be among each query's k best."""

    rows: Ints
    estimates: Array
    sizes: Ints
    cuts: Array
    margins: Array
    """Twice the most by which a query's estimates can be wrong."""
    best_rows: Ints
    """Queries × k: the best of the rows that were moved off the list by `_settle`, in order."""
    best_similarities: Floats


class _Scratch(NamedTuple):
    """Working arrays, all zero between uses but for the last two."""

    query: Floats
    """One query's value for every term."""
    spans: Ints
    """Terms × 2: a rare term's postings in this tile, or a common term's (number + 1, 0)."""
    sums: Array
    common_offsets: Ints
    common_weights: Array


def search(index: Index, X: csr_array, k: int, allowed: Mask | None = None) -> Neighbors:
    """Find the k rows of highest positive similarity to each row of X; ties go to the lower row.

    Rows have unit length. `allowed` is rows of X × groups, and says which groups to search.
    """
    queries, count, sizes = Rows.of(X), X.shape[0], np.diff(X.indptr)
    margins = ((sizes + 8) * 2 * _ROUNDING).astype(np.float32)
    # Only where values can cancel may a positive similarity round to zero or below.
    signed = index.signed or X.data.min(initial=0) < 0
    room = 2 * k + 2 * LANES
    lists = _Shortlists(
        rows=np.empty((count, room), np.int64),
        estimates=np.empty((count, room), np.float32),
        sizes=np.zeros(count, np.int64),
        cuts=-margins if signed else np.full(count, _ABOVE_ZERO, np.float32),
        margins=margins,
        best_rows=np.full((count, k), NO_ROW),
        best_similarities=np.zeros((count, k)),
    )
    scratch = _Scratch(
        query=np.zeros(index.width),
        spans=np.zeros((index.width, 2), np.uint32),
        sums=np.zeros(TILE_ROWS + LANES, np.float32),
        common_offsets=np.empty(sizes.max(initial=0) + 1, np.int64),
        common_weights=np.empty(sizes.max(initial=0) + 1, np.float32),
    )
    everyone = np.arange(count)
    for number, group in enumerate(index.tile_groups):
        askers = everyone if allowed is None else everyone[allowed[:, group]]
        if len(askers):
            _search_tile(index.rows, index.tile(number), queries, askers, lists, scratch)
    _settle_all(index.rows, queries, lists, scratch)
    return Neighbors(lists.best_rows, lists.best_similarities)


@kernel(_nrt=False)
def _search_tile(
    rows: Rows, tile: Tiles, queries: Rows, askers: Ints, lists: _Shortlists, scratch: _Scratch
) -> None:
    """Add to each asker's shortlist the tile's rows that reach its cut."""
    spans = scratch.spans
    for number in range(len(tile.common_terms)):
        spans[tile.common_terms[number], 0] = number + 1
    posting = 0
    for number in range(len(tile.rare_terms)):
        spans[tile.rare_terms[number], 0] = posting
        posting += tile.posting_counts[number]
        spans[tile.rare_terms[number], 1] = posting

    for query in askers:
        n_common, length = _sum_rare_terms(tile, queries, query, scratch)
        place = 0
        while place < len(tile.members):
            place = _screen(tile, place, n_common, length, query, lists, scratch)
            if place < len(tile.members):
                _shorten(query, lists)
                if lists.sizes[query] > lists.rows.shape[1] - 3 * LANES // 2:
                    _settle(rows, queries, query, lists, scratch)

    for number in range(len(tile.common_terms)):
        spans[tile.common_terms[number], 0] = 0
    for number in range(len(tile.rare_terms)):
        spans[tile.rare_terms[number], 0] = spans[tile.rare_terms[number], 1] = 0


@kernel(_nrt=False)
def _sum_rare_terms(tile: Tiles, queries: Rows, query: int, scratch: _Scratch) -> tuple[int, float]:
    """Add up the query's postings, and list its common terms; return their count and length."""
    sums, places, weights = scratch.sums, tile.posting_places, tile.posting_weights
    n_common, squares = 0, 0.0
    for entry in range(queries.indptr[query], queries.indptr[query + 1]):
        term, weight = queries.terms[entry], rounded(queries.values[entry])
        first, last = np.uint64(scratch.spans[term, 0]), np.uint64(scratch.spans[term, 1])
        if first > last:
            scratch.common_offsets[n_common] = (np.int64(first) - 1) * LANES
            scratch.common_weights[n_common] = weight
            squares += weight * weight
            n_common += 1
        for posting in range(first, last):
            sums[places[posting]] += weight * weights[posting]
    return n_common, squares**0.5


@kernel(_nrt=False)
def _screen(
    tile: Tiles,
    start: int,
    n_common: int,
    length: float,
    query: int,
    lists: _Shortlists,
    scratch: _Scratch,
) -> int:
    """Finish and clear the sums from `start` until the shortlist is full; return the next place."""
    sums, size, cut = scratch.sums, lists.sizes[query], spread(lists.cuts[query])
    place = start
    while place < len(tile.members) and size + LANES <= lists.rows.shape[1]:
        total = load(sums, place)
        # By Cauchy and Schwarz, the common terms add at most the product of their lengths.
        if at_least(multiply_add(spread(length), load(tile.common_lengths, place), total), cut):
            strip = place * len(tile.common_terms)
            for term in range(n_common):
                weights = load(tile.strips, strip + scratch.common_offsets[term])
                total = multiply_add(spread(scratch.common_weights[term]), weights, total)
            store(sums, place, total)
            reached = at_least(total, cut) & ((1 << min(len(tile.members) - place, LANES)) - 1)
            while reached:
                found = np.uint64(place + lowest_bit(reached))
                lists.rows[query, size] = tile.members[found]
                lists.estimates[query, size] = sums[found]
                size += 1
                reached &= reached - 1
        store(sums, place, spread(0.0))
        place += LANES
    lists.sizes[query] = size
    return place


@kernel(_nrt=False)
def _shorten(query: int, lists: _Shortlists) -> None:
    """Raise the cut to a margin below what k estimates reach, and drop the rows under it."""
    rows, estimates, size = lists.rows[query], lists.estimates[query], lists.sizes[query]
    k = lists.best_rows.shape[1]
    # Counting is vectorised and has no branch to mispredict, so bisection beats a heap.
    low, high = lists.cuts[query], np.float32(1.0)
    for _ in range(_BISECTIONS):
        middle = (low + high) * np.float32(0.5)
        reaching = np.int32(0)
        for entry in range(size):
            reaching = np.int32(reaching + (estimates[entry] >= middle))
        low, high = (middle, high) if reaching >= k else (low, middle)
        if reaching == k:
            break
    cut = lists.cuts[query] = max(lists.cuts[query], low - lists.margins[query])
    kept = 0
    for entry in range(size):
        rows[kept], estimates[kept] = rows[entry], estimates[entry]
        kept += estimates[entry] >= cut
    lists.sizes[query] = kept


@kernel(_nrt=False)
def _settle(rows: Rows, queries: Rows, query: int, lists: _Shortlists, scratch: _Scratch) -> None:
    """Empty the shortlist into the query's k best, by similarity in float64."""
    listed, size = lists.rows[query], lists.sizes[query]
    best_rows, best = lists.best_rows[query], lists.best_similarities[query]
    for entry in range(size):
        prefetch(rows.terms, rows.indptr[listed[entry]])
        prefetch(rows.values, rows.indptr[listed[entry]])
    for entry in range(queries.indptr[query], queries.indptr[query + 1]):
        scratch.query[queries.terms[entry]] = queries.values[entry]
    for candidate in range(size):
        row, similarity = listed[candidate], 0.0
        for entry in range(rows.indptr[row], rows.indptr[row + 1]):
            similarity += scratch.query[rows.terms[entry]] * rows.values[entry]
        rank = len(best)
        while rank and (similarity, -row) > (best[rank - 1], -best_rows[rank - 1]):
            if rank < len(best):
                best[rank], best_rows[rank] = best[rank - 1], best_rows[rank - 1]
            rank -= 1
        if rank < len(best):
            best[rank], best_rows[rank] = similarity, row
    for entry in range(queries.indptr[query], queries.indptr[query + 1]):
        scratch.query[queries.terms[entry]] = 0.0
    lists.sizes[query] = 0
    if best[-1] > 0:
        lists.cuts[query] = max(lists.cuts[query], best[-1] - lists.margins[query])


@kernel(_nrt=False)
def _settle_all(rows: Rows, queries: Rows, lists: _Shortlists, scratch: _Scratch) -> None:
    """Decide every query's k best."""
    for query in range(len(lists.sizes)):
        if lists.sizes[query]:
            _shorten(query, lists)
            _settle(rows, queries, query, lists, scratch)
