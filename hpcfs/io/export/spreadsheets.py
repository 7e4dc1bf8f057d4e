"""Results as CSV that a spreadsheet opens rightly, and never takes for formulas."""

import csv
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from hpcfs.core.arrays import Array, Strings, strings
from hpcfs.evaluation.comparison_record import Comparison
from hpcfs.evaluation.predictions import Predictions
from hpcfs.io.atomic import replacing
from hpcfs.io.store.results import read_entries, read_result
from hpcfs.io.store.schema import COLUMNS, FEATURES, SIGNIFICANCE
from hpcfs.selection.protocol import Selection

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


def words_behind(selection: Selection) -> Strings:
    """Return the commonest words behind each feature that is a prefix, and "" for any other."""
    if (preparation := selection.preparation) and preparation.vocabulary:
        return preparation.vocabulary.words_behind(preparation.names, selection.columns)
    return strings([""] * len(selection.columns))


def _selection(path: Path) -> Columns:
    selection = read_result(path, Selection, "selection")
    columns = {
        "rank": np.arange(1, len(selection.columns) + 1),
        "feature": selection.features,
        "column": selection.columns,
        "score": selection.scores,
        "points_to": selection.points_to,
        "votes": selection.votes,
    }
    if (words := words_behind(selection)).any():
        columns["words"] = words
    return columns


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
    for label, scores in zip(record.classes.tolist(), record.scores.T, strict=True):
        columns[f"score_{label}"] = scores
    if record.neighbor_ids is not None and record.similarities is not None:
        for place, ids in enumerate(record.neighbor_ids.T):
            columns[f"neighbor_{place + 1}"] = ids
            columns[f"similarity_{place + 1}"] = record.similarities[:, place]
    return columns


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
    "predictions": _predictions,
    "comparison": _comparison,
}
"""What reads each kind of file that can be a table."""
