"""Saving a long loop's state, so that the same command can carry on from it."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from hpcfs.cli.context import Context
from hpcfs.cli.options import Stopping
from hpcfs.cli.summary import Summary
from hpcfs.core.errors import InputError
from hpcfs.io.paths import shortened
from hpcfs.io.store.fingerprints import fingerprint
from hpcfs.io.store.header import read_header
from hpcfs.io.store.results import read_result
from hpcfs.parallel.stopping import Cause, stop
from hpcfs.parallel.world import World

State = TypeVar("State")

ASK_EVERY_SECONDS = 0.01
MAX_STRIDE = 8
"""The ranks confer about stopping after every round, or after up to this many quick ones."""

_SUFFIX = ".checkpoint"


class Checkpoint(Generic[State]):
    """The checkpoint beside one output. A state is a record that is equal on every rank."""

    def __init__(self, context: Context, output: Path, state_type: type[State]) -> None:
        self._context, self._state_type = context, state_type
        self._path = output.with_name(shortened(output.name, room=len(_SUFFIX)) + _SUFFIX)
        self._stored = ""

    def load(self) -> State | None:
        """Return the state that this very job saved: same data, same options."""
        expected = self._context.input_fingerprint

        def read() -> State | None:
            with suppress(InputError):
                if read_header(self._path, "checkpoint").input_fingerprint == expected:
                    return read_result(self._path, self._state_type)
            return None

        state = self._context.world.on_root(read)
        self._stored = "" if state is None else fingerprint(state)
        return state

    def checkpointed(
        self,
        states: Iterable[State],
        add_resume_state: Callable[[State], State] = lambda state: state,
        always: bool = False,
    ) -> Iterator[State]:
        """Pass on a loop's states, saving one now and then or `always`, and stopping on request.

        `add_resume_state` adds what is worth gathering only for a state that is about to be saved.
        """
        every = 0 if always else Stopping.of(self._context.options).checkpoint_every
        pacer, stop.in_loop = _Pacer(every, self._context.world), True
        try:
            for state in states:
                cause, save_is_due = pacer.poll()
                if (cause or save_is_due) and self._save(add_resume_state(state)):
                    pacer.saved_at = time.monotonic()
                    if cause:
                        raise stop.close_with_error(cause)
                yield state
        finally:
            stop.in_loop = False

    def discard(self) -> None:
        """Delete the checkpoint, once the output has been written."""
        self._context.world.on_root(lambda: self._path.unlink(missing_ok=True))

    def _save(self, state: State) -> bool:
        """Store a state, unless it is the one that is stored already."""
        digest = self._context.world.on_root(lambda: fingerprint(state))
        if digest == self._stored:
            return False
        self._context.save(self._path, "checkpoint", state, Summary({}, ["A checkpoint."]))
        self._stored, stop.saved = digest, True
        return True


class _Pacer:
    """Decides after each round of a loop, alike on all ranks, whether to stop or to save."""

    def __init__(self, every: float, world: World) -> None:
        self._every, self._world = every, world
        self.saved_at, self._asked_at = time.monotonic(), math.inf
        self._longest, self._stride, self._countdown = 0.0, 1, 1

    def poll(self) -> tuple[Cause, bool]:
        """Return why to stop, and whether a checkpoint is due. Collective."""
        self._countdown -= 1
        if self._countdown:
            return Cause.NONE, False
        now = time.monotonic()
        # The first round also sets up and compiles, so it foretells nothing: this is then -inf.
        elapsed, self._asked_at = now - self._asked_at, now
        self._longest = max(self._longest, elapsed)
        is_quick = self._every > 0 and 0 < elapsed < ASK_EVERY_SECONDS
        stride = min(2 * self._stride, MAX_STRIDE) if is_quick else 1
        # Only rank 0's clock counts, so the others send zeros to the maximum.
        timing = [now - self.saved_at >= self._every, stride] if self._world.is_root else [0, 0]
        mine = np.array([stop.cause(2 * self._longest), *timing], np.int32)
        cause, is_due, self._stride = self._world.reduce(mine, "max").tolist()
        self._countdown = self._stride
        return Cause(cause), bool(is_due)


def stop_between_steps(upcoming: str, world: World) -> None:
    """End a job that was asked to stop, once it has something to show for this run."""
    cause = Cause(world.reduce(np.array([stop.cause()], np.int32), "max")[0])
    if cause and stop.saved:
        raise stop.close_with_error(cause, f"before {upcoming}")
