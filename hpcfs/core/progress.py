"""Progress of long work, which is silent unless the command line has asked for it."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger("hpcfs")

BAR_DELAY_SECONDS = 1.0
LINE_EVERY_SECONDS = 15.0


@contextmanager
def progress(task: str, total: int | None = None) -> Iterator[Callable[[int], object]]:
    """Yield a function to call with each amount of work done.

    A terminal gets a bar, and a batch log a line now and then.
    """
    if log.isEnabledFor(logging.INFO) and sys.stderr.isatty():
        from tqdm import tqdm

        with tqdm(desc=task, total=total, delay=BAR_DELAY_SECONDS, leave=False) as bar:
            yield bar.update
        return

    done, last_line = 0, time.monotonic()

    def advance(amount: int) -> None:
        nonlocal done, last_line
        done += amount
        if time.monotonic() - last_line >= LINE_EVERY_SECONDS:
            last_line = time.monotonic()
            log.info("%s: %s%s", task, f"{done:,}", f" of {total:,}" if total else "")

    yield advance
