"""Which plots each kind of result gets."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np

from hpcfs.evaluation.comparison_record import ALL, GUESSES, RANDOM, REDUCT, Average
from hpcfs.evaluation.measures import Measure, measure_in
from hpcfs.evaluation.selection_record import SelectionRecord
from hpcfs.evaluation.uncertainty import LEVEL
from hpcfs.report.plots import BLUE, ORANGE, Plot, Series, plot
from hpcfs.selection.criteria import CRITERIA, CriterionEntry
from hpcfs.selection.protocol import NOBODY

_GREY, _FAINT = "#444444", "#b4bac1"
_PALETTE = f"{BLUE} #8d99a6 #b2182b #e69f00 #009e73 #cc79a7 #9a9a1f #56b4e9 #6a3d9a #8c510a #1b7837"
_COLOURS = dict(zip(CRITERIA, cycle(_PALETTE.split()))) | {REDUCT: ORANGE, ALL: _GREY}
_COLOURS |= dict.fromkeys((RANDOM, *GUESSES), _FAINT)
_LIST_COLOURS = "#000000", "#e7298a", "#66a61e", "#7570b3"
_DASHES = "", "2 2", "8 2 2 2"
_MOST_VOTE_POINTS = 40


def selection_plots(
    selection: SelectionRecord, entry: CriterionEntry, values: dict[str, Any]
) -> list[Plot]:
    """Plot the score and the votes by round, and the curve that decided k."""
    if not len(selection.columns):
        return []
    rounds, names = np.arange(1, len(selection.columns) + 1), selection.features.tolist()
    title = f"Each feature's {selection.criterion} {entry.score}"
    if entry.cumulative:
        title = f"{entry.score.capitalize()} about the label"
    title += f", in {entry.unit}" if entry.unit else ""
    plots = [plot(title, "round", [Series("", rounds, selection.scores, notes=names)])]
    plots += _evidence_plots(selection)

    voted = np.flatnonzero(selection.nominees[:, 0] != NOBODY)
    if selection.subsets > 1 and len(voted):
        runs = np.array_split(voted, min(len(voted), _MOST_VOTE_POINTS))
        votes = [selection.votes[run].mean() for run in runs]
        series = [
            Series("votes", [run[-1] + 1 for run in runs], votes),
            Series("unanimous", [], [selection.subsets], _GREY, "level"),
        ]
        averaged = " (neighbouring rounds averaged)" if len(runs) < len(voted) else ""
        plots.append(plot("Subsets that voted for the winner", f"round{averaged}", series))

    if auto_k := values.get("auto_k"):
        main = measure_in(values).main
        ks, scores, chosen = auto_k["k"], auto_k[main.name], auto_k["chosen"]
        series = [
            Series("held out", ks, scores),
            Series("chosen", [chosen], [scores[ks.index(chosen)]], ORANGE, "points"),
            Series("enough", [], [max(scores) - auto_k["tolerance"]], ORANGE, "level"),
        ]
        if "chance" in auto_k:
            series.append(Series("guessing", [], [auto_k["chance"]], _GREY, "level"))
        title = f"The {main.title} that decided k"
        plots.append(plot(title, "k", series, log_x=True, percent=main.is_share))
    return plots


def _evidence_plots(selection: SelectionRecord) -> list[Plot]:
    """Plot what the features explain, their gains beside those of chance, and their stability."""
    rounds, names = np.arange(1, len(selection.columns) + 1), selection.features.tolist()
    plots = []
    if selection.explained is not None:
        series = [Series("true labels", rounds, selection.explained, notes=names)]
        if (shuffled := selection.shuffled_explained) is not None:
            series.append(Series("shuffled", rounds[-1:], [shuffled], ORANGE, "points"))
        plots.append(plot("Variance explained in these rows", "round", series, percent=True))
    if selection.gains is not None and selection.shuffled_gains is not None:
        series = [Series("gain", rounds, selection.gains, notes=names)]
        # A gain is significant if fewer than this many shuffles reach it.
        if count := int(LEVEL * (len(selection.shuffled_gains) + 1)):
            bar = np.sort(selection.shuffled_gains)[-count]
            series.append(Series(f"p = {LEVEL}", [], [bar], ORANGE, "level"))
        plots.append(plot("Gain against shuffled labels", "round", series))
    if selection.frequency is not None:
        series = [Series("", rounds, selection.frequency, notes=names)]
        plots.append(plot("Frequency in half-samples", "round", series, percent=True))
    return plots


def dependency_plot(
    names: Sequence[str], dependency: Sequence[float], ceiling: float, tolerance: float
) -> Plot:
    """Plot the positive region's share after each column that a reduction added."""
    series = [
        Series("so far", np.arange(1, len(names) + 1), dependency, notes=names),
        Series("all columns", [], [ceiling], _GREY, "level"),
    ]
    if tolerance:
        series.append(Series("enough", [], [(1 - tolerance) * ceiling], ORANGE, "level"))
    return plot("Dependency: rows in the positive region", "columns added", series, percent=True)


