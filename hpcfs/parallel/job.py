"""Starting an MPI job, and ending it on every rank when any rank fails."""

import atexit
import os
import signal
import sys
import threading
import time
import warnings

from mpi4py import MPI, rc

from hpcfs.core.errors import InputError, JobError
from hpcfs.parallel.launch import check_launcher, launcher_mismatch
from hpcfs.parallel.mpi import MpiWorld

GRACE_SECONDS = 1.5
"""How long a failing rank waits to learn whether the others fail too."""


class JobWorld(MpiWorld):
    """All the ranks that the launcher started.

    A launcher may answer one rank's abort by sending SIGTERM to the rest, which rank 0 would
    report as a second failure. So `abort` signals its own main thread with SIGURG, whose handler
    tells rank 0. Rank 0 then stays silent when it is terminated.
    """

    shared_errors = (InputError, JobError)
    """Any other error goes to `fail` on its own rank, which has the traceback."""

    def __init__(self) -> None:
        name, version = MPI.get_vendor()
        self.vendor = f"{name} {'.'.join(map(str, version))}"
        if launcher_mismatch(os.environ, MPI.Get_library_version()):
            check_launcher(os.environ, 1, self.vendor)
        if not MPI.Is_initialized():
            # mpi4py would warn of a wrong launcher on every rank.
            with warnings.catch_warnings(action="ignore"):
                MPI.Init_thread(_thread_level())
        super().__init__()
        check_launcher(os.environ, self.size, self.vendor)
        # Failures travel apart from the work, which may be in the middle of a collective.
        self._failures = MPI.COMM_WORLD.Dup()
        # Set on rank 0 when another rank aborts. The watcher thread reads it without calling MPI.
        self._aborted = bytearray(1)
        if self.is_root:
            atexit.register(_cancel, self._failures.Irecv(self._aborted))
        else:
            # Python runs a handler on the main thread, the only one that may send a message.
            signal.signal(signal.SIGURG, lambda *_: _completes(self._failures.Isend(b"\1", 0)))

    def fail(self, message: str, status: int) -> None:
        """Print one message for the whole job; return if all ranks failed, or else abort it."""
        if _completes(self._failures.Ibarrier()):
            if self.is_root:
                print(message, file=sys.stderr, flush=True)
            return
        # Only some ranks failed, and the lowest of them is to speak. Each notifies all higher
        # ranks, and one that hears from a lower rank waits to be ended.
        notices = [self._failures.isend(None, rank) for rank in range(self.rank + 1, self.size)]
        if _completes(self._failures.irecv()):
            time.sleep(4 * GRACE_SECONDS)
        MPI.Request.Testall(notices)
        self.abort(f"{message} (on rank {self.rank})", status)

    def abort(self, message: str, status: int) -> None:
        """End every rank, whatever it is doing.

        Any thread may call this. Off the main one, its only MPI call is Abort, which goes to the
        launcher and not through the messages that the main thread may be busy with.
        """
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGURG)
        if not self._aborted[0]:
            print(message, file=sys.stderr, flush=True)
        time.sleep(0.1)  # for the launcher to pass the message on
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
        MPI.COMM_WORLD.Abort(status)


def _thread_level() -> int:
    """Return the support for threads that mpi4py's settings ask for."""
    name = str(rc.thread_level) if rc.threads else "single"
    if (level := getattr(MPI, f"THREAD_{name.upper()}", None)) is None:
        raise InputError("MPI4PY_RC_THREAD_LEVEL must be single, funneled, serialized or multiple")
    return level


def _cancel(request: MPI.Request) -> None:
    request.Cancel()
    request.Wait()


def _completes(request: MPI.Request) -> bool:
    deadline = time.monotonic() + GRACE_SECONDS
    while not request.Test():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.005)
    return True
