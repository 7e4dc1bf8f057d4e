"""Settling the criterion and k of a selection, where they are left to be found."""

from collections.abc import Callable
from typing import NamedTuple

from hpcfs.core.errors import InputError
from hpcfs.data.dataset import Dataset
from hpcfs.evaluation.auto_criterion import ContestState, choose_criterion, contest_design
from hpcfs.evaluation.auto_k import Curve, ladder, score_ladder
from hpcfs.evaluation.compare import ComparisonState
from hpcfs.evaluation.options import Selecting
from hpcfs.evaluation.resuming import Resume, afresh
from hpcfs.evaluation.trials import Design
from hpcfs.evaluation.verdict import Verdict
from hpcfs.models.classifiers import Training
from hpcfs.parallel.world import World
from hpcfs.selection.criteria import AUTO, Scoring
from hpcfs.selection.per_class import least_k
from hpcfs.selection.select import require_memory


class Settled(NamedTuple):
    verdict: Verdict
    k: int
    curve: Curve | None
    """The scores that decided k, if it was not given."""


def settle(
    raw: Dataset,
    options: Selecting,
    named: Callable[[], tuple[list[int], list[int]]],
    world: World,
    resume: Resume = afresh,
) -> Settled:
    """Try what is "auto" on folds of rows that all have labels.

    `named` gives the columns to include and to exclude.
    """
    k, scoring = options.k, Scoring.of(options)

    def checked(design: Design) -> Design:
        design = design.with_include_exclude(*named(), raw)
        if k == "auto" and (count := len(design.include)) > options.max_k:
            raise InputError(f"`include=` names {count} features; raise `max_k=` to that")
        for criterion in design.criteria:
            require_memory(raw, design.task(raw, criterion, design.ks[-1], world), world)
        return design

    least = least_k(options.per_class, raw.target, raw.n_features)
    if k != "auto" and k < least:
        raise InputError(f"`per_class={options.per_class}` needs {least:,} features; raise `k=`")
    verdict = Verdict(options.criterion)
    if options.criterion == AUTO:
        most = options.max_k if k == "auto" else k
        design = checked(contest_design(raw, most, scoring, k_is_open=k == "auto"))
        saved = resume("criterion", ContestState)
        verdict = choose_criterion(raw, design, options.judge, world, *saved)
    if k != "auto":
        return Settled(verdict, k, None)
    training = Training(classifier=verdict.classifier or options.judge).suited_to(raw.target.form)
    ks = ladder(max(min(options.max_k, raw.n_features), 1))
    design = checked(Design((verdict.criterion,), ks, scoring, training))
    saved = resume("auto", ComparisonState)
    curve = score_ladder(raw, design, options.tolerance, scoring.seed, world, *saved)
    return Settled(verdict, int(curve.k[curve.chosen]), curve)
