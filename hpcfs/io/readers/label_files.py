"""A file of labels, for a table or a matrix: one to a line, or a table with ids."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from tokenize import TokenError
from typing import NamedTuple

import numpy as np
import polars as pl

from hpcfs.core.arrays import numbers_as_text
from hpcfs.core.errors import InputError
from hpcfs.data.names import key, listing
from hpcfs.data.options import Reading
from hpcfs.data.preparation import Preparation
from hpcfs.io.readers import cells
from hpcfs.io.readers.arff_labels import is_mulan
from hpcfs.io.readers.coded import as_list
from hpcfs.io.readers.decoding import head_of, read_utf8
from hpcfs.io.readers.delimited import read_delimited
from hpcfs.io.readers.label_cells import label_cells
from hpcfs.io.readers.request import LABEL_NAMES, USUAL_NAMES, Request, bare, usual
from hpcfs.io.readers.roles import Roles
from hpcfs.io.readers.sheets import Sheet, positions


class LabelFile(NamedTuple):
    path: Path
    labels: list[str]
    ids: list[str] | None = None

    @classmethod
    def read(cls, source: Request, counts: Collection[int]) -> "LabelFile":
        """Read a source's file, which is expected to have one of `counts` labels, or else ids."""
        path, reading, are_sets = source.given.labels, source.given, source.form == "sets"
        assert path
        if head_of(path, 6) == b"\x93NUMPY":
            return cls(path, _array_of_labels(path))
        request = Request(Reading(encoding=reading.encoding))
        lines = [line.strip(" ") for line in str(read_utf8(path, request)[0], "utf-8").splitlines()]
        starts = [re.match(r"(.*?)[,;\t]", line) for line in lines if line]
        # A table of sets may have a line for each label.
        is_long = are_sets and all(starts) and len(starts) not in counts
        if is_long or len({start[1] for start in starts if start}) > 0.9 * len(starts):
            return cls._of_table(read_delimited(path, request), reading, are_sets)
        labels = [re.sub(r'^"(.*)"$', r"\1", line.strip()) for line in lines]
        if labels and len(labels) not in counts and bare(labels[0]) in USUAL_NAMES:
            del labels[0]
        while labels and not labels[-1] and len(labels) not in counts:
            labels.pop()
        return cls(path, labels)

    @classmethod
    def _of_table(cls, sheet: Sheet, reading: Reading, are_sets: bool) -> "LabelFile":
        first, *others = sheet.names
        label = reading.label or (others if len(others) == 1 else [])
        roles = Roles(sheet, Request(Reading(id=first, label=(*label,), kind="table")))
        if not label and are_sets:
            places = [*roles.features]
        elif not (places := roles.with_label().places.get("label", [])):
            raise InputError(f"{sheet.source}: give `label=`, one of {listing(sheet.names[1:])}")
        ids, labels = (
            cells.tidy(own).to_list() for own in (sheet.text(0), label_cells(sheet, places))
        )
        if sheet.named and len(places) == 1:  # The header counts as a row too, in case it was one.
            ids, labels = [*ids, sheet.names[0]], [*labels, sheet.names[places[0]]]
        if len(set(zip(ids, labels, strict=True))) == len(set(ids)):
            return cls(sheet.source, labels, ids)
        if not are_sets or len(places) > 1:
            advice = "keep one line for each, or give `target=sets`"
            raise InputError(f"{sheet.source} gives one id several labels; {advice}")
        lists: dict[str, list[str]] = {}
        for name, own in zip(ids, labels, strict=True):
            lists.setdefault(name, []).append(own)
        return cls(sheet.source, [*map(as_list, lists.values())], [*lists])

    def fits(self, count: int, ids: list[str] | None) -> bool:
        """Tell whether these are the labels of some rows, by their ids or else by their number."""
        if self.ids and ids:
            return not set(self.ids).isdisjoint(ids)
        own = [name for name in self.ids or () if name.isdecimal()]
        is_numbered = own in (positions(count), positions(count + 1)[1:])  # as by pandas, or by R
        return is_numbered if self.ids else len(self.labels) == count

    def of_rows(self, count: int, ids: list[str] | None, source: Path) -> list[str]:
        """Return each row's label, which is "" for an id that the file lacks."""
        if self.fits(count, ids):
            by_id = dict(zip(self.ids or (), self.labels, strict=False))
            wanted = ids or filter(str.isdecimal, by_id)
            return [by_id.get(name, "") for name in wanted] if by_id else self.labels
        cause = f"{len(self.labels):,} entries, and {source} has {count:,} rows; each row needs one"
        if self.ids:
            theirs = f"such as {ids[0]!r}; see `id=`" if ids else "none; list only labels, in order"
            cause = f"ids such as {self.ids[0]!r}, and {source} has {theirs}"
        raise InputError(f"{self.path} has {cause}")


