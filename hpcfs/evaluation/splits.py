"""Training and test rows, with everything fitted on the training rows alone."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from hpcfs.core.arrays import Array, Mask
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
from hpcfs.parallel.world import World
from hpcfs.text.preparing import back_to_counts, fit_preparation, prepare_like


class Split(NamedTuple):
    """This rank's blocks of two datasets with the same columns."""

    train: Dataset
    test: Dataset
    repeated: Mask
    """The test rows that repeat a row whose label was learnt from."""


Fold: TypeAlias = Callable[[], Split]
"""Makes a split when its turn comes, so that only one is in memory. Collective."""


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


def split_of(train: Dataset, test: Dataset, world: World) -> Split:
    """Pair training rows with test rows that have been prepared like them."""
    trained_on = np.sort(world.concatenate(prepared_digests(train.X)[train.target.labelled]))
    return Split(train, test, repeated(test, trained_on))


def split_off(raw: Dataset, aside: Mask, world: World) -> Split:
    """Fit TF-IDF on the rows that are not `aside`, and apply it to those that are."""
    train = fit_preparation(back_to_counts(raw.take(~aside)), world)
    return split_of(train, prepare_like(back_to_counts(raw.take(aside)), train.preparation), world)


def cross_validation(raw: Dataset, folds: int, seed: int, world: World) -> list[Fold]:
    """Return stratified folds of labelled rows, with each group's rows kept together."""
    _refuse_seen(raw, np.ones(raw.n_rows, bool), (), world, in_folds=True)
    numbers = fold_numbers(raw, folds, seed, world)
    return [partial(split_off, raw, numbers == fold, world) for fold in range(folds)]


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
