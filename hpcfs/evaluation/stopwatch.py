"""Timing that is fair to whichever method runs first."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from numba.core import event


@contextmanager
def stopwatch() -> Iterator[Callable[[], float]]:
    """Yield a function that gives the seconds so far, less those spent compiling or loading."""
    with event.install_listener("numba:compiler_lock", event.TimingListener()) as compiling:
        start = time.perf_counter()
        yield lambda: time.perf_counter() - start - (compiling.duration if compiling.done else 0)
