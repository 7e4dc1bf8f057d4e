"""Ids for added rows, which must not be those of held-out or unlabelled rows. Collective."""

from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

import numpy as np

from hpcfs.core.timing import timed
from hpcfs.data.dataset import Dataset
from hpcfs.data.options import Loading
from hpcfs.data.provenance import Provenance
from hpcfs.evaluation.splits import held_in
from hpcfs.io.loading import load_all
from hpcfs.io.paths import expand
from hpcfs.io.store.header import header_or_none
from hpcfs.io.store.schema import NEXT_ID
from hpcfs.parallel.world import World
from hpcfs.text.preparing import back_to_counts, fit_preparation

_MOST_DIGITS = 18


def load_with_next_id(
    paths: Sequence[Path], options: Loading, world: World, earlier: Provenance = ()
) -> tuple[Dataset, int]:
    """Do as `load_held_in` and fit TF-IDF. Also return the id that an added row would get."""
    rows = load_all(paths, options, world)
    rows.refuse_measurement(world)
    next_id = next_id_after(rows, paths, world)
    with timed("compute"):
        if options.holdout:
            rows = back_to_counts(held_in(rows, options, earlier, world))
        return fit_preparation(rows, world), next_id


def next_id_after(rows: Dataset, paths: Sequence[Path], world: World) -> int:
    """Return the number after all ids of these rows, and of those that their files left out."""
    if rows.ids is None:
        own = world.total(rows.n_rows)
    else:
        is_number = np.strings.isdecimal(rows.ids) & (np.strings.str_len(rows.ids) <= _MOST_DIGITS)
        own = max(map(int, rows.ids[is_number].tolist()), default=-1) + 1

    def recorded() -> list[int]:
        headers = takewhile(bool, map(header_or_none, expand(paths)))
        return [header.values.get(NEXT_ID, 0) for header in headers if header]

    return max(world.allgather(own) + world.on_root(recorded))
