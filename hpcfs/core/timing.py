"""How a process's time divides into reading, computing and writing."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

_seconds = {"read": 0.0, "compute": 0.0, "write": 0.0}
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
