from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import load_wine

from hpcfs.core.errors import InputError
from hpcfs.io.store.fingerprints import fingerprint
from hpcfs.parallel.world import World
from hpcfs.roughset import conflicts, finder
from hpcfs.roughset import delta as automatic
from hpcfs.roughset.explain import explain
from hpcfs.roughset.options import Reducing
from hpcfs.roughset.reduce import MOST_TERMS, find_reduct
from hpcfs.roughset.result import rows_required
from hpcfs.roughset.survivors import STRIP
from tests.roughset.tables import METRICS, TOLERANCES, Problem, problem, sparse_problem
from tests.support import dataset_of

seeds = st.integers(0, 10**6)


def assert_follows_the_definition(task, classic=False):
    table, reduct = task.definition(), task.solve(classic=classic)
    forward = table.forward(classic)
    assert list(reduct.search.forward) == forward
    assert reduct.columns.tolist() == table.backward(forward)
    assert (reduct.search.positive == table.positive(reduct.columns)).all()
    assert (reduct.search.positive_all == table.positive(table.all)).all()
    if task.tolerance:
        return
    for column, row in zip(reduct.search.kept, reduct.search.witnesses, strict=True):
        assert reduct.search.positive[row]
        assert not table.positive(set(reduct.search.kept) - {column})[row]


@given(seeds, st.booleans(), st.booleans())
def test_small_tables_follow_the_definition(seed, mixed, classic):
    assert_follows_the_definition(problem(seed, mixed=mixed), classic)


@given(seeds, st.sampled_from(TOLERANCES[1:]), st.booleans())
def test_approximate_reducts_follow_the_definition(seed, tolerance, classic):
    assert_follows_the_definition(problem(seed)._replace(tolerance=tolerance), classic)


def test_a_long_approximate_reduct_gives_up_rows_in_deletion_too():
    task = sparse_problem(0)._replace(tolerance=0.02)
    table, search = task.definition(), task.solve().search
    assert list(search.kept) == table.backward(search.forward)
    assert (search.positive == table.positive(search.kept)).all()
    assert len(search.kept) > 24 and search.positive.sum() < search.forward_positive[-1]


def test_a_tolerance_counts_as_the_decimal_that_was_typed():
    assert (1 - 0.7) * 10 > 3 == rows_required(np.ones(10, bool), 0.7)
    assert rows_required(np.ones(101, bool), 0.01) == 100


@given(seeds, st.sampled_from(TOLERANCES[1:]))
def test_an_exact_search_knows_how_far_a_tolerant_one_goes(seed, tolerance):
    task, include = problem(seed, columns=6), [4, 1][: seed % 3]
    tolerant = task._replace(tolerance=tolerance).solve(include=include).search
    assert (task.solve(include=include).search.longest_at(tolerance) or 0) == len(tolerant.forward)


@pytest.mark.parametrize("seed", range(3))
def test_tables_with_more_rows_than_probes_follow_the_definition(seed):
    assert_follows_the_definition(problem(seed, rows=300, columns=5))


@pytest.mark.parametrize("seed", range(12))
def test_short_lists_and_many_trees_change_nothing(seed, monkeypatch):
    monkeypatch.setattr(conflicts, "LISTED", 2)
    monkeypatch.setattr(conflicts, "REFILL_BELOW", 1)
    monkeypatch.setattr(conflicts, "_FOES_AT_ONCE", 500)
    monkeypatch.setattr(finder, "_QUERIES_TO_ARRANGE", -100)
    assert_follows_the_definition(problem(seed, rows=100))


def test_a_long_reduct_is_deleted_from_and_explained_by_groups():
    task = sparse_problem(0)
    table, reduct = task.definition(), task.solve()
    kept = reduct.columns.tolist()
    assert 24 < len(kept) < len(reduct.search.forward)
    assert kept == table.backward(reduct.search.forward)
    sizes = np.array([table.positive(set(kept) - {column}).sum() for column in kept])
    lost = explain(reduct, 4, World()).significance * len(task.y)
    assert lost == pytest.approx(reduct.search.positive.sum() - sizes)


