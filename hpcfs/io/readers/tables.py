"""From a sheet to a dataset: which features hold numbers and which categories."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from hpcfs.core.arrays import Array, Floats, Matrix, Strings, strings
from hpcfs.core.errors import InputError
from hpcfs.data.dataset import Dataset
from hpcfs.data.digests import BY_NAME, column_keys, matrix_digests, other_cells_digest
from hpcfs.data.doubts import doubts
from hpcfs.data.matrices import LARGEST_VALUE, canonical, missing_numbers
from hpcfs.data.names import listing, shorten
from hpcfs.data.options import Reading
from hpcfs.data.preparation import Preparation
from hpcfs.data.targets import Target
from hpcfs.io.readers import cells
from hpcfs.io.readers.coded import Coded
from hpcfs.io.readers.label_cells import coded_cells
from hpcfs.io.readers.request import Request
from hpcfs.io.readers.roles import Roles
from hpcfs.io.readers.sheets import Sheet, frame_of
from hpcfs.io.readers.targets import TargetReader
from hpcfs.parallel.world import World

MOST_CATEGORIES = 1000
"""Each category becomes a dense column, so more than this must be asked for."""

_INFINITIES = ("inf", "-inf", "+inf", "infinity", "-infinity", "+infinity")
_Features = tuple[Matrix, dict[int, Strings], set[str]]
"""The matrix, the categories of its columns, and the decimal marks found."""
_EXACT = 2**53
"""Floats hold every whole number up to this."""


def table_of(sheet: Sheet, roles: Roles, request: Request) -> Dataset:
    """Read each feature as numbers or categories, and leave out those that cannot be features."""
    X, categories, marks = _sparse_matrix(sheet, roles, request) or _matrix(sheet, roles, request)
    places, names = list(roles.features), list(roles.features.values())
    is_sparse = isinstance(X, csr_array)
    missing = 0 if is_sparse else _count_missing(X, names, sheet)
    kind = request.given.kind or (request.like.kind if request.like else "table")
    if kind == "text" and (categories or missing):
        cause = f"{names[min(categories)]!r} is not numeric" if categories else "cells are missing"
        raise InputError(f"`kind=text` needs a number in every cell, and in {sheet.source} {cause}")

    which = f" ({listing([names[j] for j in categories])})" if categories else ""
    kinds = f"{len(names) - len(categories):,} numeric, {len(categories):,} categorical{which}"
    notes = [*roles.notes, f"Features: {kinds}. Missing values: {missing:,}."]
    if not request.given.decimal and (trained := request.inherited.decimal) and marks - {trained}:
        notes.append(f"Not all numbers have the training data's decimal {trained}; see `decimal=`.")
    decimal = request.given.decimal or cells.sole(marks)
    reading = replace(roles.reading, decimal=decimal)  # type: ignore[arg-type]
    preparation = Preparation(kind, strings(names), sheet.named, categories, reading=reading)

    def named_by(role: str) -> Strings | None:
        at = roles.places.get(role)
        return strings(cells.tidy(sheet.text(*at, option=role)).to_list()) if at else None

    target, reading = _target(sheet, roles, request, reading)
    preparation = replace(preparation, reading=reading, sparse=is_sparse and kind == "table")
    digests = _digests(X, preparation, sheet, set(places))
    notes += [] if request.like or is_sparse else doubts(X, target, preparation)
    matrix = canonical(X, kind, World())[0] if kind == "text" else X
    ids, groups = named_by("id"), named_by("group")
    return Dataset(matrix, target, ids, preparation, groups, notes=(*notes,), digests=digests)


def _matrix(sheet: Sheet, roles: Roles, request: Request) -> _Features:
    columns, spellings, marks = _features(sheet.dense(), roles, request)
    if not (places := list(roles.features)):
        raise InputError(
            f"{sheet.source} has no column that can be a feature among {listing(sheet.names)}; "
            "name a column of documents with `text=`, or the separator with `separator=`"
        )
    categories = {j: spellings[place] for j, place in enumerate(places) if place in spellings}
    X = frame_of([columns[place] for place in places]).to_numpy(order="c", writable=True)
    return X, categories, marks


def _sparse_matrix(sheet: Sheet, roles: Roles, request: Request) -> _Features | None:
    """Keep a sparse file's features sparse, if all are plain numbers."""
    places, like = list(roles.features), request.like
    if sheet.sparse is None or not places or not all(map(sheet.is_sparse, places)):
        return None
    has_categories = roles.categorical.intersection(places) or (like and like.categories)
    if has_categories or request.option("missing"):
        return None
    return canonical(sheet.sparse[:, places], "table", World())[0], {}, set()


