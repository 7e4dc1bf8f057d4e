"""`hpcfs select`: choose the features that carry the most information about the label."""

from collections import deque
from contextlib import suppress
from dataclasses import replace

import numpy as np

from hpcfs.data.dataset import Dataset
from hpcfs.errors import InputError
from hpcfs.io.header import read_header
from hpcfs.io.results import read_result
from hpcfs.options.commands import Select
from hpcfs.options.selection import Scoring
from hpcfs.selection.result import NOBODY, Selection
from hpcfs.selection.select import selection_states
from hpcfs.steps import needs
from hpcfs.steps.checkpoint import Checkpoint
from hpcfs.steps.context import Context
from hpcfs.steps.inputs import load_training
from hpcfs.steps.leaks import own_fitting
from hpcfs.steps.summary import Summary, listing


def run(options: Select, context: Context) -> Summary:
    auto = None
    if options.k == "auto":
        from hpcfs.steps.auto_k import AutoK

        auto = AutoK(options, context)
        dataset, k = auto.load_and_choose()
    else:
        dataset, k = load_training(options, context), options.k
    needs.to_select(options, dataset, k, context.world)
    checkpoint = Checkpoint(context, options.output, Selection)
    start = checkpoint.load() or _earlier_selection(options, context)
    about, preparation = _describe(dataset, context), dataset.preparation
    provenance = preparation.provenance + own_fitting(dataset.digests, context)
    with context.timed("compute"):
        states = selection_states(
            dataset,
            options.criterion,
            k,
            Scoring.of(options),
            context.world,
            include=dataset.preparation.find(options.include, "--include"),
            exclude=dataset.preparation.find(options.exclude, "--exclude"),
            start=start,
        )
        del dataset  # The rows have been delivered, and this block is no longer needed.
        selection = deque(checkpoint.guard(states, complete=states.resumable), maxlen=1)[0]
    resumed_from = 0 if start is None else min(len(start.columns), k)
    summary = _summary(selection, resumed_from, about)
    summary = auto.explain(summary) if auto else summary
    record = replace(selection, preparation=preparation, provenance=provenance)
    context.save(options.output, "selection", record, summary)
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

    _ = context.input_fingerprint  # All ranks read the inputs for this, before rank 0 goes alone.
    return context.world.on_root(read)


def _describe(dataset: Dataset, context: Context) -> Summary:
    rows = context.world.total(len(dataset.y))
    what = ("documents", "terms") if dataset.kind == "text" else ("rows", "columns")
    line = (
        f"Read as {'text' if dataset.kind == 'text' else 'a table'}: {rows:,} {what[0]}, "
        f"{dataset.n_features:,} {what[1]}, {len(dataset.classes):,} classes."
    )
    return Summary({"classes": dataset.classes.tolist()}, [line, *dataset.notes])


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
    if count and selection.criterion == "renyi":
        lines.append(f"Information: {selection.scores[-1]:.6f} nats. {_voting(selection)}")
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
