"""The command line: parse, run one command, print."""

import io
import json
import logging
import os
import sys
import time
import traceback
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from functools import partial
from typing import TYPE_CHECKING, NoReturn

from hpcfs.cli.output import HELP_FLAGS, printing
from hpcfs.core.errors import InputError, JobError, Stopped
from hpcfs.core.progress import log
from hpcfs.parallel import launch
from hpcfs.parallel.stopping import stop

if TYPE_CHECKING:
    from hpcfs.parallel.job import JobWorld

EXIT_STATUS = {InputError: 2, Stopped: 75, JobError: 1}


def main() -> NoReturn:
    """Run the process's command line, and exit with its status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for names that the locale lacks
    with stop.listening(_end_now):
        sys.exit(run(sys.argv[1:]))


def run(words: Sequence[str]) -> int:
    """Run one command on all the ranks that were launched, and return its exit status."""
    job = None
    try:
        launched = launch.needs_mpi(os.environ)
        stop.is_root = not launched or launch.launched_rank(os.environ) == 0
        only_prints = not words or any(word in (*HELP_FLAGS, "--version") for word in words)
        # `doctor` carries on without MPI, to say why there is none.
        with suppress(InputError, JobError) if "doctor" in words[:1] else nullcontext():
            job = _start_mpi() if launched and not only_prints else None
        if job:
            stop.is_root, stop.end = job.is_root, partial(_end_now, job=job)
        elif not stop.is_root:
            return 0
        return _run_command(words, job)
    except (Exception, KeyboardInterrupt) as error:
        message, status = _explain(error)
        if job:
            job.fail(message, status)
        elif stop.is_root:
            print(message, file=sys.stderr)
        else:
            # A launcher may end the first copy, which speaks for all, as soon as another fails.
            time.sleep(2)
        return status


def _start_mpi() -> "JobWorld":
    launch.share_cores(os.environ, len(launch.core_ids()), launch.launcher_cores())
    # JobWorld starts MPI itself, once it has checked the launcher.
    os.environ.update(MPI4PY_RC_INITIALIZE="0", MPI4PY_RC_FINALIZE="1")
    # mpi4py's default is "multiple", for which Open MPI may give up its fastest network.
    os.environ.setdefault("MPI4PY_RC_THREAD_LEVEL", "funneled")
    try:
        from hpcfs.parallel.job import JobWorld
    except (ImportError, RuntimeError) as error:
        cause = str(error).splitlines()[0]
        raise JobError(f"MPI did not load ({cause}); {launch.GET_MPI}") from None
    return JobWorld()


def _run_command(words: Sequence[str], job: "JobWorld | None") -> int:
    # Not imported earlier, so that signals are caught as soon as the process starts.
    from hpcfs.cli.parser import parse

    if not (parsed := parse(words)):
        return 0
    options, given = parsed

    from hpcfs.cli.commands import execute
    from hpcfs.cli.context import Context
    from hpcfs.parallel.world import World

    _start_log()
    if job:
        log.info("%d ranks on %s", job.size, job.vendor)
    summary = execute(Context(options, job or World(), given))
    if stop.is_root:
        with printing():
            print(json.dumps(summary.values) if options.json else summary.text)
    return summary.status


def _end_now(error: Exception, job: "JobWorld | None" = None) -> None:
    """End the job from the thread that watches for requests to stop."""
    message, status = _explain(error)
    if job:
        job.abort(message, status)
    print(message, file=sys.stderr, flush=True)
    os._exit(status)


def _start_log() -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(logging.Formatter("[%(asctime)s] %(message)s", "%H:%M:%S"))
    log.handlers, log.propagate = [handler], False
    log.setLevel(logging.INFO if stop.is_root else logging.WARNING)


def _explain(error: BaseException) -> tuple[str, int]:
    """Return the one message, and the exit status, that a failure gets."""
    if isinstance(error, KeyboardInterrupt):
        return "hpcfs: interrupted", 1
    if isinstance(error, MemoryError):
        return f"hpcfs: out of memory. {error}", 1
    for kind, status in EXIT_STATUS.items():
        if isinstance(error, kind):
            from hpcfs.cli.flags import in_flags

            return f"hpcfs: {in_flags(' '.join(str(error).splitlines()))}", status
    return "".join(traceback.format_exception(error)).rstrip(), 1
