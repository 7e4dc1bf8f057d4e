"""The rows of one or more matrix files, read in ranges as datasets."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from hpcfs.core.arrays import Array, Matrix, Strings, strings
from hpcfs.core.errors import InputError
from hpcfs.data.columns import as_categories
from hpcfs.data.dataset import Dataset
from hpcfs.data.digests import column_keys, matrix_digests
from hpcfs.data.matrices import canonical
from hpcfs.data.options import Kind, Reading
from hpcfs.data.preparation import Preparation
from hpcfs.data.provenance import Provenance, ProvenanceStep, merged
from hpcfs.data.targets import UNLABELLED, Classes
from hpcfs.io.readers.matrices.choosing import Source
from hpcfs.io.readers.matrices.columns import plan_columns
from hpcfs.io.readers.matrices.contents import Coded, Vector, stacked
from hpcfs.io.readers.matrices.hdf5_matrices import Compressed
from hpcfs.io.store.fingerprints import fingerprint
from hpcfs.parallel.world import World

_MOST_FILES_NOTED = 3


class Joined:
    """Files with the same columns, one after another."""

    def __init__(self, sources: Sequence[Source], world: World, like: Preparation | None) -> None:
        self._sources, self._world = sources, world
        self._columns = plan_columns(sources[0], like)
        for other in sources[1:]:
            _check_joinable(sources[0], other)
        self._starts: list[int] = np.cumsum([0, *(s.matrix.shape[0] for s in sources)]).tolist()
        self.n_rows = self._starts[-1]
        self.n_values = sum(source.matrix.n_values for source in sources)
        self.least_bytes = sum(map(_least_bytes, sources))
        self.in_ranges = all(source.matrix.in_ranges for source in sources)

    @np.errstate(invalid="ignore")  # A NaN of the signalling kind is a NaN like any other.
    def read(self, start: int, stop: int) -> Dataset:
        """Return this rank's share of a range of rows. Collective."""
        world, columns = self._world, self._columns
        share = world.block(stop - start)
        parts = self._parts(start + share.start, start + share.stop)
        block = stacked([source.matrix.rows(rows) for source, rows in parts])
        X, kind = self._matrix(block, start)
        digests = self._digests(block, X, parts)
        del block
        provenance = self._provenance(digests, parts)
        preparation = replace(columns.preparation, kind=kind, provenance=provenance)

        with world.together():
            labels = [_labels(source.labels, rows) for source, rows in parts]
            ids = self._texts([source.ids for source in self._sources], parts)
            groups = self._texts([source.groups for source in self._sources], parts)
        target, counts = _classes(labels, world), self._sources[0].contents.counts
        dataset = Dataset(X, target, ids, preparation, groups, counts, self._notes(kind), digests)
        return as_categories(dataset, columns.to_encode, world)

    def _parts(self, start: int, stop: int) -> list[tuple[Source, slice]]:
        """Split a range of all the rows into a range, often empty, of each file's."""
        return [
            (source, slice(*(np.clip([start, stop], first, end) - first).tolist()))
            for source, first, end in zip(
                self._sources, self._starts, self._starts[1:], strict=False
            )
        ]

    def _matrix(self, block: Any, first_row: int) -> tuple[Matrix, Kind]:
        columns = self._columns
        if columns.kept is not None:
            kept = columns.kept
            block = block[:, kept] if sparse.issparse(block) else np.take(block, kept, axis=1)
        try:
            X, kind = canonical(block, columns.kind, self._world, first_row)
            with self._world.together():
                _check_codes(X, columns.preparation.categories)
        except InputError as error:
            more = " and the files after it" if len(self._sources) > 1 else ""
            raise InputError(f"{self._sources[0].contents.path}{more}: {error}") from None
        return X, kind

    def _digests(self, block: Any, X: Matrix, parts: list[tuple[Source, slice]]) -> Array:
        """Take the digests that a dataset file kept from its source, and otherwise find them."""
        stored = [source.contents.digests for source in self._sources]
        if all(stored):
            return stacked([d.rows(rows) for d, (_, rows) in zip(stored, parts, strict=True) if d])
        kept, keys = self._columns.kept, self._keys
        categories = self._columns.preparation.categories
        if kept is None:
            return matrix_digests(X, keys, categories)
        digests = matrix_digests(
            X, np.column_stack([keys[kept, 0], keys[: len(kept), 1]]), categories
        )
        ignored = np.delete(np.arange(len(keys)), kept)
        others = sparse.csr_array(block[:, ignored], dtype=np.float64)
        digests[:, 0] += matrix_digests(others, keys[ignored], {})[:, 0]
        return digests

    @cached_property
    def _keys(self) -> Array:
        source = self._sources[0]
        own = source.contents.preparation
        return column_keys(source.matrix.shape[1], own.names if own and own.named else source.names)

    def _provenance(self, digests: Array, parts: list[tuple[Source, slice]]) -> Provenance:
        found = [source.contents.provenance for source in self._sources]
        ends = np.cumsum([rows.stop - rows.start for _, rows in parts])
        for (source, rows), own in zip(parts, np.split(digests, ends[:-1]), strict=True):
            if marks := source.contents.seen:
                seen, named = own[marks.read(rows).texts() != ""], str(source.contents.path)
                found.append(
                    (
                        ProvenanceStep(None, "", json.dumps({"output": named})).having_seen(
                            seen, self._world
                        ),
                    )
                )
        return merged(*found)

    def _texts(
        self, vectors: list[Vector | None], parts: list[tuple[Source, slice]]
    ) -> Strings | None:
        """Join the files' ids or groups. Where a file has none, each row goes by its position."""
        if not any(vectors):
            return None
        return _join(
            [
                vector.read(rows).texts()
                if vector
                else strings(first + np.arange(rows.start, rows.stop))
                for vector, (_, rows), first in zip(vectors, parts, self._starts, strict=False)
            ]
        )

    def _notes(self, kind: Kind) -> tuple[str, ...]:
        foreign = [source for source in self._sources if not source.contents.preparation]
        notes = [
            note
            for source in foreign[:_MOST_FILES_NOTED]
            for note in (source.note, *source.contents.notes)
        ]
        if len(self._sources) > 1:
            notes.append(f"Joined {len(self._sources):,} files, with {self.n_rows:,} rows in all.")
        if self._columns.kind is None:
            notes.append(
                "Treated as text, being nearly all zeros with nothing negative; "
                "`kind=table` overrides that."
                if kind == "text"
                else "Treated as a table, being dense or negative in places; "
                "`kind=text` overrides that."
            )
        return (*dict.fromkeys(notes), *self._columns.notes)


