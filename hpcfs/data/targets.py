"""What is to be predicted, in each form that a target can have."""

import math
import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import Floats, Ints, Mask, Strings, strings
from hpcfs.core.errors import InputError
from hpcfs.data.metrics import Metrics
from hpcfs.data.names import listing
from hpcfs.data.options import Form
from hpcfs.parallel.world import World

UNLABELLED = -1

_WHOLE_NUMBER = re.compile(r"([+-]?(?:0|[1-9][0-9]{0,99}))(?:\.0*)?")
_TRUTHS = ("true", "false")


@dataclass(frozen=True)
class Target(ABC):
    """The labels of one rank's rows. Methods that take a world are collective."""

    form: ClassVar[Form]
    """What a method's entry lists among its `targets`."""
    y: Any
    """One entry for each row."""
    names: Strings
    """The labels of all ranks, in order."""
    weights: Floats | None = field(default=None, kw_only=True)
    """How many rows each row counts for in learning. None is 1 for all."""
    similar: str | None = field(default="keep", kw_only=True)
    """What becomes of labels such as `ham` and `Ham.`: "merge", "keep", or None to ask."""

    @property
    def n_rows(self) -> int:
        return self.y.shape[0]

    @property
    @abstractmethod
    def labelled(self) -> Mask:
        """The rows that have a label."""

    @abstractmethod
    def strata(self, world: World) -> Ints:
        """Return each row's stratum, which every split shares out evenly, or `UNLABELLED`."""

    def marks(self, world: World) -> csr_array | None:
        """Return rows × all that a split is to share out evenly, or None to split each stratum."""
        return None

    @abstractmethod
    def for_learning(self, world: World) -> Self:
        """Check that labelled rows can be learnt from, and return their target."""

    @abstractmethod
    def describe(self, world: World) -> str:
        """Say what there is to predict, for the summary."""

    @abstractmethod
    def score(self, predicted: Any, world: World) -> Any:
        """Measure predictions of `y` on the labelled rows."""

    @abstractmethod
    def texts(self) -> Strings:
        """Return each row's label as people would write it, and "" for none."""

    def sizes(self, world: World) -> Ints:
        """Count the rows of each of `names` on all ranks."""
        return np.zeros(0, np.int64)

    def with_similar(self, choice: str | None, world: World) -> Self:
        """Merge similar labels under their commonest spelling, or keep them, or ask which."""
        return self

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Return the rows of all the parts, each of which has `names` that start as the last's."""
        weights = [part.weights for part in parts if part.weights is not None]
        return replace(
            parts[-1],
            weights=np.concatenate(weights) if len(weights) == len(parts) else None,
            **cls._stacked(parts),
        )

    @classmethod
    def _stacked(cls, parts: Sequence[Self]) -> dict[str, Any]:
        return {"y": np.concatenate([part.y for part in parts])}

    def take(self, rows: Mask | Ints | slice) -> Self:
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, y=self.y[rows], weights=weights)

    def renumbered_as(self, known: Strings) -> Self:
        """Number the labels as a model does, whose own are `known`."""
        return self


@dataclass(frozen=True)
class Classes(Target):
    """One class for each row: `y` is its position in `names` as int32, or `UNLABELLED`."""

    form = "classes"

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

    def strata(self, world: World) -> Ints:
        return self.y

    def texts(self) -> Strings:
        return np.append(self.names, "")[self.y]

    def sizes(self, world: World) -> Ints:
        return world.reduce(np.bincount(self.y[self.labelled], minlength=len(self.names)))

    def for_learning(self, world: World) -> Self:
        """Drop the classes that have no row, and refuse fewer than two."""
        has_rows = self.sizes(world) > 0
        if len(names := self.names[has_rows]) < 2:
            raise InputError(f"there is only one class, {names[0]!r}; at least two are needed")
        return replace(self, y=(np.cumsum(has_rows, dtype=np.int32) - 1)[self.y], names=names)

    def describe(self, world: World) -> str:
        return f"{len(self.names):,} classes, {listing(self.names.tolist())}"

    def with_similar(self, choice: str | None, world: World) -> Self:
        classes, names = replace(self, similar=choice), self.names.tolist()
        if choice == "keep" or len(set(map(_folded, names))) == len(names):
            return classes
        is_plain = [name == _folded(name) for name in names]
        ranked = sorted(zip(self.sizes(world), is_plain, names, strict=True))
        kept = ordered({_folded(name): name for *_, name in ranked}.values())
        if choice is None:
            refuse_similar(sorted(set(names) - set(kept)), kept)
        return classes.renumbered_as(strings(kept))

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
        plain = _folded if self.similar == "merge" else _plain
        number = {plain(name): place for place, name in enumerate(names)}
        number |= {name: place for place, name in enumerate(names)}
        numbers = []
        for name in self.names.tolist():
            place = number[name] if name in number else number.setdefault(plain(name), len(names))
            if place == len(names):
                names.append(name)
            numbers.append(place)
        if self.similar is None:
            refuse_similar(names[len(known) :], names[: len(known)])
        y = np.array([*numbers, UNLABELLED], np.int32)[self.y]
        return replace(self, y=y, names=strings(names))


def refuse_similar(labels: Iterable[str], known: Iterable[str]) -> None:
    """Ask about a label that differs from a known one only in case, width or a final full stop."""
    by_folded = {_folded(name): name for name in known}
    for label in labels:
        if other := by_folded.get(_folded(label)):
            raise InputError(
                f"the labels {other!r} and {label!r} are nearly the same; give "
                "`similar_labels=merge` to make them one class, or `similar_labels=keep`"
            )


def ordered(labels: Iterable[str]) -> list[str]:
    """Sort labels as numbers when all are numbers, and otherwise as text."""
    as_text = sorted(labels)
    try:
        numeric = all(math.isfinite(float(label)) for label in as_text)
    except ValueError:
        numeric = False
    return sorted(as_text, key=float) if numeric else as_text


def _folded(label: str) -> str:
    return _plain(unicodedata.normalize("NFKC", label).casefold().rstrip(".。 ") or label)


def _plain(label: str) -> str:
    return label.lower() if label.lower() in _TRUTHS else _whole_number(label) or label


def _whole_number(label: str) -> str:
    """Return the plain spelling of `1`, `+1` or `1.0`, and "" for any other label."""
    match = _WHOLE_NUMBER.fullmatch(label)
    return str(int(match[1])) if match else ""
