"""From the labels and weights that any source gives, as text, to a target of the right form."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from hpcfs.core.arrays import Floats, Mask, strings
from hpcfs.core.errors import InputError
from hpcfs.data.label_sets import LabelSets
from hpcfs.data.matrices import LARGEST_VALUE, missing_numbers
from hpcfs.data.measurements import FEW_CLASSES, refuse_ids, refuse_measurement
from hpcfs.data.names import shorten
from hpcfs.data.number_target import NumberTarget
from hpcfs.data.options import Form, Reading
from hpcfs.data.targets import UNLABELLED, Classes, Target
from hpcfs.io.readers import forms
from hpcfs.io.readers.coded import ITEM, Coded
from hpcfs.io.readers.request import Request
from hpcfs.io.readers.spelt_numbers import Numbers, plain_numbers, spelt_numbers
from hpcfs.parallel.world import World

_ZERO_ONE = "zero-one"
"""In place of a separator, for lists that have a 0 or a 1 for each label."""
_FLAGS = {"0": 0, "1": 1, "0.0": 0, "1.0": 1, "false": 0, "true": 1}
_SEPARATORS: dict[str | None, str | None] = {"space": " ", "tab": "\t", _ZERO_ONE: None}


@dataclass(frozen=True)
class TargetReader:
    """Reads each rank's block of rows. Every method is collective."""

    request: Request
    reading: Reading
    """The options as they were resolved, with the names of the columns."""
    world: World
    where: Callable[[int], str]
    """Names a row, by its place among those of all ranks."""
    is_settled: bool = False
    """True for a dataset file, whose labels were judged when it was prepared."""

    @property
    def form(self) -> Form | None:
        """The form that the options, the training data or the file itself ask for."""
        return self.request.form or self.reading.target

    def read(self, labels: Coded, weights: Coded | None) -> tuple[Target, Reading]:
        """Return the target, and the options under which more data is read in the same way."""
        form = self.form
        if not form and self._is_plainly_measured(labels):
            form = "numbers"
        if form != "numbers":
            labels = labels.distinct()
        read = {"classes": self._classes, "numbers": self._numbers, "sets": self._sets}
        target, learnt = read[form or self._form_of(labels)](labels)
        if isinstance(target, Classes) and not (self.request.form or self.is_settled):
            # A file may declare whole numbers to be classes, but that does not make ids so.
            (refuse_ids if form else refuse_measurement)(target, self._the_label, self.world)
        return self.weighted(target, weights), replace(self.reading, target=target.form, **learnt)

    def weighted(self, target: Target, cells: Coded | None) -> Target:
        """Add the weights. Data that follows training may lack them, and then gets none."""
        if cells is None:
            return target
        numbers, is_needed = self._parse(cells), not self.request.like
        weights = cells.by_row(numbers.values, np.nan)
        is_bad = ~((weights >= 0) & (weights <= LARGEST_VALUE))
        if not is_needed and self.world.total(int((is_bad & target.labelled).sum())):
            return target
        what = f"the weight {self.reading.weight!r}"
        self._refuse_doubtful(numbers, cells, what)
        advice = "and must be a finite number that is not negative; see `weight=`"
        self._refuse(is_bad & target.labelled, cells, what, advice)
        return replace(target, weights=np.where(is_bad, 0.0, weights))

    def _is_plainly_measured(self, labels: Coded) -> bool:
        """Spare a million measurements the closer look, which would come to the same."""
        numbers = plain_numbers(labels.spellings) if self.reading.decimal != "comma" else None
        if self.world.total(numbers is None) or numbers is None:
            return False
        is_many = len(numbers) > FEW_CLASSES
        return self.world.total(is_many and forms.are_measurements(labels.by_row(numbers, 0))) > 0

    def _has_lists(self, labels: Coded) -> bool:
        return self.world.total(int(np.strings.startswith(labels.spellings, ITEM).sum())) > 0

    def _form_of(self, labels: Coded) -> str:
        """Tell the form from the labels of all ranks, or ask."""
        if self._has_lists(labels):
            return "sets"
        counts = self._counts(labels)
        names, sizes = list(counts), np.array([*counts.values()])
        are_bracketed = names and all(map(forms.is_bracketed, names))
        if are_bracketed and not all(map(forms.may_be_interval, names)):
            return "sets"
        separator = "[" if are_bracketed else forms.separator_shown(names)
        has_commas = self.reading.decimal == "comma" or self.reading.separator == ";"
        if separator not in (None, " ") and not (separator == "," and has_commas):
            example = shorten(next(name for name in names if str(separator) in name))
            raise InputError(
                f"{self._the_label} has cells such as {example}, like lists; give `target=sets` "
                "or `target=classes`, or name another column with `label=`"
            )
        if 2 * sum(bool(re.search(r"\d", name)) for name in names) <= len(names):
            return "classes"

        values, is_word, _ = replace(self, world=World())._parse(Coded(strings(names)))
        is_number = np.isfinite(values)
        spelt, values, sizes = [*compress(names, is_number)], values[is_number], sizes[is_number]
        # A stray word among many numbers is a fault in them, and does not make them classes.
        if is_word.any() and len(spelt) <= max(FEW_CLASSES, 4 * is_word.sum()):
            return "classes"
        return "numbers" if (values % 1).any() and not forms.are_codes(spelt, sizes) else "classes"

    def _classes(self, labels: Coded) -> tuple[Target, dict[str, Any]]:
        spellings = labels.spellings
        if self._has_lists(labels):  # A list of one is a class.
            advice = "and a row has one class; give `target=sets` in training, or see `label=`"
            are_several = labels.by_row(np.strings.count(spellings, ITEM) > 1, False)
            self._refuse(are_several, labels, self._the_label, advice)
            spellings = np.strings.replace(spellings, ITEM, "")
        classes = Classes.of(spellings, self.world)
        return replace(classes, y=labels.by_row(classes.y, UNLABELLED)), {}

    def _numbers(self, labels: Coded) -> tuple[Target, dict[str, Any]]:
        numbers = self._parse(labels)
        y: Floats = labels.by_row(numbers.values, np.nan)
        y = np.where(np.isin(y, missing_numbers(self.request.option("missing"))), np.nan, y)
        self._refuse_doubtful(numbers, labels, self._the_label)
        is_bad = labels.by_row(numbers.is_word, False) | (np.abs(y) > LARGEST_VALUE)
        advice = "among finite numbers; correct it, or see `missing=`, `label=` and `target=`"
        self._refuse(is_bad, labels, self._the_label, advice)
        is_new = numbers.decimal == "comma" and not self.reading.decimal
        return NumberTarget(y), {"decimal": "comma"} if is_new else {}

    def _sets(self, labels: Coded) -> tuple[Target, dict[str, Any]]:
        separator = self.request.option("label_separator")
        if not (separator or self.request.like or self._has_lists(labels)):
            separator = _likely_separator(list(self._counts(labels)))
        cut_at = _SEPARATORS.get(separator, separator)
        cells = map(str.strip, labels.spellings.tolist())
        lists = [forms.items_of(cell, cut_at) if cell else None for cell in cells]
        if not (separator or self.request.like) and self._are_flags(lists):
            separator = _ZERO_ONE
        if separator == _ZERO_ONE:
            lists = [*map(_places_of_ones, lists)]
        sets = LabelSets.of([*lists, None], self.world)  # The last is for the code -1.
        return sets.take(labels.by_row(np.arange(len(lists)), -1)), {"label_separator": separator}

    def _are_flags(self, lists: list[list[str] | None]) -> bool:
        """Tell lists of one length that hold nothing but 0 and 1."""
        are_flags = all(item in _FLAGS for items in lists for item in items or ())
        own = {len(items) for items in lists if items} if are_flags else {0}
        lengths = set().union(*self.world.allgather(own))
        return len(lengths) == 1 and lengths.pop() > 1

    def _counts(self, labels: Coded) -> Counter[str]:
        """Count each label's rows on all ranks, in an order that the ranks do not affect."""
        assert labels.codes is not None
        sizes = np.bincount(labels.codes + np.intp(1), minlength=len(labels.spellings) + 1)[1:]
        own = [*compress(zip(labels.spellings.tolist(), sizes.tolist(), strict=True), sizes)]
        counts = Counter[str]()
        for label, size in sorted(pair for pairs in self.world.allgather(own) for pair in pairs):
            counts[label.strip()] += size
        del counts[""]
        return counts

    def _parse(self, cells: Coded) -> Numbers:
        usual = self.reading.decimal or self.request.inherited.decimal
        spellings, words = cells.spellings, strings(self.request.option("missing"))
        if len(words) and spellings.dtype.kind != "f":
            spellings = np.where(np.isin(spellings, words), "", spellings)
        return spelt_numbers(spellings, self.request.given.decimal, usual, self.world)

    @property
    def _the_label(self) -> str:
        return self.reading.the_label

    def _refuse_doubtful(self, numbers: Numbers, cells: Coded, what: str) -> None:
        if numbers.decimal is None:
            has_comma = np.strings.find(strings(cells.spellings), ",") >= 0
            advice = "which could have a decimal mark or thousands; "
            advice += "give `decimal=comma` or `decimal=point`"
            self._refuse(cells.by_row(has_comma & ~numbers.is_word, False), cells, what, advice)

    def _refuse(self, rows: Mask, cells: Coded, what: str, reason: str) -> None:
        """Refuse the first of some rows, and show its cell."""
        first = self.world.offset(len(rows))
        with self.world.together():
            for row in np.flatnonzero(rows)[:1].tolist():
                cell = cells.take(slice(row, row + 1)).texts()[0]
                shown = shorten(cell[1:].replace(ITEM, ", ") if cell[:1] == ITEM else cell)
                kind = "the list " if cell[:1] == ITEM else ""
                raise InputError(f"{self.where(first + row)}: {what} holds {kind}{shown}, {reason}")


def _places_of_ones(items: list[str] | None) -> list[str] | None:
    if items is None or not _FLAGS.keys() >= {*items}:
        return items
    return [str(place) for place, item in enumerate(items) if _FLAGS[item]]


def _likely_separator(labels: list[str]) -> str | None:
    """Return what parts the labels in cells that are known to hold sets."""
    if any(map(forms.is_bracketed, labels)):
        return None
    present = (mark for mark in forms.SEPARATORS if any(mark in label for label in labels))
    return next(present, None) or forms.separator_shown(labels)
