"""`hpcfs select`: choose the features that carry the most information about the label."""

from collections import deque
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from hpcfs.cli.checkpoint import Checkpoint
from hpcfs.cli.context import Context
from hpcfs.cli.options import Select
from hpcfs.cli.summary import Summary, counted, listing, table
from hpcfs.cli.wild_summary import wild_cell_lines
from hpcfs.core.errors import InputError
from hpcfs.core.timing import timed
from hpcfs.data.dataset import Dataset
from hpcfs.data.provenance import Provenance, unchecked_note, unrecorded
from hpcfs.evaluation.auto_k import Curve, ladder, score_ladder
from hpcfs.evaluation.compare import ComparisonState
from hpcfs.evaluation.trials import Design
from hpcfs.io.loading import included_and_excluded, load_held_in, load_training
from hpcfs.io.store.header import read_header
from hpcfs.io.store.results import read_result
from hpcfs.parallel.world import World
from hpcfs.selection.criteria import CRITERIA, Scoring
from hpcfs.selection.protocol import NOBODY, Selection
from hpcfs.selection.select import require_memory, selection_states, task_of
from hpcfs.text.preparing import fit_preparation


def run(options: Select, context: Context) -> Summary:
    world = context.world
    checkpoint = Checkpoint(context, options.output, Selection)
    # This one outlives the search for k, so that a resumed selection has the same k.
    auto_k_checkpoint = Checkpoint(context, Path(f"{options.output}.auto"), ComparisonState)
    dataset, k, about_k = _load_and_choose_k(options, auto_k_checkpoint, world)
    start = checkpoint.load() or _earlier_selection(options, context)
    about, preparation = _data_summary(dataset, world), dataset.preparation
    include, exclude = included_and_excluded(options, preparation, world)
    task = task_of(dataset, options.criterion, k, options, world, include=include, exclude=exclude)
    require_memory(dataset, task, world)
    provenance = context.provenance(dataset)
    with timed("compute"):
        states = selection_states(dataset, replace(task, start=start), world)
        del dataset  # The rows have been delivered, and this block is no longer needed.
        selection = deque(checkpoint.checkpointed(states, states.resumable), maxlen=1)[0]
    resumed_from = 0 if start is None else min(len(start.columns), k)
    record = replace(selection, preparation=preparation, provenance=provenance)
    summary = about + _selection_summary(selection, resumed_from) + about_k
    summary = context.save(options.output, "selection", record, summary)
    checkpoint.discard()
    auto_k_checkpoint.discard()
    return summary


def _load_and_choose_k(
    options: Select, checkpoint: Checkpoint[ComparisonState], world: World
) -> tuple[Dataset, int, Summary]:
    """Return the training rows and k. For "auto", score each k on folds of those rows."""
    if options.k != "auto":
        return load_training(options.data, options, world), options.k, Summary({}, [])
    raw = load_held_in(options.data, options, world).for_learning(world)
    ks = ladder(max(min(options.max_k, raw.n_features), 1))
    named = included_and_excluded(options, raw.preparation, world)
    design = Design((options.criterion,), ks, Scoring.of(options)).with_include_exclude(*named, raw)
    if (count := len(design.include)) > options.max_k:
        raise InputError(f"--include names {count} features; raise --max-k to that")
    require_memory(raw, design.task(raw, options.criterion, design.ks[-1], world), world)
    start, checkpointed = checkpoint.load(), partial(checkpoint.checkpointed, always=True)
    with timed("compute"):
        tolerance, seed = options.tolerance, options.seed
        curve = score_ladder(raw, design, tolerance, seed, world, start, checkpointed)
        dataset = fit_preparation(raw, world)
    summary = _auto_k_summary(curve, dataset.preparation.provenance, options)
    return dataset, int(curve.k[curve.chosen]), summary


def _auto_k_summary(curve: Curve, provenance: Provenance, options: Select) -> Summary:
    ks, scores, best = curve.k.tolist(), curve.macro_f1.tolist(), int(curve.macro_f1.argmax())
    marks = {best: "best", curve.chosen: "chosen"}
    rows = [(f"{k:,}", f"{scores[at]:.2%}", marks.get(at, "")) for at, k in enumerate(ks)]
    lines = [
        f"-k auto chose {ks[curve.chosen]:,}: the fewest within {100 * curve.tolerance:g} "
        f"{'point' if curve.tolerance == 0.01 else 'points'} of the best macro-F1, by a linear "
        f"SVM on {counted(curve.folds, 'fold')} held out of the training rows.",
        *table([("k", "macro-F1", ""), *rows]),
        *([] if options.holdout else unchecked_note(unrecorded(provenance))),
    ]
    if curve.n_repeated:
        score = curve.without_repeats[curve.chosen]
        lines.append(
            f"Held-out rows that repeat a training row: {curve.n_repeated:,}. Without them, "
            + ("none is left." if score is None else f"the chosen k scores {score:.2%}.")
        )
    if ks[best] == options.max_k:
        lines.append("The score was still rising at --max-k; raise it to look further.")
    values = {"chosen": ks[curve.chosen], "k": ks, "macro_f1": scores}
    values |= {"folds": curve.folds, "tolerance": curve.tolerance, "n_repeated": curve.n_repeated}
    return Summary({"auto_k": values | {"macro_f1_without_repeats": curve.without_repeats}}, lines)


def _earlier_selection(options: Select, context: Context) -> Selection | None:
    """Return what the output holds, if only its k differs from this job's.

    Rank 0 alone asks for a fingerprint here, so all ranks must have digested the inputs already.
    """

    def read() -> Selection | None:
        with suppress(InputError):
            header = read_header(options.output, "selection")
            if header.input_fingerprint == context.fingerprint_with(k=header.options["k"]):
                return read_result(options.output, Selection)
        return None

    return context.world.on_root(read) if CRITERIA[options.criterion].nested else None


def _data_summary(dataset: Dataset, world: World) -> Summary:
    rows, preparation = world.total(dataset.n_rows), dataset.preparation
    width, classes = dataset.n_features, dataset.classes.names.tolist()
    sparse = "text" if preparation.vocabulary else "a sparse matrix"
    kind = "a table" if dataset.kind == "table" else sparse
    read = f"{kind}: {rows:,} {preparation.units[0]}, {width:,} {preparation.units[1]}"
    line = f"Read as {read}, {len(classes):,} classes."
    wild = wild_cell_lines(dataset, None, world)
    return Summary({"classes": classes}, [line, *dataset.notes, *wild])


def _selection_summary(selection: Selection, resumed_from: int) -> Summary:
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
    if (subsets := selection.subsets) == 1:
        return "1 subset voted."
    voted = np.count_nonzero(selection.nominees[:, 0] != NOBODY)
    majorities = np.count_nonzero(2 * selection.votes > subsets)
    return f"{subsets} subsets voted, with a majority in {majorities:,} of {voted:,} rounds."
