"""What is to be predicted, in each form that a target can have."""

import math
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from hpcfs.core.arrays import Array, Ints, Mask, Strings, strings
from hpcfs.core.errors import InputError
from hpcfs.data.metrics import Metrics
from hpcfs.parallel.world import World

UNLABELLED = -1

_WHOLE_NUMBER = re.compile(r"([+-]?(?:0|[1-9][0-9]{0,99}))(?:\.0*)?")
_TRUTHS = ("true", "false")
_FEW_ROWS = 50
_MOST_CLASSES_NOTED = 8


@dataclass(frozen=True)
class Target(ABC):
    """The labels of one rank's rows. Methods that take a world are collective."""

    form: ClassVar[str]
    """What a method's entry lists among its `targets`."""
    y: Array
    """One value for each row."""

    @property
    @abstractmethod
    def labelled(self) -> Mask:
        """The rows that have a label."""

    @abstractmethod
    def strata(self) -> Ints:
        """Return each row's stratum, which every split shares out evenly, or `UNLABELLED`."""

    @abstractmethod
    def for_learning(self, world: World) -> tuple[Self, list[str]]:
        """Check that labelled rows can be learnt from. Return them, and notes for the summary."""

    @abstractmethod
    def score(self, predicted: Array, world: World) -> Any:
        """Measure predictions of `y` on the labelled rows."""

    def take(self, rows: Mask) -> Self:
        return replace(self, y=self.y[rows])


@dataclass(frozen=True)
class Classes(Target):
    """One class for each row: `y` is its position in `names` as int32, or `UNLABELLED`."""

    form = "classes"
    names: Strings
    """The labels of all ranks, in order."""

    @classmethod
    def of(cls, labels: Strings, world: World) -> Self:
        """Number labels as people write them. "" is no label."""
        seen: dict[str, int] = {}
        codes = np.array([seen.setdefault(label, len(seen)) for label in labels.tolist()], np.intp)
        local = [label.strip() for label in seen]
        spellings = set().union(*world.allgather(set(local))) - {""}
        canonical = {label: _whole_number(label) for label in spellings}
        if not all(canonical.values()):
            canonical = {label: label for label in spellings}
        names = ordered(set(canonical.values()))
        number = {label: position for position, label in enumerate(names)}
        numbers = [number[canonical[label]] if label else UNLABELLED for label in local]
        return cls(np.array(numbers, np.int32)[codes], strings(names))

    @property
    def labelled(self) -> Mask:
        return self.y != UNLABELLED

    def strata(self) -> Ints:
        return self.y

    def sizes(self, world: World) -> Ints:
        """Count each class's rows on all ranks."""
        return world.reduce(np.bincount(self.y[self.labelled], minlength=len(self.names)))

    def for_learning(self, world: World) -> tuple[Self, list[str]]:
        """Drop the classes that have no row, and refuse fewer than two."""
        has_rows = self.sizes(world) > 0
        names = self.names[has_rows].tolist()
        if len(names) < 2:
            raise InputError(f"there is only one class, {names[0]!r}; at least two are needed")
        spellings, notes = Counter(map(str.casefold, names)), []
        if alike := [name for name in names if spellings[name.casefold()] > 1]:
            shown = ", ".join(map(repr, sorted(alike, key=str.casefold)[:_MOST_CLASSES_NOTED]))
            notes.append(f"Letter case alone tells {len(alike):,} classes apart: {shown}.")
        y = (np.cumsum(has_rows, dtype=np.int32) - 1)[self.y]
        return type(self)(y, self.names[has_rows]), notes

    def score(self, predicted: Ints, world: World) -> Metrics:
        y, predicted = self.y[self.labelled], predicted[self.labelled]
        parts = y[y == predicted], predicted, y
        counts = np.array([np.bincount(part, minlength=len(self.names)) for part in parts])
        return Metrics.of(*world.reduce(counts))

    def renumbered_as(self, known: Strings) -> Self:
        """Number the classes as in `known`, to which those never seen are appended.

        Files differ in how they spell whole numbers and truth, so those match in any spelling.
        """
        names: list[str] = known.tolist()
        number = {_plain(name): place for place, name in enumerate(names)}
        number |= {name: place for place, name in enumerate(names)}
        numbers = []
        for name in self.names.tolist():
            place = number[name] if name in number else number.setdefault(_plain(name), len(names))
            if place == len(names):
                names.append(name)
            numbers.append(place)
        return type(self)(np.array([*numbers, UNLABELLED], np.int32)[self.y], strings(names))

    def refuse_measurement(self, column: str | None, world: World) -> None:
        """Refuse the label in a `column` if it takes too many values to be a class."""
        rows, distinct = world.total(int(self.labelled.sum())), len(self.names)
        if rows > _FEW_ROWS and distinct > rows / 2:
            label, remedy = f"the label {column!r}", "name the column of classes with `label=`"
            raise InputError(
                f"{label if column else 'the label'} has {distinct:,} different values in {rows:,} "
                f"rows, like a measurement or an id; {remedy if column else 'give classes'}"
            )


def ordered(labels: Iterable[str]) -> list[str]:
    """Sort labels as numbers when all are numbers, and otherwise as text."""
    as_text = sorted(labels)
    try:
        numeric = all(math.isfinite(float(label)) for label in as_text)
    except ValueError:
        numeric = False
    return sorted(as_text, key=float) if numeric else as_text


def _plain(label: str) -> str:
    return label.lower() if label.lower() in _TRUTHS else _whole_number(label) or label


def _whole_number(label: str) -> str:
    """Return the plain spelling of `1`, `+1` or `1.0`, and "" for any other label."""
    match = _WHOLE_NUMBER.fullmatch(label)
    return str(int(match[1])) if match else ""
