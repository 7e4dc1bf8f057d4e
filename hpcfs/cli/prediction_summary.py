"""What `predict` says about its predictions."""

from collections import Counter
from typing import Any

import numpy as np

from hpcfs.cli.summary import Summary, counted, listing, table
from hpcfs.core.arrays import Mask
from hpcfs.data.provenance import unchecked_note
from hpcfs.data.targets import Target
from hpcfs.evaluation.confusion import commonest_mistakes
from hpcfs.evaluation.measures import MEASURES, Measure
from hpcfs.evaluation.predictions import Predictions
from hpcfs.evaluation.ranking import ranking_scores
from hpcfs.evaluation.uncertainty import score_intervals
from hpcfs.models.model import Model
from hpcfs.models.prediction import REGIONS
from hpcfs.parallel.world import World

_MOST_CLASSES_LISTED = 30
_MOST_CLASSES_CROSSED = 12
_MISTAKES_LISTED = 5
_ROWS_EXPLAINED = 3


def prediction_summary(record: Predictions, model: Model) -> Summary:
    """Describe the rows, and score those that have labels."""
    n_rows, classifier = len(record.id), model.training.classifier
    values = {"classifier": classifier, "target": record.target, "n_rows": n_rows}
    about = Summary(
        values | {"classes": record.classes.tolist()},
        [*record.notes, f"Predicted {counted(n_rows, 'row')} with {classifier}."],
    )
    scores = _counts(record) if record.label is None else _scores(record)
    cautions = _cautions(record, model, scores.values["n_labelled"])
    return about + scores + cautions + _regions(record) + _explanations(record)


def _counts(record: Predictions) -> Summary:
    lines = ["No row has a label, so nothing is scored."]
    if unseen := record.unseen.tolist():
        lines = [
            "Training saw none of these rows' labels, so nothing is scored. They have:",
            listing(unseen, _MOST_CLASSES_LISTED),
            "The model has:",
            listing(record.classes.tolist(), _MOST_CLASSES_LISTED),
            "If they differ only in letter case or a full stop, give `similar_labels=merge`.",
        ]
    values = {"n_labelled": 0} | ({"unseen_labels": unseen} if unseen else {})
    if record.target == "numbers":
        spread = f"from {record.predicted.min():.4g} to {record.predicted.max():.4g}"
        return Summary(values, [*lines, f"The predictions run {spread}."])
    is_sets = record.target == "sets"
    called = record.classes[record.predicted.indices] if is_sets else record.predicted
    counts = Counter(called.tolist()).most_common()
    shown = listing([f"{name} {count:,}" for name, count in counts], _MOST_CLASSES_LISTED)
    return Summary(values, [*lines, f"Rows by predicted {_noun(record)}:", shown])


def _scores(record: Predictions) -> Summary:
    (truth, answers), measure = record.truth_and_answers(), MEASURES[record.target]
    metrics = fresh = truth.score(answers, World())
    if record.repeated.any():
        fresh = truth.take(~record.repeated).score(answers[~record.repeated], World())
    intervals = score_intervals(truth, answers, record.groups)
    values = {"n_labelled": metrics.n_rows, "unchecked": list(record.unchecked)}
    values |= {"interval": intervals[measure.main.name], "intervals": intervals}
    for name in (score.name for score in measure.scores):
        values[name] = getattr(metrics, name)
        values[f"{name}_without_repeats"] = getattr(fresh, name) if fresh.n_rows else None
    headline = _format_scores(metrics, measure)
    ranges = [
        f"{score.title} {score.bare(interval[0])} to {score.show(interval[1])}"
        for score in measure.scores
        if (interval := intervals[score.name])
    ]
    lines = [
        f"{headline[0].upper()}{headline[1:]}.",
        *([f"95% intervals: {', '.join(ranges)}."] if ranges else []),
        *_about_repeats(metrics, fresh, measure),
        *unchecked_note(list(record.unchecked)),
    ]
    by_label = _by_label(record, metrics) if len(record.classes) else Summary({}, [])
    return Summary(values, lines) + _ranking(record, truth) + by_label


def _format_scores(metrics: Any, measure: Measure) -> str:
    shown = (f"{s.title} {s.show(getattr(metrics, s.name), places=2)}" for s in measure.scores)
    return f"{', '.join(shown)}, over {counted(metrics.n_rows, 'labelled row')}"


def _about_repeats(metrics: Any, without_repeats: Any, measure: Measure) -> list[str]:
    if not without_repeats.n_rows:
        return ["Every one of them repeats a training row, so this is not a held-out score."]
    repeats = metrics.n_rows - without_repeats.n_rows
    scores = _format_scores(without_repeats, measure)
    return [f"Without the {repeats:,} that repeat a training row: {scores}."] if repeats else []