def _target(
    sheet: Sheet, roles: Roles, request: Request, reading: Reading
) -> tuple[Target, Reading]:
    # A number such as 0 or -1 may be a class, though it stands for a missing feature.
    absent = ["?", *(code for code in request.option("missing") if not missing_numbers([code]))]
    are_plain = "comma" not in (reading.decimal, request.inherited.decimal)
    labels, weights = Coded.blank(sheet.frame.height), None
    if at := roles.places.get("label"):
        may_be_numbers = are_plain and (request.form or reading.target) in (None, "numbers")
        labels = coded_cells(sheet, at, absent, may_be_numbers)
    if at := roles.places.get("weight"):
        weights = coded_cells(sheet, at, absent, are_plain)
    return TargetReader(request, reading, World(), sheet.where).read(labels, weights)


def _features(
    sheet: Sheet, roles: Roles, request: Request
) -> tuple[dict[int, pl.Series], dict[int, Strings], set[str]]:
    """Return the features by position, their categories, and the decimal marks found.

    Those that are unusable are left out of `roles`.
    """
    like, missing = request.like, request.option("missing")
    trained = {n: like.categories.get(j) for j, n in enumerate(like.names.tolist())} if like else {}
    columns: dict[int, pl.Series] = {}
    categories: dict[int, Strings] = {}
    written: list[_Written] = []
    for place, name in roles.features.items():
        column = sheet.column(place)
        is_nominal = trained[name] is not None if name in trained else roles.is_nominal(place)
        is_inexact = column.dtype in (pl.Int64, pl.UInt64) and (column.abs() > _EXACT).any()
        if column.dtype.is_numeric() and not (is_nominal or is_inexact):
            columns[place] = column if column.dtype == pl.Float64 else column.cast(pl.Float64)
            continue
        text = _Written(sheet, place, missing)
        if is_nominal or not (name in trained or text.is_numeric()):
            categories[place], columns[place] = text.as_categories(trained.get(name))
        else:
            written.append(text)

    marks = set(sheet.marks).union(*(text.marks for text in written))
    usual, doubtful = _usual_mark(marks, sheet, request)
    if not marks and any(text.cleaned.str.contains(r"\d\.\d").any() for text in written):
        marks = {usual}
    for text in written:
        columns[text.place] = text.as_numbers(request.given.decimal, usual, doubtful)
    for place in columns.keys() - categories.keys() if (codes := missing_numbers(missing)) else ():
        columns[place] = columns[place].set(columns[place].is_in(codes), None)

    left_out: dict[str, list[int]] = {}
    for place, name in roles.features.items():
        is_wanted = name in trained or place in roles.categorical
        if not is_wanted and (reason := _unusable(columns[place], categories.get(place), name)):
            left_out.setdefault(reason, []).append(place)
    for reason, places in left_out.items():
        roles.leave_out(places, reason)
    return columns, categories, marks


