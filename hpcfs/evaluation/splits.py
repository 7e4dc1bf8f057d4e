"""Training and test rows, with everything fitted on the training rows alone."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeAlias

from hpcfs.arrays import Mask
from hpcfs.data.dataset import Dataset
from hpcfs.data.folds import fold_numbers
from hpcfs.data.preparing import fit_preparation, prepare_like
from hpcfs.parallel.world import World


class Split(NamedTuple):
    """This rank's blocks of two datasets with the same columns."""

    train: Dataset
    test: Dataset


Fold: TypeAlias = Callable[[], Split]
"""Makes a split when its turn comes, so that only one is in memory. Collective."""


def split_off(raw: Dataset, aside: Mask, world: World) -> Split:
    """Fit TF-IDF on the rows that are not `aside`, and apply it to those that are."""
    train = fit_preparation(raw.take(~aside), world)
    return Split(train, prepare_like(raw.take(aside), train.preparation))


def cross_validation(raw: Dataset, folds: int, seed: int, world: World) -> list[Fold]:
    """Return stratified folds of labelled rows, with each group's rows kept together."""
    numbers = fold_numbers(raw, folds, seed, world)
    return [partial(split_off, raw, numbers == fold, world) for fold in range(folds)]
