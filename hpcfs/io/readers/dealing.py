"""Sharing the documents of a source among the ranks, a few megabytes at a time.

Each rank reads its own run of the files. A rank with nothing left to read is fed by one that
has, so a single file is read, and decompressed, once.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from hpcfs.core.arrays import strings
from hpcfs.data.options import Reading
from hpcfs.io.readers.cells import tidy
from hpcfs.parallel.world import World
from hpcfs.text.documents import BlockKey, Documents, DocumentStream

Texts = list[str] | pl.Series

CHUNK_BYTES = 1 << 16
"""About how much text a reader cuts off at a time, whatever the number of ranks."""
BLOCK_BYTES = 1 << 22
"""About the most text that a rank is given in a round."""
GUNZIP_COST = 0.13
"""The time to decompress text, as a share of the time to parse it and count its terms."""

_FEWEST_ROUNDS = 4
_TYPICAL_BYTES = 2000
_NAMING = ("label", "id", "group", "weight")


class Chunk(NamedTuple):
    """Consecutive documents, in whatever form is cheapest to read and send."""

    size: int
    content: Any


@dataclass(frozen=True)
class Plan:
    """How to read a source of documents. All of it but `opened` is sent to the other ranks."""

    files: Sequence[Any]
    cut: Callable[[Any], Iterable[Chunk]]
    """Reads one of `files`."""
    parse: Callable[[list[Any]], Documents]
    """Turns the contents of any number of chunks into documents."""
    reading: Reading
    notes: tuple[str, ...]
    reading_cost: float = 0.0
    """The time that `cut` takes, as a share of all that follows it."""
    opened: list[Chunk] = field(default_factory=list)
    """The chunks before `files`, which rank 0 has read already."""


def stream(plan: Plan | None, world: World) -> DocumentStream:
    """Give each rank its files of rank 0's plan. Collective."""
    shares: list[Plan | None] = [None] * world.size
    block_bytes = BLOCK_BYTES
    if plan:
        opened = sum(chunk.size for chunk in plan.opened)
        sizes = np.array([_size(file) for file in plan.files], np.float64)
        total = opened + sizes.sum() + 1
        owners = (opened + np.cumsum(sizes) - sizes / 2) * world.size // total
        edges = np.searchsorted(owners, np.arange(world.size + 1))
        for rank in range(world.size):
            files = plan.files[edges[rank] : edges[rank + 1]]
            shares[rank] = replace(plan, files=files, opened=[])
        if world.size > 1:
            block_bytes = min(block_bytes, int(total / world.size / _FEWEST_ROUNDS) + 1)
    mine = world.alltoall(shares)[0]
    assert mine
    chunks = chain(plan.opened if plan else [], chain.from_iterable(map(mine.cut, mine.files)))
    blocks = _rounds(chunks, mine, world.broadcast(block_bytes), world)
    return DocumentStream(blocks, mine.reading, mine.notes)


def documents_of(text: Texts, **others: Texts) -> Documents:
    """Wrap the column of each role. None of them has nulls."""
    names = {role: tidy(pl.Series("", cells, pl.String)) for role, cells in others.items()}
    label, *more = (strings(names[role].to_list()) if role in names else None for role in _NAMING)
    labels = strings([""] * len(text)) if label is None else label
    return Documents(pl.Series("text", text, pl.String), labels, *more)


def _size(file: Any) -> int:
    """Weigh a file. Those that are one document each count alike, to spare a call for each."""
    return file.stat().st_size if isinstance(file, Path) else _TYPICAL_BYTES


def _rounds(
    chunks: Iterator[Chunk], plan: Plan, block_bytes: int, world: World
) -> Iterator[tuple[BlockKey, Documents]]:
    more, sent = True, 0
    readers = list(range(world.size))
    while readers:
        # Nothing is communicated between the caller's work on the last block and this reading,
        # so the time that a reader saves by keeping a smaller block goes to feeding the others.
        parcels: list[tuple[BlockKey, list[Any]] | None] = [None] * world.size
        with world.together():
            for rank, quota in _quotas(world, readers, plan.reading_cost):
                contents, more = _take(chunks, quota * block_bytes)
                parcels[rank], sent = ((world.rank, sent), contents), sent + 1
        place, contents = next(filter(None, world.alltoall(parcels)))
        with world.together():
            documents = plan.parse(contents)
        readers = np.flatnonzero(world.stack(np.array([more and world.rank in readers]))).tolist()
        if world.total(len(contents)):
            yield place, documents


def _quotas(world: World, readers: list[int], cost: float) -> list[tuple[int, float]]:
    """Return the ranks that this one feeds in a round, and the share of a block for each."""
    if world.rank not in readers:
        return []
    idle = sorted(set(range(world.size)).difference(readers))
    fed = idle[readers.index(world.rank) :: len(readers)]
    own = max(0.0, (1 - cost * len(fed)) / (1 + cost))
    return [(world.rank, own), *((rank, 1.0) for rank in fed)]


def _take(chunks: Iterator[Chunk], quota: float) -> tuple[list[Any], bool]:
    """Return the contents of enough chunks to fill a quota, and whether there may be more."""
    contents: list[Any] = []
    while quota > 0:
        if (chunk := next(chunks, None)) is None:
            return contents, False
        contents.append(chunk.content)
        quota -= chunk.size
    return contents, True
