import math

import numpy as np
import pytest

from hpcfs.core.errors import InputError
from hpcfs.parallel.sums import column_sums
from hpcfs.parallel.world import World


@pytest.mark.mpi
def test_arrays_longer_than_one_message_arrive_whole(world, monkeypatch):
    monkeypatch.setattr("hpcfs.parallel.mpi.MESSAGE_ITEMS", 4)
    base = np.arange(15).reshape(5, 3)
    mine, everyone = base + world.rank, np.array([base + rank for rank in range(world.size)])
    assert (world.reduce(mine) == everyone.sum(0)).all()
    assert (world.reduce(mine, "max") == everyone[-1]).all()
    assert (world.stack(mine) == everyone).all()
    assert (world.broadcast_array(mine, root=1) == everyone[1]).all()


@pytest.mark.mpi
def test_blocks_tile_the_rows(world):
    for count in (0, 1, 10):
        mine = np.arange(count)[world.block(count)]
        assert world.concatenate(mine).tolist() == list(range(count))
        assert world.offset(len(mine)) == world.block(count).start


@pytest.mark.mpi
def test_one_ranks_refusal_reaches_all(world):
    with pytest.raises(InputError, match="rank 1"), world.together():
        if world.rank:
            raise InputError(f"rank {world.rank}")


def test_column_sums_are_as_good_as_exact_ones():
    values = np.random.default_rng(0).normal(size=(999, 3)) * [1e-200, 1, 1e100]
    exact = [math.fsum(column) for column in values.T]
    np.testing.assert_allclose(column_sums(values, World()), exact, rtol=1e-14)
