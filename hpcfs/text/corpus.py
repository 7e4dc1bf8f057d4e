"""From blocks of documents, spread over the ranks in any way, to a dataset of term counts."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import Array, Strings, strings
from hpcfs.core.errors import InputError
from hpcfs.data.dataset import Dataset
from hpcfs.data.digests import document_digests
from hpcfs.data.matrices import join_rows, move_columns
from hpcfs.data.preparation import Preparation
from hpcfs.data.targets import Classes
from hpcfs.parallel.memory import trim_heap
from hpcfs.parallel.world import World
from hpcfs.text.documents import BlockKey, Documents
from hpcfs.text.merging import merge_terms
from hpcfs.text.term_counts import TermCounter


class _Block(NamedTuple):
    counts: csr_array
    labels: Strings
    ids: Strings | None
    groups: Strings | None
    digests: Array


class CorpusCounter:
    """Counts documents as `preparation` says: into its terms, or all terms if it has none."""

    def __init__(self, preparation: Preparation, world: World) -> None:
        assert preparation.vocabulary is not None
        self._preparation, self._world = preparation, world
        weighting, stop_words = preparation.vocabulary.weighting, preparation.vocabulary.stop_words
        known = preparation.names if len(preparation.names) else None
        self._counter, self._min_df = TermCounter(weighting, stop_words, known), weighting.min_df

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
        counts = self._counter.count(documents.texts)
        digests = document_digests(documents.texts)
        return _Block(counts, documents.labels, documents.ids, documents.groups, digests)

    def _move_to_shared_vocabulary(self, blocks: dict[BlockKey, _Block]) -> Strings:
        # Dropping rare terms now loses nothing: they are as rare in any fold or share.
        terms = self._counter.terms
        documents = np.zeros(terms.size, np.int64)
        for block in blocks.values():
            np.add.at(documents, block.counts.indices, 1)
        names, columns = merge_terms(terms.strings(), documents, self._min_df, self._world)
        for key, block in blocks.items():
            blocks[key] = block._replace(counts=move_columns(block.counts, columns, len(names)))
        return names

    def _dataset(self, blocks: list[_Block], names: Strings) -> Dataset:
        target = Classes.of(_joined([block.labels for block in blocks]), self._world)
        ids = self._optional([block.ids for block in blocks if len(block.labels)], "an id")
        groups = self._optional([block.groups for block in blocks if len(block.labels)], "a group")
        X = join_rows([block.counts for block in blocks], len(names))
        X.sort_indices()
        preparation = replace(self._preparation, names=names)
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
