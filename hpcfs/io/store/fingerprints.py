"""Short digests that tell whether files or values are the same.

A file is digested page by page, so that the pages which a command has read anyway need not be read
again. HDF5's stored Fletcher-32 sums would not do: they are equal for 1 0 0 1 and 0 1 1 0.
"""

import io
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from hpcfs.core.arrays import Ints
from hpcfs.core.errors import InputError
from hpcfs.core.hashing import fingerprint_tree
from hpcfs.io.store.records import to_tree
from hpcfs.parallel.world import World

_PAGE_BYTES = 1 << 16
_BLOCK_PAGES = 256
"""The ranks share out files in blocks of this many pages."""

_noted: dict[Path, Ints] = {}
"""During `noting_reads`, the digest of each page of a file, or 0 if this rank has not read it."""


def fingerprint(*values: Any) -> str:
    """Digest anything that a record can hold."""
    return fingerprint_tree(to_tree(dict(enumerate(values))))


def fingerprint_files(files: Sequence[Path], world: World) -> str:
    """Digest the contents of files. The ranks read what has not been noted, in equal shares."""
    noted = {file: world.reduce(pages, "max") for file, pages in _noted.items()}
    blocks = [
        (file, range(count)[first : first + _BLOCK_PAGES])
        for file, count in zip(files, _count_pages(files, world), strict=True)
        for first in range(0, count, _BLOCK_PAGES)
    ]
    with world.together():
        mine = [
            _digest_block(file, pages, noted.get(file))
            for file, pages in blocks[world.block(len(blocks))]
        ]
    return xxhash.xxh3_128_hexdigest(b"".join(world.allgather(b"".join(mine))))


@contextmanager
def noting_reads(files: Sequence[Path], world: World) -> Iterator[None]:
    """Keep the digests of what is read from these files through `PagedFile`. Collective."""
    for file, count in zip(files, _count_pages(files, world), strict=True):
        _noted[file] = np.zeros(count, np.int64)
    try:
        yield
    finally:
        _noted.clear()


class PagedFile(io.FileIO):
    """A file for h5py to read, which comes from the disk in whole pages."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._page = lru_cache(16)(partial(_read_page, self.fileno(), _noted.get(path)))

    def readinto(self, buffer: Any) -> int:
        start, view, done = self.tell(), memoryview(buffer).cast("B"), 0
        while done < len(view):
            number, offset = divmod(start + done, _PAGE_BYTES)
            if not (part := self._page(number)[offset : offset + len(view) - done]):
                break
            view[done : done + len(part)] = part
            done += len(part)
        return done


def _count_pages(files: Sequence[Path], world: World) -> list[int]:
    return world.on_root(lambda: [file.stat().st_size // _PAGE_BYTES + 1 for file in files])


def _read_page(descriptor: int, digests: Ints | None, number: int, first: int = 0) -> bytes:
    """Return a page, and put its digest in `digests`, which starts at the page `first`."""
    page = os.pread(descriptor, _PAGE_BYTES, number * _PAGE_BYTES)
    if digests is not None:
        digests[number - first] = xxhash.xxh3_64_intdigest(page) >> 1  # to fit an int64
    return page


def _digest_block(file: Path, pages: range, noted: Ints | None) -> bytes:
    digests = np.zeros(len(pages), np.int64) if noted is None else noted[pages.start : pages.stop]
    try:
        with file.open("rb", buffering=0) as stream:
            for place in np.flatnonzero(digests == 0).tolist():
                _read_page(stream.fileno(), digests, pages[place], pages.start)
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from None
    return xxhash.xxh3_128_digest(digests.tobytes())
