"""`hpcfs update`: remove rows, add rows, add columns, and then make the reduct true again."""

from collections import Counter
from typing import Any

from hpcfs.cli.context import Context
from hpcfs.cli.options import Update
from hpcfs.cli.reduct_summary import describe
from hpcfs.cli.summary import Summary, listing, table
from hpcfs.core.arrays import Strings
from hpcfs.core.errors import InputError
from hpcfs.core.timing import timed
from hpcfs.io.changes import Change, ReductUpdate
from hpcfs.roughset.options import Exploring
from hpcfs.roughset.record import ReductRecord
from hpcfs.roughset.update import MEANINGS

Values = dict[str, Any]


def run(options: Update, context: Context) -> Summary:
    exploring = Exploring.of(options)
    if not (options.has_changes or options.explain or exploring != Exploring()):
        raise InputError("there is nothing to update; give --add, --remove or --add-columns")
    world = context.world
    update = ReductUpdate(options.reduct, world)
    features, n_classes = update.record.features, len(update.record.classes)
    batches = []
    for change in update.changes(options, context.provenance_step):
        if options.each_batch:
            before, seconds = update.record.features, change.seconds + update.settle()
            batches.append(_batch(change, before, update.record, world.broadcast(seconds)))
    if not batches:
        update.settle()
    with timed("compute"):
        record = update.record.explained(world) if options.explain else update.record
        record = record.explored(exploring, world)
    summary = Summary(update.counts, update.notes)
    if options.each_batch:
        summary += Summary({"batches": batches}, _batch_lines(batches))
    summary += _summarise(features, n_classes, record) + describe(record)
    return context.save(options.output, "reduct", record, summary)


def _outcome(before: Strings, record: ReductRecord, n_added: int) -> Values:
    """Tell how the reduct differs from an earlier one, and count the cases of its last rows."""
    assert record.cases is not None
    old, new = before.tolist(), record.features.tolist()
    gained = [name for name in new if name not in old]
    lost = [name for name in old if name not in new]
    counts = Counter(record.cases[len(record.cases) - n_added :].tolist())
    return {
        "changed": bool(gained or lost),
        "cases": {case: counts[case] for case in MEANINGS if case in counts},
        "gained": gained,
        "lost": lost,
        "rows_added": n_added,
    }


def _batch(change: Change, before: Strings, record: ReductRecord, seconds: float) -> Values:
    search = record.reduct.search
    return {
        "change": change.option,
        "source": change.source and str(change.source),
        **_outcome(before, record, change.n_rows if change.option == "add" else 0),
        "rows_removed": change.n_rows if change.option == "remove" else 0,
        "n_rows": len(search.positive),
        "positive": int(search.positive.sum()),
        "positive_all": int(search.positive_all.sum()),
        "features": record.features.tolist(),
        "columns": record.columns.tolist(),
        "seconds": round(seconds, 6),
    }


def _batch_lines(batches: list[Values]) -> list[str]:
    rows, details = [("batch", "rows after", "positive", "columns", "seconds")], []
    for number, batch in enumerate(batches, 1):
        name = f"{number}. {batch['source'] or 'rows removed'}"
        n_rows, positive, features = batch["n_rows"], batch["positive"], batch["features"]
        seconds = f"{batch['seconds']:.4f}"
        rows.append((name, f"{n_rows:,}", f"{positive:,}", f"{len(features):,}", seconds))
        details.append(f"After batch {number} the reduct is{':' if features else ' empty.'}")
        details += [listing(features)] if features else []
        parts = {
            "now needed": batch["gained"],
            "no longer needed": batch["lost"],
            "rows by case": [f"{case} ({count:,})" for case, count in batch["cases"].items()],
        }
        for heading, items in parts.items():
            details += [listing([f"{heading}: {items[0]}", *items[1:]])] if items else []
    return [*table(rows), *details, "Over all the batches:"] if batches else []


def _summarise(before: Strings, n_classes: int, record: ReductRecord) -> Summary:
    assert record.cases is not None
    values, lines = _outcome(before, record, len(record.cases)), []
    if len(record.classes) > n_classes:
        lines += ["New classes:", listing(record.classes[n_classes:].tolist())]
    if cases := values["cases"]:
        lines.append("Cases met by the new rows (a foe is a neighbour of another class):")
        lines += [f"  {case:<8}{count:>9,}  {MEANINGS[case]}" for case, count in cases.items()]
    lines.append("The reduct has changed." if values["changed"] else "The reduct still holds.")
    for heading, key in (("Now needed:", "gained"), ("No longer needed:", "lost")):
        lines += [heading, listing(values[key])] if values[key] else []
    return Summary(values, lines)
