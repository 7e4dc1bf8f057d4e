from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hpcfs.io.store.fingerprints import fingerprint
from hpcfs.parallel.world import World
from hpcfs.roughset import update
from hpcfs.roughset.alternatives import explore
from hpcfs.roughset.explain import explain
from hpcfs.roughset.options import Exploring
from hpcfs.roughset.space import fit_scale, quantise
from hpcfs.roughset.update import MEANINGS
from tests.reference.roughset import to_units
from tests.roughset.tables import (
    TOLERANCES,
    Problem,
    assert_explored,
    definition_of,
    is_shared,
    problem,
)
from tests.support import dataset_of


def add(reduct, X, y, world=None):
    cells = quantise(dataset_of(X, y), reduct.space.scale)
    return update.add_rows(reduct, cells, np.array(y, np.int32), world or World())


def change(reduct, rng, world):
    """Make one change at random, and return the new table with the cases of any new rows."""
    space, kind = reduct.space, rng.choice(["row", "rows", "remove", "columns"])
    n_rows, width = space.cells.shape
    if kind == "remove":
        gone = rng.random(n_rows) < rng.choice([0.05, 0.5])
        gone[np.unique(space.y, return_index=True)[1]] = False
        return update.remove_rows(reduct, gone, world), []
    if kind == "columns":
        table = problem(rng.integers(10**6), rows=n_rows, columns=2).dataset
        scale = fit_scale(table, np.arange(2), World())
        placed = replace(scale, columns=scale.columns + width)
        return update.add_columns(reduct, quantise(table, scale), placed, world), []
    count = 1 if kind == "row" else rng.integers(2, 50)
    X = rng.integers(-1, 13, (count, width)) / 10
    X = np.where(space.scale.categorical, rng.integers(0, 4, X.shape), X)
    X[rng.random(X.shape) < 0.02] = np.nan
    return add(reduct, X, rng.integers(0, 4, count), world)


@given(st.integers(0, 10**6), st.booleans())
def test_any_sequence_of_updates_leaves_a_true_reduct_and_the_old_one_if_it_can(seed, classic):
    rng, task = np.random.default_rng(seed), problem(seed, rows=seed % 40 + 2)
    reduct = task.solve(classic=classic, include=[0] if seed % 5 == 0 else [])
    for _ in range(4):
        old, included = reduct.search.kept, reduct.search.included
        for _ in range(rng.integers(1, 3)):
            reduct, cases = change(reduct, rng, World())
            table = definition_of(reduct)
            assert list(cases) == table.cases(old, len(table.y) - len(cases))
        reduct = update.repair(reduct, World())
        kept = list(reduct.search.kept)
        assert table.is_reduct(kept, included)
        assert kept == table.backward(table.forward(start=old), included)
        assert tuple(kept) == old or not table.is_reduct(old, included)
        assert (reduct.search.positive == table.positive(kept)).all()
        assert (reduct.search.positive_all == reduct.search.positive).all()


def check_a_history(seed, tolerance, world):
    rng, task = np.random.default_rng(seed), problem(seed, rows=seed % 30 + 2, columns=seed % 3 + 2)
    reduct = task._replace(tolerance=tolerance).solve(world, include=[0] if seed % 5 == 0 else [])
    for _ in range(3):
        old, included = reduct.search.kept, reduct.search.included
        reduct, cases = change(reduct, rng, world)
        reduct = update.repair(reduct, world)
        table, kept = definition_of(reduct), list(reduct.search.kept)
        assert reduct.search.tolerance == tolerance
        assert list(cases) == table.cases(old, len(table.y) - len(cases))
        assert table.is_reduct(kept, included)
        assert tuple(kept) == old or not table.is_reduct(old, included)
        assert (reduct.search.positive == table.positive(kept)).all()
        assert (reduct.search.positive_all == table.positive(table.all)).all()
        core, others = explore(reduct, Exploring(core=True, alternatives=3), world)
        assert_explored(table, kept, core, others.columns, 3, included)


