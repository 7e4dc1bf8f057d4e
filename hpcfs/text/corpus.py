"""From blocks of documents, spread over the ranks in any way, to a dataset of term counts."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from hpcfs.core.arrays import Array, Floats, Strings, strings
from hpcfs.core.errors import InputError
from hpcfs.data.dataset import Dataset
from hpcfs.data.digests import document_digests
from hpcfs.data.matrices import join_rows
from hpcfs.data.preparation import Preparation
from hpcfs.data.targets import Classes
from hpcfs.parallel.memory import trim_heap
from hpcfs.parallel.world import World
from hpcfs.text.documents import BlockKey, Documents, ReadTarget
from hpcfs.text.merging import share_vocabulary
from hpcfs.text.term_counts import TermCounter


class _Block(NamedTuple):
    counts: csr_array
    labels: Strings
    ids: Strings | None
    groups: Strings | None
    weights: Strings | None
    digests: Array


class CorpusCounter:
    """Counts documents as `preparation` says: into its terms, or all terms if it has none.

    Without `read_target`, their labels are classes.
    """

    def __init__(
        self, preparation: Preparation, world: World, read_target: ReadTarget | None = None
    ) -> None:
        assert preparation.vocabulary is not None
        self._preparation, self._world = preparation, world
        self._counter = TermCounter.of(preparation)
        self._min_df = preparation.vocabulary.weighting.min_df
        self._read_target: ReadTarget = read_target or (
            lambda labels, _: (Classes.of(labels, world), preparation.reading)
        )

    def count_batch(self, documents: Documents) -> Dataset:
        """Count one block from each rank into the known terms, leaving the rows where they are."""
        return self._dataset([self._count(documents)], self._preparation.names)

    def count_all(self, stream: Iterable[tuple[BlockKey, Documents]]) -> Dataset:
        """Count all blocks, and give each rank one contiguous share of the rows."""
        blocks = {key: self._count(documents) for key, documents in stream if len(documents.labels)}
        names = self._preparation.names
        if not len(names):
            names = self._move_to_shared_vocabulary(blocks)
        dataset = self._dataset(_redistribute_in_order(blocks, self._world), names)
        trim_heap()
        return dataset

    def _count(self, documents: Documents) -> _Block:
        counts, digests = self._counter.count(documents.texts), document_digests(documents.texts)
        about = documents.labels, documents.ids, documents.groups, documents.weights
        return _Block(counts, *about, digests)

    def _move_to_shared_vocabulary(self, blocks: dict[BlockKey, _Block]) -> Strings:
        counts, nothing = [block.counts for block in blocks.values()], csr_array((0, 0))
        weights = [_most_weight(block.weights) for block in blocks.values()]
        # With no other reference to them, the old counts are freed block by block.
        blocks.update({key: block._replace(counts=nothing) for key, block in blocks.items()})
        names = share_vocabulary(self._counter.terms, counts, weights, self._min_df, self._world)
        for key, moved in zip(blocks, counts, strict=True):
            blocks[key] = blocks[key]._replace(counts=moved)
        return names

    def _dataset(self, blocks: list[_Block], names: Strings) -> Dataset:
        filled = [block for block in blocks if len(block.labels)]
        ids = self._optional([block.ids for block in filled], "an id")
        groups = self._optional([block.groups for block in filled], "a group")
        weights = self._optional([block.weights for block in filled], "a weight")
        target, reading = self._read_target(_joined([block.labels for block in blocks]), weights)
        X = join_rows([block.counts for block in blocks], len(names))
        X.sort_indices()
        preparation = replace(self._preparation, names=names, reading=reading)
        digests = np.vstack([np.empty((0, 2), np.uint64), *(block.digests for block in blocks)])
        return Dataset(X, target, ids, preparation, groups, holds_counts=True, digests=digests)

    def _optional(self, parts: list[Strings | None], what: str) -> Strings | None:
        """Join a field that either all documents have, or none."""
        present = [part for part in parts if part is not None]
        if not self._world.total(len(present)):
            return None
        if self._world.total(len(parts) - len(present)):
            raise InputError(f"some documents have {what} and others have none")
        return _joined(present)


def _most_weight(written: Strings | None) -> Floats | None:
    """Bound weights that are yet to be read and checked, so that no term is dropped too early."""
    if written is None:
        return None
    plain = pl.Series(written.tolist(), dtype=pl.String).cast(pl.Float64, strict=False)
    return plain.fill_nan(None).fill_null(np.inf).clip(0).to_numpy()


def _joined(parts: list[Strings]) -> Strings:
    return np.concatenate([strings([]), *parts])


def _redistribute_in_order(blocks: dict[BlockKey, _Block], world: World) -> list[_Block]:
    """Hand over `blocks`, and return this rank's contiguous share of all rows in source order."""
    sizes = world.allgather([(key, len(block.labels)) for key, block in blocks.items()])
    first_row, n_rows = {}, 0
    for key, size in sorted(entry for entries in sizes for entry in entries):
        first_row[key], n_rows = n_rows, n_rows + size
    bounds = np.arange(world.size + 1) * n_rows // world.size

    parcels: list[list[tuple[BlockKey, _Block]]] = [[] for _ in range(world.size)]
    while blocks:
        key, block = blocks.popitem()
        cuts = np.clip(bounds - first_row[key], 0, len(block.labels))
        for rank in np.flatnonzero(np.diff(cuts)):
            parcels[rank].append((key, _rows(block, cuts[rank], cuts[rank + 1])))
    mine, parcels[world.rank] = parcels[world.rank], []
    received = dict(mine + [entry for parcel in world.alltoall(parcels) for entry in parcel])
    return [received[key] for key in sorted(received)]


def _rows(block: _Block, start: int, stop: int) -> _Block:
    if stop - start == len(block.labels):
        return block
    return _Block._make(None if part is None else part[start:stop] for part in block)
