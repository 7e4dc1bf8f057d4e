import numpy as np
import pytest
from scipy.spatial.distance import cdist

from hpcfs.parallel.world import World
from hpcfs.roughset.finder import NO_ROW, Finder
from hpcfs.roughset.options import Reducing
from hpcfs.roughset.reduce import build_space
from hpcfs.roughset.tree import BLOCK_SIZE, arranged
from hpcfs.roughset.walk import EARLIER_FRIEND, EARLIEST_FOE
from tests.support import dataset_of

COLUMNS = [0, 1, 2]


def deep_space(seed=0):
    """Return more rows than two levels of the tree hold."""
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 101, (BLOCK_SIZE * BLOCK_SIZE + 700, 3))
    y = X[:, 0] // 40 + (rng.random(len(X)) < 0.05)
    return build_space(dataset_of(X, y), np.arange(3), Reducing(delta=0.1), World())


@pytest.mark.parametrize("n_queries", [20, 600], ids=["unarranged", "arranged"])
def test_a_deep_tree_finds_what_comparing_all_pairs_does(n_queries):
    space = deep_space()
    queries = np.random.default_rng(1).choice(len(space.y), n_queries, replace=False)
    distances = cdist(space.cells[queries], space.cells, "cityblock")
    near, same = distances <= space.neighborhood.limit, space.y[queries, None] == space.y
    earlier = np.arange(len(space.y)) < queries[:, None]
    finder = Finder(space, World())

    friends = finder.find(COLUMNS, queries, EARLIER_FRIEND)
    assert ((friends != NO_ROW) == (near & same & earlier).any(axis=1)).all()
    first = finder.find(COLUMNS, queries, EARLIEST_FOE)
    listed = finder.collect(COLUMNS, queries, 200)
    for place, foes in enumerate(map(np.flatnonzero, near & ~same)):
        found = listed.rows[place, : listed.size[place]]
        assert sorted(found) == foes.tolist()
        assert (
            listed.remaining[place, : len(found)]
            == space.neighborhood.limit - distances[place, found]
        ).all()
        assert first[place] in (list(foes[foes < queries[place]]) or list(foes[:1]) or [NO_ROW])


def test_arranging_puts_near_rows_in_one_leaf():
    space = deep_space()
    order = arranged(space, np.arange(len(space.y)), [1], World())
    leaves = space.cells[order[: BLOCK_SIZE * BLOCK_SIZE], 1].reshape(-1, BLOCK_SIZE)
    assert sorted(order) == list(range(len(space.y)))
    assert (leaves.max(axis=1)[:-1] <= leaves.min(axis=1)[1:]).all()


@pytest.mark.mpi
def test_ranks_share_the_arranging(world):
    space = deep_space()
    rows = np.arange(len(space.y))
    assert (arranged(space, rows, COLUMNS, world) == arranged(space, rows, COLUMNS, World())).all()
