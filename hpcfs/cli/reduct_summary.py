"""What `reduce` and `update` both say about a reduct."""

from typing import Any

import numpy as np

from hpcfs.cli.summary import Summary, listing, table
from hpcfs.roughset.record import ReductRecord
from hpcfs.roughset.result import Explanation

_MOST_LINES = 20
_MOST_IDS = 20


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
    lines += _advice(record, positive, positive_all)
    if record.explanation and positive:
        lines += _tables(record, record.explanation)
    if record.explanation:
        names = ("dependency", "significance", "lower", "upper")
        values |= {name: getattr(record.explanation, name).tolist() for name in names}
    if positive and len(record.boundary_ids):
        lines.append("Boundary rows, which have a neighbour of another class (check their labels):")
        lines.append(listing(record.boundary_ids.tolist(), _MOST_IDS))
    return Summary(values, lines)


def _advice(record: ReductRecord, positive: int, positive_all: int) -> list[str]:
    space = record.reduct.space
    if positive < positive_all:
        return [
            "--classic stopped at a round in which no one column made a row positive. "
            "Without it, the search goes on to a true reduct."
        ]
    if positive:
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
