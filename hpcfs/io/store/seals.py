"""A checksum after the end of an HDF5 file, which shows that no byte of it has changed.

HDF5 ignores what follows its data, and cuts it off when a program edits the file. So a broken
seal means damage, and a missing one that the file was written or edited by something else.
"""

import os
from pathlib import Path

import xxhash

from hpcfs.core.errors import InputError
from hpcfs.parallel.world import World

HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"

_MARK = b"hpcfs-xxh3-seal\n"
_SEAL_BYTES = 16 + len(_MARK)
_PIECE_BYTES = 1 << 18
_END_ADDRESS = slice(40, 48)
"""Where a superblock of version 0, which h5py writes, gives the length of the data."""


def seal(path: Path) -> None:
    """Append the seal to a finished file."""
    digest = _digest(path, path.stat().st_size, World())
    with path.open("ab") as stream:
        stream.write(digest + _MARK)


def is_sealed(path: Path, world: World) -> bool:
    """Tell whether a file has a seal, and refuse a broken one. The ranks share the reading."""
    length, stored = world.on_root(lambda: _find_seal(path))
    if stored and stored != _digest(path, length, world) + _MARK:
        raise InputError(f"{path} is damaged: it has changed since hpcfs wrote it")
    return bool(stored)


def _find_seal(path: Path) -> tuple[int, bytes]:
    """Return the length of the data and the seal that follows it, if there is one."""
    try:
        with path.open("rb") as stream:
            end = int.from_bytes(stream.read(_END_ADDRESS.stop)[_END_ADDRESS], "little")
            length = stream.seek(max(stream.seek(0, os.SEEK_END) - _SEAL_BYTES, 0))
            tail = stream.read()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    return length, tail if tail.endswith(_MARK) or 0 < end == length else b""


def _digest(path: Path, length: int, world: World) -> bytes:
    """Digest the digests of the pieces of a file's first `length` bytes."""
    starts = range(0, length, _PIECE_BYTES)
    digests = []
    with world.together():
        try:
            with path.open("rb") as stream:
                for start in starts[world.block(len(starts))]:
                    stream.seek(start)
                    piece = stream.read(min(_PIECE_BYTES, length - start))
                    digests.append(xxhash.xxh3_64_digest(piece))
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from None
    return xxhash.xxh3_128_digest(b"".join(world.allgather(b"".join(digests))))
