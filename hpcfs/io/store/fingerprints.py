"""Short digests that tell whether files or values are the same."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import xxhash

from hpcfs.core.arrays import fingerprint_tree
from hpcfs.core.errors import InputError
from hpcfs.io.store.records import to_tree
from hpcfs.parallel.world import World

_BLOCK_BYTES = 1 << 24


def fingerprint(*values: Any) -> str:
    """Digest anything that a record can hold."""
    return fingerprint_tree(to_tree(dict(enumerate(values))))


def fingerprint_files(files: Sequence[Path], world: World) -> str:
    """Digest the contents of files, which the ranks read in equal shares."""
    with world.together():
        blocks = [
            (file, start)
            for file in (files if world.is_root else ())
            for start in range(0, file.stat().st_size + 1, _BLOCK_BYTES)
        ]
    blocks = world.broadcast(blocks)
    with world.together():
        digests = [_digest_block(*block) for block in blocks[world.block(len(blocks))]]
    return xxhash.xxh3_128_hexdigest(b"".join(world.allgather(b"".join(digests))))


def _digest_block(file: Path, start: int) -> bytes:
    try:
        with file.open("rb") as stream:
            stream.seek(start)
            return xxhash.xxh3_128_digest(stream.read(_BLOCK_BYTES))
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from None
