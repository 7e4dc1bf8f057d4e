"""A file of labels, for a table or a matrix: one to a line, or a table with ids."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tokenize import TokenError
from typing import NamedTuple

import numpy as np
import polars as pl

from hpcfs.core.arrays import numbers_as_text
from hpcfs.core.errors import InputError
from hpcfs.data.names import listing
from hpcfs.data.options import Reading
from hpcfs.io.readers import cells
from hpcfs.io.readers.decoding import head_of, read_utf8
from hpcfs.io.readers.delimited import read_delimited
from hpcfs.io.readers.request import LABEL_NAMES, USUAL_NAMES, Request, bare, usual
from hpcfs.io.readers.roles import Roles
from hpcfs.io.readers.sheets import Sheet


class LabelFile(NamedTuple):
    path: Path
    labels: list[str]
    ids: list[str] | None = None

    @classmethod
    def read(cls, path: Path, reading: Reading, counts: Collection[int]) -> "LabelFile":
        """Read a file that is expected to have one of `counts` labels, or else ids."""
        if head_of(path, 6) == b"\x93NUMPY":
            return cls(path, _array_of_labels(path))
        request = Request(Reading(encoding=reading.encoding))
        lines = [line.strip(" ") for line in str(read_utf8(path, request)[0], "utf-8").splitlines()]
        starts = [re.match(r"(.*?)[,;\t]", line) for line in lines if line]
        if len({start[1] for start in starts if start}) > 0.9 * len(starts):
            return cls._of_table(read_delimited(path, request), reading)
        labels = [re.sub(r'^"(.*)"$', r"\1", line.strip()) for line in lines]
        if labels and len(labels) not in counts and bare(labels[0]) in USUAL_NAMES:
            del labels[0]
        while labels and not labels[-1] and len(labels) not in counts:
            labels.pop()
        return cls(path, labels)

    @classmethod
    def _of_table(cls, sheet: Sheet, reading: Reading) -> "LabelFile":
        label = reading.label or ("1" if len(sheet.names) == 2 else None)
        roles = Roles(sheet, Request(Reading(id="0", label=label, kind="table"))).with_label()
        if "label" not in roles.places:
            raise InputError(f"{sheet.source}: give `label=`, one of {listing(sheet.names[1:])}")
        ids, labels = (cells.tidy(sheet.text(at)).to_list() for at in (0, *roles.places["label"]))
        if len(set(zip(ids, labels, strict=True))) > len(set(ids)):
            raise InputError(f"{sheet.source} gives one id several labels; keep one line for each")
        return cls(sheet.source, labels, ids)

    def fits(self, count: int, ids: list[str] | None) -> bool:
        """Tell whether these are the labels of some rows, by their ids or else by their number."""
        return not set(self.ids).isdisjoint(ids) if self.ids and ids else len(self.labels) == count

    def of_rows(self, count: int, ids: list[str] | None, source: Path) -> list[str]:
        """Return each row's label, which is "" for an id that the file lacks."""
        if self.fits(count, ids):
            by_id = dict(zip(self.ids or (), self.labels, strict=False))
            return [by_id.get(name, "") for name in ids] if by_id and ids else self.labels
        cause = f"{len(self.labels):,} entries, and {source} has {count:,} rows; each row needs one"
        if self.ids and ids:
            cause = f"ids such as {self.ids[0]!r}, and {source} such as {ids[0]!r}; see `id=`"
        raise InputError(f"{self.path} has {cause}")


def _array_of_labels(path: Path) -> list[str]:
    with suppress(ValueError, SyntaxError, TokenError):
        if (values := np.load(path, mmap_mode="r")).size == max(values.shape, default=0):
            return numbers_as_text(values.reshape(-1)).tolist()
    raise InputError(f"`labels=`: {path} must hold one plain array, of one dimension")


def labelled(sheet: Sheet, request: Request) -> tuple[Sheet, Request]:
    """Follow `transpose=` and `labels=`, whose labels become a column that the request names."""
    given, turn = request.given, request.option("transpose")
    if not given.labels:
        return sheet.transposed() if turn else sheet, request
    width, height = len(sheet.names) - cells.has_words(sheet.column(0)), sheet.frame.height
    file = LabelFile.read(given.labels, given, (width, height))
    given = replace(given, label=None)
    if turn is None and file.fits(width, sheet.names if sheet.named else None):
        turn = not file.fits(height, sheet.text(0).to_list())
    sheet = sheet.transposed() if turn else sheet
    at = Roles(sheet, replace(request, given=given)).places.get("id")
    if not at and file.ids and file.fits(0, sheet.text(0).to_list()):
        at, given = [0], replace(given, id=sheet.names[0])
    ids = cells.tidy(sheet.text(*at)).to_list() if at else None
    labels = pl.Series(file.of_rows(sheet.frame.height, ids, sheet.source), dtype=pl.String)
    own = [sheet.names[p] for p in usual(LABEL_NAMES, sheet.names, range(len(sheet.names)))]
    sheet = sheet.with_column("label" if sheet.named else str(len(sheet.names)), labels)
    given = replace(given, label=sheet.names[-1], ignore_column=(*given.ignore_column, *own))
    return sheet.noting(f"Labels: from {file.path}."), replace(request, given=given)
