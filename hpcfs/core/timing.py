"""How a process's time divides into loading code, reading, computing and writing."""

import builtins
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_seconds = {"load": 0.0, "read": 0.0, "compute": 0.0, "write": 0.0}
_phases = ["read"]
"""Those that have been entered and not left. The time goes to the last."""
_since = time.perf_counter()


def seconds_so_far() -> dict[str, float]:
    """Return each phase's total since the process began."""
    global _since
    now = time.perf_counter()
    _seconds[_phases[-1]] += now - _since
    _since = now
    return dict(_seconds)


@contextmanager
def timed(phase: str) -> Iterator[None]:
    """Count the body's time towards `phase`, and not towards the enclosing one."""
    seconds_so_far()
    _phases.append(phase)
    try:
        yield
    finally:
        seconds_so_far()
        _phases.pop()


@contextmanager
def timing_imports() -> Iterator[None]:
    """Count the body's imports as loading. Heavy ones wait for their first use, in any phase."""
    plain_import = builtins.__import__

    def timed_import(*arguments: Any, **named: Any) -> Any:
        with timed("load"):
            return plain_import(*arguments, **named)

    builtins.__import__ = timed_import
    try:
        yield
    finally:
        builtins.__import__ = plain_import


@contextmanager
def stopwatch() -> Iterator[Callable[[], float]]:
    """Yield a function that gives the seconds so far, less those spent on loading code."""

    def worked() -> float:
        return sum(seconds for phase, seconds in seconds_so_far().items() if phase != "load")

    start = worked()
    yield lambda: worked() - start
