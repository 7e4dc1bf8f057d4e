"""The changes of `update`, made to the rows that `train` fits on."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from hpcfs.data.dataset import UNLABELLED, Dataset
from hpcfs.data.labels import refuse_measurement, renumber
from hpcfs.errors import InputError
from hpcfs.io.paths import expand
from hpcfs.options.commands import Train, Update
from hpcfs.parallel.world import World
from hpcfs.roughset.record import Ledger
from hpcfs.steps import ledger
from hpcfs.steps.context import Context
from hpcfs.steps.inputs import load_like
from hpcfs.steps.new_columns import load_new_columns


def batches_to_add(options: Train | Update, world: World) -> list[list[Path]]:
    """Return each file of `--add` as a batch of its own, unless one file of labels covers all."""
    paths = world.on_root(lambda: expand(options.add))
    return [paths] if options.labels and paths else [[path] for path in paths]


def labelled_rows(read: Dataset, paths: Sequence[Path], world: World) -> Dataset:
    """Keep those rows of a batch that have labels, of which there must be some."""
    refuse_measurement(read, world)
    batch = read.take(read.y != UNLABELLED)
    if not world.total(len(batch.y)):
        raise InputError(f"no row of {paths[0]} has a label; name its column with --label")
    return batch


def changed(dataset: Dataset, options: Train, context: Context) -> Dataset:
    """Remove rows, add rows and add columns, in that order. The last rank holds the added rows."""
    world = context.world
    rows = _entered(ledger.EMPTY, dataset, world)
    if options.remove:
        gone = world.on_root(lambda: ledger.rows_named(rows, options.remove))
        dataset = dataset.take(~gone[world.own_rows(len(dataset.y))])
        rows = ledger.without_rows(rows, gone)
    for paths in batches_to_add(options, world):
        batch = labelled_rows(load_like(paths, dataset.preparation, context), paths, world)
        longer = _entered(rows, batch, world)
        if options.allow_repeat or not ledger.holds_batch(rows, longer.batches[-1]):
            dataset, rows = _appended(dataset, batch, world), longer
    if options.add_columns:
        dataset = _widened(dataset, options.add_columns, rows, context)
    return replace(dataset, ids=rows.ids[world.own_rows(len(dataset.y))])


def _entered(rows: Ledger, batch: Dataset, world: World) -> Ledger:
    ids = None if batch.ids is None else world.concatenate(batch.ids)
    contents, y = world.concatenate(batch.digests[:, 1]), world.concatenate(batch.y)
    return ledger.with_batch(
        rows, ledger.batch_fingerprint(contents, batch.classes[y], ids), len(y), ids
    )


def _appended(dataset: Dataset, batch: Dataset, world: World) -> Dataset:
    classes, y = renumber(batch.y, batch.classes, dataset.classes)
    parcels: list[Any] = [None] * (world.size - 1) + [(batch.X, y, batch.digests)]
    parts = [(dataset.X, dataset.y, dataset.digests), *filter(None, world.alltoall(parcels))]
    blocks, ys, digests = zip(*parts, strict=True)
    X = sparse.vstack(blocks, "csr") if dataset.kind == "text" else np.vstack(blocks)
    return Dataset(
        X,
        np.concatenate(ys),
        classes,
        None,
        batch.preparation,
        notes=dataset.notes,
        digests=np.vstack(digests),
    )


def _widened(dataset: Dataset, path: Path, rows: Ledger, context: Context) -> Dataset:
    world, used = context.world, np.arange(dataset.n_features)
    new = load_new_columns(path, dataset.preparation, used, rows, context)
    values = world.concatenate(new.table.X[:, new.own_columns])
    mine = values[new.rows[world.own_rows(len(dataset.y))]]
    return replace(dataset, X=np.hstack([dataset.X, mine]), preparation=new.preparation)
