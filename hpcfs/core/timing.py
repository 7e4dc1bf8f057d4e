"""How a process's time divides into loading code, reading, computing and writing."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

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


def enter(phase: str) -> None:
    """Count the time from now towards `phase`, until `leave`."""
    seconds_so_far()
    _phases.append(phase)


def leave() -> None:
    """Go back to the enclosing phase."""
    seconds_so_far()
    _phases.pop()


@contextmanager
def timed(phase: str) -> Iterator[None]:
    """Count the body's time towards `phase`, and not towards the enclosing one."""
    enter(phase)
    try:
        yield
    finally:
        leave()


@contextmanager
def stopwatch() -> Iterator[Callable[[], float]]:
    """Yield a function that gives the seconds so far, less those spent on loading code."""

    def worked() -> float:
        return sum(seconds for phase, seconds in seconds_so_far().items() if phase != "load")

    start = worked()
    yield lambda: worked() - start
