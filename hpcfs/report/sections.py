"""From each result file to what its template shows. No file's rows are ever loaded."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hpcfs.core.arrays import Floats, Ints
from hpcfs.evaluation.comparison_record import ALL, BASELINES, GUESSES, Average
from hpcfs.evaluation.confusion import commonest_mistakes, confusion_matrix
from hpcfs.evaluation.measures import measure_in
from hpcfs.evaluation.selection_record import SelectionRecord
from hpcfs.evaluation.uncertainty import LEVEL, Chance
from hpcfs.io.store.header import Header, read_header
from hpcfs.io.store.results import read_entries, read_result
from hpcfs.io.store.schema import (
    BOUNDARY_IDS,
    COLUMNS_IN_USE,
    CONTRIBUTIONS,
    MODEL_WEIGHTS,
    NAMES,
    ROW_IDS,
    STEPS,
    TELLING,
)
from hpcfs.models.classifiers import CLASSIFIERS
from hpcfs.models.model import Model
from hpcfs.report.curves import batch_plots, comparison_plots, dependency_plot, selection_plots
from hpcfs.report.wording import about_tests, scored_on
from hpcfs.selection.criteria import CRITERIA, CriterionEntry

MOST_CLASSES_CROSSED = 30
"""A larger confusion matrix is cut down to the classes that are in the most mistakes."""
_MISTAKES_LISTED = 10
_BOUNDARY_ROWS_LISTED = 60
_WEIGHTS_LISTED, _ROWS_EXPLAINED = 8, 10

Details = dict[str, Any]


@dataclass(frozen=True)
class Section:
    """One file. The template is named after its kind, and sees its summary's values and details."""

    path: Path
    header: Header
    details: Details
    command: str
    """The command that would make it again."""

    @property
    def kind(self) -> str:
        return self.header.kind


def read_section(path: Path, command_line: Callable[[str, dict[str, Any]], str]) -> Section:
    """Read what there is to show of any file that hpcfs wrote, but a checkpoint.

    `command_line` writes out a command, given its name and its options.
    """
    header = read_header(path, *KINDS)
    more = KINDS[header.kind]
    details = {"target": "classes", "measure": measure_in(header.values)} | header.values
    details |= more(path, details) if more else {}
    if name := details.get("classifier"):
        details["title"] = CLASSIFIERS[name].title if name in CLASSIFIERS else name
    return Section(path, header, details, command_line(header.command, header.options))


def _selection(path: Path, values: Details) -> Details:
    selection = read_result(path, SelectionRecord, "selection")
    names, points_to = selection.features.tolist(), selection.points_to.tolist()
    by_class = defaultdict(list)
    for name, label in zip(names, points_to, strict=True):
        if label:
            by_class[label].append(name)
    entry = CRITERIA.get(selection.criterion) or CriterionEntry(title=selection.criterion, run="")
    entry = entry.for_target(values["target"])
    merits = np.diff(selection.scores, prepend=0) if entry.cumulative else selection.scores
    columns = selection.table() | {"merit": merits}
    rows = zip(*(cells.tolist() for cells in columns.values()), strict=True)
    autos = (values.get(name, {}) for name in ("auto_k", "auto_criterion"))
    chances = (Chance(auto["chance"], auto["beats_chance"]) for auto in autos if "chance" in auto)
    return {
        "title": entry.title,
        "merit": entry.score.capitalize() + (" added" if entry.cumulative else ""),
        "n_features": selection.n_features,
        "record": selection,
        "shown": set(columns),
        "ranked": [dict(zip(columns, row, strict=True)) for row in rows],
        "level": LEVEL,
        "top_merit": merits.max(initial=0),
        "by_class": list(by_class.items()),
        "warnings": next((chance.warning(values["measure"].main) for chance in chances), []),
        "plots": selection_plots(selection, entry, values),
    }


def _reduct(path: Path, values: Details) -> Details:
    boundary, steps, names, offered = read_entries(path, BOUNDARY_IDS, STEPS, NAMES, COLUMNS_IN_USE)
    details: Details = {
        "n_offered": len(offered),
        "boundary": boundary[:_BOUNDARY_ROWS_LISTED].tolist(),
        "steps": [],
        "tolerance": values.get("tolerance", 0),
    }
    if len(values.get("batches", ())) > 1:
        details["batch_plots"] = batch_plots(values["batches"])
    if steps is None or not len(steps):
        return details
    added, dependency = names[steps].tolist(), values["dependency"]
    significance = dict(zip(values["features"], values["significance"], strict=True))
    approximations = zip(values["classes"], values["lower"], values["upper"], strict=True)
    ceiling = values["positive_all"] / values["n_rows"]
    return details | {
        "steps": list(zip(added, dependency, map(significance.get, added), strict=True)),
        "approximations": list(approximations),
        "plots": [dependency_plot(added, dependency, ceiling, details["tolerance"])],
    }


