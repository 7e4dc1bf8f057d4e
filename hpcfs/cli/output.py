"""The standard output. Quick to import, unlike the parser."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from hpcfs.core.errors import JobError

HELP_FLAGS = ("--help", "-h")


@contextmanager
def printing() -> Iterator[None]:
    """Flush what the body prints, and turn a failure to write it into one line."""
    try:
        yield
        print(end="", flush=True)
    except OSError as error:
        # Python would try the unwritten text again as it exits, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):  # which is no failure, as under `| head`
            raise JobError(f"cannot write the standard output: {error.strerror}") from None
