"""From labels as people write them to class numbers."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from hpcfs.arrays import Ints, Strings, strings
from hpcfs.data.dataset import UNLABELLED, Dataset
from hpcfs.errors import InputError
from hpcfs.parallel.world import World

_WHOLE_NUMBER = re.compile(r"([+-]?(?:0|[1-9][0-9]{0,99}))(?:\.0*)?")
_TRUTHS = ("true", "false")
_FEW_ROWS = 50
_MOST_CLASSES_NOTED = 8


def encode_labels(labels: Strings, world: World) -> tuple[Strings, Ints]:
    """Return the classes of all ranks, and this block's class numbers. "" is no label."""
    seen: dict[str, int] = {}
    codes = np.array([seen.setdefault(label, len(seen)) for label in labels.tolist()], np.intp)
    local = [label.strip() for label in seen]
    spellings = set().union(*world.allgather(set(local))) - {""}
    canonical = {label: _whole_number(label) for label in spellings}
    if not all(canonical.values()):
        canonical = {label: label for label in spellings}
    classes = ordered(set(canonical.values()))
    number = {label: position for position, label in enumerate(classes)}
    numbers = [number[canonical[label]] if label else UNLABELLED for label in local]
    return strings(classes), np.array(numbers, np.int32)[codes]


def ordered(labels: Iterable[str]) -> list[str]:
    """Sort labels as numbers when all are numbers, and otherwise as text."""
    as_text = sorted(labels)
    try:
        numeric = all(math.isfinite(float(label)) for label in as_text)
    except ValueError:
        numeric = False
    return sorted(as_text, key=float) if numeric else as_text


def renumber(y: Ints, classes: Strings, known: Strings) -> tuple[Strings, Ints]:
    """Express class numbers in terms of `known`, to which classes never seen are appended.

    Files differ in how they spell whole numbers and truth, so those match in any spelling.
    """
    merged: list[str] = known.tolist()
    number = {_plain(label): place for place, label in enumerate(merged)}
    number |= {label: place for place, label in enumerate(merged)}
    numbers = []
    for label in classes.tolist():
        place = number[label] if label in number else number.setdefault(_plain(label), len(merged))
        if place == len(merged):
            merged.append(label)
        numbers.append(place)
    return strings(merged), np.array([*numbers, UNLABELLED], np.int32)[y]


def class_sizes(y: Ints, n_classes: int, world: World) -> Ints:
    """Count each class's rows on all ranks."""
    return world.reduce(np.bincount(y[y != UNLABELLED], minlength=n_classes))


def for_learning(dataset: Dataset, world: World) -> Dataset:
    """Keep the labelled rows and the classes that have any; refuse fewer than two classes."""
    sizes = class_sizes(dataset.y, len(dataset.classes), world)
    present = dataset.classes[sizes > 0]
    if not len(present):
        raise InputError("no row has a label; name the column that holds it with --label")
    if len(present) == 1:
        raise InputError(f"there is only one class, {present[0]!r}; at least two are needed")
    notes = dataset.notes
    if unlabelled := world.total(len(dataset.y)) - int(sizes.sum()):
        notes += (f"Rows left out for having no label: {unlabelled:,}.",)
    spellings = Counter(label.casefold() for label in present.tolist())
    if alike := [label for label in present.tolist() if spellings[label.casefold()] > 1]:
        shown = ", ".join(map(repr, sorted(alike, key=str.casefold)[:_MOST_CLASSES_NOTED]))
        notes += (f"Letter case alone tells {len(alike):,} classes apart: {shown}.",)
    labelled = dataset.take(dataset.y != UNLABELLED)
    y = (np.cumsum(sizes > 0, dtype=np.int32) - 1)[labelled.y]
    return replace(labelled, y=y, classes=present, notes=notes)


def refuse_measurement(dataset: Dataset, world: World) -> None:
    """Refuse a label that takes too many values to be a class."""
    rows, distinct = world.total(int((dataset.y != UNLABELLED).sum())), len(dataset.classes)
    if rows > _FEW_ROWS and distinct > rows / 2:
        column = dataset.preparation.reading.label
        raise InputError(
            f"the label{f' {column!r}' if column else ''} has {distinct:,} different values in "
            f"{rows:,} rows, like a measurement or an id; name the column of classes with --label"
        )


def _plain(label: str) -> str:
    return label.lower() if label.lower() in _TRUTHS else _whole_number(label) or label


def _whole_number(label: str) -> str:
    """Return the plain spelling of `1`, `+1` or `1.0`, and "" for any other label."""
    match = _WHOLE_NUMBER.fullmatch(label)
    return str(int(match[1])) if match else ""
