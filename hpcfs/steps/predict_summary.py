"""What `predict` says about its predictions."""

from collections import Counter

import numpy as np

from hpcfs.arrays import Ints, Mask
from hpcfs.classify.model import Model
from hpcfs.classify.prediction import REGIONS
from hpcfs.evaluation.metrics import metrics_of
from hpcfs.evaluation.predictions import Predictions
from hpcfs.steps.summary import Summary, listing, table

_MOST_CLASSES_LISTED = 30
_MOST_CLASSES_CROSSED = 12
_MISTAKES_LISTED = 5


def summarise(record: Predictions, model: Model, notes: list[str]) -> Summary:
    """Describe the rows, and score those that have labels."""
    n_rows, classifier = len(record.id), model.training.classifier
    parts = [
        Summary(
            {"classifier": classifier, "n_rows": n_rows, "classes": record.classes.tolist()},
            [*notes, f"Predicted {n_rows:,} row{'s' * (n_rows > 1)} with {classifier}."],
        ),
        _counts(record) if record.confusion is None else _scores(record),
        _cautions(record, model),
        _regions(record),
    ]
    values = {key: value for part in parts for key, value in part.values.items()}
    return Summary(values, [line for part in parts for line in part.lines])


def _counts(record: Predictions) -> Summary:
    counts = Counter(record.predicted.tolist()).most_common()
    shown = listing([f"{name} {count:,}" for name, count in counts], _MOST_CLASSES_LISTED)
    lines = ["No row has a label, so nothing is scored. Rows by predicted class:", shown]
    return Summary({"n_labelled": 0}, lines)


def _scores(record: Predictions) -> Summary:
    assert record.confusion is not None
    metrics, names = metrics_of(record.confusion), record.classes.tolist() + record.unseen.tolist()
    n_labelled = int(metrics.support.sum())
    figures = {
        key: getattr(metrics, key).tolist() for key in ("precision", "recall", "f1", "support")
    }
    per_class = {
        name: {key: column[place] for key, column in figures.items()}
        for place, name in enumerate(names)
    }
    rows = [
        (name, *(f"{row[key]:.1%}" for key in ("precision", "recall", "f1")), f"{row['support']:,}")
        for name, row in per_class.items()
    ]
    lines = [
        f"Accuracy {metrics.accuracy:.2%}, macro-F1 {metrics.macro_f1:.2%}, "
        f"over {n_labelled:,} labelled row{'s' * (n_labelled > 1)}.",
        *table([("class", "precision", "recall", "F1", "rows"), *rows[:_MOST_CLASSES_LISTED]]),
    ]
    if len(rows) > _MOST_CLASSES_LISTED:
        lines.append(f"  … and {len(rows) - _MOST_CLASSES_LISTED:,} more, which --json lists")
    values = {
        "n_labelled": n_labelled,
        "accuracy": metrics.accuracy,
        "macro_f1": metrics.macro_f1,
        "per_class": per_class,
        "confusion": record.confusion.tolist(),
        "unseen_labels": record.unseen.tolist(),
    }
    return Summary(values, lines + _confusion(record.confusion, names))


def _confusion(confusion: Ints, names: list[str]) -> list[str]:
    """Show a small confusion matrix whole, and the largest mistakes of a large one."""
    if len(names) <= _MOST_CLASSES_CROSSED:
        heading = ["", *(f"[{place}]" for place in range(confusion.shape[1]))]
        rows = [[f"[{place}] {name}", *confusion[place]] for place, name in enumerate(names)]
        return ["Confusion matrix (true class down, predicted across):", *table([heading, *rows])]
    true, called = np.nonzero(np.triu(confusion, 1) + np.tril(confusion, -1))
    counts = confusion[true, called]
    mistakes = [
        (f"{names[true[at]]} → {names[called[at]]}", f"{counts[at]:,}")
        for at in np.argsort(-counts, kind="stable")[:_MISTAKES_LISTED]
    ]
    return ["Commonest mistakes (true → predicted):", *table(mistakes)] if mistakes else []


def _cautions(record: Predictions, model: Model) -> Summary:
    """Count the rows that make the scores less than they seem."""
    repeats, empty = int(record.repeated.sum()), int(record.empty.sum())
    lines = [f"Rows that repeat a training row: {repeats:,}."]
    if empty and model.preparation.kind == "text":
        fallback = record.predicted[record.empty][0]
        lines.append(f"Documents with no term in use, all predicted as {fallback!r}: {empty:,}.")
    elif empty:
        lines.append(f"Rows with every column in use missing: {empty:,}.")
    if record.label is not None and (unlabelled := int((record.label == "").sum())):
        lines.append(f"Rows with no label, predicted but not scored: {unlabelled:,}.")
    if len(record.unseen):
        lines.append("Labels never seen in training, counted as wrong:")
        lines.append(listing(record.unseen.tolist(), _MOST_CLASSES_LISTED))
    return Summary({"n_repeated": repeats, "n_empty": empty}, lines)


def _regions(record: Predictions) -> Summary:
    if record.region is None or record.compared is None:
        return Summary({}, [])
    regions = {name: _region(record, record.region == name) for name in REGIONS}
    rows = [
        (name, f"{r['share']:.1%}", "" if r["accuracy"] is None else f"{r['accuracy']:.1%}")
        for name, r in regions.items()
    ]
    compared = float(record.compared.mean())
    lines = [
        f"RS-KNN compared each row with {compared:.1%} of the training rows, on average.",
        *table([("region", "share", "accuracy"), *rows]),
    ]
    return Summary({"regions": regions, "compared": compared}, lines)


def _region(record: Predictions, inside: Mask) -> dict[str, float | None]:
    accuracy = None
    if record.label is not None and (scored := inside & (record.label != "")).any():
        accuracy = float((record.label[scored] == record.predicted[scored]).mean())
    return {"rows": int(inside.sum()), "share": float(inside.mean()), "accuracy": accuracy}
