"""A trial reading of an HDF5 file: all that the library parses, but not the bulk of the numbers.

The library trusts a file's structure, and damage there can crash it or make it loop. A file that
comes through this in an isolated process is opened in the job's own.
"""

import math
from contextlib import suppress
from pathlib import Path

import h5py

from hpcfs.io.isolation import expect

_STRINGS_AT_ONCE = 1 << 16
_FREE_BYTES = 1 << 26
_BEST_COMPRESSION = 2000
"""Above what gzip can reach, which is 1,032 to 1."""


def try_reading(path: Path) -> None:
    """Visit every object in a file. Call this through `isolated`."""
    expect(0)
    with h5py.File(path, "r", locking=False) as file:
        _try_node("/", file)
        file.visititems(_try_node)


def is_hollow(node: h5py.Dataset) -> bool:
    """Tell whether a dataset declares far more values than the file holds for it."""
    stored = min(node.id.get_storage_size(), node.file.id.get_filesize())
    return node.nbytes > max(_FREE_BYTES, stored * (_BEST_COMPRESSION if node.chunks else 1))


def _try_node(_: str, node: h5py.HLObject) -> None:
    expect(0)
    # A TypeError is for a type that NumPy lacks, which matters only if the job asks for it.
    for name in node.attrs:
        with suppress(TypeError):
            node.attrs[name]
    with suppress(TypeError):
        if isinstance(node, h5py.Dataset) and node.size and not is_hollow(node):
            _try_values(node)


def _try_values(node: h5py.Dataset) -> None:
    layout = node.id.get_create_plist()
    filters = [layout.get_filter(place)[0] for place in range(layout.get_nfilters())]
    if node.external or node.is_virtual or not all(map(h5py.h5z.filter_avail, filters)):
        return
    piece = node.chunks or (1,) * node.ndim
    piece_bytes = math.prod(piece) * node.id.get_type().get_size()
    # Copying and inflating are far quicker than parsing.
    effort = (node.file.id.get_filesize() + piece_bytes) // 32
    expect(effort)
    if node.chunks:
        _check_chunks(node, piece_bytes, len(filters))
    if node.dtype.hasobject and node.ndim:
        values = node.astype("T") if h5py.check_string_dtype(node.dtype) else node
        for start in range(0, len(node), _STRINGS_AT_ONCE):
            expect(effort)
            values[start : start + _STRINGS_AT_ONCE]
    else:
        node[tuple(map(slice, piece))]


def _check_chunks(node: h5py.Dataset, whole: int, n_filters: int) -> None:
    """Refuse a chunk that would be copied as it is stored, and is too short for that."""
    all_skipped = (1 << n_filters) - 1

    def check(chunk: h5py.h5d.StoreInfo) -> None:
        if chunk.filter_mask > all_skipped or (
            chunk.size < whole and (chunk.filter_mask or not n_filters)
        ):
            raise ValueError(f"a chunk of {node.name} has the wrong size")

    node.id.chunk_iter(check)
