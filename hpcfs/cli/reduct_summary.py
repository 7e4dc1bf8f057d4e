"""What `reduce` and `update` both say about a reduct."""

from typing import Any

import numpy as np

from hpcfs.cli.summary import Summary, counted, listing, table
from hpcfs.roughset.record import ReductRecord
from hpcfs.roughset.result import Explanation

_MOST_LINES = 20
_MOST_IDS = 20
_SUGGESTED_TOLERANCES = 0.01, 0.05


def describe(record: ReductRecord) -> Summary:
    """Give the reduct, its positive region and boundary, and its explanation if it has one."""
    space, search = record.reduct.space, record.reduct.search
    n_rows, width = space.cells.shape
    positive, positive_all = int(search.positive.sum()), int(search.positive_all.sum())
    values: dict[str, Any] = {
        "features": record.features.tolist(),
        "columns": record.columns.tolist(),
        "delta": space.delta,
        "metric": space.metric,
        "tolerance": search.tolerance,
        "n_rows": n_rows,
        "positive": positive,
        "positive_all": positive_all,
        "classes": record.classes.tolist(),
    }
    rule = "" if space.scale.categorical.all() else f", at δ = {space.delta:.4g} ({space.metric})"
    lines = [f"The reduct has {len(record.columns):,} of {width:,} columns{rule}."]
    if len(record.features):
        lines.append(listing(values["features"]))
    lines.append(
        f"Positive region: {positive:,} of {n_rows:,} rows ({positive / n_rows:.1%}), "
        f"and {positive_all:,} under all the columns."
    )
    if search.tolerance:
        lines.append(f"A tolerance of {search.tolerance:g} requires {search.required:,}.")
    lines += _advice(record)
    for part in (_at_tolerances(record), _core(record), _alternatives(record)):
        values, lines = values | part.values, [*lines, *part.lines]
    if record.explanation and positive:
        lines += _tables(record, record.explanation)
    if record.explanation:
        names = ("dependency", "significance", "lower", "upper")
        values |= {name: getattr(record.explanation, name).tolist() for name in names}
    if positive and len(record.boundary_ids):
        # Rows that a tolerance gave up are no sign of a wrong label.
        advice = "" if positive < positive_all else " (check their labels)"
        lines.append(f"Boundary rows, which have a neighbour of another class{advice}:")
        lines.append(listing(record.boundary_ids.tolist(), _MOST_IDS))
    return Summary(values, lines)


def _at_tolerances(record: ReductRecord) -> Summary:
    """Say how short the reduct would be at larger tolerances, where its search has shown that."""
    search = record.reduct.search
    lengths = {
        f"{tolerance:g}": length
        for tolerance in _SUGGESTED_TOLERANCES
        if tolerance > search.tolerance
        and (length := search.longest_at(tolerance))
        and length <= len(search.kept)
    }
    bounds = [f"at most {counted(most, 'column')} at {share}" for share, most in lengths.items()]
    lines = [f"With --tolerance it would have {', and '.join(bounds)}."] if bounds else []
    return Summary({"longest_at_tolerance": lengths}, lines)


def _core(record: ReductRecord) -> Summary:
    if record.core is None:
        return Summary({}, [])
    names = record.preparation.names[record.core].tolist()
    lines = ["The core is empty: the other columns make up for any one."]
    if names:
        size = counted(len(names), "column")
        lines = [f"The core, which every exact reduct holds, has {size}:", listing(names)]
    return Summary({"core": record.core.tolist(), "core_features": names}, lines)


def _alternatives(record: ReductRecord) -> Summary:
    if not (found := record.alternatives):
        return Summary({}, [])
    names = [record.preparation.names[columns].tolist() for columns in found.columns]
    lines = []
    for number, own in enumerate(names[:_MOST_LINES], 1):
        lines += [f"Alternative {number} has {counted(len(own), 'column')}:", listing(own)]
    if len(names) > _MOST_LINES:
        lines.append(f"The file holds {len(names) - _MOST_LINES:,} more.")
    if found.complete:
        lines.append("There is no other reduct.")
    elif len(names) < found.sought:
        lines.append("The search found no other reduct. A larger --alternatives searches longer.")
    values = {
        "alternatives": [columns.tolist() for columns in found.columns],
        "alternative_features": names,
        "alternatives_complete": found.complete,
    }
    return Summary(values, lines)


def _advice(record: ReductRecord) -> list[str]:
    space, search = record.reduct.space, record.reduct.search
    if search.surplus < 0:
        return [
            "--classic stopped at a round in which no one column made a row positive. "
            "Without it, the search goes on to a true reduct."
        ]
    if search.positive.any():
        return []
    can_shrink = space.delta > 0 and not space.scale.categorical.all()
    return [
        "The positive region is empty: even under all the columns, every row has a neighbour of "
        "another class.",
        f"Reduce with a --delta below {space.delta:.4g}, or with more columns."
        if can_shrink
        else "No --delta can help: add columns that tell such rows apart, or correct their labels.",
    ]


def _tables(record: ReductRecord, explanation: Explanation) -> list[str]:
    significance = dict(zip(record.columns.tolist(), explanation.significance, strict=True))
    steps = [
        (
            record.preparation.names[column],
            f"{dependency:.4f}",
            f"{significance[column]:.4f}" if column in significance else "deleted",
        )
        for column, dependency in zip(explanation.steps, explanation.dependency, strict=True)
    ]
    sizes = np.bincount(record.reduct.space.y, minlength=len(record.classes))
    counts = zip(record.classes, sizes, explanation.lower, explanation.upper, strict=True)
    classes = [(label, *(f"{size:,}" for size in row)) for label, *row in counts]
    heading = "class", "rows", "lower approximation", "upper approximation"
    return [
        *table([("column added", "dependency", "significance"), *steps], _MOST_LINES),
        *table([heading, *classes], _MOST_LINES),
    ]
