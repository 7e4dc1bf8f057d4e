from types import SimpleNamespace

import pytest
from numba.core.compiler_lock import global_compiler_lock

import hpcfs.core.jit  # noqa: F401 (it listens to Numba)
from hpcfs.core import timing
from hpcfs.core.timing import seconds_so_far, stopwatch, timed


@pytest.fixture
def clock(monkeypatch):
    """A clock that moves only when told to."""
    clock = SimpleNamespace(now=0.0, perf_counter=lambda: clock.now)
    monkeypatch.setattr(timing, "time", clock)
    monkeypatch.setattr(timing, "_since", 0.0)
    monkeypatch.setattr(timing, "_seconds", dict.fromkeys(timing._seconds, 0.0))
    return clock


def test_loading_a_kernel_is_charged_to_no_work(clock):
    with timed("compute"), stopwatch() as elapsed:
        clock.now += 1
        with global_compiler_lock:  # Numba holds this while it compiles or loads a kernel.
            clock.now += 20
            with global_compiler_lock:
                clock.now += 300
        clock.now += 4
        assert elapsed() == 5
    assert seconds_so_far() == {"load": 320, "read": 0, "compute": 5, "write": 0}
