"""Reading changes to a table, and making them to a stored reduct or to training rows. Collective.

Rows are removed first, then rows are added, and then columns.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from os.path import isfile
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import sparse

from hpcfs.core.arrays import Ints, Mask, Matrix, strings
from hpcfs.core.errors import InputError
from hpcfs.core.options import Options
from hpcfs.core.timing import stopwatch, timed
from hpcfs.data.dataset import Dataset
from hpcfs.data.digests import prepared_digests
from hpcfs.data.matrices import dense_columns
from hpcfs.data.measurements import refuse_ids
from hpcfs.data.names import listing
from hpcfs.data.options import Reading
from hpcfs.data.preparation import Preparation
from hpcfs.data.provenance import ProvenanceStep, merged
from hpcfs.data.targets import Classes
from hpcfs.io.loading import load_like, read_text
from hpcfs.io.paths import expand
from hpcfs.io.readers import open_source
from hpcfs.io.readers.request import ROLES
from hpcfs.io.store.results import read_result
from hpcfs.parallel.world import World
from hpcfs.roughset.options import Changing
from hpcfs.roughset.record import NewColumns, ReductRecord
from hpcfs.roughset.reduce import require_classes
from hpcfs.roughset.row_index import RowIndex

_SKIPPED = "Skipped {}: {} this batch. `allow_repeat=` would add it again."


class Change(NamedTuple):
    """One change that was made to a reduct's table."""

    option: Literal["remove", "add", "add_columns"]
    source: Path | None
    n_rows: int
    """How many rows went or came."""
    seconds: float
    """The work on the reduct, without reading or loading code."""


class ReductUpdate:
    """A stored reduct as it is being changed, with counts and notes for the summary."""

    def __init__(self, path: Path, world: World) -> None:
        self.record = replace(_read_reduct(path, world), explanation=None, cases=None)
        self.counts = {"rows_removed": 0, "batches_skipped": 0}
        self.notes: list[str] = []
        self._world = world

    def changes(self, options: Changing, step: ProvenanceStep) -> Iterator[Change]:
        """Make the changes one by one, and leave it to the caller when to `settle`.

        `step` is this command, for the record of the rows that it adds.
        """
        if options.remove:
            yield self._remove(options)
        for paths in _batches_to_add(options, self._world):
            if change := self._add(paths, options, step):
                yield change
        if options.add_columns:
            yield self._add_columns(options.add_columns, options)

    def settle(self) -> float:
        """Make the record a true reduct of the table as it now is, and return the seconds."""
        with timed("compute"), stopwatch() as elapsed:
            self.record = self.record.repaired(self._world)
            return elapsed()

    def _remove(self, options: Changing) -> Change:
        gone = _rows_to_remove(options, self.record.row_index, self._world)
        self.counts["rows_removed"] = n_rows = int(gone.sum())
        self.notes.append(f"Rows removed: {n_rows:,}.")
        with timed("compute"), stopwatch() as elapsed:
            self.record = self.record.without_rows(gone, self._world)
            return Change("remove", None, n_rows, elapsed())

    def _add(self, paths: list[Path], options: Changing, step: ProvenanceStep) -> Change | None:
        record, world = self.record, self._world
        batch = _load_batch(paths, record.preparation, record.columns_in_use, options, world)
        require_classes(batch)
        with timed("compute"), stopwatch() as elapsed:
            longer, seconds = record.with_rows(batch, options.allow_repeat, world), elapsed()
        if longer is None:
            self.counts["batches_skipped"] += 1
            self.notes.append(_SKIPPED.format(paths[0], "the reduct already holds"))
            return None
        steps = batch.preparation.provenance, (step.having_seen(batch.digests, world),)
        self.record = replace(longer, provenance=merged(record.provenance, *steps))
        self.notes += batch.notes
        return Change("add", paths[0], world.total(batch.n_rows), seconds)

    def _add_columns(self, path: Path, options: Changing) -> Change:
        record, world = self.record, self._world
        used, rows = record.columns_in_use, record.row_index
        new = _load_columns(path, record.preparation, used, rows, options, world)
        names = listing(new.preparation.names[new.columns].tolist())
        self.notes += [*new.table.notes, f"Columns added from {path}: {names}."]
        with timed("compute"), stopwatch() as elapsed:
            self.record = record.with_columns(new, world)
            return Change("add_columns", path, 0, elapsed())


