"""Beyond one reduct: the columns that all of them hold, and other reducts."""

from collections import deque
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from hpcfs.core.arrays import Ints
from hpcfs.core.progress import progress
from hpcfs.parallel.world import World
from hpcfs.roughset.deletion import delete_columns, without
from hpcfs.roughset.finder import Finder
from hpcfs.roughset.options import Exploring
from hpcfs.roughset.result import Alternatives, Reduct, SearchState
from hpcfs.roughset.search import last_state, search_forward
from hpcfs.roughset.significance import losses_without
from hpcfs.roughset.space import Space
from hpcfs.roughset.update import repair

TRIES_PER_ALTERNATIVE = 200
"""To prove that there is no other reduct can take exponentially many sets of barred columns."""


def explore(
    reduct: Reduct, exploring: Exploring, world: World
) -> tuple[Ints | None, Alternatives | None]:
    """Return the core, as ascending positions in the dataset, and other reducts, if asked for."""
    if not (exploring.core or exploring.alternatives):
        return None, None
    losses, search = _losses_from_all(reduct, world), reduct.search
    core = alternatives = None
    if exploring.core:
        core = np.sort(reduct.in_dataset(tuple(column for column in losses if losses[column])))
    if exploring.alternatives:
        allowance = np.count_nonzero(search.positive_all) - search.required
        in_all = {*search.included, *(column for column in losses if losses[column] > allowance)}
        alternatives = _other_reducts(reduct, in_all, exploring.alternatives, world)
    return core, alternatives


def _losses_from_all(reduct: Reduct, world: World) -> dict[int, int]:
    """Count the positive rows that all the columns lose without each. Those not listed lose none.

    Only the columns of a set with the whole positive region can lose any.
    """
    space, exact = reduct.space, replace(reduct.search, tolerance=0.0)
    enough = last_state(exact, search_forward(space, exact, False, world)).kept
    lost = losses_without(Finder(space, world), space.all_columns, enough, exact.positive_all)
    return dict(zip(enough, lost.rows.tolist(), strict=True))


def _other_reducts(reduct: Reduct, in_all: set[int], sought: int, world: World) -> Alternatives:
    """Bar each column of a known reduct in turn, and then each of the reduct that replaces it.

    Any other reduct lacks a column of the one in hand, so some sequence of bars leads to it.
    Fewer bars are tried first. `in_all` are columns that no reduct can lack.
    """
    # A classic search may have stopped short, and its completion is then the first alternative.
    is_short = reduct.search.surplus < 0
    known = [repair(reduct, world).search if is_short else reduct.search]
    first = 0 if is_short else 1
    pending: deque[tuple[frozenset[int], SearchState]] = deque()
    queued: set[frozenset[int]] = set()
    hopeless: list[frozenset[int]] = []

    def branch(barred: frozenset[int], found: SearchState) -> None:
        for column in without(found.kept, in_all):
            if (more := barred | {column}) not in queued:
                queued.add(more)
                pending.append((more, found))

    branch(frozenset(), known[0])
    tries_left = len(pending) + TRIES_PER_ALTERNATIVE * sought
    with progress("other reducts", sought) as advance:
        while pending and tries_left and len(known) - first < sought:
            (barred, parent), tries_left = pending.popleft(), tries_left - 1
            if any(fewer <= barred for fewer in hopeless):
                continue
            if found := next((one for one in known if barred.isdisjoint(one.kept)), None):
                branch(barred, found)
            elif found := _reduct_without(reduct.space, parent, barred, world):
                known.append(found)
                branch(barred, found)
                advance(1)
            else:
                hopeless.append(barred)
    columns = tuple(reduct.in_dataset(found.kept) for found in known[first:])
    return Alternatives(columns, sought, complete=not pending)


def _reduct_without(
    space: Space, parent: SearchState, barred: Collection[int], world: World
) -> SearchState | None:
    """Search on from the rest of a reduct's columns, unless every reduct has a barred one."""
    finder, kept = Finder(space, world), without(parent.kept, barred)
    positive = parent.positive.copy()
    positive[finder.in_conflict(kept, np.flatnonzero(positive))] = False
    among_boundary = Finder(space, world, np.flatnonzero(~positive))
    reachable = among_boundary.positive(without(space.all_columns, barred), positive)
    if np.count_nonzero(reachable) < parent.required:
        return None
    search = replace(parent, positive=positive, kept=tuple(kept), witnesses=())
    search = last_state(search, search_forward(space, search, False, world, barred))
    search = replace(search, forward=(), forward_positive=())
    return last_state(search, delete_columns(finder, search, {}))
