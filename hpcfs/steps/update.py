"""`hpcfs update`: remove rows, add rows, add columns, and then make the reduct true again."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from hpcfs.arrays import Strings, strings
from hpcfs.data.labels import renumber
from hpcfs.data.provenance import merged
from hpcfs.errors import InputError
from hpcfs.io.results import read_result
from hpcfs.options.commands import Update
from hpcfs.roughset import update
from hpcfs.roughset.cases import MEANINGS
from hpcfs.roughset.explain import explain
from hpcfs.roughset.record import ReductRecord, record_of
from hpcfs.roughset.space import fit_scale, quantise
from hpcfs.steps import ledger
from hpcfs.steps.changes import batches_to_add, labelled_rows
from hpcfs.steps.context import Context
from hpcfs.steps.inputs import load_like
from hpcfs.steps.leaks import own_fitting
from hpcfs.steps.new_columns import load_new_columns
from hpcfs.steps.reduct_summary import describe
from hpcfs.steps.summary import Summary, listing


def run(options: Update, context: Context) -> Summary:
    if not (options.has_changes or options.explain):
        raise InputError("there is nothing to update; give --add, --remove or --add-columns")
    world = context.world
    old = world.on_root(lambda: read_result(options.reduct, ReductRecord, "reduct"))
    changes = _Changes(old, context)
    if options.remove:
        changes.remove_rows(options.remove)
    for batch in batches_to_add(options, world):
        changes.add_rows(batch, options.allow_repeat)
    if options.add_columns:
        changes.add_columns(options.add_columns)
    record = changes.finish(options.explain)
    return context.save(options.output, "reduct", record, _summarise(old, record, changes))


class _Changes:
    """A reduct's table on its way from the old file to the new one, equal on every rank."""

    def __init__(self, old: ReductRecord, context: Context) -> None:
        self._context, self._world = context, context.world
        self._reduct, self._ledger = old.reduct, old.ledger
        self._preparation, self._classes = old.preparation, old.classes
        self._provenance = old.provenance
        self._cases: Strings = strings([])
        self.notes: list[str] = []
        self.n_removed = self.n_repeated = 0

    def remove_rows(self, entries: tuple[str, ...]) -> None:
        gone = self._world.on_root(lambda: ledger.rows_named(self._ledger, entries))
        with self._context.timed("compute"):
            self._reduct = update.remove_rows(self._reduct, gone, self._world)
        self._ledger, self.n_removed = ledger.without_rows(self._ledger, gone), int(gone.sum())
        self.notes.append(f"Rows removed: {self.n_removed:,}.")

    def add_rows(self, paths: list[Path], allow_repeat: bool) -> None:
        world, scale, source = self._world, self._reduct.space.scale, paths[0]
        read = load_like(paths, self._preparation, self._context, needed=scale.columns)
        batch = labelled_rows(read, paths, world)
        n_rows, n_read = world.total(len(batch.y)), world.total(len(read.y))
        with world.together():
            cells = quantise(batch, scale)
        classes, y = renumber(world.concatenate(batch.y), batch.classes, self._classes)
        cells = world.concatenate(cells)
        ids = None if batch.ids is None else world.concatenate(batch.ids)

        digest = ledger.batch_fingerprint(cells, classes[y], ids)
        if ledger.holds_batch(self._ledger, digest) and not allow_repeat:
            self.n_repeated += 1
            self.notes.append(
                f"Skipped {source}: the reduct already holds this batch. "
                "--allow-repeat would add it again."
            )
            return
        with self._context.timed("compute"):
            self._reduct, cases = update.add_rows(self._reduct, cells, y, world)
        self.notes += [*batch.notes, f"Rows added from {source}: {n_rows:,}."]
        if n_read > n_rows:
            self.notes.append(f"Rows left out for having no label: {n_read - n_rows:,}.")
        self._ledger = ledger.with_batch(self._ledger, digest, n_rows, ids)
        self._preparation, self._classes = batch.preparation, classes
        self._cases = np.concatenate([self._cases, cases])
        own = own_fitting(batch.digests, self._context)
        self._provenance = merged(self._provenance, batch.preparation.provenance, own)

    def add_columns(self, path: Path) -> None:
        world, used = self._world, self._reduct.space.scale.columns
        new = load_new_columns(path, self._preparation, used, self._ledger, self._context)
        scale = fit_scale(new.table, new.own_columns, world)
        cells = world.concatenate(quantise(new.table, scale))[new.rows]
        with self._context.timed("compute"):
            placed = replace(scale, columns=new.columns)
            self._reduct = update.add_columns(self._reduct, cells, placed, world)
        self._preparation = new.preparation
        names = new.preparation.names[new.columns].tolist()
        self.notes += [*new.table.notes, f"Columns added from {path}:", listing(names)]

    def finish(self, with_explanation: bool) -> ReductRecord:
        present = np.unique(self._reduct.space.y)
        if len(present) < 2:
            left = f"only the class {self._classes[present[0]]!r}" if len(present) else "no row"
            raise InputError(f"--remove would leave {left}; at least two classes are needed")
        with self._context.timed("compute"):
            reduct = update.repair(self._reduct, self._world)
            explained = (
                explain(reduct, len(self._classes), self._world) if with_explanation else None
            )
        return replace(
            record_of(reduct, self._preparation, self._classes, self._ledger),
            explanation=explained,
            added_ids=self._ledger.ids[len(self._ledger.ids) - len(self._cases) :],
            cases=self._cases,
            provenance=self._provenance,
        )


def _summarise(old: ReductRecord, new: ReductRecord, changes: _Changes) -> Summary:
    assert new.cases is not None
    before, after = old.features.tolist(), new.features.tolist()
    gained = [name for name in after if name not in before]
    lost = [name for name in before if name not in after]
    counts = Counter(new.cases.tolist())
    cases = {case: counts[case] for case in MEANINGS if case in counts}

    lines = [*changes.notes]
    if len(new.classes) > len(old.classes):
        lines += ["New classes:", listing(new.classes[len(old.classes) :].tolist())]
    if cases:
        lines.append("Cases met by the new rows (a foe is a neighbour of another class):")
        lines += [f"  {case:<8}{count:>9,}  {MEANINGS[case]}" for case, count in cases.items()]
    lines.append("The reduct has changed." if gained or lost else "The reduct still holds.")
    for heading, names in (("Now needed:", gained), ("No longer needed:", lost)):
        lines += [heading, listing(names)] if names else []

    described = describe(new)
    values = described.values | {
        "changed": bool(gained or lost),
        "cases": cases,
        "gained": gained,
        "lost": lost,
        "rows_added": len(new.cases),
        "rows_removed": changes.n_removed,
        "batches_skipped": changes.n_repeated,
    }
    return Summary(values, [*lines, *described.lines])
