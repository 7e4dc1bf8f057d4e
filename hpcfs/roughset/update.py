"""Changing a reduct's table, and making the reduct true again.

`add_rows`, `remove_rows` and `add_columns` bring the positive regions and witnesses up to date
and leave the columns alone. After any number of them, `repair` settles the columns once, so a
reduct that suits the final table is never changed on the way.
"""

from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from typing import NamedTuple

import numpy as np

from hpcfs.core.arrays import Ints, Mask, Strings, strings
from hpcfs.parallel.world import World
from hpcfs.roughset.deletion import delete_columns, without
from hpcfs.roughset.finder import NO_ROW, Finder, dealt
from hpcfs.roughset.result import UNPROVEN, Reduct
from hpcfs.roughset.search import last_state, search_forward
from hpcfs.roughset.space import Scale
from hpcfs.roughset.walk import EARLIER_FRIEND, EARLIEST_FOE

MEANINGS = {
    "1": "no foe under the reduct",
    "2.1": "only foes, none of them positive",
    "2.2.1": "only foes; the positive ones are no foes under all columns",
    "2.2.2.1": "only foes; the positive ones are all foes under all columns",
    "2.2.2.2": "only foes; some of the positive ones are foes under all columns",
    "3.1": "friends and foes; no foe under all columns",
    "3.2.1": "friends and foes; only foes under all columns, and the same positive ones",
    "3.2.2": "friends and foes; only foes under all columns, and fewer positive ones",
    "3.3.1": "friends and foes, under all columns too, and the same positive foes",
    "3.3.2": "friends and foes, under all columns too, but fewer positive foes",
}
"""The paper's cases for a new row, which count only the foes and friends that came before it."""


class Surroundings(NamedTuple):
    """What each new row finds among the rows before it, under one set of columns."""

    earlier_foe: Mask
    earlier_friend: Mask
    """Only needed where there is a foe."""
    positive_foes: Ints
    """How many of its foes were positive under the reduct: the paper's M, or N."""


def name_cases(reduct: Surroundings, full: Surroundings) -> Strings:
    """Return each row's case, from its surroundings under the reduct and under all columns."""
    M, N = reduct.positive_foes, full.positive_foes
    # A row meets the first case whose condition holds.
    conditions = {
        "1": ~reduct.earlier_foe,
        "2.1": ~reduct.earlier_friend & (M == 0),
        "2.2.1": ~reduct.earlier_friend & (N == 0),
        "2.2.2.1": ~reduct.earlier_friend & (M == N),
        "2.2.2.2": ~reduct.earlier_friend,
        "3.1": ~full.earlier_foe,
        "3.2.1": ~full.earlier_friend & (M == N),
        "3.2.2": ~full.earlier_friend,
        "3.3.1": M == N,
        "3.3.2": M != N,
    }
    return strings(conditions)[np.argmax(list(conditions.values()), axis=0)]


_FOES_LISTED = 32


def add_rows(reduct: Reduct, cells: Ints, y: Ints, world: World) -> tuple[Reduct, Strings]:
    """Append rows, which every rank has in full. Also return the case that each one meets."""
    space, search, n_old = reduct.space, reduct.search, len(reduct.space.y)

    def joined(rows: slice) -> Ints:
        new_rows = slice(max(rows.start - n_old, 0), max(rows.stop - n_old, 0))
        return np.concatenate([reduct.space.cells[rows], cells[new_rows]])

    space = space.with_rows(_replicated(n_old + len(y), joined, world), np.append(space.y, y))
    finder, unknown = Finder(space, world), np.ones(len(y), bool)
    positive = np.append(search.positive, unknown)
    positive_all = np.append(search.positive_all, unknown)

    # A foe under all columns is a foe under the reduct, so no other row can stop being positive.
    touched = _touched(finder, search.kept, n_old)
    foe = _earliest_foes(finder, search.kept, touched[positive[touched]])
    foe_all = _earliest_foes(finder, space.all_columns, touched[positive_all[touched]])
    positive &= foe == NO_ROW
    positive_all &= foe_all == NO_ROW

    # A row is positive until its earliest foe arrives, and is counted by that foe alone.
    lost = touched[foe[touched] > touched]
    lost_all = lost[foe_all[lost] == foe[lost]]
    cases = name_cases(
        _surroundings(finder, search.kept, foe, lost, n_old),
        _surroundings(finder, space.all_columns, foe_all, lost_all, n_old),
    )
    witnesses = tuple(
        row if row != UNPROVEN and positive_all[row] else UNPROVEN for row in search.witnesses
    )
    search = replace(search, positive=positive, positive_all=positive_all, witnesses=witnesses)
    return Reduct(space, search), cases