def _array_of_labels(path: Path) -> list[str]:
    with suppress(ValueError, SyntaxError, TokenError):
        if (values := np.load(path, mmap_mode="r")).size == max(values.shape, default=0):
            return numbers_as_text(values.reshape(-1)).tolist()
        if values.ndim == 2 and np.isin(values, (0, 1)).all():
            return [as_list(map(str, np.flatnonzero(row))) for row in values]
    shapes = "of one dimension, or of a 0 or a 1 for each row and label"
    raise InputError(f"`labels=`: {path} must hold one plain array, {shapes}")


def lists_rows(labels: Path | None) -> bool:
    """Tell a file of each row's labels from none, and from Mulan's list of label columns."""
    return labels is not None and not is_mulan(labels)


def labelled(sheet: Sheet, request: Request) -> tuple[Sheet, Request]:
    """Follow `transpose=` and `labels=`, whose labels become a column that the request names."""
    given, turn = request.given, request.given.transpose
    if turn is None and request.inherited.transpose:  # unless training's features head the columns
        turn = not sheet.named or request.expected.isdisjoint(map(key, sheet.names[1:]))
    if not (lists_rows(given.labels) or turn):
        return sheet, request
    height, samples = sheet.frame.height, sheet.samples(given.ignore_column)
    file = lists_rows(given.labels) and LabelFile.read(request, (len(samples), height))
    if file and turn is None and file.fits(len(samples), sheet.names if sheet.named else None):
        turn = not file.fits(height, sheet.text(0).to_list())
    if turn:
        rows_ignored = [name for name in given.ignore_column if name not in sheet.names[1:]]
        sheet = sheet.dense()
        sheet, given = sheet.transposed(samples), replace(given, ignore_column=tuple(rows_ignored))
    if file:
        sheet, given = _with_labels(sheet, file, replace(given, label=()), request.like)
    return sheet, replace(request, given=given)


def _with_labels(
    sheet: Sheet, file: LabelFile, given: Reading, like: Preparation | None
) -> tuple[Sheet, Reading]:
    """Match the file's ids with the sheet's, or with any column of words that has them."""
    ids, own = None, Roles(sheet, Request(given, like)).places.get("id", [])
    worded = (at for at, column in enumerate(sheet.frame) if cells.has_words(column))
    for at in chain(own, () if given.id else worded) if file.ids else ():
        found = cells.tidy(sheet.text(at)).to_list()
        ids = found if at in own else ids
        if file.fits(0, found):
            ids, given = found, replace(given, id=sheet.names[at])
            break
    labels = pl.Series(file.of_rows(sheet.frame.height, ids, sheet.source), dtype=pl.String)
    others = [sheet.names[p] for p in usual(LABEL_NAMES, sheet.names, range(len(sheet.names)))]
    sheet = sheet.with_column("label" if sheet.named else str(len(sheet.names)), labels)
    given = replace(given, label=(sheet.names[-1],), ignore_column=(*given.ignore_column, *others))
    return sheet.noting(f"Labels: from {file.path}."), given