@given(seeds, st.sampled_from(TOLERANCES[:3]))
def test_the_explanation_follows_the_definition(seed, tolerance):
    task = problem(seed)._replace(tolerance=tolerance)
    table, reduct, classes = task.definition(), task.solve(), np.unique(task.y)
    explained, kept, steps = explain(reduct, len(classes), World()), reduct.columns, []
    for column, dependency in zip(explained.steps, explained.dependency, strict=True):
        steps.append(column)
        assert dependency == table.positive(steps).mean()
    without = [table.positive(set(kept) - {column}).mean() for column in kept]
    assert explained.significance == pytest.approx(table.positive(kept).mean() - np.array(without))
    near = table.near(kept)
    assert explained.lower.tolist() == [(~near[:, task.y != c].any(axis=1)).sum() for c in classes]
    assert explained.upper.tolist() == [near[:, task.y == c].any(axis=1).sum() for c in classes]


@given(seeds)
def test_automatic_delta_follows_the_definition(seed):
    task = problem(seed)
    assert task._replace(delta="auto").solve().delta == pytest.approx(
        task.definition().automatic_delta()
    )


@pytest.mark.parametrize("width", [5, 150])
def test_automatic_delta_stops_early_only_at_its_ceiling(width, monkeypatch):
    monkeypatch.setattr(automatic, "_FIRST_COLUMNS", 2)
    task = problem(0, rows=20, columns=width, mixed=False)._replace(delta="auto")
    assert task.solve().delta == pytest.approx(
        task._replace(delta=0).definition().automatic_delta()
    )


