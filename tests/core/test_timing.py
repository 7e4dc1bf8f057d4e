import builtins
import sys
from types import SimpleNamespace

import pytest

from hpcfs.core import jit, timing
from hpcfs.core.timing import seconds_so_far, stopwatch, timed, timing_imports


@pytest.fixture
def clock(monkeypatch):
    """A clock that moves only when told to."""
    clock = SimpleNamespace(now=0.0, perf_counter=lambda: clock.now)
    monkeypatch.setattr(timing, "time", clock)
    monkeypatch.setattr(timing, "_since", 0.0)
    monkeypatch.setattr(timing, "_seconds", dict.fromkeys(timing._seconds, 0.0))
    return clock


def test_loading_a_kernel_is_charged_to_no_work(clock, monkeypatch):
    def slow_and_fruitless(*_):
        clock.now += 20

    monkeypatch.setattr(jit, "_load", slow_and_fruitless)
    monkeypatch.setattr(jit, "_save", slow_and_fruitless)
    double = jit.kernel(lambda number: 2 * number)
    with timed("compute"), stopwatch() as elapsed:
        work = double(1) + double(2)
        clock.now += work
        assert elapsed() == 6
    assert seconds_so_far() == {"load": 40, "read": 0, "compute": 6, "write": 0}


def test_an_import_at_first_use_is_charged_to_no_work(clock, tmp_path, monkeypatch):
    (tmp_path / "heavy.py").write_text("from hpcfs.core import timing\ntiming.time.now += 20\n")
    monkeypatch.syspath_prepend(tmp_path)
    plain_import = builtins.__import__
    with timing_imports(), timed("compute"):
        import heavy

        clock.now += 1
    del sys.modules[heavy.__name__]
    assert seconds_so_far() == {"load": 20, "read": 0, "compute": 1, "write": 0}
    assert builtins.__import__ is plain_import
