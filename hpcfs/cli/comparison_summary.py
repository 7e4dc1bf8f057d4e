"""What `compare` says about its data and its results."""

from collections.abc import Callable
from typing import Any, TypeAlias

from hpcfs.cli.feature_lists import FeatureLists
from hpcfs.cli.options import Compare
from hpcfs.cli.summary import Summary, listing, table
from hpcfs.data.dataset import Dataset
from hpcfs.data.metrics import Score
from hpcfs.data.provenance import merged, unchecked_note, unrecorded
from hpcfs.data.targets import Classes
from hpcfs.evaluation.comparison_record import GUESSES, Average, Comparison
from hpcfs.evaluation.uncertainty import Chance
from hpcfs.parallel.world import World
from hpcfs.report.wording import about_tests, interval_text, mean_text, p_text, scored_on

_BLUNT = "A few folds give wide intervals and blunt tests; --repeats 5 sharpens them."

_Column: TypeAlias = tuple[str, Callable[[Average], str]]


def data_summary(data: Dataset, lists: FeatureLists, options: Compare, world: World) -> Summary:
    """Describe the labelled rows, with what makes any score on them mean less. Collective."""
    unchecked = unrecorded(merged(data.preparation.provenance, lists.provenance))
    cautions, target = unchecked_note(unchecked) + lists.cautions, data.target
    if isinstance(target, Classes) and not (options.test or options.holdout):
        small = target.names[target.sizes(world) < options.folds].tolist()
        rare = "Classes with fewer rows than folds, which some folds lack"
        cautions += [f"{rare}: {listing(small, 10).strip()}."] if small else []
    values: dict[str, Any] = {"target": target.form, "n_rows": world.total(data.n_rows)}
    values |= {"classes": target.names.tolist(), "unchecked": unchecked, "cautions": cautions}
    return Summary(values, data.notes)


def comparison_summary(
    comparison: Comparison, data: Summary, options: Compare, resumed: int
) -> Summary:
    """Add the results to a `data_summary`."""
    averages, (n_repeated, n_scored) = comparison.averages(), comparison.repeated_rows()
    cautions = _cautions(comparison, averages) + data.values["cautions"]
    values = data.values | {
        "scheme": comparison.scheme,
        "folds": comparison.folds // options.repeats,
        "repeats": options.repeats,
        "classifier": options.classifier,
        "results": [average.as_dict() for average in averages],
        "chance": comparison.chance,
        "beats_chance": comparison.beats_chance,
        "n_scored": n_scored,
        "n_repeated": n_repeated,
        "cautions": cautions,
        "resumed_from": resumed,
    }
    columns = dict(_columns(comparison, averages))
    rows = ([cell(average) for cell in columns.values()] for average in averages)
    deviation = " (mean ± standard deviation)" if comparison.folds > 1 else ""
    lines: list[str] = [
        *data.lines,
        *([f"Resumed from a checkpoint, with {resumed:,} criteria tried."] if resumed else []),
        f"Compared on {values['n_rows']:,} rows with {options.classifier}, "
        f"{scored_on(values)}{deviation}.",
        *table([list(columns), *rows]),
        *about_tests(averages, comparison.measure.main, comparison.folds),
        *([_BLUNT] if comparison.folds > 1 and options.repeats == 1 else []),
        *cautions,
    ]
    return Summary(values, lines)


def _columns(comparison: Comparison, averages: list[Average]) -> list[_Column]:
    """Return the table's headings, each with what writes its cells."""
    scores, main = comparison.measure.scores, comparison.measure.main

    def mean(score: Score) -> _Column:
        return score.heading, lambda one: mean_text(one, score, padded=True)

    def without_repeats(score: Score) -> _Column:
        heading = score._replace(title=f"{score.title}*").heading
        return heading, lambda one: score.bare(one.scores[f"{score.name}_without_repeats"] or 0)

    columns: list[_Column] = [
        ("criterion", lambda one: one.name),
        ("features", lambda one: f"{round(one.n_features, 1):,.9g}"),
        *map(mean, reversed(comparison.measure.main_first)),
        ("95% interval", lambda one: interval_text(one.interval, main)),
    ]
    if any(one.p_value is not None for one in averages):
        columns.append(("p", lambda one: p_text(one.p_value)))
    columns.append(("select s", lambda one: f"{one.select_seconds:.2f}"))
    columns.append(("classify s", lambda one: f"{one.classify_seconds:.2f}"))
    if comparison.folds > 1:
        columns.append(
            ("stability", lambda o: "" if o.stability is None else f"{o.stability:z.2f}")
        )
    n_repeated, n_scored = comparison.repeated_rows()
    return columns + (list(map(without_repeats, scores)) if 0 < n_repeated < n_scored else [])


def _cautions(comparison: Comparison, averages: list[Average]) -> list[str]:
    """Say what makes the scores mean less than they seem to."""
    measure, (n_repeated, n_scored) = comparison.measure, comparison.repeated_rows()
    cautions = Chance(comparison.chance or 0, bool(comparison.beats_chance)).warning(measure.main)
    if n_repeated == n_scored:
        cautions.append("Every scored row repeats a training row, so no score here is held out.")
    elif n_repeated:
        cautions.append(
            f"Scored rows that repeat a training row: {n_repeated:,} of {n_scored:,}. "
            f"The scores marked * are over the other {n_scored - n_repeated:,}."
        )
    if not comparison.n_features[:, [one.criterion not in GUESSES for one in averages]].all():
        cautions.append(f"Where a fold had no feature, all its rows were given {measure.guessed}.")
    return cautions
