"""Saving a long loop's state, so that the same command can carry on from it."""

import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from hpcfs.errors import InputError
from hpcfs.io.header import read_header
from hpcfs.io.results import read_result
from hpcfs.options.commands import Stopping
from hpcfs.steps.context import Context
from hpcfs.steps.summary import Summary

State = TypeVar("State")


class Checkpoint(Generic[State]):
    """The checkpoint beside one output. A state is a record that is equal on every rank."""

    def __init__(self, context: Context, output: Path, state_type: type[State]) -> None:
        self._context, self._state_type = context, state_type
        self._path = output.with_name(output.name + ".checkpoint")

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

        return self._context.world.on_root(read)

    def guard(self, states: Iterable[State], always: bool = False) -> Iterator[State]:
        """Pass on a loop's states, saving one now and then or `always`, and stopping on request."""
        world = self._context.world
        every = 0 if always else Stopping.of(self._context.options).checkpoint_every
        saved_at = time.monotonic()
        for state in states:
            if world.broadcast_array(np.array([time.monotonic() - saved_at >= every]))[0]:
                self._context.save(self._path, "checkpoint", state, Summary({}, ["A checkpoint."]))
                saved_at = time.monotonic()
            yield state

    def discard(self) -> None:
        """Delete the checkpoint, once the output has been written."""
        self._context.world.on_root(lambda: self._path.unlink(missing_ok=True))