def _model(path: Path, values: Details) -> Details:
    """List the largest weights of each sign, for each of a linear model's hyperplanes."""
    if read_entries(path, MODEL_WEIGHTS)[0] is None:
        return {"weights": []}
    table = read_result(path, Model).weight_table()
    names = table["feature"][:-1]  # The last row is the bias.
    if "category" in table:
        categories = table["category"][:-1]
        names = np.where(categories == "", names, names + " = " + categories)

    def largest(weights: Floats, sign: int) -> list[tuple[str, float]]:
        order = np.argsort(-sign * weights, kind="stable")[:_WEIGHTS_LISTED]
        return [(names[at], weights[at]) for at in order if sign * weights[at] > 0]

    planes = [column[:-1] for name, column in table.items() if name.startswith("weight")]
    labels = values["classes"][-len(planes) :] or ["higher"]
    rows = zip(labels, planes, strict=True)
    return {"weights": [(label, largest(own, 1), largest(own, -1)) for label, own in rows]}


def _predictions(path: Path, values: Details) -> Details:
    return _confusion(values) | {"explained": _first_explanations(path)}


def _first_explanations(path: Path) -> list[tuple[str, list[tuple[str, float]]]]:
    telling, contributions = read_entries(path, TELLING, CONTRIBUTIONS)
    if telling is None:
        return []
    ids = read_entries(path, ROW_IDS)[0][:_ROWS_EXPLAINED].tolist()
    rows = (zip(telling[row], contributions[row], strict=True) for row in range(len(ids)))
    return list(zip(ids, ([pair for pair in row if pair[1]] for row in rows), strict=True))


def _confusion(values: Details) -> Details:
    if "confusion_cells" in values:
        cells = np.array(values["confusion_cells"])
    elif "confusion" in values:
        matrix = np.array(values["confusion"])
        cells = np.column_stack([*matrix.nonzero(), matrix[matrix > 0]])
    else:
        return {"mistakes": [], "crossed": []}
    names = values["classes"] + values["unseen_labels"]
    mistakes = commonest_mistakes(cells)
    down = _most_confused(mistakes, len(names))
    across = down[down < len(values["classes"])]
    counts = confusion_matrix(cells, down, across).tolist()
    sizes = [values["per_class"][names[at]]["support"] for at in down]
    listed = mistakes[:_MISTAKES_LISTED].tolist()
    return {
        "called": [names[at] for at in across],
        "crossed": list(zip([names[at] for at in down], sizes, counts, strict=True)),
        "mistakes": [(names[true], names[called], count) for true, called, count in listed],
    }


def _most_confused(mistakes: Ints, n_classes: int) -> Ints:
    """Return the classes to cross, ascending."""
    true, called, count = mistakes.T
    involved = np.bincount(true, count, n_classes) + np.bincount(called, count, n_classes)
    return np.sort(np.argsort(-involved, kind="stable")[:MOST_CLASSES_CROSSED])


def _comparison(path: Path, values: Details) -> Details:
    averages, measure = [Average.of(result) for result in values["results"]], values["measure"]
    by_k: dict[int, dict[str, Average]] = defaultdict(dict)
    for average in averages:
        if average.k:
            by_k[average.k][average.method] = average
    chosen = [average for average in averages if average.criterion not in BASELINES]

    def merit(average: Average) -> tuple[float, float]:
        return average.scores[measure.main.name], -average.n_features

    return {
        "averages": averages,
        "methods": list(dict.fromkeys(average.method for average in averages if average.k)),
        "by_k": [(k, own, max(map(merit, own.values()))[0]) for k, own in sorted(by_k.items())],
        "baselines": [average for average in averages if average.criterion in (ALL, *GUESSES)],
        "best": max(chosen, key=merit),
        "scored_on": scored_on(values),
        "about_tests": about_tests(averages, measure.main, values["folds"]),
        "level": LEVEL,
        "plots": comparison_plots(averages, measure),
    }


KINDS: dict[str, Callable[[Path, Details], Details] | None] = {
    "dataset": None,
    "selection": _selection,
    "reduct": _reduct,
    "comparison": _comparison,
    "model": _model,
    "predictions": _predictions,
}
"""The kinds of file, in the order that they are made, and what adds to their summary's values."""
