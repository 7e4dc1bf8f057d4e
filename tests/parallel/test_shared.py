from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

pytestmark = pytest.mark.mpi

ROWS = np.arange(60.0).reshape(20, 3)


@pytest.fixture(autouse=True)
def share_small_arrays(monkeypatch):
    monkeypatch.setattr("hpcfs.parallel.mpi.SHARED_BYTES", 1)
    monkeypatch.setattr("hpcfs.parallel.mpi.MESSAGE_ITEMS", 7)


def copies(array, world):
    """Count the distinct copies, by writing to each behind the read-only flag."""
    world.total(0)
    array.flags.writeable = True
    array[0, 0] = world.rank
    world.total(0)
    return len(set(world.allgather(array[0, 0])))


@pytest.mark.parametrize("nodes", [1, 2])
@pytest.mark.parametrize("rows", [1, 20])
def test_each_node_holds_one_copy(world, monkeypatch, nodes, rows):
    monkeypatch.setattr("hpcfs.parallel.mpi.node_of", lambda comm: comm.Split(comm.rank % nodes))
    whole = world.replicate(ROWS[world.block(rows)])
    assert np.array_equal(whole, ROWS[:rows]) and not whole.flags.writeable
    assert copies(whole, world) == nodes


def no_room(*_):
    raise OSError(28, "No space left on device")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("SHARED_FOLDER", Path("/no/such/folder")),
        ("shutil.disk_usage", lambda _: SimpleNamespace(free=ROWS.nbytes)),
        ("os.posix_fallocate", no_room),
    ],
)
def test_each_rank_keeps_its_own_copy_where_there_is_no_room(world, monkeypatch, name, value):
    monkeypatch.setattr(f"hpcfs.parallel.mpi.{name}", value)
    whole = world.replicate(ROWS[world.block(20)])
    assert np.array_equal(whole, ROWS)
    assert copies(whole, world) == world.size


def test_dropped_arrays_are_freed_and_kept_ones_stay(world):
    def held():
        mapped = Path("/proc/self/maps").read_text().count("/dev/shm/")
        return mapped, len(list(Path("/proc/self/fd").iterdir()))

    kept = world.replicate(ROWS[world.block(20)])[5:]
    before = held()
    for shift in range(10):
        assert world.replicate(ROWS[world.block(20)] + shift)[0, 0] == shift
    assert held() == before
    assert np.array_equal(kept, ROWS[5:])
