"""An end to the endless loops that a damaged file can send a compiled library into."""

import faulthandler
import signal
from collections.abc import Iterator
from contextlib import contextmanager

BASE_SECONDS = 10.0
BYTES_PER_SECOND = 1 << 20
"""A tenth of the slowest parser's speed, or less."""


@contextmanager
def killed_if_stuck(n_bytes: int) -> Iterator[None]:
    """End the process, with a traceback, if it computes for far longer than these bytes need.

    Python cannot interrupt compiled code, so a signal does it. Waiting for a disk does not count.
    """
    faulthandler.register(signal.SIGVTALRM, file=2, all_threads=False, chain=True)
    before = signal.setitimer(signal.ITIMER_VIRTUAL, BASE_SECONDS + n_bytes / BYTES_PER_SECOND)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, *before)


def allow_for(n_bytes: int) -> None:
    """Give the enclosing `killed_if_stuck` time for more bytes than the file's size told of."""
    if left := signal.getitimer(signal.ITIMER_VIRTUAL)[0]:
        signal.setitimer(signal.ITIMER_VIRTUAL, left + n_bytes / BYTES_PER_SECOND)
