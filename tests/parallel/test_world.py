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


class NeedsTwoArguments(Exception):
    def __init__(self, first, second):
        super().__init__(f"{first} and {second}")


@pytest.mark.mpi
def test_any_error_of_one_rank_reaches_all(world):
    with pytest.raises(MemoryError, match="no room"), world.together():
        if world.rank == 1:
            raise MemoryError("no room")


@pytest.mark.mpi
def test_an_error_that_cannot_be_pickled_reaches_all_as_text(world):
    expected = NeedsTwoArguments if world.rank == 1 else RuntimeError
    with pytest.raises(expected, match="this and that"), world.together():
        if world.rank == 1:
            raise NeedsTwoArguments("this", "that")


@pytest.mark.mpi
@pytest.mark.parametrize("failing", [0, 1])
def test_items_that_fail_end_the_writing_on_all_ranks(world, failing):
    def items():
        yield world.rank
        if world.rank == failing:
            raise InputError("no more")

    written = []
    with pytest.raises(InputError, match="no more"):
        world.write_on_root(items(), lambda arriving: written.append(list(arriving)))
    assert written == []
    world.write_on_root([world.rank] * 2, written.extend)
    assert written == (sorted([*range(world.size)] * 2) if world.is_root else [])