@pytest.mark.parametrize("seed", range(6))
def test_a_table_of_several_strips_follows_the_definition(seed):
    task = problem(seed, rows=16, columns=STRIP + [3, 40][seed % 2], mixed=seed > 1)
    assert_follows_the_definition(task._replace(delta=[1.7, 0.6, 0.4][seed // 2]))


@given(seeds, st.sampled_from(TOLERANCES[:3]))
def test_losses_counted_in_deletion_are_those_counted_afterwards(seed, tolerance):
    task = problem(seed, rows=250)._replace(tolerance=tolerance)
    include = [0][: seed % 2]
    counted, plain = (task.solve(include=include, to_explain=each) for each in (True, False))
    assert counted.search.kept == plain.search.kept
    assert bool(counted.search.losses) == (plain.search.kept == plain.search.forward != ())
    assert fingerprint(explain(counted, 3, World())) == fingerprint(explain(plain, 3, World()))


def test_automatic_delta_has_a_ceiling():
    assert Problem(np.repeat([[0.0], [1.0]], 20, axis=1), [0, 1], "auto").solve().delta == 3.9


def test_the_published_wine_reduct():
    reduct = Problem(*load_wine(return_X_y=True), 0.02, "euclidean").solve(classic=True)
    assert reduct.columns.tolist() == [9, 6, 0]
    assert reduct.search.forward_positive == (66, 176, 178)


def test_parity_stalls_the_papers_search_and_not_ours():
    task = Problem([[0, 0, 0], [0, 0, 1], [0, 1, 0], [0, 1, 1]], [0, 1, 1, 0], 0.1)
    assert task.solve(classic=True).columns.tolist() == []
    assert task.solve().search.forward == (1, 2)


@pytest.mark.parametrize(("metric", "delta"), list(zip(METRICS, (0.7, 0.5, 0.4), strict=True)))
def test_a_distance_of_exactly_delta_makes_neighbours(metric, delta):
    X, y = [[0, 0], [1, 1], [0.1, 0.3], [0.4, 0.7]], [0, 1, 0, 1]
    assert not Problem(X, y, delta, metric).solve().search.positive_all[2]
    assert Problem(X, y, delta - 1e-5, metric).solve().search.positive_all[2]


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("delta", [0, 1, 4.5, 31.9, 33, 46, 1e300])
def test_any_delta_gives_the_right_positive_region(metric, delta):
    X = np.random.default_rng(0).random((8, 70)) ** np.geomspace(0.01, 100, 8)[:, None]
    task = Problem(X, np.arange(8) // 4, delta, metric)
    table, search = task.definition(), task.solve().search
    assert (search.positive == table.positive(table.all)).all()
    assert (search.positive == table.positive(search.kept)).all()


def test_a_euclidean_delta_past_exact_arithmetic_is_refused():
    with pytest.raises(InputError, match="use at most 45"):
        Problem(np.repeat([[0.0], [1.0]], 2500, axis=1), [0, 1], 46, "euclidean").solve()


@given(seeds)
def test_categories_give_a_classical_reduct(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(0, 3, (30, 5)), np.arange(30) % 2

    def consistent(columns):
        keys = [tuple(row[list(columns)]) for row in X]
        return [len({c for k, c in zip(keys, y, strict=True) if k == key}) == 1 for key in keys]

    kept = Problem(X, y, rng.choice([0, 5.0]), METRICS[seed % 3], range(5)).solve().columns
    assert consistent(kept) == consistent(range(5))
    assert all(consistent(rest) != consistent(kept) for rest in combinations(kept, len(kept) - 1))


def test_constant_and_empty_columns_are_never_chosen_and_the_label_comes_first():
    task = problem(3, rows=60, columns=3, mixed=False)
    X = np.column_stack([np.zeros(60), np.full(60, 7), np.full(60, np.nan), task.X])
    assert min(task._replace(X=X).solve().search.forward) >= 3
    copies = np.column_stack([X, task.y, task.y])
    assert task._replace(X=copies, delta=0.1).solve().search.forward == (6,)


@pytest.mark.parametrize(("factor", "shift"), [(10, 1e9), (1e-12, 0), (-3, 5)])
def test_units_do_not_matter(factor, shift):
    task = problem(5, rows=80, columns=6, mixed=False)._replace(delta=0.2)
    moved = task._replace(X=task.X * factor + shift)
    assert moved.solve().columns.tolist() == task.solve().columns.tolist() != []


def test_sparse_and_dense_storage_give_one_result():
    task = sparse_problem(1)
    text = find_reduct(dataset_of(sparse.csr_array(task.X), task.y), Reducing(delta=0.3), World())
    assert fingerprint(text) == fingerprint(task.solve())


def test_too_many_terms_are_refused_with_the_remedy():
    text = dataset_of(sparse.eye_array(4, MOST_TERMS + 1), [0, 0, 1, 1])
    with pytest.raises(InputError, match="features="):
        find_reduct(text, Reducing(), World())
    assert set(find_reduct(text, Reducing(), World(), np.array([3, 2, 9])).columns) == {2, 3}


@given(seeds, st.booleans())
def test_included_columns_come_first_and_stay_and_excluded_ones_take_no_part(seed, classic):
    task = problem(seed, columns=6, mixed=False)
    table = task._replace(X=task.X[:, 1:]).definition()
    expected = table.backward(table.forward(classic, start=[4, 2]), included=[4, 2])
    found = task.solve(classic=classic, include=[5, 3], exclude=[0]).columns
    assert (found - 1).tolist() == expected


def every_state(task, **arguments):
    states = []
    reduct = task.solve(
        checkpointed=lambda rounds: (states.append(s) or s for s in rounds), **arguments
    )
    return reduct, states


@pytest.mark.parametrize(("classic", "tolerance"), [(False, 0), (True, 0), (False, 0.05)])
def test_the_search_can_start_from_any_of_its_states(classic, tolerance):
    task = sparse_problem(0)._replace(tolerance=tolerance)
    whole, states = every_state(task, classic=classic, include=[7, 1])
    assert [state.rounds for state in states] == list(range(1, 2 * len(whole.search.forward) + 1))
    for state in [*states[::5], states[len(states) // 2 - 1], states[-1]]:
        resumed = task.solve(classic=classic, include=[7, 1], start=state)
        assert fingerprint(resumed) == fingerprint(whole)


@pytest.mark.mpi
@pytest.mark.parametrize("rows", [2, 50, 900])
def test_ranks_give_the_serial_result(world, rows):
    for seed in range(4):
        task = problem(seed, rows=rows)
        task = task._replace(delta="auto") if seed % 2 else task
        ours, serial = task.solve(world), task.solve()
        assert fingerprint(ours) == fingerprint(serial)
        assert fingerprint(explain(ours, 3, world)) == fingerprint(explain(serial, 3, World()))


@pytest.mark.mpi
def test_ranks_resume_a_serial_search(world):
    task = sparse_problem(0)
    whole, states = every_state(task)
    for state in (states[3], states[-9]):
        assert fingerprint(task.solve(world, start=state)) == fingerprint(whole)