def _least_bytes(source: Source) -> int:
    """Return the memory that a matrix is sure to take. A foreign dense one may become sparse."""
    if isinstance(source.matrix, Compressed):
        return 12 * source.matrix.n_values
    return 8 * source.matrix.n_values if source.contents.preparation else 0


def _check_joinable(first: Source, other: Source) -> None:
    def meaning(source: Source) -> str:
        own = source.contents.preparation
        return fingerprint(
            source.names,
            own and replace(own, reading=Reading(), provenance=()),
            source.contents.counts,
        )

    both = f"{first.contents.path} and {other.contents.path}"
    widths = first.matrix.shape[1], other.matrix.shape[1]
    if first.contents.preparation and meaning(first) != meaning(other):
        raise InputError(
            f"{both} were not prepared alike; prepare their sources in one command, or one "
            "`like=` the other"
        )
    if widths[0] != widths[1]:
        raise InputError(
            f"{both} cannot be joined: they have {widths[0]:,} and {widths[1]:,} columns"
        )
    if meaning(first) != meaning(other):
        raise InputError(f"{both} cannot be joined: their columns differ in name or in order")


def _check_codes(X: Matrix, categories: dict[int, Strings]) -> None:
    """Refuse a dataset file that another program has left with a code outside its categories."""
    for column, values in categories.items():
        cells = X[:, column]
        if not (np.isnan(cells) | np.isin(cells, np.arange(len(values)))).all():
            raise InputError(f"column {column} holds a code that has no category")


def _labels(vector: Vector | None, rows: slice) -> Coded:
    unlabelled = Coded(strings([]), np.full(rows.stop - rows.start, UNLABELLED))
    return vector.read(rows) if vector else unlabelled


def _classes(labels: list[Coded], world: World) -> Classes:
    """Number each spelling once, and the rows through their codes."""
    classes = Classes.of(_join([part.spellings for part in labels]), world)
    ends = np.cumsum([len(part.spellings) for part in labels])
    y = [
        own if part.codes is None else np.append(own, np.int32(UNLABELLED))[part.codes]
        for part, own in zip(labels, np.split(classes.y, ends[:-1]), strict=True)
    ]
    return replace(classes, y=_join(y))


def _join(arrays: list[Array]) -> Array:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
