"""A digest of any nest of dictionaries, arrays and plain values."""

from typing import Any

import numpy as np
import xxhash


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
