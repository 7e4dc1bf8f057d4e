from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from hpcfs.parallel.world import World
from hpcfs.roughset.finder import NO_ROW, Finder
from hpcfs.roughset.options import Reducing
from hpcfs.roughset.reduce import build_space
from hpcfs.roughset.significance import losses_without
from hpcfs.roughset.space import UNIT
from hpcfs.roughset.tree import BLOCK_SIZE, arranged
from hpcfs.roughset.walk import EARLIER_FRIEND, EARLIEST_FOE
from tests.roughset.tables import METRICS
from tests.support import dataset_of

COLUMNS = [0, 1, 2]


def deep_space(seed=0):
    """Return more rows than two levels of the tree hold."""
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 101, (BLOCK_SIZE * BLOCK_SIZE + 700, 3))
    y = X[:, 0] // 40 + (rng.random(len(X)) < 0.05)
    return build_space(dataset_of(X, y), np.arange(3), Reducing(delta=0.1), World())


@pytest.mark.parametrize("n_queries", [20, 1200], ids=["unarranged", "arranged"])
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


def foes_by_every_pair(space, columns, queries):
    cells, metric = space.cells[:, columns], space.metric.replace("manhattan", "cityblock")
    near = cdist(cells[queries], cells, metric) <= round(space.delta * UNIT) + 64
    return near & (space.y[queries, None] != space.y)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(("spread", "bits"), [(UNIT // 2, 16), (UNIT // 100, 16), (3000, 32)])
def test_the_grid_loses_no_foe_that_is_barely_within_the_radius(metric, spread, bits):
    rng = np.random.default_rng(0)
    radius = spread // 3
    origins = rng.integers(0, spread, (300, 3))
    steps = rng.normal(size=(300, 3))
    order = {"manhattan": 1, "euclidean": 2, "chebyshev": np.inf}[metric]
    steps *= (radius + rng.integers(-3, 4, (300, 1))) / np.linalg.norm(steps, order, 1, True)
    cells = np.vstack([origins, origins + steps.round(), [[UNIT] * 3]])
    y, delta = np.arange(601) // 300, (radius - 64) / UNIT
    space = replace(deep_space(), cells=cells, y=y, metric=metric, delta=delta)
    finder, rows = Finder(space, World()), np.arange(601)
    assert finder.grid.last == 2**bits - 1
    listed = finder.collect(COLUMNS, rows, 601)
    for row, foes in enumerate(foes_by_every_pair(space, COLUMNS, rows)):
        assert sorted(listed.rows[row, : listed.size[row]]) == np.flatnonzero(foes).tolist()


def test_more_rows_and_classes_than_sixteen_bits_can_number():
    rng, n_rows = np.random.default_rng(0), 70_000
    y = rng.choice([0, 65_534, 65_535, 65_536, 69_000], n_rows)
    space = replace(deep_space(), cells=rng.integers(0, UNIT, (n_rows, 3)), y=y, delta=0.025)
    finder, queries = Finder(space, World()), rng.choice(n_rows, 200)
    finder.rebuild_if_worthwhile(COLUMNS, n_rows)
    near = cdist(space.cells[queries], space.cells, "cityblock") <= space.neighborhood.limit
    same, earlier = y[queries, None] == y, np.arange(n_rows) < queries[:, None]
    assert (finder.collect(COLUMNS, queries, 50).size == (near & ~same).sum(axis=1)).all()
    friends = finder.find(COLUMNS, queries, EARLIER_FRIEND) != NO_ROW
    assert friends.any() and (friends == (near & same & earlier).any(axis=1)).all()


@pytest.mark.parametrize("metric", METRICS)
def test_a_deep_tree_weighs_columns_as_leaving_each_out_does(metric):
    space = replace(deep_space(), metric=metric, delta=0.02)
    rows = np.arange(0, len(space.y), 3)
    rows = rows[~foes_by_every_pair(space, COLUMNS, rows).any(axis=1)]
    positive = np.isin(np.arange(len(space.y)), rows)
    losses = losses_without(Finder(space, World()), COLUMNS, [2, 0], positive)
    for rest, count, witness in zip(([0, 1], [1, 2]), *losses, strict=True):
        lost = rows[foes_by_every_pair(space, rest, rows).any(axis=1)]
        assert count == len(lost) and witness in lost


def test_arranging_puts_near_rows_in_one_leaf():
    space = replace(deep_space(), y=np.zeros_like(deep_space().y))
    order = arranged(space, np.arange(len(space.y)), [1], World())
    leaves = space.cells[order[: BLOCK_SIZE * BLOCK_SIZE], 1].reshape(-1, BLOCK_SIZE)
    assert sorted(order) == list(range(len(space.y)))
    assert (leaves.max(axis=1)[:-1] <= leaves.min(axis=1)[1:]).all()


def test_arranging_parts_the_classes_where_no_column_prunes():
    space = replace(deep_space(), y=np.arange(len(deep_space().y)) % 2, delta=3.0)
    order = arranged(space, np.arange(BLOCK_SIZE * 8), COLUMNS, World())
    assert not np.ptp(space.y[order].reshape(8, BLOCK_SIZE), axis=1).any()


@pytest.mark.mpi
def test_ranks_share_the_arranging(world):
    space = deep_space()
    rows = np.arange(len(space.y))
    assert (arranged(space, rows, COLUMNS, world) == arranged(space, rows, COLUMNS, World())).all()
