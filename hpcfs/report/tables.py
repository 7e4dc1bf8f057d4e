"""Results as tables for a paper, before they are written in any markup."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hpcfs.core.arrays import Array
from hpcfs.data.metrics import Score
from hpcfs.evaluation.comparison_record import Average
from hpcfs.evaluation.measures import measure_in
from hpcfs.evaluation.uncertainty import LEVEL
from hpcfs.io.export.spreadsheets import COLUMNS_OF
from hpcfs.io.store.header import read_header
from hpcfs.report.origins import data_names
from hpcfs.report.wording import mean_text, name_of_test, scored_on

_FOR_PROGRAMS = "column", "votes", "explained"
"""What a CSV file has of a feature, and a reader has no use for."""
_SUFFIXES = re.compile(r"(?<=\w)(\.[a-z][a-z0-9]*)+$")

_Key = tuple[int | None, str]


class Cell(NamedTuple):
    text: str
    is_bold: bool = False


class Table(NamedTuple):
    """All of it is plain text, which may be a user's."""

    caption: str
    heading: list[str]
    is_number: list[bool]
    """For each column."""
    groups: list[list[list[Cell]]]
    """The rows, in groups that rules may set apart."""


def feature_table(path: Path, kind: str) -> Table:
    """List the features of a selection or a reduct."""
    shown = {
        name.replace("_", " "): values
        for name, values in COLUMNS_OF[kind](path).items()
        if name not in _FOR_PROGRAMS and (name == "feature" or any(_cells(values)))
    }
    rows = [list(map(Cell, row)) for row in zip(*map(_cells, shown.values()), strict=True)]
    method = read_header(path).values.get("criterion", "neighborhood rough sets")
    caption = f"Features of {_headings([path])[0]}, chosen by {method}."
    return Table(caption, list(shown), [v.dtype.kind != "T" for v in shown.values()], [rows])


def _cells(values: Array) -> list[str]:
    if values.dtype.kind == "f":
        return [f"{value:#.3g}".rstrip(".") if value == value else "" for value in values.tolist()]
    return list(map(str, values.tolist()))


def comparison_tables(paths: Sequence[Path]) -> list[Table]:
    """Return a table of the main scores and one of the others, with a column for each file."""
    results = [read_header(path, "comparison").values for path in paths]
    names = _headings(paths)
    return [_comparison_table(names, results, place) for place in range(2)]


def _headings(paths: Sequence[Path]) -> list[str]:
    """Name the data sets without their suffixes if that keeps them apart, or else the files too."""
    names = data_names(paths)
    if len(set(short := [_SUFFIXES.sub("", name) for name in names])) == len(paths):
        return short
    uses = Counter(names)
    return [n if uses[n] == 1 else f"{n} ({p})" for n, p in zip(names, paths, strict=True)]


def _comparison_table(names: list[str], results: list[dict[str, Any]], place: int) -> Table:
    scores = [measure_in(values).main_first[place] for values in results]
    columns = [_column(values, s, place == 0) for values, s in zip(results, scores, strict=True)]
    groups: dict[int | None, list[list[Cell]]] = {}
    for k, name in dict.fromkeys(key for column in columns for key in column):
        cells = (column.get((k, name), Cell("")) for column in columns)
        groups.setdefault(k, []).append([Cell(f"{k:,}" if k else ""), Cell(name), *cells])
    ks = sorted(groups, key=lambda k: (k is None, k))
    heading = ["k", "criterion", *names]
    is_number = [True, False, *[True] * len(names)]
    return Table(
        _caption(names, results, scores, place == 0), heading, is_number, [groups[k] for k in ks]
    )


def _column(values: dict[str, Any], score: Score, is_tested: bool) -> dict[_Key, Cell]:
    averages = [Average.of(result) for result in values["results"]]
    errors = [abs(score.perfect - average.scores[score.name]) for average in averages]
    least: dict[int | None, float] = {}
    for average, error in zip(averages, errors, strict=True):
        least[average.k] = min(error, least.get(average.k, error))
    column = {}
    for average, error in zip(averages, errors, strict=True):
        differs = is_tested and average.p_value is not None and average.p_value <= LEVEL
        is_best = average.k is not None and error == least[average.k]
        column[average.k, average.name] = Cell(mean_text(average, score) + " †" * differs, is_best)
    return column


def _caption(
    names: list[str], results: list[dict[str, Any]], scores: list[Score], is_tested: bool
) -> str:
    """Say what was scored and how, once for all the data sets that were treated alike."""
    alike: dict[str, list[str]] = {}
    for name, values, score in zip(names, results, scores, strict=True):
        text = f"{score.capitalized}{' in percent' * score.is_share} of {values['classifier']}, "
        text += scored_on(values) + " (mean ± standard deviation)" * (values["folds"] > 1)
        if is_tested and any(result.get("p_value") is not None for result in values["results"]):
            first = Average.of(values["results"][0]).method
            text += f"; † differs from {first} at the same k, with p ≤ {LEVEL} by a "
            text += f"{name_of_test(values['folds'])} and Holm's adjustment"
        alike.setdefault(text, []).append(name)
    parts = [
        f"{', '.join(own)}: {text}." if len(alike) > 1 else f"{text}."
        for text, own in alike.items()
    ]
    for name, values in zip(names, results, strict=True):
        if values.get("beats_chance") is False:
            parts.append(f"On {name}, nothing clearly beats guessing.")
    return " ".join([*parts, "The best for each k is in bold."])
