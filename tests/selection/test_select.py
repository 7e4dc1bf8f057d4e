"""What holds for every criterion."""

import gc
import weakref
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from hpcfs.core.arrays import strings
from hpcfs.core.errors import InputError
from hpcfs.data.options import IncludeExclude
from hpcfs.io.loading import included_and_excluded
from hpcfs.parallel.world import World
from hpcfs.selection.criteria import Scoring
from hpcfs.selection.select import selection_states, task_of
from tests.selection.samples import CRITERIA, assert_same, dense, mixed, select, table, text
from tests.support import block_of, dataset_of

every_criterion = pytest.mark.parametrize("criterion", CRITERIA)
both_kinds = pytest.mark.parametrize("store", [sparse.csr_array, np.asarray])
UNIT_FREE = [criterion for criterion in CRITERIA if criterion not in ("df", "tf", "chi2")]


@every_criterion
@both_kinds
def test_constants_and_copies_are_never_chosen(criterion, store):
    dataset = text(columns=4)
    X, rows = dense(dataset), dataset.n_rows
    padded = np.column_stack([np.zeros(rows), X, np.full(rows, 0.1), X[:, 2], X[:, 0]])
    found = select(dataset_of(store(padded), dataset.classes.y), 8, criterion)
    assert sorted(found.columns) == [1, 2, 3, 4]
    assert found.stop_reason == "exhausted"
    assert np.isfinite(found.scores).all()


@every_criterion
@both_kinds
def test_nothing_usable_gives_an_empty_selection(criterion, store):
    found = select(dataset_of(store(np.tile([0.0, 2.0], (4, 1))), [0, 0, 1, 1]), 2, criterion)
    assert (found.columns.tolist(), found.stop_reason) == ([], "exhausted")


@pytest.mark.parametrize("criterion", [*UNIT_FREE, "chi2"])
@both_kinds
def test_a_column_that_equals_the_label_is_first(criterion, store):
    dataset = text(classes=2)
    X = np.column_stack([dataset.classes.y, dense(dataset)])[:, :: 1 if criterion == "pmi" else -1]
    found = select(dataset_of(store(X), dataset.classes.y), 3, criterion)
    assert X[:, found.columns[0]].tolist() == dataset.classes.y.tolist()
    assert np.isfinite(found.scores).all()


@every_criterion
@both_kinds
@pytest.mark.parametrize("y", [[0, 1], [0, 0, 0, 1]])
def test_two_rows_or_a_class_of_one(criterion, store, y):
    X = np.random.default_rng(0).random((len(y), 3))
    found = select(dataset_of(store(X), y), 3, criterion)
    assert sorted(found.columns) == [0, 1, 2]
    assert np.isfinite(found.scores).all()


@every_criterion
def test_ties_go_to_the_lowest_column(criterion):
    X = sparse.csr_array(np.eye(6)[:, ::-1] / 3)
    assert select(dataset_of(X, np.arange(6)), 6, criterion).columns.tolist() == list(range(6))


@pytest.mark.parametrize("criterion", UNIT_FREE)
def test_shifting_or_rescaling_a_tables_columns_changes_nothing(criterion):
    y = table().classes.y
    X = (np.random.default_rng(0).integers(0, 4, (60, 6)) + np.outer(y, [0, 1, 2, 0, 1, 1])) % 7
    moved = X * [1, 1e-12, 1, 1e-12, 1, 1] + [1e9, 0, 1e9, 0, -1e9, 0]
    expected, found = (select(dataset_of(A, y), 6, criterion, bins=7) for A in (X, moved))
    assert found.columns.tolist() == expected.columns.tolist()


@every_criterion
@pytest.mark.parametrize("make", [text, table])
def test_a_feature_points_to_the_class_with_its_highest_mean(criterion, make):
    dataset = make()
    found = select(dataset, 7, criterion)
    means = np.array([dense(dataset)[dataset.classes.y == c].mean(axis=0) for c in range(3)])
    assert (
        found.points_to.tolist() == dataset.classes.names[means.argmax(0)[found.columns]].tolist()
    )


@pytest.mark.parametrize("criterion", UNIT_FREE)
def test_a_categorical_column_is_chosen_once_for_its_telling_value(criterion):
    y = np.repeat([0, 1, 2], 12)
    colour = np.where(y == 1, 2, np.arange(36) % 2)
    found = select(dataset_of(colour[:, None], y, {0: strings("rgb")}), 3, criterion)
    assert (found.columns.tolist(), found.categories.tolist()) == ([0], [2])
    assert found.points_to.tolist() == ["1"]


@every_criterion
@pytest.mark.parametrize("make", [text, mixed])
def test_included_features_come_first_and_excluded_ones_never(criterion, make):
    dataset = make()
    found = select(dataset, 99, criterion, include=[4, 1], exclude=[0, 5])
    assert found.columns[:2].tolist() == [4, 1]
    assert sorted(found.columns) == sorted(set(range(dataset.n_features)) - {0, 5})
    assert found.votes[:3].tolist() == [0, 0, 1]


