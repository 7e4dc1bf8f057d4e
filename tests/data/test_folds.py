from dataclasses import replace

import numpy as np
import pytest

from hpcfs.core.arrays import strings
from hpcfs.data.folds import fold_numbers, held_out
from hpcfs.parallel.world import World
from tests.support import block_of, dataset_of

SORTED = dataset_of(np.zeros((121, 1)), [0] * 80 + [1] * 40 + [2])
GROUPED = replace(SORTED, groups=strings(np.arange(121) // 4))


def test_share_is_stratified_and_leaves_each_class_a_row():
    assert np.bincount(SORTED.classes.y[held_out(SORTED, 0.75, 0, World())]).tolist() == [60, 30]


def test_seed_decides_the_share():
    first, again, other = (held_out(SORTED, 0.25, seed, World()) for seed in (0, 0, 1))
    assert (first == again).all() and (first != other).any()


@pytest.mark.parametrize("dataset", [SORTED, GROUPED])
def test_folds_of_sorted_rows_are_stratified(dataset):
    fold = fold_numbers(dataset, 5, 0, World())
    for number in range(5):
        assert np.bincount(dataset.classes.y[fold == number])[:2].tolist() == [16, 8]


def test_groups_stay_together():
    aside = held_out(GROUPED, 0.2, 0, World())
    assert np.bincount(GROUPED.classes.y[aside]).tolist() == [16, 8]
    for part in (aside, fold_numbers(GROUPED, 4, 0, World())):
        assert all(len(set(part[GROUPED.groups == group])) == 1 for group in GROUPED.groups)


@pytest.mark.mpi
@pytest.mark.parametrize("dataset", [SORTED, GROUPED])
def test_splits_do_not_depend_on_the_ranks(world, dataset):
    block, rows = block_of(dataset, world), world.block(121)
    assert (held_out(block, 0.3, 1, world) == held_out(dataset, 0.3, 1, World())[rows]).all()
    assert (fold_numbers(block, 3, 1, world) == fold_numbers(dataset, 3, 1, World())[rows]).all()


@pytest.mark.parametrize("seed", range(5))
def test_a_class_that_is_one_group_is_left_for_training(seed):
    y = np.repeat([0, 1, 2], [40, 40, 4])
    dataset = replace(dataset_of(np.zeros((84, 1)), y), groups=strings(np.arange(84) // 4))
    aside = held_out(dataset, 0.6, seed, World())
    assert np.bincount(y[~aside]).tolist() == [16, 16, 4]
