"""`hpcfs compare`: how well each criterion's features classify, against their number."""

from dataclasses import replace
from functools import partial
from itertools import compress

from hpcfs.cli.checkpoint import Checkpoint
from hpcfs.cli.context import Context
from hpcfs.cli.options import Compare
from hpcfs.cli.summary import Summary, listing, table
from hpcfs.core.errors import InputError
from hpcfs.core.timing import timed
from hpcfs.data.dataset import Dataset
from hpcfs.data.provenance import unchecked_note, unrecorded
from hpcfs.evaluation.compare import ComparisonState, compare, default_ladder
from hpcfs.evaluation.comparison_record import ALL, Average, Comparison, Scheme
from hpcfs.evaluation.splits import Fold, cross_validation, rows_held_out, split_of, split_off
from hpcfs.evaluation.trials import Design
from hpcfs.io.loading import included_and_excluded, load_all, load_like
from hpcfs.models.classifiers import Training
from hpcfs.parallel import memory
from hpcfs.parallel.memory import Need
from hpcfs.parallel.world import World
from hpcfs.selection.criteria import CRITERIA, Scoring
from hpcfs.text.preparing import fit_preparation


def run(options: Compare, context: Context) -> Summary:
    world = context.world
    raw = load_all(options.data, options, world)
    raw.refuse_measurement(world)
    labelled, options = raw.for_learning(world), options.suited_to(raw.target.form)
    # One split of the rows is held beside all of them.
    memory.check_fits("compare", Need(0 if options.test else labelled.n_bytes), world)
    scheme, folds = _folds(raw, labelled, options, world)
    criteria, notes = _criteria(options, labelled, world)
    design = Design(
        criteria=(*criteria, ALL),
        ks=options.k or default_ladder(raw.n_features),
        scoring=Scoring.of(options),
        training=Training.of(options),
        deltas=tuple(dict.fromkeys(options.delta)),
        tolerances=tuple(dict.fromkeys(options.tolerance)),
        metric=options.metric,
        reduct_terms=options.reduct_terms,
    ).with_include_exclude(*included_and_excluded(options, raw.preparation, world), raw)
    checkpoint = Checkpoint(context, options.output, ComparisonState)
    start, checkpointed = checkpoint.load(), partial(checkpoint.checkpointed, always=True)
    names = raw.preparation.names
    with timed("compute"):
        comparison = compare(folds, scheme, names, design, world, start, checkpointed)
    labelled = labelled.with_notes(*notes)
    summary = _summarise(comparison, labelled, options, start.done if start else 0, world)
    summary = context.save(options.output, "comparison", comparison, summary)
    checkpoint.discard()
    return summary


def _criteria(options: Compare, data: Dataset, world: World) -> tuple[list[str], list[str]]:
    """Return the criteria to try, and a note on any default one that the data rules out."""
    criteria: list[str] = list(dict.fromkeys(options.criteria))
    if options.criteria != Compare.criteria:
        return criteria, []
    criteria = [name for name in criteria if data.kind == "table" or CRITERIA[name].suits_text]
    if not data.has_negatives(world):
        return criteria, []
    unfit = [name for name in criteria if not CRITERIA[name].takes_negatives]
    notes = [f"Left out {name}, which needs values that are not negative." for name in unfit]
    return [name for name in criteria if name not in unfit], notes


def _folds(
    raw: Dataset, labelled: Dataset, options: Compare, world: World
) -> tuple[Scheme, list[Fold]]:
    if options.test:
        with timed("compute"):
            train = fit_preparation(labelled, world)
        own_labels = replace(options, labels=options.test_labels, group=None)
        test = load_like(options.test, train.preparation, own_labels, world)
        known, own = train.classes.names, test.classes.names.tolist()
        if own and len(test.classes.renumbered_as(known).names) == len(known) + len(own):
            raise InputError(f"training has none of the test data's labels, such as {own[0]!r}")
        if not world.total(int(test.target.labelled.sum())):
            raise InputError("no row of --test has a label; for a matrix, give --test-labels")
        return "test", [partial(split_of, train, test, world)]
    if options.holdout:
        # From all the rows, so that the share is the one that `predict --holdout` scores.
        return "holdout", [partial(split_off, raw, rows_held_out(raw, options, (), world), world)]
    return "folds", cross_validation(labelled, options.folds, options.seed, world)


def _summarise(
    comparison: Comparison, data: Dataset, options: Compare, resumed: int, world: World
) -> Summary:
    n_rows, averages = world.total(data.n_rows), comparison.averages()
    scored_on = {
        "folds": f"by {comparison.folds}-fold cross-validation (mean ± standard deviation)",
        "holdout": "on the held-out share",
        "test": "on the test set",
    }[comparison.scheme]
    cautions = _cautions(comparison, data, world)
    heading = ["criterion", "features", "accuracy %", "macro-F1 %", "select s", "classify s"]
    n_repeated, n_scored = comparison.repeats()
    is_shown = dict.fromkeys(heading, True) | {"stability": comparison.folds > 1}
    is_shown |= dict.fromkeys(["accuracy* %", "macro-F1* %"], 0 < n_repeated < n_scored)
    rows = [list(is_shown), *map(_cells, averages)]
    lines = [
        *data.notes,
        *([f"Resumed from a checkpoint, with {resumed:,} criteria tried."] if resumed else []),
        f"Compared on {n_rows:,} rows in {len(data.classes.names):,} classes, "
        f"with {options.classifier}, {scored_on}.",
        *table([list(compress(row, is_shown.values())) for row in rows]),
        *cautions,
    ]
    values = {
        "scheme": comparison.scheme,
        "folds": comparison.folds,
        "classifier": options.classifier,
        "n_rows": n_rows,
        "classes": data.classes.names.tolist(),
        "results": [average._asdict() for average in averages],
        "n_scored": n_scored,
        "n_repeated": n_repeated,
        "unchecked": unrecorded(data.preparation.provenance),
        "cautions": cautions,
        "resumed_from": resumed,
    }
    return Summary(values, lines)


def _cells(average: Average) -> list[str]:
    def points(mean: float, deviation: float | None) -> str:
        return f"{100 * mean:.1f}" + ("" if deviation is None else f" ± {100 * deviation:4.1f}")

    return [
        average.name,
        f"{round(average.n_features, 1):,.9g}",
        points(average.accuracy, average.accuracy_sd),
        points(average.macro_f1, average.macro_f1_sd),
        f"{average.select_seconds:.2f}",
        f"{average.classify_seconds:.2f}",
        "" if average.stability is None else f"{average.stability:.2f}",
        points(average.accuracy_without_repeats or 0, None),
        points(average.macro_f1_without_repeats or 0, None),
    ]


def _cautions(comparison: Comparison, data: Dataset, world: World) -> list[str]:
    """Say what makes the scores mean less than they seem to."""
    cautions = unchecked_note(unrecorded(data.preparation.provenance))
    n_repeated, n_scored = comparison.repeats()
    if n_repeated == n_scored:
        cautions.append("Every scored row repeats a training row, so no score here is held out.")
    elif n_repeated:
        cautions.append(
            f"Scored rows that repeat a training row: {n_repeated:,} of {n_scored:,}. "
            f"The scores marked * are over the other {n_scored - n_repeated:,}."
        )
    small = data.classes.names[data.classes.sizes(world) < comparison.folds]
    if len(small):
        names = listing(small.tolist(), 10).strip()
        cautions.append(f"Classes with fewer rows than folds, which some folds lack: {names}.")
    if not comparison.n_features.all():
        cautions.append("Where a fold had no feature, all its rows were given the largest class.")
    return cautions
