"""`hpcfs select`: choose the features that carry the most information about the label."""

from collections import deque
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from hpcfs.cli.checkpoint import Checkpoint
from hpcfs.cli.context import Context
from hpcfs.cli.options import Select
from hpcfs.cli.summary import Summary, listing, table
from hpcfs.core.errors import InputError
from hpcfs.core.timing import timed
from hpcfs.data.dataset import Dataset
from hpcfs.data.provenance import Provenance, unchecked_note, unrecorded
from hpcfs.evaluation.auto_k import Curve, ladder, score_ladder
from hpcfs.evaluation.compare import Tally
from hpcfs.evaluation.trials import Design
from hpcfs.io.loading import load_held_in, load_training
from hpcfs.io.store.header import read_header
from hpcfs.io.store.results import read_result
from hpcfs.parallel.world import World
from hpcfs.selection.criteria import CRITERIA, Scoring
from hpcfs.selection.protocol import NOBODY, Selection
from hpcfs.selection.select import require_memory, selection_states, task_of
from hpcfs.text.preparing import fit_preparation


def run(options: Select, context: Context) -> Summary:
    world, k, about_k = context.world, options.k, Summary({}, [])
    checkpoint = Checkpoint(context, options.output, Selection)
    # This one outlives the search for k, so that a resumed selection has the same k.
    tally = Checkpoint(context, options.output.with_name(options.output.name + ".auto"), Tally)
    if k == "auto":
        dataset = load_held_in(options.data, options, world).for_learning(world)
        with timed("compute"):
            curve = _curve(dataset, options, tally, world)
            dataset, k = fit_preparation(dataset, world), int(curve.k[curve.chosen])
        about_k = _describe_curve(curve, dataset.preparation.provenance, options)
    else:
        dataset = load_training(options.data, options, world)
    start = checkpoint.load() or _earlier_selection(options, context)
    about, preparation = _describe(dataset, context), dataset.preparation
    include, exclude = preparation.included_and_excluded(options)
    task = task_of(dataset, options.criterion, k, options, world, include=include, exclude=exclude)
    require_memory(dataset, task, world)
    provenance = context.provenance(dataset)
    with timed("compute"):
        states = selection_states(dataset, replace(task, start=start), world)
        del dataset  # The rows have been delivered, and this block is no longer needed.
        selection = deque(checkpoint.checkpointed(states, complete=states.resumable), maxlen=1)[0]
    resumed_from = 0 if start is None else min(len(start.columns), k)
    record = replace(selection, preparation=preparation, provenance=provenance)
    summary = about + _summary(selection, resumed_from) + about_k
    summary = context.save(options.output, "selection", record, summary)
    checkpoint.discard()
    tally.discard()
    return summary


def _curve(raw: Dataset, options: Select, tally: Checkpoint[Tally], world: World) -> Curve:
    """Score each k on folds of the training rows."""
    ks = ladder(max(min(options.max_k, raw.n_features), 1))
    design = Design((options.criterion,), ks, Scoring.of(options)).naming(options, raw.preparation)
    if (count := len(design.include)) > options.max_k:
        raise InputError(f"--include names {count} features; raise --max-k to that")
    require_memory(raw, design.task(raw, options.criterion, design.ks[-1], world), world)
    checkpointed = partial(tally.checkpointed, always=True)
    return score_ladder(
        raw, design, options.tolerance, options.seed, world, tally.load(), checkpointed
    )


def _describe_curve(curve: Curve, provenance: Provenance, options: Select) -> Summary:
    ks, scores, best = curve.k.tolist(), curve.macro_f1.tolist(), int(curve.macro_f1.argmax())
    marks = {best: "best", curve.chosen: "chosen"}
    rows = [(f"{k:,}", f"{scores[at]:.2%}", marks.get(at, "")) for at, k in enumerate(ks)]
    lines = [
        f"-k auto chose {ks[curve.chosen]:,}: the fewest within {100 * curve.tolerance:g} "
        f"point{'s' * (curve.tolerance != 0.01)} of the best macro-F1, by a linear SVM on "
        f"{curve.folds} fold{'s' * (curve.folds > 1)} held out of the training rows.",
        *table([("k", "macro-F1", ""), *rows]),
        *([] if options.holdout else unchecked_note(unrecorded(provenance))),
    ]
    if curve.n_repeated:
        fresh = curve.without_repeats[curve.chosen]
        lines.append(
            f"Held-out rows that repeat a training row: {curve.n_repeated:,}. Without them, "
            + ("none is left." if fresh is None else f"the chosen k scores {fresh:.2%}.")
        )
    if ks[best] == options.max_k:
        lines.append("The score was still rising at --max-k; raise it to look further.")
    values = {"chosen": ks[curve.chosen], "k": ks, "macro_f1": scores}
    values |= {"folds": curve.folds, "tolerance": curve.tolerance, "n_repeated": curve.n_repeated}
    return Summary({"auto_k": values | {"macro_f1_without_repeats": curve.without_repeats}}, lines)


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


def _summary(selection: Selection, resumed_from: int) -> Summary:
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
    if count and (entry := CRITERIA[selection.criterion]).cumulative:
        total = f"{selection.scores[-1]:.6f} {entry.unit}".rstrip()
        lines.append(f"{entry.score.capitalize()}: {total}.")
    if count and entry.subsets:
        lines.append(_voting(selection))
    if resumed_from:
        lines.append(f"Rounds taken from an earlier run: {resumed_from:,}.")
    if selection.stop_reason == "exhausted":
        lines.append("Stopped short of -k: every other column is constant, a copy, or excluded.")
    return Summary(values, lines)


def _voting(selection: Selection) -> str:
    if selection.subsets == 1:
        return "1 subset voted."
    voted = np.count_nonzero(selection.nominees[:, 0] != NOBODY)
    majorities = np.count_nonzero(2 * selection.votes > selection.subsets)
    return (
        f"{selection.subsets} subsets voted, with a majority in {majorities:,} of {voted:,} rounds."
    )
