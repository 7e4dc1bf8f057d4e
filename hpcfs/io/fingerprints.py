"""Short digests that tell whether files or values are the same."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from hpcfs.errors import InputError
from hpcfs.io.records import to_tree
from hpcfs.parallel.world import World

_PIECE_BYTES = 1 << 24


def fingerprint(*values: Any) -> str:
    """Digest anything that a record can hold."""
    return fingerprint_tree(to_tree(dict(enumerate(values))))


def fingerprint_tree(tree: Any) -> str:
    """Digest a tree of plain values, in a way that storing and loading does not change."""
    digest = xxhash.xxh3_128()
    if isinstance(tree, dict):
        entries = sorted(key for key in tree if not key.startswith("@"))
        digest.update(repr([(key, fingerprint_tree(tree[key])) for key in entries]).encode())
    elif isinstance(tree, np.ndarray):
        digest.update(f"{tree.dtype.kind}{tree.shape}".encode())
        if tree.dtype.kind == "T":
            digest.update("\0".join(tree.ravel().tolist()).encode())
        else:
            digest.update(np.ascontiguousarray(tree).reshape(-1).view(np.uint8).data)
    else:
        digest.update(repr(tree).encode())
    return digest.hexdigest()


def fingerprint_files(files: Sequence[Path], world: World) -> str:
    """Digest the contents of files, which the ranks read in equal shares."""
    with world.together():
        pieces = [
            (file, start)
            for file in (files if world.is_root else ())
            for start in range(0, file.stat().st_size + 1, _PIECE_BYTES)
        ]
    pieces = world.broadcast(pieces)
    with world.together():
        digests = [_digest_piece(*piece) for piece in pieces[world.block(len(pieces))]]
    return xxhash.xxh3_128_hexdigest(b"".join(world.allgather(b"".join(digests))))


def _digest_piece(file: Path, start: int) -> bytes:
    try:
        with file.open("rb") as stream:
            stream.seek(start)
            return xxhash.xxh3_128_digest(stream.read(_PIECE_BYTES))
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from None
