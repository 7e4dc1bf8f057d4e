"""From the trials of a comparison to its record: scores, intervals, tests and stability."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hpcfs.core.arrays import Floats, Ints, Mask, Strings, stacked, starts, strings
from hpcfs.data.targets import Target
from hpcfs.evaluation.compare import ComparisonState
from hpcfs.evaluation.comparison_record import GUESSES, RANDOM, Comparison, Scheme
from hpcfs.evaluation.measures import MEASURES
from hpcfs.evaluation.splits import Fold, ScoredRows
from hpcfs.evaluation.trials import Design, Figures
from hpcfs.evaluation.uncertainty import Estimate, Jackknife, against_chance, holm


class Tried(NamedTuple):
    """A design with the finished state that `try_design` gave."""

    design: Design
    names: Strings
    state: ComparisonState
    terms: str = ""
    """The kind of term, where several are compared."""


class _Setting(NamedTuple):
    criterion: str
    k: int
    terms: str
    stability: float
    figures: dict[str, list[float]]
    """Those that each fold has, under their names in `Comparison`."""
    predicted: Any
    chosen_in: Ints
    chosen: Strings
    """The fold and the name of each feature that was chosen."""


def conclude(runs: Sequence[Tried], folds: Sequence[Fold], scheme: Scheme) -> Comparison:
    """Score designs that were all tried on the rows of these folds."""
    scored = [fold.scored for fold in folds]
    rows, counts = ScoredRows.join(scored), [fold.truth.n_rows for fold in scored]
    settings = [setting for run in runs for setting in _settings(run, scored, rows.truth)]
    figures: dict[str, Any] = {
        name: np.array([one.figures[name] for one in settings], _type_of(name)).T.copy()
        for name in settings[0].figures
    }
    place: dict[str, int] = {}
    chosen = [
        (fold, at, place.setdefault(name, len(place)))
        for at, one in enumerate(settings)
        for fold, name in zip(one.chosen_in.tolist(), one.chosen.tolist(), strict=True)
    ]
    return Comparison(
        criterion=strings(one.criterion for one in settings),
        k=np.array([one.k for one in settings]),
        terms=strings(one.terms for one in settings) if len(runs) > 1 else None,
        stability=np.array([one.stability for one in settings]),
        scheme=scheme,
        target=rows.truth.form,
        **figures,
        **_evidence(settings, rows, folds[0].ratio),
        features=strings(place),
        chosen=np.array(chosen, np.int32).reshape(-1, 3),
        id=strings(rows.ids),
        fold=np.repeat(np.arange(len(counts), dtype=np.int32), counts),
        classes=rows.truth.names,
        label=rows.truth.y,
        predicted=tuple(one.predicted for one in settings),
    )


def _type_of(figure: str) -> type:
    return np.int64 if figure.startswith("n_") else np.float64


def _settings(run: Tried, scored: Sequence[ScoredRows], whole: Target) -> Iterator[_Setting]:
    state, settings, n_folds = run.state, run.design.settings, len(scored)
    counts = np.array([fold.truth.n_rows for fold in scored])
    ends = starts(np.repeat(counts, len(settings)))
    repeated = np.split(state.repeated, counts.cumsum()[:-1])
    fold_of_pick, setting_of_pick = np.divmod(state.picks[:, 0], len(settings))
    for at, (criterion, k) in enumerate(settings):
        own = range(at, len(state.figures), len(settings))
        predicted = [state.predicted[ends[trial] : ends[trial + 1]] for trial in own]
        by_fold = [
            dict(zip(Figures._fields, state.figures[trial], strict=True)) | scores
            for trial, scores in zip(
                own, map(partial(_scores, whole), scored, predicted, repeated), strict=True
            )
        ]
        picked = setting_of_pick == at
        features = state.picks[picked, 1]
        is_fixed = criterion in run.design.lists
        stability = nogueira_index(np.bincount(features), n_folds, int(state.offered.sum()))
        yield _Setting(
            criterion,
            k,
            "" if criterion in GUESSES else run.terms,
            math.nan if is_fixed else stability,
            {name: [fold[name] for fold in by_fold] for name in by_fold[0]},
            stacked(predicted),
            fold_of_pick[picked],
            run.names[features],
        )


def _scores(
    of_all_folds: Target, rows: ScoredRows, predicted: Any, repeated: Mask
) -> dict[str, float]:
    """Score one trial on all its rows, and on those that repeat no training row."""
    score = partial(MEASURES[rows.truth.form].of_fold, of_all_folds)
    whole = fresh = score(rows.truth, predicted)
    if repeated.any():
        fresh = score(rows.truth.take(~repeated), predicted[~repeated])
    scores = {"n_scored": whole.n_rows, "n_repeated": whole.n_rows - fresh.n_rows}
    for name, *_ in MEASURES[rows.truth.form].scores:
        scores[name] = getattr(whole, name)
        scores[f"{name}_without_repeats"] = getattr(fresh, name) if fresh.n_rows else math.nan
    return scores


def _evidence(settings: list[_Setting], rows: ScoredRows, ratio: float) -> dict[str, Any]:
    """Give each main score its interval, and test it against the first criterion's at that k."""
    jackknife = Jackknife(rows.truth, rows.units)
    main = jackknife.measure.main
    by_fold = np.array([one.figures[main.name] for one in settings])
    by_rows = np.array([jackknife.main(one.predicted) for one in settings])

    def estimate(of_folds: Floats, of_rows: Floats) -> Estimate:
        return Estimate.of_folds(of_folds, ratio, Estimate.of_rows(of_rows))

    # On one test set an interval is about the model that was trained, as that of `predict` is.
    n_folds = by_fold.shape[1]
    own = map(estimate, by_fold, by_rows) if n_folds > 1 else map(Estimate.of_rows, by_rows)
    intervals = (one.interval(main, jackknife.n_units) for one in own)
    first = settings[0].criterion, settings[0].terms
    rivals = {one.k: at for at, one in enumerate(settings) if (one.criterion, one.terms) == first}
    difference, p_unadjusted, p_value = np.full((3, len(settings)), np.nan)
    for at, one in enumerate(settings):
        if one.k and (rival := rivals.get(one.k, at)) != at:
            lead = estimate(by_fold[at] - by_fold[rival], by_rows[at] - by_rows[rival])
            difference[at], p_unadjusted[at] = lead.value, lead.p_value()
    tested = ~np.isnan(difference)
    p_value[tested] = holm(p_unadjusted[tested])
    attempts = by_rows[[one.criterion not in (RANDOM, *GUESSES) for one in settings]]
    chance = against_chance(jackknife, list(attempts), n_folds, ratio)
    return {
        "interval": np.array([interval or (np.nan, np.nan) for interval in intervals]),
        "difference": difference,
        "p_unadjusted": p_unadjusted,
        "p_value": p_value,
        "chance": chance.score,
        "beats_chance": chance.is_beaten,
    }


def nogueira_index(times_chosen: Ints, runs: int, n_features: int) -> float:
    """Return 1 for the same choice in every run, and about 0 for choices at random.

    With p the share of the runs that chose a feature, and k their mean size, this is
    1 − Σ p (1 − p) · runs / (runs − 1) / (k (1 − k / n_features)): Nogueira, Sechidis and Brown
    (2018). It is NaN for one run, and when every run chose nothing or everything.
    """
    total = int(times_chosen.sum())
    if runs < 2 or total in (0, runs * n_features):
        return math.nan
    shares, size = times_chosen / runs, total / runs
    variance = float((shares * (1 - shares)).sum()) * runs / (runs - 1)
    return 1 - variance / (size * (1 - size / n_features))
