"""`hpcfs update`: remove rows, add rows, add columns, and then make the reduct true again."""

from collections import Counter

from hpcfs.cli.context import Context
from hpcfs.cli.options import Update
from hpcfs.cli.reduct_summary import describe
from hpcfs.cli.summary import Summary, listing
from hpcfs.core.errors import InputError
from hpcfs.core.timing import timed
from hpcfs.io.changes import update_reduct
from hpcfs.io.store.results import read_result
from hpcfs.roughset.record import ReductRecord
from hpcfs.roughset.update import MEANINGS


def run(options: Update, context: Context) -> Summary:
    if not (options.has_changes or options.explain):
        raise InputError("there is nothing to update; give --add, --remove or --add-columns")
    world = context.world
    old = world.on_root(lambda: read_result(options.reduct, ReductRecord, "reduct"))
    record, counts, notes = update_reduct(old, options, context.provenance_step, world)
    with timed("compute"):
        record = record.explained(world) if options.explain else record
    summary = Summary(counts, notes) + _summarise(old, record) + describe(record)
    return context.save(options.output, "reduct", record, summary)


def _summarise(old: ReductRecord, new: ReductRecord) -> Summary:
    assert new.cases is not None
    before, after = old.features.tolist(), new.features.tolist()
    gained = [name for name in after if name not in before]
    lost = [name for name in before if name not in after]
    counts = Counter(new.cases.tolist())
    cases = {case: counts[case] for case in MEANINGS if case in counts}

    lines = []
    if len(new.classes) > len(old.classes):
        lines += ["New classes:", listing(new.classes[len(old.classes) :].tolist())]
    if cases:
        lines.append("Cases met by the new rows (a foe is a neighbour of another class):")
        lines += [f"  {case:<8}{count:>9,}  {MEANINGS[case]}" for case, count in cases.items()]
    lines.append("The reduct has changed." if gained or lost else "The reduct still holds.")
    for heading, names in (("Now needed:", gained), ("No longer needed:", lost)):
        lines += [heading, listing(names)] if names else []

    values = {
        "changed": bool(gained or lost),
        "cases": cases,
        "gained": gained,
        "lost": lost,
        "rows_added": len(new.cases),
    }
    return Summary(values, lines)
