"""Folds and held-out shares of numbers and of sets."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array

from hpcfs.core.arrays import strings
from hpcfs.data.folds import fold_numbers, held_out, sample
from hpcfs.data.label_sets import LabelSets
from hpcfs.data.number_target import NumberTarget
from hpcfs.parallel.world import World
from tests.support import block_of, dataset_of

ROWS = 300


def with_target(target):
    return replace(dataset_of(np.zeros((target.n_rows, 1)), [0] * target.n_rows), target=target)


def sets():
    """Eighty labels, from one in a third of the rows to some in a single row."""
    marks = np.random.default_rng(0).random((ROWS, 80)) < 0.35 / np.arange(1, 81)
    return with_target(LabelSets(csr_array(marks), strings(range(80))))


def numbers():
    y = np.sort(np.random.default_rng(0).lognormal(size=ROWS))
    return with_target(NumberTarget(np.where(np.arange(ROWS) % 30, y, np.nan)))


def grouped(dataset):
    return replace(dataset, groups=strings(np.random.default_rng(1).integers(0, 90, ROWS)))


def test_folds_spread_every_label_however_rare():
    dataset = sets()
    folds, marks = fold_numbers(dataset, 5, 0, World()), dataset.target.y.toarray()
    counts = np.array([marks[folds == fold].sum(axis=0) for fold in range(5)])
    assert np.bincount(folds).tolist() == [60] * 5
    assert np.abs(counts - marks.sum(axis=0) / 5)[:, 5:].max() < 2
    assert ((counts > 0).sum(axis=0) >= np.minimum(marks.sum(axis=0), 5) - 1).all()
    assert (folds != fold_numbers(dataset, 5, 1, World())).any()


@pytest.mark.parametrize("share", [0.05, 0.2, 0.4])
def test_a_share_has_its_size_though_every_label_is_tiny_and_keeps_each_a_row(share):
    pairs = LabelSets.of([[str(row // 2)] for row in range(ROWS)], World())
    aside = held_out(with_target(pairs), share, 0, World())
    assert aside.sum() == round(share * ROWS)
    assert pairs.take(~aside).sizes(World()).all()


def test_each_range_of_numbers_gives_its_share_and_unlabelled_rows_none():
    dataset = numbers()
    aside, labelled = held_out(dataset, 0.25, 0, World()), dataset.target.labelled
    assert abs(aside.sum() - 0.25 * labelled.sum()) <= 0.5 and not aside[~labelled].any()
    assert np.ptp(aside[labelled].reshape(5, -1).sum(axis=1)) <= 2
    assert sample(dataset.take(labelled), 0.1, 0, World()).n_rows == 29


@pytest.mark.parametrize("make", [sets, numbers])
def test_groups_stay_whole_in_parts_of_the_right_size(make):
    dataset = grouped(make())
    folds, aside = fold_numbers(dataset, 4, 0, World()), held_out(dataset, 0.2, 0, World())
    rows = dataset.target.labelled
    for parts in (folds, aside):
        assert len({*zip(dataset.groups[rows], parts[rows], strict=True)}) == len(
            {*dataset.groups[rows]}
        )
    assert np.ptp(np.bincount(folds[rows])) <= 3 and abs(aside[rows].mean() - 0.2) < 0.01


@pytest.mark.mpi
def test_the_ranks_change_no_split(world):
    for whole in (sets(), numbers(), grouped(sets()), grouped(numbers())):
        block = block_of(whole, world)
        for split, size in ((fold_numbers, 4), (held_out, 0.3)):
            found = world.concatenate(split(block, size, 7, world))
            assert found.tolist() == split(whole, size, 7, World()).tolist()
        strata = world.concatenate(block.target.strata(world))
        assert strata.tolist() == whole.target.strata(World()).tolist()
