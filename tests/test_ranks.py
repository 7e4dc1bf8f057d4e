"""Runs the tests marked `mpi`, which plain pytest skips."""

import pytest

from tests.support import ROOT, launch


@pytest.mark.parametrize("ranks", [2, 3])
def test_marked_tests_pass_on_several_ranks(ranks):
    # Without -x, a failure on one rank would leave the others waiting in silence.
    pytest_on_all = "-u -m mpi4py -m pytest -xq --only-mpi -m mpi -p no:cacheprovider"
    outcome = launch(ranks, *pytest_on_all.split(), cwd=ROOT, timeout=600)
    assert outcome.status == 0, outcome.out + outcome.err
    assert outcome.out.count(" passed") == ranks
