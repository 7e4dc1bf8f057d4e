import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hpcfs.io.store.fingerprints import fingerprint
from hpcfs.parallel.world import World
from hpcfs.roughset import alternatives
from hpcfs.roughset.alternatives import explore
from hpcfs.roughset.options import Exploring
from tests.roughset.tables import TOLERANCES, Problem, assert_explored, problem, sparse_problem

seeds = st.integers(0, 10**6)


def explored(reduct, sought, world=None):
    return explore(reduct, Exploring(core=True, alternatives=sought), world or World())


@given(seeds, st.sampled_from(TOLERANCES), st.sampled_from([1, 3, 100]), st.booleans())
def test_the_core_and_the_alternatives_are_those_of_trying_every_subset(
    seed, tolerance, sought, classic
):
    task = problem(seed, rows=seed % 25 + 4, columns=6)._replace(tolerance=tolerance)
    included = [2] if seed % 4 == 0 else []
    reduct = task.solve(classic=classic, include=included)
    core, others = explored(reduct, sought)
    table = task.definition()
    are_all = assert_explored(table, reduct.columns, core, others.columns, sought, included)
    assert are_all or not others.complete
    assert others.complete or len(others.columns) == sought


def test_a_copy_keeps_a_column_out_of_the_core_and_gives_another_reduct():
    X = [[0, 0, 0, 7], [0, 1, 1, 7], [1, 0, 0, 7], [1, 1, 1, 7]]
    reduct = Problem(X, [0, 1, 1, 0], 0.1).solve()
    core, others = explored(reduct, 5)
    assert (reduct.columns.tolist(), core.tolist()) == ([0, 1], [0])
    assert [columns.tolist() for columns in others.columns] == [[0, 2]] and others.complete


def test_columns_are_the_datasets_and_excluded_ones_take_no_part():
    X = [[0, 0, 0, 0], [0, 1, 0, 1], [1, 0, 1, 0], [1, 1, 1, 1]]
    core, others = explored(Problem(X, [0, 1, 1, 0], 0.1).solve(exclude=[0]), 5)
    assert core.tolist() == [2]
    assert [sorted(columns) for columns in others.columns] == [[2, 3]]


def test_a_search_that_runs_out_of_tries_claims_no_proof(monkeypatch):
    reduct = Problem(np.repeat([[0.0], [1.0]], 6, axis=1), [0, 1], 0.1).solve()
    assert len(explored(reduct, 9)[1].columns) == 5
    monkeypatch.setattr(alternatives, "TRIES_PER_ALTERNATIVE", 0)
    _, others = explored(reduct, 9)
    assert len(others.columns) == 1 and not others.complete


@pytest.mark.parametrize("tolerance", [0, 0.05])
def test_a_long_reduct_has_true_alternatives(tolerance):
    task = sparse_problem(0)._replace(tolerance=tolerance)
    table, (core, others) = task.definition(), explored(task.solve(), 2)
    assert core.tolist() == table.core() != []
    assert len(others.columns) == 2 and all(map(table.is_reduct, others.columns))


@pytest.mark.mpi
@pytest.mark.parametrize("tolerance", [0, 0.1])
def test_ranks_find_what_one_does(world, tolerance):
    for task in (sparse_problem(0, 60, 20), problem(1, rows=600, columns=12), problem(2, rows=2)):
        task = task._replace(tolerance=tolerance)
        ours, serial = explored(task.solve(world), 4, world), explored(task.solve(), 4)
        assert fingerprint(*ours) == fingerprint(*serial)
