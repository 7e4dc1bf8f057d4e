"""Saving a long loop's state, so that the same command can carry on from it."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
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
            try:
                if read_header(self._path, "checkpoint").input_fingerprint == expected:
                    return read_result(self._path, self._state_type)
            except InputError:
                pass
            return None

        state = self._context.world.on_root(read)
        self._stored = "" if state is None else fingerprint(state)
        return state

    def checkpointed(
        self,
        states: Iterable[State],
        always: bool = False,
        complete: Callable[[State], State] = lambda state: state,
    ) -> Iterator[State]:
        """Pass on a loop's states, saving one now and then or `always`, and stopping on request.

        `complete` adds what is worth gathering only for a state that is about to be saved.
        """
        world = self._context.world
        every = 0 if always else Stopping.of(self._context.options).checkpoint_every
        saved_at, asked_at = time.monotonic(), math.inf
        longest, stride, countdown = 0.0, 1, 1
        stop.in_loop = True
        try:
            for state in states:
                if not (countdown := countdown - 1):
                    now = time.monotonic()
                    # The first round also sets up and compiles, so it foretells nothing.
                    longest = max(longest, now - asked_at)
                    quick = every > 0 and 0 < now - asked_at < ASK_EVERY_SECONDS
                    timing = [now - saved_at >= every, min(2 * stride, MAX_STRIDE) if quick else 1]
                    mine = [stop.cause(2 * longest), *(timing if world.is_root else [0, 0])]
                    cause, due, stride = world.reduce(np.array(mine, np.int32), "max").tolist()
                    asked_at, countdown = now, stride
                    if (cause or due) and self._save(complete(state)):
                        saved_at = time.monotonic()
                        if cause:
                            raise stop.outcome(Cause(cause))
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


def stop_between_steps(upcoming: str, world: World) -> None:
    """End a job that was asked to stop, once it has something to show for this run."""
    cause = Cause(world.reduce(np.array([stop.cause()], np.int32), "max")[0])
    if cause and stop.saved:
        raise stop.outcome(cause, f"before {upcoming}")
