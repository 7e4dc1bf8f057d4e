"""A file that reports a failed write only when it is closed.

HDF5 does not recover from a write that fails, as on a full disk: it crashes the process while
closing the file. So every write seems to succeed to HDF5, and the error is raised afterwards.
"""

import io
from pathlib import Path
from typing import Any

_LARGEST_KEPT = 1 << 20
"""HDF5 reads back its own records, which are small, and never the bulk of an array."""


class DeferredErrorFile(io.FileIO):
    """A new file for h5py to write to. From the first failure on, writes go to memory."""

    def __init__(self, path: Path) -> None:
        self._failure: OSError | None = None
        self._unwritten: list[tuple[int, bytes]] = []
        super().__init__(path, "w+")

    def write(self, data: Any) -> int:
        start = self.tell()
        rest = whole = memoryview(data).cast("B")
        try:
            while rest and not self._failure:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self._failure = error
        if self._failure and len(whole) <= _LARGEST_KEPT:
            self._unwritten.append((start, bytes(whole)))
        return len(whole)

    def readinto(self, buffer: Any) -> int:
        """Read as HDF5 expects to, with zeros past the end."""
        start, view = self.tell(), memoryview(buffer).cast("B")
        filled = super().readinto(view) or 0
        view[filled:] = bytes(len(view) - filled)
        for offset, data in self._unwritten:
            low, high = max(start, offset), min(start + len(view), offset + len(data))
            if low < high:
                view[low - start : high - start] = data[low - offset : high - offset]
        return len(view)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self._failure = self._failure or error
            return 0

    def __exit__(self, *_: object) -> None:
        self.close()
        if self._failure:
            raise self._failure
