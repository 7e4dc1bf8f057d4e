"""`hpcfs select`: choose the features that carry the most information about the label."""

from collections import deque
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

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
from hpcfs.evaluation.auto_criterion import ContestState, choose_criterion, contest_design
from hpcfs.evaluation.auto_k import ladder, score_ladder
from hpcfs.evaluation.compare import ComparisonState
from hpcfs.evaluation.trials import Design
from hpcfs.evaluation.verdict import Verdict
from hpcfs.io.loading import included_and_excluded, load_held_in, load_training
from hpcfs.io.store.header import read_header
from hpcfs.io.store.results import read_result
from hpcfs.models.classifiers import Training
from hpcfs.parallel.world import World
from hpcfs.selection.criteria import AUTO, CRITERIA, Scoring
from hpcfs.selection.protocol import NOBODY, TIE, Selection
from hpcfs.selection.select import require_memory, selection_states, task_of
from hpcfs.text.preparing import fit_preparation


def run(options: Select, context: Context) -> Summary:
    world = context.world
    checkpoint = Checkpoint(context, options.output, Selection)
    # These outlive their searches, so that a resumed selection has the same criterion and k.
    contest_checkpoint = Checkpoint(context, Path(f"{options.output}.criterion"), ContestState)
    auto_k_checkpoint = Checkpoint(context, Path(f"{options.output}.auto"), ComparisonState)
    if options.k == "auto":  # Each fold fits its own TF-IDF.
        dataset = load_held_in(options.data, options, world).for_learning(world)
    else:
        dataset = load_training(options.data, options, world)
    verdict, about_auto = _choose_criterion(dataset, options, contest_checkpoint, world)
    k, about_k = _choose_k(dataset, verdict, options, auto_k_checkpoint, world)
    about_auto += about_k + _cautions(dataset, verdict, options)
    with timed("compute"):
        dataset = fit_preparation(dataset, world)

    start = checkpoint.load() or _earlier_selection(options, verdict.criterion, context)
    about, preparation = _data_summary(dataset, world), dataset.preparation
    include, exclude = included_and_excluded(options, preparation, world)
    task = task_of(dataset, verdict.criterion, k, options, world, include=include, exclude=exclude)
    require_memory(dataset, task, world)
    provenance = context.provenance(dataset)
    with timed("compute"):
        states = selection_states(dataset, replace(task, start=start), world)
        del dataset  # The rows have been delivered, and this block is no longer needed.
        selection = deque(checkpoint.checkpointed(states, states.resumable), maxlen=1)[0]
    resumed_from = 0 if start is None else min(len(start.columns), k)
    record = replace(selection, preparation=preparation, provenance=provenance)
    summary = about + _selection_summary(selection, resumed_from) + about_auto
    summary = context.save(options.output, "selection", record, summary)
    for finished in (checkpoint, contest_checkpoint, auto_k_checkpoint):
        finished.discard()
    return summary


def _choose_criterion(
    data: Dataset, options: Select, checkpoint: Checkpoint[ContestState], world: World
) -> tuple[Verdict, Summary]:
    """Return the criterion. For "auto", try each contestant on folds of the training rows."""
    if options.criterion != AUTO:
        return Verdict(options.criterion), Summary({}, [])
    most = options.max_k if options.k == "auto" else options.k
    design = contest_design(data, most, Scoring.of(options), k_is_open=options.k == "auto")
    design = _with_named_columns(design, data, options, world)
    start, checkpointed = checkpoint.load(), partial(checkpoint.checkpointed, always=True)
    with timed("compute"):
        verdict = choose_criterion(data, design, options.judge, world, start, checkpointed)
    return verdict, verdict_summary(verdict)


def _choose_k(
    raw: Dataset,
    verdict: Verdict,
    options: Select,
    checkpoint: Checkpoint[ComparisonState],
    world: World,
) -> tuple[int, Summary]:
    """Return k. For "auto", score each k on folds of the training rows."""
    if options.k != "auto":
        return options.k, Summary({}, [])
    training = Training(classifier=verdict.classifier or options.judge).suited_to(raw.target.form)
    ks = ladder(max(min(options.max_k, raw.n_features), 1))
    design = Design((verdict.criterion,), ks, Scoring.of(options), training)
    design = _with_named_columns(design, raw, options, world)
    start, checkpointed = checkpoint.load(), partial(checkpoint.checkpointed, always=True)
    with timed("compute"):
        tolerance, seed = options.tolerance, options.seed
        curve = score_ladder(raw, design, tolerance, seed, world, start, checkpointed)
    return int(curve.k[curve.chosen]), curve_summary(curve, training.name, options)


def _with_named_columns(design: Design, data: Dataset, options: Select, world: World) -> Design:
    """Add the columns to include and exclude, and refuse a design that cannot be run."""
    named = included_and_excluded(options, data.preparation, world)
    design = design.with_include_exclude(*named, data)
    if options.k == "auto" and (count := len(design.include)) > options.max_k:
        raise InputError(f"--include names {count} features; raise --max-k to that")
    for criterion in design.criteria:
        require_memory(data, design.task(data, criterion, design.ks[-1], world), world)
    return design


def _cautions(data: Dataset, verdict: Verdict, options: Select) -> Summary:
    """Say if the scores on folds may not be held out, or if there are none for a judge to give."""
    if options.k != "auto" and not verdict.standings:
        return Summary({}, ["--judge had nothing to decide."] if options.judge else [])
    unchecked = unchecked_note(unrecorded(data.preparation.provenance))
    return Summary({}, [] if options.holdout else unchecked)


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
