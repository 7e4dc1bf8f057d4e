"""Training and test rows, with everything fitted on the training rows alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from hpcfs.core.arrays import Array, Mask, stacked
from hpcfs.core.errors import InputError
from hpcfs.data.dataset import Dataset
from hpcfs.data.digests import EMPTY_DOCUMENT, prepared_digests
from hpcfs.data.folds import fold_numbers, held_out
from hpcfs.data.options import Splitting
from hpcfs.data.preparation import Preparation
from hpcfs.data.provenance import (
    Provenance,
    ProvenanceStep,
    equal_to_seen,
    find_leak,
    merged,
    unchecked_note,
    unrecorded,
)
from hpcfs.data.targets import Target
from hpcfs.parallel.world import World
from hpcfs.text.preparing import back_to_counts, fit_preparation, prepare_like

MOST_BYTES_REPLICATED = 32 << 20
"""Up to this size every rank gets all the rows, and works on whole folds alone."""


class Split(NamedTuple):
    """This rank's blocks of two datasets with the same columns. Test rows all have labels."""

    train: Dataset
    test: Dataset
    repeated: Mask
    """The test rows that repeat a row whose label was learnt from."""


class ScoredRows(NamedTuple):
    """The labelled rows of all ranks that are to be predicted."""

    truth: Target
    ids: Array
    """Their own, or else their positions."""
    units: Array
    """Equal for rows that are not independent: a group's, or one row in several folds."""

    @classmethod
    def of(cls, data: Dataset, world: World) -> Self:
        rows = data.target.labelled
        positions = world.concatenate(np.flatnonzero(rows) + world.offset(data.n_rows))
        ids, units = (
            positions if names is None else world.concatenate(names[rows])
            for names in (data.ids, data.groups)
        )
        return cls(data.target.joined(world.allgather(data.target.take(rows))), ids, units)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        truths, ids, units = zip(*parts, strict=True)
        return cls(truths[0].joined(truths), np.concatenate(ids), np.concatenate(units))

    def take(self, rows: Mask) -> Self:
        return type(self)(self.truth.take(rows), self.ids[rows], self.units[rows])


@dataclass(frozen=True)
class Fold:
    """A split that is made when it is called, so that only one is in memory."""

    make: Callable[[], Split]
    scored: ScoredRows
    """Its test rows."""
    world: World
    """The ranks that hold its rows, and make it together."""
    ratio: float
    """How many test rows it has for each training row."""

    def __call__(self) -> Split:
        return self.make()


@dataclass
class LeakError(InputError):
    """Rows that were to be scored as held out, and whose labels an earlier `step` has seen."""

    step: ProvenanceStep
    n_seen: int
    n_aside: int
    preparation: Preparation
    """That of the rows."""
    in_folds: bool

    def __str__(self) -> str:
        share = f"{self.n_seen:,} of the {self.n_aside:,} held-out rows"
        return f"{self.step.output} has seen the labels of {share}"


def rows_held_out(data: Dataset, options: Splitting, earlier: Provenance, world: World) -> Mask:
    """Mark the rows that `holdout` sets aside, unless they have been seen."""
    assert options.holdout
    aside = held_out(data, options.holdout, options.seed, world)
    _refuse_seen(data, aside, earlier, world, in_folds=False)
    return aside


def held_in(data: Dataset, options: Splitting, earlier: Provenance, world: World) -> Dataset:
    """Leave out the rows that `holdout` sets aside, if it is given."""
    if not options.holdout:
        return data
    aside = rows_held_out(data, options, earlier, world)
    note = f"Rows held out: {world.total(int(aside.sum())):,}."
    unchecked = unchecked_note(unrecorded(merged(data.preparation.provenance, earlier)))
    return data.numbered(world).take(~aside).with_notes(note, *unchecked)


