"""The forward search: add the column that makes the most rows positive, until enough are."""

from collections import deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from hpcfs.core.arrays import Ints, Mask, evenly_spaced
from hpcfs.parallel.world import World
from hpcfs.roughset.conflicts import Conflicts
from hpcfs.roughset.finder import Finder, shuffled
from hpcfs.roughset.result import SearchState
from hpcfs.roughset.space import Space

TIE_BREAKING_ROWS = 256
"""A tie is decided by the foes of at most this many rows."""

_FIRST_BATCH_ROWS = 512
_LARGEST_BATCH_ROWS = 4096


def search_forward(
    space: Space, search: SearchState, classic: bool, world: World, barred: Collection[int] = ()
) -> Iterator[SearchState]:
    """Yield the state after each column added, until enough rows are positive.

    The columns that are not `barred` must be able to get there.
    """
    waiting = search.positive_all & ~search.positive
    forced = [column for column in search.included if column not in search.kept]
    if not forced and search.surplus >= 0:
        return
    # A positive row is nobody's foe, now or with more columns.
    finder = Finder(space, world, shuffled(np.flatnonzero(~search.positive)))
    conflicts = Conflicts(finder, np.flatnonzero(waiting), search.kept)
    unused = space.extent.spread > 0
    unused[[*search.kept, *barred]] = False

    while forced or search.surplus < 0:
        candidates = np.array(forced[:1]) if forced else np.flatnonzero(unused)
        best, gain = _best_columns(conflicts, candidates)
        if classic and not gain and not forced:
            return
        column = int(best[0]) if classic else _break_tie(conflicts, best, waiting)

        positive = search.positive.copy()
        positive[conflicts.choose(column)] = True
        finder.drop_rows(positive)
        waiting &= ~positive
        unused[column], forced = False, forced[1:]
        search = replace(
            search,
            positive=positive,
            forward=(*search.forward, column),
            forward_positive=(*search.forward_positive, int(positive.sum())),
            kept=(*search.kept, column),
        )
        yield search


def last_state(start: SearchState, states: Iterable[SearchState]) -> SearchState:
    """Run a loop to its end, which is `start` if it has no round."""
    return deque(chain([start], states), maxlen=1)[0]


def _best_columns(conflicts: Conflicts, candidates: Ints) -> tuple[Ints, int]:
    """Return the candidates with the largest gain, and that gain.

    Only candidates whose bound reaches the best sure gain are verified, the highest first, in
    batches that double so that a wide table takes few collectives.
    """
    sure, unknown = (counts[candidates] for counts in conflicts.bound_gains())
    batch_rows = _FIRST_BATCH_ROWS
    while len(pending := np.flatnonzero((unknown > 0) & (sure + unknown >= sure.max()))):
        pending = pending[np.argsort(-(sure + unknown)[pending], kind="stable")]
        batch = pending[: max(1, int((np.cumsum(unknown[pending]) <= batch_rows).sum()))]
        sure[batch] += conflicts.verify(candidates[batch], int(unknown[batch[0]]))
        unknown[batch] = 0
        batch_rows = min(2 * batch_rows, _LARGEST_BATCH_ROWS)
    return candidates[sure == sure.max()], int(sure.max())


def _break_tie(conflicts: Conflicts, tied: Ints, waiting: Mask) -> int:
    """Return the first column that leaves a sample of the waiting rows the fewest foes."""
    if len(tied) == 1:
        return int(tied[0])
    rows = np.flatnonzero(waiting)
    sample = rows[evenly_spaced(len(rows), TIE_BREAKING_ROWS)]
    return int(tied[conflicts.count_foes(sample, tied).argmin()])