def remove_rows(reduct: Reduct, gone: Mask, world: World) -> Reduct:
    """Remove some rows, which can only make others positive."""
    space, search, left = reduct.space, reduct.search, ~gone
    cells = _replicated(len(left), lambda rows: reduct.space.cells[rows][left[rows]], world)
    space = replace(space, cells=cells, y=space.y[left])
    positive, positive_all = search.positive[left], search.positive_all[left]
    among_boundary = Finder(space, world, np.flatnonzero(~positive))
    positive = among_boundary.positive(search.kept, positive)
    positive_all = among_boundary.positive(space.all_columns, positive | positive_all)

    renumbered = np.append(np.where(gone, UNPROVEN, np.cumsum(left) - 1), UNPROVEN)
    witnesses = renumbered[list(search.witnesses)].tolist()
    witnesses = _still_good(Finder(space, world), search.kept, witnesses)
    search = replace(search, positive=positive, positive_all=positive_all, witnesses=witnesses)
    return Reduct(space, search)


def add_columns(reduct: Reduct, cells: Ints, scale: Scale, world: World) -> Reduct:
    """Append columns, which every rank has in full, with their own scale."""
    space, search = reduct.space, reduct.search
    parts = (np.append(getattr(space.scale, f.name), getattr(scale, f.name)) for f in fields(Scale))
    both = space.cells, cells
    wider = _replicated(len(cells), lambda rows: np.hstack([part[rows] for part in both]), world)
    space = replace(space, cells=wider, scale=Scale(*parts))
    among_boundary = Finder(space, world, np.flatnonzero(~search.positive_all))
    positive_all = among_boundary.positive(space.all_columns, search.positive_all)
    return Reduct(space, replace(search, positive_all=positive_all))


def repair(reduct: Reduct, world: World) -> Reduct:
    """Go on searching from the old columns if they fall short, and delete any that are spare."""
    space, old = reduct.space, reduct.search
    search = last_state(old, search_forward(space, old, False, world))
    finder, witnesses = Finder(space, world), old.witnesses
    if search.kept != old.kept:
        witnesses = _still_good(finder, search.kept, witnesses)
    proofs = {c: row for c, row in zip(old.kept, witnesses, strict=True) if row != UNPROVEN}
    search = replace(search, forward=(), forward_positive=(), losses=(), witnesses=witnesses)
    if len(proofs) < len(search.kept):
        search = last_state(search, delete_columns(finder, replace(search, witnesses=()), proofs))
    return Reduct(space, search)


def _replicated(n_rows: int, cells_of: Callable[[slice], Ints], world: World) -> Ints:
    """Make a table that the ranks of a node share, each rank supplying one block of its rows."""
    return world.replicate(cells_of(world.block(n_rows)))


def _touched(finder: Finder, columns: Sequence[int], n_old: int) -> Ints:
    """Return rows that include every new row that has a foe, and all those foes."""
    world, n_rows = finder.world, len(finder.space.y)
    new = np.arange(n_old, n_rows)
    finder.rebuild_if_worthwhile(columns, len(new))
    mine, most = new[dealt(world)], max(_FOES_LISTED, n_rows // max(len(new), 1))
    foes = finder.collect(columns, mine, most)
    if world.total(int((foes.size == most).sum())):
        return np.arange(n_rows)
    longest = foes.size.max(initial=0)
    listed = foes.rows[:, :longest][np.arange(longest) < foes.size[:, np.newaxis]]
    return np.unique(world.concatenate(np.append(listed, mine[foes.size > 0])))


def _earliest_foes(finder: Finder, columns: Sequence[int], rows: Ints) -> Ints:
    """Return, for all rows, what `EARLIEST_FOE` finds for `rows`, and `NO_ROW` for the others."""
    foes = np.full(len(finder.space.y), NO_ROW, np.int32)
    foes[rows] = finder.find(columns, rows, EARLIEST_FOE)
    return foes


def _surroundings(
    finder: Finder, columns: Sequence[int], foe: Ints, lost: Ints, n_old: int
) -> Surroundings:
    new = np.arange(n_old, len(foe))
    earlier_foe = (foe[n_old:] != NO_ROW) & (foe[n_old:] < new)
    earlier_friend = earlier_foe.copy()
    earlier_friend[earlier_foe] = finder.find(columns, new[earlier_foe], EARLIER_FRIEND) != NO_ROW
    positive_foes = np.bincount(foe[lost] - n_old, minlength=len(new))
    return Surroundings(earlier_foe, earlier_friend, positive_foes)


def _still_good(finder: Finder, kept: Sequence[int], witnesses: Sequence[int]) -> tuple[int, ...]:
    """Keep the witnesses, of the first columns, that still have a foe without their column."""
    good = np.full(len(witnesses), UNPROVEN)
    for place in range(len(witnesses))[dealt(finder.world)]:
        row, others = witnesses[place], without(kept, [kept[place]])
        if row != UNPROVEN and finder.collect(others, np.array([row]), 1).size[0]:
            good[place] = row
    return tuple(finder.world.reduce(good, "max").tolist())