@every_criterion
@both_kinds
def test_naming_decides_which_copy_stays_and_can_force_a_constant(criterion, store):
    dataset = text(columns=2)
    X = np.column_stack([dense(dataset)[:, [0, 0, 1, 1]], np.zeros(60)])
    found = select(
        dataset_of(store(X), dataset.classes.y), 5, criterion, include=[4, 1], exclude=[2]
    )
    assert found.columns.tolist() == [4, 1, 3]
    assert np.isfinite(found.scores).all()


def test_contradictory_naming_is_refused():
    with pytest.raises(InputError, match="'f2' is named by both"):
        named = IncludeExclude(include=("f2",), exclude=("F2",))
        included_and_excluded(named, text().preparation, World())
    with pytest.raises(InputError, match="raise `k=`"):
        select(text(), 1, include=[2, 3])


@every_criterion
@pytest.mark.parametrize(("dataset", "k"), [(text(columns=60), 40), (mixed(), 7)])
def test_the_loop_resumes_from_any_state(criterion, dataset, k):
    def states(k, start=None):
        scoring, world = Scoring(subsets=2), World()
        return list(
            selection_states(
                dataset,
                task_of(dataset, criterion, k, scoring, world, include=[3, 1], start=start),
                world,
            )
        )

    whole = states(k)
    assert {state.stop_reason for state in whole[:-1]} <= {"unfinished"}
    if criterion in ("renyi", "mrmr", "jmi", "cmim"):
        assert [len(state.columns) for state in whole[:-1]] == list(range(1, len(whole)))
    count = len(whole[-1].columns)
    for done in (1, count // 2, count - 1):
        rest = states(k, whole[-1].first(done))
        assert len(rest[0].columns) > done
        assert_same(rest[-1], whole[-1])
    assert_same(states(3, whole[-1])[-1], states(3)[-1])


def assert_resumes_without_replay(dataset, criterion, scoring, first_world, second_world):
    def run(world, start=None):
        block = block_of(dataset, world)
        return selection_states(
            block, task_of(block, criterion, 40, scoring, world, include=[3], start=start), world
        )

    states = run(first_world)
    saved = [states.resumable(state) for state in states]
    for start in saved[:-1:5]:
        assert start.resume_state is not None
        assert_same(list(run(second_world, start))[-1], saved[-1])
    # Were the rounds replayed, other running figures would make no difference.
    misled = replace(saved[2], resume_state=saved[2].resume_state + 1)
    assert list(run(second_world, misled))[-1].scores[3] != saved[-1].scores[3]


RESUMABLE = [
    ("renyi", Scoring(subsets=2)),
    ("renyi", Scoring(subsets=1, pooling=0.5)),
    *((criterion, Scoring()) for criterion in ("mrmr", "jmi", "cmim")),
]


@pytest.mark.parametrize(("criterion", "scoring"), RESUMABLE)
@pytest.mark.parametrize("dataset", [text(columns=50), mixed()])
def test_a_checkpoint_carries_on_without_replaying(dataset, criterion, scoring):
    assert_resumes_without_replay(dataset, criterion, scoring, World(), World())


@pytest.mark.mpi
@pytest.mark.parametrize(("criterion", "scoring"), RESUMABLE)
def test_a_checkpoint_carries_on_on_other_ranks(world, criterion, scoring):
    assert_resumes_without_replay(text(columns=50), criterion, scoring, world, World())
    assert_resumes_without_replay(text(columns=50), criterion, scoring, World(), world)


def test_the_rounds_keep_no_hold_on_the_row_block():
    dataset = text()
    values = dataset.X.data
    block = weakref.ref(values if values.base is None else values.base)
    states = selection_states(dataset, task_of(dataset, "renyi", 3, Scoring(), World()), World())
    del dataset, values
    gc.collect()
    assert block() is None
    assert len(list(states)) == 3


@pytest.mark.mpi
@every_criterion
@pytest.mark.parametrize("dataset", [text(columns=50), mixed(), text(rows=2, columns=1, density=1)])
def test_ranks_agree_with_one(world, criterion, dataset):
    found = select(block_of(dataset, world), 20, criterion, world=world)
    assert_same(found, select(dataset, 20, criterion))


@pytest.mark.mpi
@pytest.mark.parametrize("subsets", [2, 3, 4, 7])
@pytest.mark.parametrize("pooling", [0.0, 1.0])
def test_any_subsets_on_any_ranks(world, subsets, pooling):
    dataset = text(rows=150, columns=200, density=0.05)
    options = {"subsets": subsets, "pooling": pooling, "include": [199], "exclude": [0]}
    found, expected = (
        select(data, 40, world=ranks, **options)
        for data, ranks in ((block_of(dataset, world), world), (dataset, World()))
    )
    assert_same(found, expected)
    assert found.scores.tolist() == expected.scores.tolist()


@pytest.mark.mpi
@every_criterion
def test_all_rows_on_the_last_rank_with_ties_across_slices(world, criterion):
    dataset = dataset_of(sparse.csr_array(np.eye(9)), np.arange(9))
    mine = dataset.take(np.full(9, world.rank == world.size - 1))
    assert select(mine, 9, criterion, world=world).columns.tolist() == list(range(9))
