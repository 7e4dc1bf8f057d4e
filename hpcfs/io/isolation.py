"""Running a library that a damaged file can crash, or send into an endless loop."""

import faulthandler
import os
import pickle
import resource
import signal
import warnings
from collections.abc import Callable
from typing import BinaryIO, NoReturn, TypeVar

from hpcfs.core.errors import JobError

T = TypeVar("T")

BASE_SECONDS = 1.0
BYTES_PER_SECOND = 1 << 20
"""A tenth of the slowest parser's speed, or less."""


def isolated(work: Callable[[], T]) -> T:
    """Return or raise what `work` does in a child process; raise ValueError if the child dies.

    `work` must not communicate, and calls `expect` before each step that might never end.
    """
    receiving, sending = os.pipe()
    with os.fdopen(receiving, "rb") as inlet, os.fdopen(sending, "wb") as outlet:
        child = _fork()
        if not child:
            _serve(work, outlet)
        outlet.close()
        try:
            # This is the child's own message. No byte of a file is ever read as a pickle.
            result, error = pickle.load(inlet)
        except (EOFError, pickle.UnpicklingError):
            result, error = None, ValueError("the library that reads it crashed or got stuck")
        finally:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
    if error:
        raise error
    return result


def expect(n_bytes: int) -> None:
    """In `isolated` work, allow the processor time to parse this many bytes, and no more."""
    signal.setitimer(signal.ITIMER_VIRTUAL, BASE_SECONDS + n_bytes / BYTES_PER_SECOND)


def _fork() -> int:
    try:
        # Python warns of other threads, whose locks the child has no use for.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            return os.fork()
    except OSError as error:
        raise JobError(f"cannot start a process to check the input: {error.strerror}") from None


def _serve(work: Callable[[], object], outlet: BinaryIO) -> NoReturn:
    try:
        # A crash is to leave no message, backtrace or core file.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        faulthandler.disable()
        for crash in (signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGABRT):
            signal.signal(crash, signal.SIG_DFL)
        outcome: tuple[object, Exception | None]
        try:
            outcome = work(), None
        except Exception as error:
            outcome = None, error
        pickle.dump(outcome, outlet, protocol=5)
        outlet.flush()
    finally:
        os._exit(0)
