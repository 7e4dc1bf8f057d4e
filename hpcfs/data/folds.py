"""Stratified splits of the rows, which depend on the seed and never on the ranks."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array, hstack, vstack

from hpcfs.core.arrays import Floats, Ints, Mask, order_by_class
from hpcfs.core.errors import InputError
from hpcfs.data.dataset import Dataset
from hpcfs.data.spreading import balance_groups, spread_rows
from hpcfs.data.targets import UNLABELLED
from hpcfs.parallel.world import World

_SIZE_BEFORE_STRATA = 30


def held_out(dataset: Dataset, share: float, seed: int, world: World) -> Mask:
    """Mark about `share` of each class, label or range of numbers in this block.

    Every class is left a row, and without groups so is every label.
    """
    y, groups, mine = _all_labels(dataset, world)
    shares = np.array([1 - share, share])
    if (marks := dataset.target.marks(world)) is not None:
        marked = _spread(marks, groups, shares, seed, world, keeps_one=True) == 1
    elif groups is None:
        place, size = _shuffle_within_classes(y, seed)
        marked = place < np.minimum(np.rint(share * size), size - 1)
    else:
        marked = _balance_classes(y, groups, shares, seed) == 1
        # A class that is wholly marked gets its smallest group back.
        while len(lost := np.setdiff1d(y[y != UNLABELLED], y[~marked])):
            own = np.unique(groups[y == lost[0]])
            marked[groups == own[np.bincount(groups)[own].argmin()]] = False
    marked &= y != UNLABELLED
    if not marked.any():
        raise InputError(f"a share of {share:g} of each class holds no labelled row")
    return marked[mine]


def fold_numbers(dataset: Dataset, folds: int, seed: int, world: World) -> Ints:
    """Return the fold of each row in this block."""
    y, groups, mine = _all_labels(dataset, world)
    shares = np.full(folds, 1 / folds)
    if groups is None and len(y) < folds:
        raise InputError(f"{len(y)} rows cannot fill {folds} folds; lower `folds=`")
    if (marks := dataset.target.marks(world)) is not None:
        return _spread(marks, groups, shares, seed, world)[mine]
    if groups is not None:
        return _balance_classes(y, groups, shares, seed)[mine]
    place, _ = _shuffle_within_classes(y, seed)
    earlier_classes = np.searchsorted(np.sort(y), y)
    return ((earlier_classes + place) % folds)[mine]


def deal_by_class(y: Ints, parts: int) -> Ints:
    """Return each row's part: sort the rows by class, and deal them out in turn."""
    part = np.empty(len(y), np.int32)
    part[order_by_class(y)] = np.arange(len(y), dtype=np.int32) % parts
    return part


def sample(dataset: Dataset, share: float, seed: int, world: World) -> Dataset:
    """Keep a share of each class, and at least one row of it, under the ids that they had."""
    try:
        # Unlike those held out, the other rows always include one of every class.
        left_out = held_out(replace(dataset, groups=None), 1 - share, seed, world)
    except InputError:
        raise InputError(f"`sample={share:g}` leaves out none of so few rows; drop it") from None
    n_rows, n_left_out = world.total(len(left_out)), world.total(int(left_out.sum()))
    note = f"Sampled {n_rows - n_left_out:,} of {n_rows:,} rows; all that follows is about those."
    return dataset.numbered(world).take(~left_out).with_notes(note)


def _all_labels(dataset: Dataset, world: World) -> tuple[Ints, Ints | None, slice]:
    """Return every rank's strata and group numbers, and where this block lies in them."""
    groups = None
    if dataset.groups is not None:
        groups = np.unique(world.concatenate(dataset.groups), return_inverse=True)[1]
    strata = world.concatenate(dataset.target.strata(world))
    return strata, groups, world.own_rows(dataset.n_rows)


def _shuffle_within_classes(y: Ints, seed: int) -> tuple[Ints, Ints]:
    """Return each row's place in a random order of its class, and its class's size."""
    order = np.lexsort((np.random.default_rng(seed).random(len(y)), y))
    start, stop = (np.searchsorted(y[order], y, side) for side in ("left", "right"))
    return np.argsort(order) - start, stop - start


def _spread(
    own: csr_array,
    groups: Ints | None,
    shares: Floats,
    seed: int,
    world: World,
    keeps_one: bool = False,
) -> Ints:
    """Return the part of every rank's rows, given this one's `Target.marks`."""
    marks = vstack(world.allgather(own), "csr")
    if groups is None:
        return spread_rows(marks.tocsc(), shares, seed, keeps_one)
    # One more stratum holds every labelled row, and outweighs the rest to keep the parts' sizes.
    rows, strata = hstack([marks, csr_array(np.diff(marks.indptr)[:, np.newaxis])]).nonzero()
    weight = 1 / np.maximum(np.bincount(strata, minlength=marks.shape[1] + 1), 1)
    weight[-1] *= np.sqrt(_SIZE_BEFORE_STRATA * marks.shape[1])
    return balance_groups(groups, rows, strata, weight, shares, seed)


def _balance_classes(y: Ints, groups: Ints, shares: Floats, seed: int) -> Ints:
    classes = y - UNLABELLED
    weight = 1 / np.maximum(np.bincount(classes), 1)
    return balance_groups(groups, np.arange(len(y)), classes, weight, shares, seed)
