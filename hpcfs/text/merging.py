"""One sorted vocabulary from the terms that each rank has met."""

import numpy as np
import polars as pl

from hpcfs.core.arrays import Ints, Strings, strings
from hpcfs.parallel.world import World
from hpcfs.text.lexicon import UNKNOWN

_NAMES_AT_ONCE = 1 << 18


def merge_terms(
    terms: pl.Series, documents: Ints, min_df: int, world: World
) -> tuple[Strings, Ints]:
    """Return the terms that are in `min_df` documents, and the column of each of this rank's.

    Each term is totalled on the rank that its hash names, so no rank receives all ranks' lists.
    """
    local = pl.DataFrame({"term": terms, "documents": documents})
    owner = pl.col("term").hash() % world.size
    shares = local.with_columns(owner=owner).partition_by("owner", as_dict=True, include_key=False)
    owned = pl.concat(world.alltoall([shares.get((r,), local.clear()) for r in range(world.size)]))
    kept = owned.group_by("term").sum().filter(pl.col("documents") >= min_df).select("term")
    merged = pl.concat(world.allgather(kept)).sort("term").with_row_index("column")

    columns = local.join(merged, on="term", how="left", maintain_order="left")["column"]
    names = [strings(part["term"].to_list()) for part in merged.iter_slices(_NAMES_AT_ONCE)]
    vocabulary = np.concatenate([strings([]), *names])
    return vocabulary, columns.cast(pl.Int32).fill_null(UNKNOWN).to_numpy()