def batch_plots(batches: Sequence[dict[str, Any]]) -> list[Plot]:
    """Plot the reduct's length after each batch of an update, and the time that each took."""
    numbers, notes = np.arange(1, len(batches) + 1), [f"{b['n_rows']:,} rows" for b in batches]
    sizes = Series("", numbers, [len(batch["features"]) for batch in batches], notes=notes)
    times = Series("", numbers, [1000 * batch["seconds"] for batch in batches], notes=notes)
    return [
        plot("Features in the reduct", "batch", [sizes], whole_y=True),
        plot("Milliseconds to update", "batch", [times]),
    ]


def comparison_plots(averages: Sequence[Average], measure: Measure) -> list[Plot]:
    """Plot each figure of a comparison against the number of features, and a sweep against δ."""
    plots = [against_k(averages, s.capitalized, s.name, s.is_share) for s in measure.main_first]
    with_features = [average for average in averages if average.criterion not in GUESSES]
    plots.append(against_k(with_features, "Seconds to select, train and predict", "seconds"))
    if any(average.stability is not None for average in averages):
        plots.append(against_k(averages, "Stability over the folds", "stability"))
    if len({average.delta for average in averages if average.delta is not None}) > 1:
        plots += [
            against_delta(averages, "Features in the reduct", "n_features"),
            against_delta(averages, "Accuracy of the reduct", "accuracy", percent=True),
        ]
    return plots


def against_delta(
    averages: Sequence[Average], title: str, figure: str, percent: bool = False
) -> Plot:
    """Plot one figure of the reducts, with a line for each tolerance; a score has a level too."""
    reducts = sorted((a for a in averages if a.delta is not None), key=lambda a: a.delta or 0)
    tolerances = sorted({average.tolerance or 0 for average in reducts})
    series = []
    for tolerance, colour in zip(tolerances, cycle([ORANGE, *_PALETTE.split()])):
        own = [average for average in reducts if (average.tolerance or 0) == tolerance]
        line = Series(
            f"within {100 * tolerance:.3g}%" if tolerance else "exact",
            [average.delta or 0 for average in own],
            [average.figure(figure) for average in own],
            colour,
            spread=[average.figure(f"{figure}_sd") or 0.0 for average in own],
        )
        series.append(line)
    levels = [average.figure(figure) for average in averages if average.criterion == ALL]
    if percent:
        series += [Series("all features", [], [level], _GREY, "level") for level in levels]
    return plot(title, "δ", series, percent=percent, whole_x=False, whole_y=not percent)


def against_k(averages: Sequence[Average], title: str, figure: str, percent: bool = False) -> Plot:
    """Plot one figure: lines along k, points for reducts and lists, levels for the rest."""
    by_method = defaultdict(list)
    for average in averages:
        if average.figure(figure) is not None:
            by_method[average.method].append(average)
    kinds = list(dict.fromkeys(average.terms for average in averages if average.terms))
    series, list_colours = [], cycle(_LIST_COLOURS)
    for method, own in by_method.items():
        criterion, terms = own[0].criterion, own[0].terms
        is_level, is_line = criterion in (ALL, *GUESSES), criterion in (*CRITERIA, RANDOM)
        line = Series(
            "all features" if method == ALL else method,
            [] if is_level else [max(average.n_features, 1) for average in own],
            [average.figure(figure) for average in own],
            _COLOURS.get(criterion) or next(list_colours),
            "level" if is_level else "line" if is_line else "points",
            0.0 if is_level else [average.figure(f"{figure}_sd") or 0.0 for average in own],
            [average.name for average in own],
            _DASHES[kinds.index(terms)] if terms else "",
        )
        series.append(line)
    return plot(title, "number of features", series, log_x=True, percent=percent)
