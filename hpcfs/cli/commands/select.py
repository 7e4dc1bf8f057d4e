"""`hpcfs select`: choose the features that carry the most information about the label."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hpcfs.cli.auto_summary import curve_summary, verdict_summary
from hpcfs.cli.checkpoint import Checkpoint
from hpcfs.cli.context import Context
from hpcfs.cli.options import Select
from hpcfs.cli.summary import Summary, counted, listing
from hpcfs.cli.wild_summary import wild_cell_lines
from hpcfs.core.errors import InputError
from hpcfs.core.timing import timed
from hpcfs.data.dataset import Dataset
from hpcfs.data.provenance import unchecked_note, unrecorded
from hpcfs.evaluation.automatic import Settled, settle
from hpcfs.io.loading import included_and_excluded, load_held_in, load_training
from hpcfs.io.store.header import read_header
from hpcfs.io.store.results import read_result
from hpcfs.models.classifiers import Training
from hpcfs.parallel.world import World
from hpcfs.selection.criteria import AUTO, CRITERIA
from hpcfs.selection.protocol import NOBODY, TIE, Selection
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
    named = partial(included_and_excluded, options, dataset.preparation, world)
    with timed("compute"):
        verdict, k, _ = settled = settle(dataset, options.k, options, named, world, resume)
    about_auto = _auto_summary(settled, dataset, options)
    with timed("compute"):
        dataset = fit_preparation(dataset, world)

    start = checkpoint.load() or _earlier_selection(options, verdict.criterion, context)
    about, preparation = _data_summary(dataset, world), dataset.preparation
    include, exclude = included_and_excluded(options, preparation, world)
    task = task_of(dataset, verdict.criterion, k, options, world, include=include, exclude=exclude)
    require_memory(dataset, task, world)
    provenance, form = context.provenance(dataset), dataset.target.form
    with timed("compute"):
        states = selection_states(dataset, replace(task, start=start), world)
        del dataset  # The rows have been delivered, and this block is no longer needed.
        selection = deque(checkpoint.checkpointed(states, states.resumable), maxlen=1)[0]
    resumed_from = 0 if start is None else min(len(start.columns), k)
    record = replace(selection, preparation=preparation, provenance=provenance)
    summary = about + _selection_summary(selection, form, resumed_from) + about_auto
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

    return context.world.on_root(read) if CRITERIA[criterion].nested else None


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


def _selection_summary(selection: Selection, form: str, resumed_from: int) -> Summary:
    count, names = len(selection.columns), selection.features.tolist()
    values = {
        "features": names,
        "columns": selection.columns.tolist(),
        "scores": selection.scores.tolist(),
        "points_to": selection.points_to.tolist(),
        "criterion": selection.criterion,
        "subsets": selection.subsets,
        "stop_reason": selection.stop_reason,
        "resumed_from": resumed_from,
    }
    lines = [f"Chose {count:,} by {selection.criterion}{':' if count else '.'}"]
    if count:
        lines.append(listing(names))
    if count and (entry := CRITERIA[selection.criterion].for_target(form)).cumulative:
        total = f"{selection.scores[-1]:.6f} {entry.unit}".rstrip()
        lines.append(f"{entry.score.capitalize()}: {total}.")
        peak = int(np.argmax(selection.scores >= selection.scores.max() - TIE))
        if peak < count - 1:
            lines.append(
                f"It peaked at {selection.scores[peak]:.6f} with {counted(peak + 1, 'feature')}; "
                "the later ones did not help."
            )
    if count and entry.subsets:
        lines.append(_voting(selection))
    if resumed_from:
        lines.append(f"Rounds taken from an earlier run: {resumed_from:,}.")
    if selection.stop_reason == "exhausted":
        lines.append("Stopped short of -k: every other column is constant, a copy, or excluded.")
    return Summary(values, lines)


def _voting(selection: Selection) -> str:
    if (subsets := selection.subsets) == 1:
        return "1 subset voted."
    voted = np.count_nonzero(selection.nominees[:, 0] != NOBODY)
    majorities = np.count_nonzero(2 * selection.votes > subsets)
    return f"{subsets} subsets voted, with a majority in {majorities:,} of {voted:,} rounds."