def _read_reduct(path: Path, world: World) -> ReductRecord:
    """Give every rank a stored reduct, with one copy of its table on each node."""
    record = world.on_root(lambda: read_result(path, ReductRecord, "reduct"), share=False)
    own = record.reduct.space.cells if world.is_root else None
    # The record travels with a table of no rows, which is then the other ranks' block.
    record = world.broadcast(record if own is None else record.with_cells(own[:0]))
    return record.with_cells(world.replicate(record.reduct.space.cells if own is None else own))


def update_training_rows(dataset: Dataset, used: Ints, options: Changing, world: World) -> Dataset:
    """Change labelled rows as `update_reduct` does a reduct's. The last rank holds the added ones.

    As there, a batch needs only the columns that are `used`, and only those tell if it is a repeat.
    """
    rows = _index_with(RowIndex(next_id=dataset.next_id), dataset, used, world)
    if options.remove:
        gone = _rows_to_remove(options, rows, world)
        dataset, rows = dataset.take(~gone[world.own_rows(dataset.n_rows)]), rows.without(gone)
    for paths in _batches_to_add(options, world):
        batch = _load_batch(paths, dataset.preparation, used, options, world)
        batch = _weighted_like(batch, dataset, paths[0])
        longer = _index_with(rows, batch, used, world)
        if options.allow_repeat or not longer.ends_in_repeat():
            dataset, rows = _appended(dataset, batch, world), longer
        else:
            dataset = dataset.with_notes(_SKIPPED.format(paths[0], "the rows already hold"))
    mine = world.own_rows(dataset.n_rows)
    if path := options.add_columns:
        present = np.arange(dataset.n_features)
        new = _load_columns(path, dataset.preparation, present, rows, options, world)
        values = dense_columns(new.table.X, new.own_columns)
        blocks = dataset.X, world.concatenate(values)[new.rows[mine]]
        X = _joined(blocks, 1, new.preparation)
        dataset = replace(dataset, X=X, preparation=new.preparation)
    return replace(dataset, ids=rows.ids[mine])


def _rows_to_remove(options: Changing, rows: RowIndex, world: World) -> Mask:
    def find() -> Mask:
        entries: Sequence[str] = options.remove
        if len(entries) == 1 and isfile(entries[0]):  # noqa: PTH113 (an id may be too long a name)
            entries = read_text(Path(entries[0])).splitlines()
        return rows.named(entries)

    return world.on_root(find)


def _batches_to_add(options: Changing, world: World) -> list[list[Path]]:
    """Return each file as a batch of its own, unless one file of labels covers them all."""
    paths = world.on_root(lambda: expand(options.add))
    return [paths] if Reading.of(options).labels and paths else [[path] for path in paths]


def _load_batch(
    paths: list[Path], like: Preparation, needed: Ints, options: Options, world: World
) -> Dataset:
    read = load_like(paths, like, options, world, needed)
    if isinstance(read.target, Classes) and not Reading.of(options).target:
        refuse_ids(read.target, like.reading.the_label, world)
    batch = read.take(read.target.labelled)
    if not (n_rows := world.total(batch.n_rows)):
        raise InputError(f"no row of {paths[0]} has a label; name its column with `label=`")
    batch = batch.with_notes(f"Rows added from {paths[0]}: {n_rows:,}.")
    if left_out := world.total(read.n_rows) - n_rows:
        batch = batch.with_notes(f"Rows left out for having no label: {left_out:,}.")
    return batch


def _weighted_like(batch: Dataset, dataset: Dataset, path: Path) -> Dataset:
    """Keep the rows of some weight, if the batch has weights just as the training rows do."""
    weights, column = batch.target.weights, dataset.preparation.reading.weight
    if weights is None and dataset.target.weights is not None:
        raise InputError(
            f"the training rows have weights, so {path} needs one that is finite and not negative "
            f"for each labelled row, in {column!r}; see `weight=`"
        )
    if weights is not None and dataset.target.weights is None:
        raise InputError(f"{path} has weights and the training rows have none; see `weight=`")
    return batch if weights is None else batch.take(weights > 0)


