"""Training and test rows, with everything fitted on the training rows alone."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from hpcfs.arrays import Mask
from hpcfs.data.dataset import UNLABELLED, Dataset
from hpcfs.data.folds import fold_numbers
from hpcfs.data.preparing import fit_preparation, prepare_like, unfitted
from hpcfs.evaluation.repeats import repeated, row_digests
from hpcfs.parallel.world import World


class Split(NamedTuple):
    """This rank's blocks of two datasets with the same columns."""

    train: Dataset
    test: Dataset
    repeated: Mask
    """The test rows that repeat a row whose label was learnt from."""


Fold: TypeAlias = Callable[[], Split]
"""Makes a split when its turn comes, so that only one is in memory. Collective."""


def split_of(train: Dataset, test: Dataset, world: World) -> Split:
    """Pair training rows with test rows that have been prepared like them."""
    trained_on = np.sort(world.concatenate(row_digests(train.X)[train.y != UNLABELLED]))
    return Split(train, test, repeated(test, trained_on))


def split_off(raw: Dataset, aside: Mask, world: World) -> Split:
    """Fit TF-IDF on the rows that are not `aside`, and apply it to those that are."""
    train = fit_preparation(unfitted(raw.take(~aside)), world)
    return split_of(train, prepare_like(unfitted(raw.take(aside)), train.preparation), world)


def cross_validation(raw: Dataset, folds: int, seed: int, world: World) -> list[Fold]:
    """Return stratified folds of labelled rows, with each group's rows kept together."""
    numbers = fold_numbers(raw, folds, seed, world)
    return [partial(split_off, raw, numbers == fold, world) for fold in range(folds)]
