"""Sources that hold a matrix of numbers, dataset files among them.

Each format's reader lists what a file holds as `Contents`, `choose` picks the matrix and its labels
out of that, and `MatrixFiles` reads ranges of the chosen rows.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from hpcfs.core.arrays import Array, Matrix, Strings, strings
from hpcfs.core.errors import InputError
from hpcfs.data.columns import as_categories
from hpcfs.data.dataset import Dataset
from hpcfs.data.digests import BY_NAME, column_keys, matrix_digests
from hpcfs.data.label_sets import LabelSets
from hpcfs.data.matrices import canonical, made_dense, with_missing
from hpcfs.data.options import Kind, Reading
from hpcfs.data.provenance import ProvenanceStep, merged
from hpcfs.data.targets import Target
from hpcfs.io.readers.coded import Coded, as_list
from hpcfs.io.readers.matrices.choosing import Source, choose
from hpcfs.io.readers.matrices.columns import plan_columns
from hpcfs.io.readers.matrices.contents import Contents, stacked
from hpcfs.io.readers.matrices.hdf5_contents import hdf5_contents
from hpcfs.io.readers.request import Request
from hpcfs.io.readers.targets import TargetReader
from hpcfs.io.store.fingerprints import fingerprint
from hpcfs.io.store.schema import WEIGHT
from hpcfs.parallel import memory
from hpcfs.parallel.world import World
from hpcfs.text.documents import BlockKey

BATCH_VALUES = 1 << 22
"""About how many stored values a rank gets in one batch."""
BATCH_ROWS = 1 << 16
SMALL_BYTES = 1 << 25
"""A matrix up to this size is read without asking whether it fits."""

_KINDS = {
    "text": "Treated as text, since it looks like TF-IDF; see `kind=table`.",
    "table": "Treated as a table, in which each column has its own unit; see `kind=text`.",
}
_Parts = list[tuple[Source, slice]]


class MatrixFiles:
    """Files with the same columns, one after another. Every method is collective."""

    def __init__(self, form: str, paths: Sequence[Path], request: Request, world: World) -> None:
        if request.given.text:
            raise InputError(f"`text=`: {paths[0]} holds a matrix of numbers, and no documents")
        if request.given.labels and len(paths) > 1:
            raise InputError("`labels=` goes with one matrix; prepare each with its own labels")
        self._sources = [choose(f, request, world) for f in _contents(form, paths, request, world)]
        self._request = request
        self._world, self._columns = world, plan_columns(self._sources[0], request)
        for other in self._sources[1:]:
            _check_joinable(self._sources[0], other)
        self._starts = [0, *accumulate(source.matrix.shape[0] for source in self._sources)]

    def whole(self) -> Dataset:
        """Return this rank's contiguous block of all the rows."""
        if (size := sum(map(_least_bytes, self._sources))) > SMALL_BYTES:
            memory.check_fits("reading the data", memory.Need(size / self._world.size), self._world)
        return self._read(0, self._starts[-1])

    def batches(self) -> Iterator[tuple[BlockKey, Dataset]]:
        """Yield the rows in bounded batches, as many on every rank."""
        step = n_rows = self._starts[-1]
        # Where the kind is yet to be found, that takes all the rows.
        if self._columns.kind and all(source.matrix.in_ranges for source in self._sources):
            n_values = sum(source.matrix.n_values for source in self._sources)
            step = self._world.size * min(BATCH_VALUES * n_rows // (n_values + 1) + 1, BATCH_ROWS)
        for start in range(0, n_rows, step):
            yield (start, self._world.rank), self._read(start, min(start + step, n_rows))

    @np.errstate(invalid="ignore")  # A NaN of the signalling kind is a NaN like any other.
    def _read(self, start: int, stop: int) -> Dataset:
        """Return this rank's share of a range of rows."""
        world, columns, share = self._world, self._columns, self._world.block(stop - start)
        span = start + share.start, start + share.stop
        parts = [
            (source, slice(*(np.clip(span, first, end) - first).tolist()))
            for source, (first, end) in zip(self._sources, pairwise(self._starts), strict=True)
        ]
        block = stacked([source.matrix.rows(rows) for source, rows in parts])
        X, kind = self._matrix(block, start)
        digests = self._digests(block, X, parts)
        del block
        steps = [s.contents.kept.provenance for s in self._sources if s.contents.kept]
        if any(source.contents.seen for source in self._sources):
            seen = self._texts([s.contents.seen for s in self._sources], parts, "") != ""
            named = json.dumps({"output": str(self._sources[0].contents.path)})
            steps.append((ProvenanceStep(None, "", named).having_seen(digests[seen], world),))
        is_sparse = kind == "table" and sparse.issparse(X)
        preparation = replace(columns.preparation, kind=kind, sparse=is_sparse)
        preparation = replace(preparation, provenance=merged(*steps))
        target, reading = self._target(parts, start)
        with world.together():
            listed = [source.ids for source in self._sources], [s.groups for s in self._sources]
            ids, groups = (self._texts(each, parts) if any(each) else None for each in listed)
        preparation = replace(preparation, reading=reading)
        counts = self._sources[0].contents.counts
        dataset = Dataset(X, target, ids, preparation, groups, counts, self._notes(kind), digests)
        return as_categories(dataset, columns.to_encode, world)

    def _target(self, parts: _Parts, first_row: int) -> tuple[Target, Reading]:
        """Return the rows' target, and the columns' `reading` with what was found of it."""
        world, first = self._world, self._sources[0]

        def where(row: int) -> str:
            return f"{first.contents.path}, row {first_row + row + 1:,}"

        reader = TargetReader(self._request, first.reading, world, where, bool(first.contents.kept))
        labels = [source.labels_of(rows) for source, rows in parts]
        with world.together():
            cells = [source.weights.read(rows) for source, rows in parts if source.weights]
            if 0 < len(cells) < len(parts):
                raise InputError("only some of the files have weights; see `weight=`")
        weights = Coded.joined(cells) if cells else None
        if len(labels) == 1 and isinstance(labels[0], LabelSets) and reader.form in (None, "sets"):
            target: Target = reader.weighted(labels[0], weights)
            found = first.reading
        else:
            written = Coded.joined([*map(_as_written, labels)])
            target, found = reader.read(written, weights)
        if isinstance(target, LabelSets) and first.labels and first.contents.blank_is_a_set:
            target = replace(target, unknown=None)
        reading = self._columns.preparation.reading
        separator = found.label_separator or reading.label_separator
        weight = found.weight if found.weight != WEIGHT else reading.weight
        return target, replace(
            reading, target=target.form, label_separator=separator, weight=weight
        )

    def _matrix(self, block: Any, first_row: int) -> tuple[Matrix, Kind]:
        columns, kept = self._columns, self._columns.kept
        if kept is not None:
            block = block[:, kept] if sparse.issparse(block) else np.take(block, kept, axis=1)
        try:
            with self._world.together():
                block = with_missing(block, columns.missing)
                if columns.preparation.categories and sparse.issparse(block):
                    block = made_dense(sparse.csr_array(block), "categories need")
            X, kind = canonical(block, columns.kind, self._world, first_row)
            with self._world.together():  # Another program may have edited a dataset file.
                for column, values in columns.preparation.categories.items():
                    if not np.isin(np.nan_to_num(X[:, column]), range(max(len(values), 1))).all():
                        raise InputError(f"column {column} holds a code that has no category")
        except InputError as error:
            more = " and the files after it" if len(self._sources) > 1 else ""
            raise InputError(f"{self._sources[0].contents.path}{more}: {error}") from None
        return X, kind

    def _digests(self, block: Any, X: Matrix, parts: _Parts) -> Array:
        """Take the digests that a dataset file kept from its source, and otherwise find them."""
        stored = [s.contents.digests.rows(rows) for s, rows in parts if s.contents.digests]
        if len(stored) == len(parts):
            return stacked(stored)
        kept, categories = self._columns.kept, self._columns.preparation.categories
        keys = self._keys
        if kept is None:
            return matrix_digests(X, keys, categories)
        digests = matrix_digests(X, np.c_[keys[kept, 0], keys[: len(kept), 1]], categories)
        ignored = np.delete(np.arange(len(keys)), kept)
        others = sparse.csr_array(block[:, ignored], dtype=np.float64)
        digests[:, BY_NAME] += matrix_digests(others, keys[ignored], {})[:, BY_NAME]
        return digests

    @cached_property
    def _keys(self) -> Array:
        source, own = self._sources[0], self._sources[0].contents.preparation
        return column_keys(source.matrix.shape[1], own.names if own and own.named else source.names)

    def _texts(self, vectors: list[Any], parts: _Parts, absent: str | None = None) -> Strings:
        """Join a vector of each file. Where a file has none, rows get `absent`, or their place."""
        texts = []
        for vector, (_, rows), first in zip(vectors, parts, self._starts, strict=False):
            places = first + np.arange(rows.start, rows.stop)
            fill = places if absent is None else [absent] * len(places)
            texts.append(vector.read(rows).texts() if vector else strings(fill))
        return texts[0] if len(texts) == 1 else np.concatenate(texts)

    def _notes(self, kind: Kind) -> tuple[str, ...]:
        foreign = [source for source in self._sources if not source.contents.preparation]
        notes = [note for source in foreign[:3] for note in (source.note, *source.contents.notes)]
        if len(self._sources) > 1:
            notes.append(f"Joined {len(self._sources):,} files, of {self._starts[-1]:,} rows.")
        notes += [] if self._columns.kind else [_KINDS[kind]]
        return (*dict.fromkeys(notes), *self._columns.notes)


def _contents(form: str, paths: Sequence[Path], request: Request, world: World) -> list[Contents]:
    if form == "HDF5":
        return [hdf5_contents(path, world) for path in paths]
    if form == "svmlight":
        from hpcfs.io.readers.matrices.svmlight import svmlight_contents

        return svmlight_contents(paths, world, request.like)
    from hpcfs.io.readers.matrices.whole_files import whole_contents

    return [whole_contents(path, form, world) for path in paths]


def _as_written(labels: Coded | LabelSets) -> Coded:
    if isinstance(labels, Coded):
        return labels
    return Coded(np.where(labels.labelled, strings(map(as_list, labels.lists())), ""))


def _least_bytes(source: Source) -> int:
    """Return the memory that a matrix is sure to take. A foreign dense one may become sparse."""
    is_sparse = getattr(source.matrix, "members", None)
    return source.matrix.n_values * (12 if is_sparse else 8 if source.contents.preparation else 0)


def _check_joinable(first: Source, other: Source) -> None:
    def meaning(source: Source) -> str:
        own = source.contents.kept
        if own:
            reading = Reading(normalize=own.reading.normalize)
            own = replace(own, reading=reading, provenance=(), sparse=False)
        return fingerprint(source.names, own, source.contents.counts)

    widths = first.matrix.shape[1], other.matrix.shape[1]
    cause = "their columns differ in name or in order"
    if first.contents.preparation:
        cause = "they were not prepared alike; prepare them together, or one `like=` the other"
    elif widths[0] != widths[1]:
        cause = f"they have {widths[0]:,} and {widths[1]:,} columns"
    if widths[0] != widths[1] or meaning(first) != meaning(other):
        raise InputError(f"cannot join {first.contents.path} and {other.contents.path}: {cause}")