def _index_with(rows: RowIndex, batch: Dataset, used: Ints, world: World) -> RowIndex:
    X = batch.X if len(used) == batch.n_features else batch.X[:, used]
    contents, labels = map(world.concatenate, (prepared_digests(X), batch.target.texts()))
    return rows.with_batch(contents, labels, batch.all_ids(world))


def _appended(dataset: Dataset, batch: Dataset, world: World) -> Dataset:
    added = batch.target.renumbered_as(dataset.target.names)
    parcels: list[Any] = [None] * (world.size - 1) + [(batch.X, added, batch.digests)]
    own = dataset.X, dataset.target, dataset.digests
    blocks, targets, digests = zip(own, *filter(None, world.alltoall(parcels)), strict=True)
    X = _joined(blocks, 0, batch.preparation)
    target = added.joined([*targets, added.take(slice(0))])  # The last part has all the names.
    joined = Dataset(X, target, None, batch.preparation, digests=np.vstack(digests))
    return joined.with_notes(*dataset.notes)


def _joined(blocks: Sequence[Matrix], axis: int, preparation: Preparation) -> Matrix:
    """Join blocks in the storage that a preparation has."""
    if preparation.kind == "text" or preparation.sparse:
        return (sparse.hstack if axis else sparse.vstack)([*map(sparse.csr_array, blocks)], "csr")
    return np.concatenate([dense_columns(block, None) for block in blocks], axis)


def _load_columns(
    path: Path, old: Preparation, used: Ints, rows: RowIndex, options: Options, world: World
) -> NewColumns:
    """Read a table's new columns for some rows. Those already `used` are passed over."""
    table = _read_table(path, old, options, world)
    n_rows = world.total(table.n_rows)
    places = rows.places_in(table.all_ids(world), n_rows, path)
    table = table.take(np.isin(np.arange(n_rows), places)[world.own_rows(table.n_rows)])

    names = table.preparation.names.tolist()
    if not old.named:
        names = _next_positions(old, len(names))
    elif not table.preparation.named:
        raise InputError(f"{path} has no column names; give the new columns a header")
    position = {name: column for column, name in enumerate(old.names.tolist())}
    columns = np.array([position.setdefault(name, len(position)) for name in names])
    own_columns = np.flatnonzero(~np.isin(columns, used))
    if not len(own_columns):
        raise InputError(f"the reduct already has every column of {path}; give new ones")

    columns, theirs = columns[own_columns], table.preparation.categories
    placed = dict(zip(own_columns.tolist(), columns.tolist(), strict=True))
    categories = {j: values for j, values in old.categories.items() if j not in columns}
    categories |= {placed[j]: values for j, values in theirs.items() if j in placed}
    ignored = tuple(name for name in old.reading.ignore_column if name not in names)
    reading = replace(old.reading, ignore_column=ignored)
    preparation = replace(old, names=strings(position), categories=categories, reading=reading)
    preparation = replace(preparation, sparse=old.sparse and not categories)
    return NewColumns(table, places.argsort().argsort(), own_columns, columns, preparation)


def _read_table(path: Path, old: Preparation, options: Options, world: World) -> Dataset:
    """Read a table with a header in the way that `old` was read, without its label."""
    if old.kind == "text":
        raise InputError("`add_columns=` is for tables; for other terms, select and reduce afresh")
    given = Reading.of(options)
    given = replace(given, kind="table", header=given.header is not False)
    # Following a table without columns keeps the last column from being taken for a label.
    inherited = replace(old.reading, ignore_column=(), categorical=(), sheet=None, transpose=None)
    table = open_source([path], given, world, Preparation("table", strings([]), reading=inherited))
    if not isinstance(table, Dataset):
        raise InputError(f"{path} holds documents; `add_columns=` takes a table")
    return table


def _next_positions(old: Preparation, count: int) -> list[str]:
    """Name columns by the positions after all of a source that had no header."""
    reading = old.reading
    taken = [*old.names.tolist(), *reading.ignore_column]
    taken += [name for role in ROLES for name in reading.columns(role)]
    first = max(int(name) for name in taken if name.isdecimal()) + 1
    return [str(position) for position in range(first, first + count)]