def split_of(train: Dataset, test: Dataset, world: World, earlier: Provenance = ()) -> Split:
    """Pair training rows with test rows that have been prepared like them."""
    trained_on = np.sort(world.concatenate(prepared_digests(train.X)[train.target.labelled]))
    test = test.take(test.target.labelled)
    return Split(train, test, repeated(test, trained_on, earlier))


def split_off(raw: Dataset, aside: Mask, world: World, earlier: Provenance = ()) -> Split:
    """Fit TF-IDF on the rows that are not `aside`, and apply it to those that are."""
    train = fit_preparation(back_to_counts(raw.take(~aside)), world)
    test = prepare_like(back_to_counts(raw.take(aside)), train.preparation)
    return split_of(train, test, world, earlier)


def fold_of_test(train: Dataset, test: Dataset, earlier: Provenance, world: World) -> Fold:
    """Score a test set whose labels are numbered as those of training."""
    scored = ScoredRows.of(test, world)
    ratio = scored.truth.n_rows / world.total(train.n_rows)
    return Fold(partial(split_of, train, test, world, earlier), scored, world, ratio)


def fold_held_out(raw: Dataset, options: Splitting, earlier: Provenance, world: World) -> Fold:
    """Score the share that `holdout` sets aside."""
    aside = rows_held_out(raw, options, earlier, world)
    scored = ScoredRows.of(raw, world).take(world.concatenate(aside[raw.target.labelled]))
    ratio = scored.truth.n_rows / world.total(int(raw.target.labelled[~aside].sum()))
    return Fold(partial(split_off, raw, aside, world, earlier), scored, world, ratio)


def cross_validation(
    raw: Dataset, folds: int, seed: int, world: World, repeats: int = 1, earlier: Provenance = ()
) -> list[Fold]:
    """Return stratified folds of labelled rows, with each group's rows kept together.

    Each of the `repeats` cuts the rows anew, by the next seed.
    """
    _refuse_seen(raw, np.ones(raw.n_rows, bool), earlier, world, in_folds=True)
    everyone, made = ScoredRows.of(raw, world), []
    for repeat in range(repeats):
        numbers = fold_numbers(raw, folds, seed + repeat, world)
        all_numbers = world.concatenate(numbers)
        for fold in range(folds):
            make = partial(split_off, raw, numbers == fold, world, earlier)
            made.append(Fold(make, everyone.take(all_numbers == fold), world, 1 / (folds - 1)))
    return made


def whole_if_small(data: Dataset, n_tasks: int, world: World) -> tuple[Dataset, World]:
    """Give each rank all the rows and a world of its own, if they fit and it would have a task."""
    if not 1 < world.size <= n_tasks or world.total(data.n_bytes) > MOST_BYTES_REPLICATED:
        return data, world
    return replicated(data, world), World()


def replicated(data: Dataset, world: World) -> Dataset:
    """Return the rows of all ranks."""

    def whole(block: Any) -> Any:
        return None if block is None else stacked(world.allgather(block))

    target = data.target.joined(world.allgather(data.target))
    rows = {name: whole(getattr(data, name)) for name in ("X", "ids", "groups", "digests")}
    return replace(data, target=target, **rows)


def repeated(test: Dataset, trained_on: Array, earlier: Provenance = ()) -> Mask:
    """Mark the rows that a classifier or an earlier step has seen, or has seen a twin of.

    `trained_on` is the sorted `prepared_digests` of the classifier's rows. A document with no known
    term repeats nothing.
    """
    digests = prepared_digests(test.X)
    found = trained_on.take(np.searchsorted(trained_on, digests), mode="clip") == digests
    if provenance := (*test.preparation.provenance, *earlier):
        found |= equal_to_seen(provenance, test.digests)
    return found & (digests != EMPTY_DOCUMENT)


def _refuse_seen(
    data: Dataset, aside: Mask, earlier: Provenance, world: World, in_folds: bool
) -> None:
    if leak := find_leak(merged(data.preparation.provenance, earlier), data.digests, aside, world):
        raise LeakError(*leak, world.total(int(aside.sum())), data.preparation, in_folds)