class _Written:
    """A feature that the file's parser did not read as numbers. Each spelling is judged once."""

    def __init__(self, sheet: Sheet, place: int, missing: tuple[str, ...]) -> None:
        self.sheet, self.place, self.missing = sheet, place, [*cells.MISSING, *missing]
        self.cells, self.codes = cells.factorise(sheet.text(place))
        signs = [*cells.NOT_A_NUMBER, *map(str.lower, missing)]
        signs += _INFINITIES if np.inf in missing_numbers(missing) else ()
        self.present = ~self.cells.str.to_lowercase().is_in(signs)
        self.cleaned = cells.clean(self.cells)

    @property
    def marks(self) -> set[str]:
        return cells.marks_needed(self.cleaned)

    def is_numeric(self) -> bool:
        """Tell whether at least half the cells that are not missing hold numbers."""
        fit = cells.fits(self.cleaned, "point") | cells.fits(self.cleaned, "comma")
        rows = pl.Series(np.bincount(self.codes))
        return 2 * rows.filter(fit & self.present).sum() >= rows.filter(self.present).sum()

    def as_numbers(self, given: str | None, usual: str, doubtful: str) -> pl.Series:
        """Return the numbers, by the mark that is given, or that the cells show, or the usual."""
        marks, name = self.marks, self.sheet.names[self.place]
        if doubtful and not (given or marks):
            either = cells.fits(self.cleaned, "comma") & self.cleaned.str.contains(f"[{doubtful}]")
            advice = "give `decimal=comma` or `decimal=point`"
            self._refuse(either, f"which could have a decimal mark or thousands; {advice}")
        decimal = given or cells.sole(marks) or usual
        values = cells.to_floats(self.cleaned, decimal)
        among = f"among numbers with a decimal {decimal}" if marks or given else "among numbers"
        other = f"`categorical={name}` or `ignore_column={name}`"
        advice = f"correct it, or give `missing={{}}`, {other}"
        self._refuse(values.is_null() & self.present, f"{among}; {advice}")
        percent = self.cells.str.contains("%", literal=True)
        if (self.present & ~percent).any():
            self._refuse(percent, "among numbers with no % sign; write all alike")
        if 2 * values.n_unique() <= self.present.sum():
            advice = f"subtract a constant from all, or give {other}"
            self._refuse(values.abs() > _EXACT, f"too large to tell from the others; {advice}")
        return values.gather(self.codes)

    def as_categories(self, trained: Strings | None) -> tuple[Strings, pl.Series]:
        """Return the categories in order, and each row's position among them."""
        spelt = cells.as_categories(self.cells.set(self.cells.is_in(self.missing), None), trained)
        positions = spelt.rank("dense").cast(pl.Float64) - 1
        return strings(spelt.drop_nulls().unique().sort().to_list()), positions.gather(self.codes)

    def _refuse(self, spellings: pl.Series, reason: str) -> None:
        """Refuse the first row with one of these spellings, which replaces {} in the reason."""
        if spellings.any():
            row = int(spellings.fill_null(False).to_numpy()[self.codes].argmax())
            name, cell = self.sheet.names[self.place], self.cells[int(self.codes[row])]
            code = "inf" if cell.lower() in _INFINITIES else cell
            cause = f"column {name!r} holds {shorten(cell)}, {reason.replace('{}', code)}"
            raise InputError(f"{self.sheet.where(row)}: {cause}")


def _usual_mark(shown: set[str], sheet: Sheet, request: Request) -> tuple[str, str]:
    """Decide what 1,234 and 1.234 mean in a column that shows no decimal mark of its own.

    Return the mark that the other columns and training agree on, and the signs to ask about.
    """
    trained = request.trained_marks
    if (decimal := cells.sole(shown | trained)) is None:
        return "point", ",." if trained else ","
    # A file of another make than the training data may have another mark too.
    is_alike = shown or sheet.learnt.get("separator") == request.inherited.separator
    return decimal, "" if is_alike else "," if decimal == "point" else "."


def _unusable(column: pl.Series, categories: Strings | None, name: str) -> str | None:
    """Return why a column is no feature, if it is none."""
    rows, distinct = column.count(), 0 if categories is None else len(categories)
    # Such a column is a kind of id, and would be a reduct by itself.
    if distinct == rows >= 5 or distinct > max(30, rows / 3):
        return "for differing in almost every row"
    if distinct > MOST_CATEGORIES:
        raise InputError(
            f"column {name!r} has {distinct:,} different values; give `ignore_column={name}`, "
            f"`text={name}`, or `categorical={name}` to keep it"
        )
    return None if rows else "for being empty"


def _count_missing(X: Floats, names: list[str], sheet: Sheet) -> int:
    """Count the missing cells, and refuse the first that is infinite or too large."""
    if X.min() >= -LARGEST_VALUE and X.max() <= LARGEST_VALUE:
        return 0
    if (beyond := (X > LARGEST_VALUE) | (X < -LARGEST_VALUE)).any():
        row, j = divmod(int(beyond.argmax()), X.shape[1])
        raise InputError(
            f"{sheet.where(row)}: column {names[j]!r} holds {X[row, j]}, beyond "
            f"±{LARGEST_VALUE:g}; correct it, or give `missing={abs(X[row, j])}`"
        )
    return int(np.count_nonzero(np.isnan(X)))


def _digests(X: Matrix, preparation: Preparation, sheet: Sheet, features: set[int]) -> Array:
    digests = matrix_digests(X, column_keys(X.shape[1], preparation.names), preparation.categories)
    for place in set(range(len(sheet.names))) - features:
        column, name = sheet.column(place), sheet.names[place]
        if (
            numbers := column if column.dtype.is_numeric() else cells.many_numbers(column)
        ) is not None:
            digests[:, BY_NAME] += other_cells_digest(name, numbers)
        elif not column.dtype.is_nested():
            spellings, codes = cells.factorise(sheet.text(place))
            digests[:, BY_NAME] += other_cells_digest(name, spellings)[codes]
    return digests
