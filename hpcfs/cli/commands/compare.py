"""`hpcfs compare`: how well each criterion's features predict, against their number."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from hpcfs.cli.checkpoint import Checkpoint
from hpcfs.cli.comparison_summary import comparison_summary, data_summary
from hpcfs.cli.context import Context
from hpcfs.cli.feature_lists import FeatureLists, read_lists
from hpcfs.cli.options import Compare
from hpcfs.cli.summary import Summary
from hpcfs.core.errors import InputError
from hpcfs.core.methods import function_for
from hpcfs.core.timing import timed
from hpcfs.data.dataset import Dataset
from hpcfs.data.options import Loading
from hpcfs.data.provenance import Provenance
from hpcfs.evaluation.compare import ComparisonState, default_ladder, try_design
from hpcfs.evaluation.comparison_record import ALL, RANDOM, REDUCT, Scheme
from hpcfs.evaluation.conclusion import Tried, conclude
from hpcfs.evaluation.measures import MEASURES
from hpcfs.evaluation.splits import (
    Fold,
    LeakError,
    cross_validation,
    fold_held_out,
    fold_of_test,
    whole_if_small,
)
from hpcfs.evaluation.trials import Design, takes
from hpcfs.io.loading import included_and_excluded, load_all, load_like
from hpcfs.models.classifiers import CLASSIFIERS, Training
from hpcfs.parallel import memory
from hpcfs.parallel.memory import Need
from hpcfs.parallel.world import World
from hpcfs.selection.criteria import CRITERIA, Scoring
from hpcfs.text.preparing import fit_preparation


def run(options: Compare, context: Context) -> Summary:
    world, kinds = context.world, list(dict.fromkeys(options.terms))
    runs: list[Tried] = []
    checkpoints, resumed = [], 0
    for terms in kinds:
        loading = options.loading(terms)
        raw = load_all(options.data, loading, world)
        labelled, options = raw.for_learning(world), options.suited_to(raw.target.form)
        # One split of the rows is held beside all of them.
        memory.check_fits("compare", Need(0 if options.test else labelled.n_bytes), world)
        criteria, notes = _criteria(options, labelled, world)
        if not runs:  # Lists name terms of the first kind.
            lists = read_lists(options.features, raw.preparation, world)
            about = data_summary(labelled.with_notes(*notes), lists, options, world)
        design = _design(raw, criteria, None if runs else lists, terms == kinds[-1], options, world)
        folds = _folds(raw, labelled, design, lists.provenance, options, loading, world)

        beside = Path(f"{options.output}.{terms}") if runs else options.output
        checkpoints.append(checkpoint := Checkpoint(context, beside, ComparisonState))
        start, names = checkpoint.load(), raw.preparation.names
        # The state grows with each repeat, so that saving them all would take most of the time.
        checkpointed = partial(checkpoint.checkpointed, always=options.repeats == 1)
        with timed("compute"):
            state = try_design(folds, names, design, world, start, checkpointed)
        runs.append(Tried(design, names, state, terms if len(kinds) > 1 else ""))
        resumed += start.done if start else 0

    scheme: Scheme = "test" if options.test else "holdout" if options.holdout else "folds"
    with timed("compute"):
        record = world.on_root(lambda: conclude(runs, folds, scheme), share=False)
    summary = world.on_root(lambda: comparison_summary(record, about, options, resumed))
    summary = context.save(options.output, "comparison", record, summary)
    for checkpoint in checkpoints:
        checkpoint.discard()
    return summary


def _criteria(options: Compare, data: Dataset, world: World) -> tuple[list[str], list[str]]:
    """Return the criteria to try, and a note on each default one that the data rules out."""
    target, is_weighted = data.target, data.target.weights is not None
    function_for(CLASSIFIERS, options.name, target.form, is_weighted)
    criteria: list[str] = list(dict.fromkeys(options.criteria))
    if options.criteria != Compare.criteria:
        for name in (name for name in criteria if name != REDUCT):  # Refuse before any long work.
            function_for(CRITERIA, name, target.form, is_weighted)
        return criteria, []
    criteria = [name for name in criteria if data.kind == "table" or CRITERIA[name].suits_text]
    has_negatives, reasons = data.has_negatives(world), {}
    for name in criteria:
        if target.form not in (entry := CRITERIA[name]).targets:
            reasons[name] = f"does not take {target.form}"
        elif not takes(entry, target):
            reasons[name] = "takes no weights"
        elif has_negatives and not entry.takes_negatives:
            reasons[name] = "needs values that are not negative"
    notes = [f"Left out {name}, which {reason}." for name, reason in reasons.items()]
    return [name for name in criteria if name not in reasons], notes


def _design(
    raw: Dataset,
    criteria: list[str],
    lists: FeatureLists | None,
    with_guess: bool,
    options: Compare,
    world: World,
) -> Design:
    """Put the lists after the criteria, and the baselines last."""
    listed = lists.features if lists else {}
    random = [RANDOM] if criteria != [REDUCT] else []
    guess = [MEASURES[raw.target.form].baseline] if with_guess else []
    design = Design(
        criteria=(*criteria, *listed, *random, *guess, ALL),
        ks=options.k or default_ladder(raw.n_features),
        scoring=Scoring.of(options),
        training=Training.of(options),
        deltas=tuple(dict.fromkeys(options.delta)),
        tolerances=tuple(dict.fromkeys(options.tolerance)),
        metric=options.metric,
        reduct_terms=options.reduct_terms,
        lists=listed,
    )
    return design.with_include_exclude(*included_and_excluded(options, raw.preparation, world), raw)


def _folds(
    raw: Dataset,
    labelled: Dataset,
    design: Design,
    earlier: Provenance,
    options: Compare,
    loading: Loading,
    world: World,
) -> list[Fold]:
    if options.test:
        with timed("compute"):
            train = fit_preparation(labelled, world)
        return [fold_of_test(train, _test_rows(train, options, loading, world), earlier, world)]
    if options.holdout:
        # From all the rows, so that the share is the one that `predict --holdout` scores.
        return [fold_held_out(raw, options, earlier, world)]
    if world.total(labelled.n_rows) < world.total(raw.n_rows):  # Ids count the rows left out too.
        labelled = raw.numbered(world).for_learning(world)
    n_tasks = options.folds * options.repeats * len(design.criteria)
    rows, own_world = whole_if_small(labelled, n_tasks, world)
    try:
        return cross_validation(
            rows, options.folds, options.seed, own_world, options.repeats, earlier
        )
    except LeakError as leak:
        if leak.step.options in (step.options for step in raw.preparation.provenance):
            raise
        raise InputError(
            f"{leak}, so no fold would be held out; give --test, or name its method in --criteria, "
            "which chooses anew in each fold"
        ) from None


def _test_rows(train: Dataset, options: Compare, loading: Loading, world: World) -> Dataset:
    """Read the test set, with its labels numbered as those of training."""
    own_labels = replace(loading, labels=options.test_labels, group=None)
    test = load_like(options.test, train.preparation, own_labels, world)
    known, own = train.target.names, test.target.names.tolist()
    target = test.target.renumbered_as(known)
    if own and len(target.names) == len(known) + len(own):
        raise InputError(f"training has none of the test data's labels, such as {own[0]!r}")
    if not world.total(int(target.labelled.sum())):
        raise InputError("no row of --test has a label; for a matrix, give --test-labels")
    return replace(test, target=target)
