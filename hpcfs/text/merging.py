"""One sorted vocabulary from the terms that each rank has met."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from hpcfs.core.arrays import Floats, Ints, Strings, strings
from hpcfs.data.matrices import move_columns
from hpcfs.parallel.world import World
from hpcfs.text.lexicon import UNKNOWN, Lexicon
from hpcfs.text.spans import Spans

_NAMES_AT_ONCE = 1 << 18


def share_vocabulary(
    terms: Lexicon,
    blocks: list[csr_array],
    weights: Sequence[Floats | None],
    min_df: int,
    world: World,
) -> Strings:
    """Return the sorted terms of all ranks, and move each block of counts into their columns.

    A block's rows may have weights. Dropping rare terms now loses nothing, as they are as rare in
    any fold or share.
    """
    documents = np.zeros(terms.size, np.int64)
    for block, weight in zip(blocks, weights, strict=True):
        repeats = 1 if weight is None else np.ceil(np.minimum(weight, min_df)).astype(np.int64)
        by_entry = 1 if weight is None else np.repeat(repeats, np.diff(block.indptr))
        np.add.at(documents, block.indices, by_entry)
    names, columns = _matched(_merged(terms.spans(), documents, min_df, world), terms)
    for place, block in enumerate(blocks):
        blocks[place] = move_columns(block, columns, len(names))
    return names


def _merged(terms: Spans, documents: Ints, min_df: int, world: World) -> pl.Series:
    """Return the terms of any rank that are in `min_df` documents, in order.

    Each term is totalled on the rank that its hash names, so no rank receives all ranks' lists.
    """
    if world.size == 1:  # Most runs of words occur once, and need not even become strings.
        return terms.take(documents >= min_df).series().sort()
    local = pl.DataFrame({"term": terms.series(), "documents": documents})
    owner = pl.col("term").hash() % world.size
    shares = local.with_columns(owner=owner).partition_by("owner", as_dict=True, include_key=False)
    owned = pl.concat(world.alltoall([shares.get((r,), local.clear()) for r in range(world.size)]))
    kept = owned.group_by("term").sum().filter(pl.col("documents") >= min_df)["term"]
    return pl.concat(world.allgather(kept)).sort()


def _matched(merged: pl.Series, terms: Lexicon) -> tuple[Strings, Ints]:
    """Return the merged terms as names, and the column of each of this rank's own, or `UNKNOWN`."""
    names, columns = [strings([])], np.full(terms.size, UNKNOWN, np.int32)
    for first in range(0, len(merged), _NAMES_AT_ONCE):
        part = merged.slice(first, _NAMES_AT_ONCE).to_list()
        numbers = terms.number(Spans.of(part), add=False)
        met = np.flatnonzero(numbers != UNKNOWN)
        columns[numbers[met]] = first + met
        names.append(strings(part))
    return np.concatenate(names), columns
