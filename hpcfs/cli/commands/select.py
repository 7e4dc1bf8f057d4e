"""`hpcfs select`: choose the features that carry the most information about the label."""

from collections import deque
from contextlib import suppress
from dataclasses import replace

import numpy as np

from hpcfs.cli.checkpoint import Checkpoint
from hpcfs.cli.context import Context
from hpcfs.cli.options import Select
from hpcfs.cli.summary import Summary, listing
from hpcfs.core.errors import InputError
from hpcfs.core.timing import timed
from hpcfs.data.dataset import Dataset
from hpcfs.io.loading import load_training
from hpcfs.io.store.header import read_header
from hpcfs.io.store.results import read_result
from hpcfs.selection.criteria import CRITERIA
from hpcfs.selection.result import NOBODY, Selection
from hpcfs.selection.select import require_memory, selection_states


def run(options: Select, context: Context) -> Summary:
    auto, world = None, context.world
    if options.k == "auto":
        from hpcfs.cli.auto_k import AutoK

        auto = AutoK(options, context)
        dataset, k = auto.load_and_choose()
    else:
        dataset, k = load_training(options.data, options, world), options.k
    require_memory(dataset, options.criterion, k, options, world)
    checkpoint = Checkpoint(context, options.output, Selection)
    start = checkpoint.load() or _earlier_selection(options, context)
    about, preparation = _describe(dataset, context), dataset.preparation
    include, exclude = preparation.included_and_excluded(options)
    provenance = context.provenance(dataset)
    with timed("compute"):
        states = selection_states(
            dataset,
            options.criterion,
            k,
            options,
            world,
            include=include,
            exclude=exclude,
            start=start,
        )
        del dataset  # The rows have been delivered, and this block is no longer needed.
        selection = deque(checkpoint.guard(states, complete=states.resumable), maxlen=1)[0]
    resumed_from = 0 if start is None else min(len(start.columns), k)
    summary = _summary(selection, resumed_from, about)
    summary = auto.explain(summary) if auto else summary
    record = replace(selection, preparation=preparation, provenance=provenance)
    summary = context.save(options.output, "selection", record, summary)
    checkpoint.discard()
    if auto:
        auto.discard()
    return summary


def _earlier_selection(options: Select, context: Context) -> Selection | None:
    """Return what the output holds, if only its k differs from this job's."""

    def read() -> Selection | None:
        with suppress(InputError):
            header = read_header(options.output, "selection")
            if header.input_fingerprint == context.fingerprint_with(k=header.options["k"]):
                return read_result(options.output, Selection)
        return None

    if not CRITERIA[options.criterion].nested:
        return None
    _ = context.input_fingerprint  # All ranks read the inputs for this, before rank 0 goes alone.
    return context.world.on_root(read)


def _describe(dataset: Dataset, context: Context) -> Summary:
    rows = context.world.total(dataset.n_rows)
    what = ("documents", "terms") if dataset.kind == "text" else ("rows", "columns")
    line = (
        f"Read as {'text' if dataset.kind == 'text' else 'a table'}: {rows:,} {what[0]}, "
        f"{dataset.n_features:,} {what[1]}, {len(dataset.classes.names):,} classes."
    )
    return Summary({"classes": dataset.classes.names.tolist()}, [line, *dataset.notes])


def _summary(selection: Selection, resumed_from: int, about: Summary) -> Summary:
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
    lines = [*about.lines, f"Chose {count:,} by {selection.criterion}{':' if count else '.'}"]
    if count:
        lines.append(listing(names))
    if count and (entry := CRITERIA[selection.criterion]).cumulative:
        total = f"{selection.scores[-1]:.6f} {entry.unit}".rstrip()
        lines.append(f"{entry.score.capitalize()}: {total}.")
    if count and entry.subsets:
        lines.append(_voting(selection))
    if resumed_from:
        lines.append(f"Rounds taken from an earlier run: {resumed_from:,}.")
    if selection.stop_reason == "exhausted":
        lines.append("Stopped short of -k: every other column is constant, a copy, or excluded.")
    return Summary(values | about.values, lines)


def _voting(selection: Selection) -> str:
    if selection.subsets == 1:
        return "1 subset voted."
    voted = np.count_nonzero(selection.nominees[:, 0] != NOBODY)
    majorities = np.count_nonzero(2 * selection.votes > selection.subsets)
    return (
        f"{selection.subsets} subsets voted, with a majority in {majorities:,} of {voted:,} rounds."
    )