@given(st.integers(0, 10**6), st.sampled_from(TOLERANCES))
def test_updates_keep_the_tolerance_the_core_and_the_alternatives_true(seed, tolerance):
    check_a_history(seed, tolerance, World())


@pytest.mark.mpi
@pytest.mark.parametrize("tolerance", TOLERANCES[:4])
def test_ranks_keep_them_true_too(world, tolerance):
    for seed in range(20, 24):
        check_a_history(seed, tolerance, world)


def test_every_case_of_the_paper_is_met_and_named():
    seen = set()
    for seed in range(10):
        task = problem(seed, rows=120, columns=4, mixed=False)._replace(delta=0.3)
        start = task._replace(X=task.X[:8], y=task.y[:8]).solve()
        grown, cases = add(start, task.X[8:], task.y[8:])
        assert cases.tolist() == definition_of(grown).cases(start.search.kept, 8)
        seen.update(cases.tolist())
    assert seen == set(MEANINGS)


def test_case_2_1_can_lose_the_reduct():
    X, y = np.array([[2, 1], [0, 2], [1, 1], [3, 3]]), [0, 1, 1, 1]
    start = Problem(X[:3], y[:3], 0.5).solve()
    grown, cases = add(start, X[3:], y[3:])
    assert (start.columns.tolist(), cases.tolist()) == ([0], ["2.1"])
    assert update.repair(grown, World()).columns.tolist() == [1]


def test_a_reduct_that_still_holds_can_stop_being_minimal():
    start = Problem([[0, 1], [1, 0]], [0, 1], 1.0).solve()
    grown, cases = add(start, [[0, 0]], [2])
    assert (start.columns.tolist(), cases.tolist()) == ([0, 1], ["2.2.2.1"])
    repaired = update.repair(grown, World())
    assert repaired.columns.tolist() == []
    assert not repaired.search.positive.any()


def test_values_outside_the_range_are_not_clipped():
    X = np.array([[0.0], [10.0], [25.0], [-140.0]])
    grown, _ = add(Problem(X[:2], [0, 1], 0.2).solve(), X[2:], [0, 1])
    assert grown.space.cells.tolist() == to_units(X, ranges_from=X[:2])
    assert grown.search.positive.all()


def test_an_updated_reduct_is_explained_by_its_own_columns():
    task = problem(2, rows=70, columns=6, mixed=False)._replace(delta=0.2)
    start = task._replace(X=task.X[:20], y=task.y[:20]).solve()
    reduct = update.repair(add(start, task.X[20:], task.y[20:])[0], World())
    explained, table, kept = explain(reduct, 3, World()), task.definition(), reduct.columns.tolist()
    assert explained.steps.tolist() == kept != start.columns.tolist()
    expected = [table.positive(kept[: size + 1]).mean() for size in range(len(kept))]
    assert explained.dependency.tolist() == expected


@pytest.mark.mpi
@pytest.mark.parametrize("rows", [3, 40, 500])
def test_ranks_update_as_one_does(world, rows):
    def history(world, seed):
        task = problem(seed, rows=rows)._replace(tolerance=TOLERANCES[seed])
        rng, reduct = np.random.default_rng(seed), task.solve(world)
        for _ in range(6):
            reduct, cases = change(reduct, rng, world)
            reduct = update.repair(reduct, world)
            yield fingerprint(reduct), list(cases)

    for seed in range(3):
        assert list(history(world, seed)) == list(history(World(), seed))


@pytest.mark.mpi
def test_the_ranks_of_a_node_share_the_changed_table(world, monkeypatch):
    monkeypatch.setattr("hpcfs.parallel.mpi.SHARED_BYTES", 1)
    rng, reduct = np.random.default_rng(0), problem(0, rows=50).solve(world)
    for _ in range(8):
        reduct, _ = change(reduct, rng, world)
        assert is_shared(reduct.space.cells)
