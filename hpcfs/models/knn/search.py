"""Exact search for the most similar rows: estimate in float32, tile by tile, and shortlist."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import Array, Ints, Mask
from hpcfs.core.csr import Csr
from hpcfs.core.jit import kernel
from hpcfs.core.simd import at_least, lowest_bit, store, vector_type
from hpcfs.models.knn.index import STRIP_ROWS, Index, TileArrays, build_index, rounded
from hpcfs.models.knn.neighbors import Predictor, all_rows
from hpcfs.models.knn.shortlists import ABOVE_ZERO, Shortlists, finish, offer, raise_cut
from hpcfs.models.knn.voters import Nearest, Voters
from hpcfs.models.prediction import Prediction
from hpcfs.parallel.world import World

load, splat = vector_type(np.float32, STRIP_ROWS)

_PLACES_PER_POSTING = 32
"""Scanning this many places costs as much as following one posting again."""


class CosineKnn(Predictor):
    """KNN on rows of unit length. Making one is collective, and joins the ranks' blocks.

    With `by_class`, the index keeps the classes apart, as RS-KNN needs.
    """

    def __init__(
        self, block: csr_array, voters: Voters, world: World, by_class: bool = False
    ) -> None:
        groups = voters.y if by_class else np.zeros(voters.y.shape[0], np.int32)
        self.index = build_index(all_rows(block, world), block.shape[1], groups, world)
        self.voters = voters

    def _predict_block(self, X: csr_array) -> Prediction:
        found = search(self.index, X, self.voters.k)
        return self.voters.vote(found, found.similarities)


class _Scratch(NamedTuple):
    """Working arrays for one tile and one query."""

    spans: Ints
    """Terms × (first, last): the range of a rare term's postings. A common term has its number + 1
    and 0, so first > last marks it."""
    sums: Array
    """Each place's similarity over the rare terms. Like `spans`, zero between uses."""
    common_numbers: Ints
    """The places of the query's common terms among the tile's."""
    common_weights: Array


def search(index: Index, X: csr_array, k: int, allowed: Mask | None = None) -> Nearest:
    """Find the k rows of highest positive similarity to each row of X; ties go to the lower row.

    Rows have unit length. `allowed` is rows of X × groups, and says which groups to search.
    """
    lists, sizes = Shortlists.empty(Csr.of(X).unsigned(), index, k), np.diff(X.indptr)
    largest_tile = np.diff(TileArrays(*index.tile_starts.T).members).max()
    scratch = _Scratch(
        spans=np.zeros((index.width, 2), np.uint32),
        sums=np.zeros(largest_tile + STRIP_ROWS, np.float32),
        common_numbers=np.empty(sizes.max(initial=0), np.int64),
        common_weights=np.empty(sizes.max(initial=0), np.float32),
    )
    everyone = np.flatnonzero(sizes)
    for number, group in enumerate(index.tile_groups):
        askers = everyone if allowed is None else everyone[allowed[everyone, group]]
        if len(askers):
            _search_tile(index.tile(number), askers, lists, scratch)
    finish(lists)
    return Nearest(lists.best_rows, lists.best_similarities)


@kernel(_nrt=False)
def _search_tile(tile: TileArrays, askers: Ints, lists: Shortlists, scratch: _Scratch) -> None:
    """Offer to each asker's shortlist the tile's rows that reach its cut."""
    spans, posting = scratch.spans, 0
    for number, term in enumerate(tile.common_terms):
        spans[term, 0] = number + 1
    for number, term in enumerate(tile.rare_terms):
        spans[term, 0] = posting
        posting += tile.posting_counts[number]
        spans[term, 1] = posting

    for query in askers:
        n_postings, n_common = _sum_rare_terms(tile, lists.queries, query, scratch)
        few = n_postings * _PLACES_PER_POSTING < len(tile.members)
        if not n_common and (few or lists.cuts[query] <= 0):
            _collect_touched(tile, query, lists, scratch)
            continue
        if lists.cuts[query] == ABOVE_ZERO:  # nothing is negative, so the sums can only grow
            raise_cut(lists, query, scratch.sums[: len(tile.members)])
        _collect_strips(tile, n_common, query, lists, scratch)

    for term in tile.common_terms:
        spans[term, 0] = 0
    for term in tile.rare_terms:
        spans[term, 0] = spans[term, 1] = 0


@kernel(inline="always")
def _sum_rare_terms(
    tile: TileArrays, queries: Csr, query: int, scratch: _Scratch
) -> tuple[int, int]:
    """Add up the query's postings and list its common terms; return how many there are of each."""
    sums, places, weights = scratch.sums, tile.posting_places, tile.posting_weights
    n_postings = n_common = 0
    for entry in range(queries.indptr[query], queries.indptr[query + 1]):
        term, weight = queries.indices[entry], rounded(queries.data[entry])
        first, last = np.int64(scratch.spans[term, 0]), np.int64(scratch.spans[term, 1])
        if first > last:
            scratch.common_numbers[n_common] = first - 1
            scratch.common_weights[n_common] = weight
            n_common += 1
        else:
            for posting in range(np.uint64(first), np.uint64(last)):
                sums[places[posting]] += weight * weights[posting]
            n_postings += int(last - first)
    return n_postings, n_common


@kernel(inline="always")
def _collect_strips(
    tile: TileArrays, n_common: int, query: int, lists: Shortlists, scratch: _Scratch
) -> None:
    """Add the common terms where they matter, offer what reaches the cut, and clear the sums."""
    sums, squares = scratch.sums, 0.0
    for term in range(n_common):
        squares += scratch.common_weights[term] ** 2
    length, cut = splat(squares**0.5), splat(lists.cuts[query])
    for strip in range(-(-len(tile.members) // STRIP_ROWS)):
        total = load(sums, strip)
        # By Cauchy and Schwarz, the common terms add at most the product of their lengths.
        if at_least(length * load(tile.common_lengths, strip) + total, cut):
            first, top = strip * STRIP_ROWS, strip * len(tile.common_terms)
            for term in range(n_common):
                weights = load(tile.strips, top + scratch.common_numbers[term])
                total += splat(scratch.common_weights[term]) * weights
            store(sums, strip, total)
            reached = at_least(total, cut) & ((1 << min(len(tile.members) - first, STRIP_ROWS)) - 1)
            while reached:
                place = np.uint64(first + lowest_bit(reached))
                offer(lists, query, tile.members[place], sums[place])
                reached &= reached - 1
            cut = splat(lists.cuts[query])
        store(sums, strip, splat(0.0))


@kernel(inline="always")
def _collect_touched(tile: TileArrays, query: int, lists: Shortlists, scratch: _Scratch) -> None:
    """For a query with no common term: offer the places in its postings, and clear their sums."""
    sums, spans, queries = scratch.sums, scratch.spans, lists.queries
    terms = queries.indices[queries.indptr[query] : queries.indptr[query + 1]]
    for term in terms:
        for place in tile.posting_places[spans[term, 0] : spans[term, 1]]:
            if sums[place] >= lists.cuts[query]:
                offer(lists, query, tile.members[place], sums[place])
            sums[place] = -np.inf  # so that the next term does not offer it again
    for term in terms:
        for place in tile.posting_places[spans[term, 0] : spans[term, 1]]:
            sums[place] = 0
