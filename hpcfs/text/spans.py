"""Many strings as ranges of one UTF-8 buffer, which kernels can cut and join."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from hpcfs.core.arrays import Array, Ints, Mask, read_only
from hpcfs.core.jit import kernel


class Spans(NamedTuple):
    """Strings as ranges of a UTF-8 buffer."""

    utf8: Array
    starts: Ints
    stops: Ints

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        """Lay strings end to end, each followed by a NUL. Their own NULs become spaces."""
        utf8 = np.frombuffer("\0".join([*texts, ""]).encode(errors="replace"), np.uint8)
        stops = np.flatnonzero(utf8 == 0)
        if len(stops) > len(texts):
            return cls.of([text.replace("\0", " ") for text in texts])
        return cls(utf8, np.concatenate([[0], stops + 1])[:-1], stops)

    def take(self, some: Mask | Ints | slice) -> Self:
        return type(self)(self.utf8, self.starts[some], self.stops[some])

    def wrapped(self, before: bytes, after: bytes) -> Self:
        """Copy the strings end to end, each between two marks that become part of it."""
        marks = np.frombuffer(before, np.uint8), np.frombuffer(after, np.uint8)
        utf8, bounds = _wrap(self, *marks)
        return type(self)(read_only(utf8), bounds[:-1], bounds[1:])

    def joined(self) -> str:
        """Return the strings as one, each followed by a NUL."""
        return str(self.wrapped(b"", b"\0").utf8.data, "utf-8")

    def series(self) -> pl.Series:
        return pl.Series([self.joined()]).str.split("\0").item().head(len(self.starts))


@kernel
def _wrap(spans: Spans, before: Array, after: Array) -> tuple[Array, Ints]:
    """Return a buffer of the strings between their marks, and the bounds of each in it."""
    utf8, starts, stops = spans
    bounds = np.zeros(len(starts) + 1, np.int64)
    for span in range(len(starts)):
        bounds[span + 1] = bounds[span] + len(before) + stops[span] - starts[span] + len(after)
    wrapped, filled = np.empty(bounds[-1], np.uint8), 0
    for span in range(len(starts)):
        for part in (before, utf8[starts[span] : stops[span]], after):
            for byte in part:
                wrapped[filled] = byte
                filled += 1
    return wrapped, bounds
