"""Requests to stop: signals and the time limit. Safe to import before NumPy or MPI.

Loops ask `stop.cause` between rounds, and end in good order. Work that cannot ask in time is
ended by a watcher thread, since Python runs no signal handler inside a kernel or a collective.
"""

import math
import os
import select
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import IntEnum

from hpcfs.core.errors import JobError, Stopped

ROUND_GRACE_SECONDS = 20.0
"""How long a loop has to reach a checkpoint after SIGTERM. Slurm kills after 30."""

_SIGNALS = (signal.SIGUSR1, signal.SIGTERM)


class Cause(IntEnum):
    """Why to stop. Ranks agree on the largest."""

    NONE = 0
    TIME = 1
    SIGUSR1 = 2
    SIGTERM = 3


class Stop:
    """What this process knows about having to stop, and about what it would keep."""

    def __init__(self) -> None:
        self.saved = False
        """Whether this command has saved anything that its next run can start from."""
        self.forced = False
        """Whether its next run would ignore what was saved."""
        self.in_loop = False
        self.is_root = True
        """Whether this is rank 0, whose clock is the one that counts."""
        self.end: Callable[[Exception], object]
        """What the watcher calls to end the job."""
        self._step, self._limit = "", math.inf
        self._signalled, self._abort_at = Cause.NONE, math.inf
        self._started: float | None = None
        self._ending = False

    @contextmanager
    def listening(self, end: Callable[[Exception], object]) -> Iterator[None]:
        """Start the clock, catch the signals, and call `end` if a stop is not heeded in time."""
        self._started, self.end = time.monotonic(), end
        signals, wakeup = os.pipe()
        os.set_blocking(wakeup, False)
        signal.set_wakeup_fd(wakeup)
        for number in _SIGNALS:
            signal.signal(number, lambda number, _: self._note(number))
            signal.siginterrupt(number, False)
        threading.Thread(target=self._watch, args=(signals,), daemon=True).start()
        try:
            yield
        finally:
            self._ending = True
            signal.signal(signal.SIGUSR1, signal.SIG_IGN)
            signal.signal(signal.SIGTERM, signal.SIG_DFL)

    @contextmanager
    def during(self, step: str, limit: float) -> Iterator[None]:
        """Name the work in hand, which may go on until `limit` seconds after the start."""
        outer = self._step, self._limit, self._started
        if not self._step:
            self.saved = self.forced = False
        self._step, self._limit = step, min(limit, self._limit)
        self._started = self._started or time.monotonic()
        try:
            yield
        finally:
            self._step, self._limit, self._started = outer

    def cause(self, seconds_needed: float = 0.0) -> Cause:
        """Tell why this rank would stop now and not after `seconds_needed` more."""
        late = self._seconds_left() < seconds_needed + self._margin()
        return self._signalled or (Cause.TIME if late else Cause.NONE)

    def close_with_error(self, cause: Cause, when: str = "") -> Exception:
        """Settle on stopping, and return what to raise.

        `Stopped` asks for another run, so it is raised only if this one saved something new.
        Otherwise a job that is too slow for its time limit would be requeued for ever.
        """
        self._ending = True
        by = "at the time limit" if cause == Cause.TIME else f"by {cause.name}"
        stopped = f"stopped {by} {when or 'during ' + (self._step or 'start-up')}"
        if not self.saved:
            return JobError(f"{stopped}, with nothing new saved; it needs more time or more ranks")
        if self.forced:
            return JobError(f"{stopped}; to resume, run the same command without `force=`")
        return Stopped(f"{stopped}; progress is saved, and the same command resumes it")

    def _note(self, number: int) -> None:
        if number in _SIGNALS:
            self._signalled = max(self._signalled, Cause[signal.Signals(number).name])
        if number == signal.SIGTERM:
            # The other ranks give rank 0 time to speak for all.
            grace = (ROUND_GRACE_SECONDS if self.in_loop else 0) + (0 if self.is_root else 3)
            self._abort_at = min(self._abort_at, time.monotonic() + grace)

    def _seconds_left(self) -> float:
        started = self._started
        return started + self._limit - time.monotonic() if started and self.is_root else math.inf

    def _margin(self) -> float:
        """The time set aside for saving, for exiting, and for the job script to requeue."""
        return min(max(self._limit / 10, 2.0), 120.0)

    def _watch(self, signals: int) -> None:
        overdue = Cause.NONE
        while not overdue:
            if select.select([signals], [], [], 0.1)[0]:
                self._note(os.read(signals, 1)[0])
            # With something saved, leave time to exit with status 75; else use every second.
            reserve = self._margin() / 4 if self.saved else 0
            if time.monotonic() >= self._abort_at:
                overdue = Cause.SIGTERM
            elif self._seconds_left() < reserve:
                overdue = Cause.TIME
        if not self._ending:
            self.end(self.close_with_error(overdue))


stop = Stop()
"""Signals go to a whole process, so it has one of these."""
