"""The training rows, laid out for finding the most similar ones.

Rows are cut into tiles, each of one group, whose running sums fit in the processor's fastest
cache. In a tile, a common term is stored densely, in strips of `STRIP_ROWS` rows; a rare one has a
list of postings. Nothing is terms × tiles.
"""

from typing import Any, NamedTuple

import numpy as np

from hpcfs.core.arrays import Array, Ints, read_only, starts
from hpcfs.core.csr import Csr
from hpcfs.core.jit import kernel
from hpcfs.parallel.world import World

STRIP_ROWS = 32
TILE_ROWS = 8192
COMMON_SHARE = 0.125
"""A term is common in a tile when more than this share of the tile's rows hold it."""
SMALLEST_WEIGHT = 1e-18
"""Smaller weights are raised to this, so that no product of two vanishes in float32."""


class TileArrays(NamedTuple):
    """The arrays of some tiles, end to end."""

    members: Ints
    """The training row at each place of a tile."""
    common_terms: Ints
    strips: Array
    """Strips × common terms × `STRIP_ROWS` weights, for each tile."""
    common_lengths: Array
    """Each place's length over the common terms, padded to whole strips."""
    rare_terms: Ints
    posting_counts: Ints
    """Beside `rare_terms`."""
    posting_places: Ints
    posting_weights: Array


class Index(NamedTuple):
    """All the training rows and their tiles. Equal on every rank, and read-only."""

    rows: Csr
    width: int
    signed: bool
    """Whether any value is negative."""
    tile_groups: Ints
    tiles: TileArrays
    tile_starts: Ints
    """Tiles + 1 × the fields of `TileArrays`: where each tile starts in each array."""

    def tile(self, number: int) -> TileArrays:
        """Return the arrays of one tile."""
        first, last = self.tile_starts[number : number + 2].tolist()
        parts = (array[a:b] for array, a, b in zip(self.tiles, first, last, strict=True))
        return TileArrays(*map(read_only, parts))


def build_index(rows: Csr, width: int, groups: Ints, world: World) -> Index:
    """Index the rows, which every rank holds. A search can be limited to some of their groups."""
    rows, members = rows.read_only(), _cut_into_tiles(groups)
    rows_before = starts(np.array([len(tile) for tile in members]))[:-1]
    owners = rows_before * world.size // len(groups)
    mine = [tile for tile, owner in zip(members, owners, strict=True) if owner == world.rank]

    counts = np.zeros(width, np.uint32)
    built = [_build_tile(rows, tile, counts) for tile in mine]
    sizes = np.array([[len(array) for array in tile] for tile in built], np.int64)
    sizes = world.concatenate(sizes.reshape(-1, len(TileArrays._fields)))
    typed_but_empty = _build_tile(rows, members[0][:0], counts)
    fields = zip(typed_but_empty, *built, strict=True)
    tiles = TileArrays(*(world.replicate(np.concatenate(parts)) for parts in fields))

    signed = rows.data[world.block(len(rows.data))].min(initial=0) < 0
    tile_groups = groups[[tile[0] for tile in members]]
    tile_starts = np.cumulative_sum(sizes, axis=0, include_initial=True)
    return Index(rows, width, world.total(signed) > 0, tile_groups, tiles, tile_starts)


def _cut_into_tiles(groups: Ints) -> list[Ints]:
    by_group = np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])
    filled = (rows for rows in by_group if len(rows))
    return [tile for rows in filled for tile in np.array_split(rows, -(-len(rows) // TILE_ROWS))]


def _build_tile(rows: Csr, members: Ints, counts: Ints) -> TileArrays:
    """Lay out one tile. `counts` is scratch with a zero for each term, and is left so."""
    entries = int((rows.indptr[members + 1] - rows.indptr[members]).sum())
    seen = np.empty(min(entries, len(counts)) + 1, np.uint32)
    terms = np.sort(seen[: _count_terms(rows, members, counts, seen)])
    is_common = counts[terms] > COMMON_SHARE * max(len(members), STRIP_ROWS)
    common, rare = terms[is_common], terms[~is_common]
    posting_counts = counts[rare]
    posting_starts = starts(posting_counts)
    places = -(-len(members) // STRIP_ROWS) * STRIP_ROWS
    tile = TileArrays(
        members,
        common,
        np.zeros(places * len(common), np.float32),
        np.zeros(places, np.float32),
        rare,
        posting_counts,
        np.empty(posting_starts[-1], np.uint16),
        np.empty(posting_starts[-1], np.float32),
    )
    slots = counts
    slots[common] = np.arange(len(common))
    slots[rare] = len(common) + posting_starts[:-1]
    _fill_tile(rows, tile, slots)
    counts[terms] = 0
    return tile


@kernel
def _count_terms(rows: Csr, members: Ints, counts: Ints, seen: Ints) -> int:
    """Count the members that hold each term, list those terms in `seen`, and return how many."""
    found = 0
    for row in members:
        for entry in range(rows.indptr[row], rows.indptr[row + 1]):
            term = rows.indices[entry]
            seen[found] = term
            found += counts[term] == 0
            counts[term] += 1
    return found


@kernel
def _fill_tile(rows: Csr, tile: TileArrays, slots: Ints) -> None:
    """Store the weights, given a slot for each term.

    A slot below `n_common` is a common term's number. Otherwise it is `n_common` plus the place of
    the term's next posting.
    """
    n_common = len(tile.common_terms)
    for place, row in enumerate(tile.members):
        lane = place // STRIP_ROWS * STRIP_ROWS * n_common + place % STRIP_ROWS
        squares = 0.0
        for entry in range(rows.indptr[row], rows.indptr[row + 1]):
            term, weight = rows.indices[entry], rounded(rows.data[entry])
            slot = np.int64(slots[term])
            if slot < n_common:
                tile.strips[lane + slot * STRIP_ROWS] = weight
                squares += weight * weight
            else:
                tile.posting_places[slot - n_common] = place
                tile.posting_weights[slot - n_common] = weight
                slots[term] += 1
        tile.common_lengths[place] = squares**0.5


@kernel
def rounded(value: float) -> Any:
    """Return a value as a weight for the float32 search."""
    return np.float32(value if abs(value) > SMALLEST_WEIGHT else SMALLEST_WEIGHT)
