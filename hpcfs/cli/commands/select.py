"""`hpcfs select`: choose the features that carry the most information about the label."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from hpcfs.cli.auto_summary import curve_summary, verdict_summary
from hpcfs.cli.checkpoint import Checkpoint
from hpcfs.cli.context import Context
from hpcfs.cli.options import Select
from hpcfs.cli.selection_summary import per_class_summary, selection_summary
from hpcfs.cli.summary import Summary
from hpcfs.cli.wild_summary import wild_cell_lines
from hpcfs.core.errors import InputError
from hpcfs.core.timing import timed
from hpcfs.data.dataset import Dataset
from hpcfs.data.provenance import unchecked_note, unrecorded
from hpcfs.evaluation.automatic import Settled, settle
from hpcfs.evaluation.evidence import examined, refuse_preselected
from hpcfs.io.loading import included_and_excluded, load_held_in, load_training
from hpcfs.io.store.header import read_header
from hpcfs.io.store.results import read_result
from hpcfs.models.classifiers import Training
from hpcfs.parallel.world import World
from hpcfs.selection.criteria import AUTO, CRITERIA
from hpcfs.selection.protocol import Selection
from hpcfs.selection.select import require_memory, selection_states, task_of
from hpcfs.text.preparing import fit_preparation


def run(options: Select, context: Context) -> Summary:
    world = context.world
    checkpoint, others = Checkpoint(context, options.output, Selection), []

    def resume(name: str, state_type: type) -> tuple[Any, Callable[..., Any]]:
        # These outlive their loops, so that a resumed selection has the same criterion and k.
        others.append(own := Checkpoint[Any](context, Path(f"{options.output}.{name}"), state_type))
        return own.load(), partial(own.checkpointed, always=True)

    if options.k == "auto":  # Each fold fits its own TF-IDF.
        dataset = load_held_in(options.data, options, world).for_learning(world)
    else:
        dataset = load_training(options.data, options, world)
    refuse_preselected(dataset, options, world)
    named = partial(included_and_excluded, options, dataset.preparation, world)
    with timed("compute"):
        verdict, k, _ = settled = settle(dataset, options, named, world, resume)
    about_auto = _auto_summary(settled, dataset, options)
    with timed("compute"):
        dataset = fit_preparation(dataset, world)

    start = checkpoint.load() or _earlier_selection(options, verdict.criterion, context)
    about, preparation = _data_summary(dataset, world), dataset.preparation
    include, exclude = included_and_excluded(options, preparation, world)
    task = task_of(dataset, verdict.criterion, k, options, world, include=include, exclude=exclude)
    require_memory(dataset, task, world)
    with timed("compute"):
        states = selection_states(dataset, replace(task, start=start), world)
        selection = deque(checkpoint.checkpointed(states, states.resumable), maxlen=1)[0]
        del states
        record = examined(selection, dataset, task, options, world, resume)
    resumed_from = 0 if start is None else min(len(start.columns), k)
    record = replace(record, preparation=preparation, provenance=context.provenance(dataset))
    per_class = per_class_summary(
        record, selection, options.per_class, dataset.target.names.tolist()
    )
    summary = about + selection_summary(record, resumed_from) + per_class + about_auto
    summary = context.save(options.output, "selection", record, summary)
    for finished in (checkpoint, *others):
        finished.discard()
    return summary


def _auto_summary(settled: Settled, data: Dataset, options: Select) -> Summary:
    """Give the scores behind an automatic choice, and say if they may not be held out."""
    verdict, summary = settled.verdict, Summary({}, [])
    if options.criterion == AUTO:
        summary += verdict_summary(verdict)
    if settled.curve:
        judge = Training(classifier=verdict.classifier or options.judge).suited_to(data.target.form)
        summary += curve_summary(settled.curve, judge.name, options)
    elif not verdict.standings:
        return summary + Summary({}, ["--judge had nothing to decide."] if options.judge else [])
    unchecked = unchecked_note(unrecorded(data.preparation.provenance))
    return summary + Summary({}, [] if options.holdout else unchecked)


def _earlier_selection(options: Select, criterion: str, context: Context) -> Selection | None:
    """Return what the output holds, if only its k differs from this job's.

    Rank 0 alone asks for a fingerprint here, so all ranks must have digested the inputs already.
    """

    def read() -> Selection | None:
        with suppress(InputError):
            header = read_header(options.output, "selection")
            if header.input_fingerprint == context.fingerprint_with(k=header.options["k"]):
                earlier = read_result(options.output, Selection)
                # For another k, "auto" may have taken another criterion.
                return earlier if earlier.criterion == criterion else None
        return None

    return (
        context.world.on_root(read)
        if CRITERIA[criterion].nested and not options.per_class
        else None
    )


def _data_summary(dataset: Dataset, world: World) -> Summary:
    rows, preparation = world.total(dataset.n_rows), dataset.preparation
    width, classes = dataset.n_features, dataset.target.names.tolist()
    sparse = "text" if preparation.vocabulary else "a sparse matrix"
    kind = "a table" if dataset.kind == "table" else sparse
    read = f"{kind}: {rows:,} {preparation.units[0]}, {width:,} {preparation.units[1]}"
    form = dataset.target.form
    target = {"classes": f", {len(classes):,} classes", "sets": f", {len(classes):,} labels"}
    line = f"Read as {read}{target.get(form, '')}."
    wild = wild_cell_lines(dataset, None, world)
    return Summary({"target": form, "classes": classes}, [line, *dataset.notes, *wild])
