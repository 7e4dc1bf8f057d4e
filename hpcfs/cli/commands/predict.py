"""`hpcfs predict`: classify rows a batch at a time, and score them if they have labels."""

from collections import Counter

from hpcfs.cli.context import Context
from hpcfs.cli.options import Predict
from hpcfs.cli.summary import Summary, counted, listing, table
from hpcfs.core.arrays import Mask
from hpcfs.core.errors import InputError
from hpcfs.core.timing import timed
from hpcfs.data.metrics import Metrics
from hpcfs.data.provenance import unchecked_note
from hpcfs.evaluation.confusion import commonest_mistakes
from hpcfs.evaluation.predictions import Predictions, predictions_of
from hpcfs.io.loading import batches_for
from hpcfs.io.store.results import read_result
from hpcfs.models.classifiers import CLASSIFIERS
from hpcfs.models.model import Model, broadcast_model
from hpcfs.models.prediction import REGIONS


def run(options: Predict, context: Context) -> Summary:
    world = context.world
    stored = world.on_root(lambda: read_result(options.model, Model, "model"), share=False)
    model = broadcast_model(stored, world)
    if options.keep_neighbors and not model.training.entry.has_neighbors:
        able = " or ".join(name for name, entry in CLASSIFIERS.items() if entry.has_neighbors)
        raise InputError(
            f"--keep-neighbors needs a {able} model, and {options.model} was trained "
            f"with --classifier {model.training.classifier}"
        )
    batches = batches_for(model, options.data, options, world)
    record = predictions_of(model, batches, options.keep_neighbors, world)
    with timed("compute"):
        summary = world.broadcast(_summarise(record, model) if record else Summary({}, []))
    return context.save(options.output, "predictions", record, summary)


_MOST_CLASSES_LISTED = 30
_MOST_CLASSES_CROSSED = 12
_MISTAKES_LISTED = 5


def _summarise(record: Predictions, model: Model) -> Summary:
    """Describe the rows, and score those that have labels."""
    n_rows, classifier = len(record.id), model.training.classifier
    about = Summary(
        {"classifier": classifier, "n_rows": n_rows, "classes": record.classes.tolist()},
        [*record.notes, f"Predicted {counted(n_rows, 'row')} with {classifier}."],
    )
    scores = _counts(record) if record.label is None else _scores(record)
    return about + scores + _cautions(record, model) + _regions(record)


def _counts(record: Predictions) -> Summary:
    counts = Counter(record.predicted.tolist()).most_common()
    shown = listing([f"{name} {count:,}" for name, count in counts], _MOST_CLASSES_LISTED)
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
    return Summary(values, [*lines, "Rows by predicted class:", shown])


def _scores(record: Predictions) -> Summary:
    assert record.confusion_cells is not None
    names, unchecked = record.classes.tolist() + record.unseen.tolist(), list(record.unchecked)
    metrics = record.metrics()
    without_repeats = record.metrics(~record.repeated) if record.repeated.any() else metrics
    shares = "precision", "recall", "f1"
    per_class = {
        name: {key: getattr(metrics, key)[place].item() for key in (*shares, "support")}
        for place, name in enumerate(names)
    }
    rows = [
        (name, *(f"{row[key]:.1%}" for key in shares), f"{row['support']:,}")
        for name, row in per_class.items()
    ]
    lines = [
        f"Accuracy {_format_scores(metrics)}.",
        *_about_repeats(metrics, without_repeats),
        *unchecked_note(unchecked),
        *table([("class", "precision", "recall", "F1", "rows"), *rows], _MOST_CLASSES_LISTED),
    ]
    if len(rows) > _MOST_CLASSES_LISTED:
        lines[-1] += ", which --json lists"
    values = {
        "n_labelled": metrics.n_rows,
        "accuracy": metrics.accuracy,
        "macro_f1": metrics.macro_f1,
        "accuracy_without_repeats": without_repeats.accuracy if without_repeats.n_rows else None,
        "macro_f1_without_repeats": without_repeats.macro_f1 if without_repeats.n_rows else None,
        "unchecked": unchecked,
        "per_class": per_class,
        "confusion_cells": record.confusion_cells.tolist(),
        "unseen_labels": record.unseen.tolist(),
    }
    if record.confusion is not None:
        values["confusion"] = record.confusion.tolist()
    return Summary(values, lines + _confusion(record, names))


def _format_scores(metrics: Metrics) -> str:
    rows = counted(metrics.n_rows, "labelled row")
    return f"{metrics.accuracy:.2%}, macro-F1 {metrics.macro_f1:.2%}, over {rows}"


def _about_repeats(metrics: Metrics, without_repeats: Metrics) -> list[str]:
    if not without_repeats.n_rows:
        return ["Every one of them repeats a training row, so this is not a held-out score."]
    repeats, scores = metrics.n_rows - without_repeats.n_rows, _format_scores(without_repeats)
    line = f"Without the {repeats:,} that repeat a training row: accuracy {scores}."
    return [line] if repeats else []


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


def _cautions(record: Predictions, model: Model) -> Summary:
    """Count the rows that make the scores less than they seem."""
    repeats, empty = int(record.repeated.sum()), int(record.empty.sum())
    lines = [f"Rows that repeat a training row: {repeats:,}."]
    if empty and model.preparation.kind == "text":
        fallback = record.predicted[record.empty][0]
        rows = "Documents with no term" if model.preparation.vocabulary else "Rows with no value"
        lines.append(f"{rows} in use, all predicted as {fallback!r}: {empty:,}.")
    elif empty:
        lines.append(f"Rows with every column in use missing: {empty:,}.")
    if record.label is not None and (unlabelled := int((record.label == "").sum())):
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
