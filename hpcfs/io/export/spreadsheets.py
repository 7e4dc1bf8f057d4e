"""Results as CSV that a spreadsheet opens rightly, and never takes for formulas."""

import csv
import json
import re
from collections.abc import Callable
from itertools import pairwise, product
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import Array, Strings, strings
from hpcfs.data.label_sets import LabelSets
from hpcfs.evaluation.comparison_record import Comparison
from hpcfs.evaluation.predictions import Predictions
from hpcfs.evaluation.selection_record import SelectionRecord
from hpcfs.io.atomic import replacing
from hpcfs.io.store.results import read_entries, read_result
from hpcfs.io.store.schema import COLUMNS, FEATURES, SIGNIFICANCE
from hpcfs.models.model import Model

Columns = dict[str, Array]

_BLOCK_CELLS = 1 << 18
_FORMULA = re.compile(r"[\t\r\n]|[\s\0]*[-+=@－＋＝＠]")
_NUMBER = re.compile(r"[-+][0-9]+(\.[0-9]+)?")


def write_csv(path: Path, columns: Columns) -> int:
    """Write columns of one length, and return that length."""
    n_rows, step = len(next(iter(columns.values()))), _BLOCK_CELLS // len(columns) + 1
    # Excel takes a file for UTF-8 only if it starts with a byte-order mark.
    with replacing(path) as partial, partial.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(columns)
        for start in range(0, n_rows, step):
            block = [_cells(column[start : start + step]) for column in columns.values()]
            writer.writerows(zip(*block, strict=True))
    return n_rows


def as_text(cell: str) -> str:
    """Put an apostrophe before what a spreadsheet would run. A signed number is harmless."""
    return "'" + cell if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def _cells(values: Array) -> list[object]:
    if values.dtype.kind == "T":
        return [as_text(cell) for cell in values.tolist()]
    if values.dtype.kind == "f":
        return np.where(np.isnan(values), "", values.astype(object)).tolist()
    return values.astype(np.int64).tolist()


def _selection(path: Path) -> Columns:
    return read_result(path, SelectionRecord, "selection").table()


def _reduct(path: Path) -> Columns:
    features, columns, significance = read_entries(path, FEATURES, COLUMNS, SIGNIFICANCE)
    return {
        "rank": np.arange(1, len(columns) + 1),
        "feature": features,
        "column": columns,
        "significance": np.full(len(columns), np.nan) if significance is None else significance,
    }


def _predictions(path: Path) -> Columns:
    record = read_result(path, Predictions, "predictions")
    names = "id", "predicted", "label", "region", "compared", "repeated", "empty"
    columns = {name: values for name in names if (values := getattr(record, name)) is not None}
    by_label = {"score": record.scores, "probability": record.probabilities}
    by_label = {name: values for name, values in by_label.items() if values is not None}
    if isinstance(record.predicted, csr_array):  # Labels are too many for a column each.
        columns["predicted"] = LabelSets(record.predicted, record.classes).texts()
        if record.label is not None:
            columns["label"] = record.truth_and_answers()[0].texts()
        columns |= {name: _by_name(values, record.classes) for name, values in by_label.items()}
    else:
        for (name, values), (at, label) in product(by_label.items(), enumerate(record.classes)):
            columns[f"{name}_{label}"] = values[:, at]
    columns |= _in_turn(feature=record.telling, contribution=record.contributions)
    return columns | _in_turn(neighbor=record.neighbor_ids, similarity=record.similarities)


def _by_name(values: csr_array, labels: Strings) -> Strings:
    """Write each row's stored values as an object in JSON, largest first."""
    pairs = list(zip(labels[values.indices].tolist(), values.data.tolist(), strict=True))
    rows = (pairs[start:stop] for start, stop in pairwise(values.indptr.tolist()))
    ranked = (dict(sorted(row, key=lambda pair: -pair[1])) for row in rows)
    return strings(json.dumps(row, ensure_ascii=False) for row in ranked)


def _in_turn(**tables: Any) -> Columns:
    """Give the first column of each table, as `NAME_1`, then the second of each, and so on."""
    width = min(0 if table is None else table.shape[1] for table in tables.values())
    return {f"{name}_{at + 1}": t[:, at] for at in range(width) for name, t in tables.items()}


def _weights(path: Path) -> Columns:
    return read_result(path, Model, "model").weight_table()


def _comparison(path: Path) -> Columns:
    record = read_result(path, Comparison, "comparison")
    setting, fold = np.divmod(np.arange(record.n_features.size), record.folds)
    scores = [score.name for score in record.measure.scores]
    names = ["delta", "n_features", *scores, "select_seconds", "classify_seconds", "stability"]
    names += ["n_scored", "n_repeated", *(f"{name}_without_repeats" for name in scores)]
    names += ["tolerance", "terms", "difference", "p_value", "p_unadjusted"]
    columns = {"criterion": record.criterion[setting], "k": record.k[setting], "fold": fold}
    for name in names:
        if (figure := getattr(record, name)) is not None:
            columns[name] = figure[fold, setting] if figure.ndim == 2 else figure[setting]
    if record.interval is not None:
        columns["interval_low"], columns["interval_high"] = record.interval[setting].T
    return columns


COLUMNS_OF: dict[str, Callable[[Path], Columns]] = {
    "selection": _selection,
    "reduct": _reduct,
    "model": _weights,
    "predictions": _predictions,
    "comparison": _comparison,
}
"""What reads each kind of file that can be a table."""