def _ranking(record: Predictions, truth: Target) -> Summary:
    """For two classes, score the order of the rows that have one. The second is the positive."""
    if record.target != "classes" or len(record.classes) != 2:
        return Summary({}, [])
    rows = np.isin(truth.y, (0, 1))
    if (positive := truth.y[rows] == 1).all() or not positive.any():
        return Summary({"roc_auc": None, "average_precision": None}, [])
    area, precision = ranking_scores(np.diff(record.scores[rows])[:, 0], positive)
    line = f"ROC-AUC {area:.4f}; average precision {precision:.4f} for {record.classes[1]!r}."
    return Summary({"roc_auc": area, "average_precision": precision}, [line])


def _by_label(record: Predictions, metrics: Any) -> Summary:
    names, shares = record.classes.tolist() + record.unseen.tolist(), ("precision", "recall", "f1")
    per_class = {
        name: {key: getattr(metrics, key)[place].item() for key in (*shares, "support")}
        for place, name in enumerate(names)
    }
    rows = [
        (name, *(f"{row[key]:.1%}" for key in shares), f"{row['support']:,}")
        for name, row in per_class.items()
    ]
    heading = _noun(record), "precision", "recall", "F1", "rows"
    lines = table([heading, *rows], _MOST_CLASSES_LISTED)
    if len(rows) > _MOST_CLASSES_LISTED:
        lines[-1] += ", which --json lists"
    values: dict[str, Any] = {"per_class": per_class, "unseen_labels": record.unseen.tolist()}
    if record.confusion_cells is not None:
        values["confusion_cells"] = record.confusion_cells.tolist()
        lines += _confusion(record, names)
    if record.confusion is not None:
        values["confusion"] = record.confusion.tolist()
    return Summary(values, lines)


def _confusion(record: Predictions, names: list[str]) -> list[str]:
    """Show a small confusion matrix whole, and the largest mistakes of a large one."""
    assert record.confusion_cells is not None
    if record.confusion is not None and len(names) <= _MOST_CLASSES_CROSSED:
        heading = ["", *(f"[{place}]" for place in range(len(record.classes)))]
        rows = [[f"[{at}] {name}", *record.confusion[at]] for at, name in enumerate(names)]
        return ["Confusion matrix (true class down, predicted across):", *table([heading, *rows])]
    mistakes = [
        (f"{names[true]} → {names[called]}", f"{count:,}")
        for true, called, count in commonest_mistakes(record.confusion_cells)[:_MISTAKES_LISTED]
    ]
    return ["Commonest mistakes (true → predicted):", *table(mistakes)] if mistakes else []


def _cautions(record: Predictions, model: Model, n_labelled: int) -> Summary:
    """Count the rows that make the scores less than they seem."""
    repeats, empty = int(record.repeated.sum()), int(record.empty.sum())
    lines = [f"Rows that repeat a training row: {repeats:,}."]
    if empty and model.preparation.kind == "text":
        fallback = _answer(record, int(record.empty.argmax()))
        rows = "Documents with no term" if model.preparation.vocabulary else "Rows with no value"
        lines.append(f"{rows} in use, all predicted as {fallback}: {empty:,}.")
    elif empty:
        absent = "zero" if model.preparation.sparse else "missing"
        lines.append(f"Rows with every column in use {absent}: {empty:,}.")
    if n_labelled and (unlabelled := len(record.id) - n_labelled):
        lines.append(f"Rows with no label, predicted but not scored: {unlabelled:,}.")
    if len(record.unseen) and record.label is not None:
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


def _explanations(record: Predictions) -> Summary:
    if record.telling is None or record.contributions is None:
        return Summary({}, [])
    lines = ["The most telling features of the first rows; `hpcfs export` writes those of all:"]
    for row in range(min(len(record.id), _ROWS_EXPLAINED)):
        pairs = zip(record.telling[row], record.contributions[row], strict=True)
        telling = [f"{name} {amount:+.3g}" for name, amount in pairs if amount] or ["none"]
        telling[0] = f"{record.id[row]} → {_answer(record, row)}: {telling[0]}"
        lines.append(listing(telling, _MOST_CLASSES_LISTED))
    return Summary({}, lines)


def _answer(record: Predictions, row: int) -> str:
    if record.target == "sets":
        return repr(record.classes[record.predicted[[row]].indices].tolist())
    return (
        f"{record.predicted[row]:.4g}"
        if record.target == "numbers"
        else repr(record.predicted[row])
    )


def _noun(record: Predictions) -> str:
    return "label" if record.target == "sets" else "class"
