"""From a sheet to a matrix of features, and from rank 0 to each rank's block of it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from hpcfs.core.arrays import Array, Floats, Ints, Strings, strings
from hpcfs.core.errors import InputError
from hpcfs.data.dataset import Dataset
from hpcfs.data.digests import column_keys, matrix_digests, other_cells_digest
from hpcfs.data.matrices import LARGEST_VALUE, canonical
from hpcfs.data.options import Kind
from hpcfs.data.preparation import Preparation
from hpcfs.data.targets import Classes
from hpcfs.io.readers import numbers
from hpcfs.io.readers.columns import Categorical, TextColumn, Usual, factorise
from hpcfs.io.readers.dialects import character
from hpcfs.io.readers.request import Decimal, Request, listing
from hpcfs.io.readers.roles import Roles
from hpcfs.io.readers.sheets import Sheet, frame_of, tidy
from hpcfs.parallel.world import World

Column = pl.Series | Categorical

MOST_CATEGORIES = 1000
"""Each category becomes a dense column, so more than this must be asked for."""

_ROWS_TO_TELL_AN_ID = 5
_ROWS_TO_TELL_A_REPEATED_ID = 50
_ROWS_TO_SUSPECT_AN_ID = 5000


@dataclass(frozen=True)
class ParsedTable:
    """Rows whose labels are still text."""

    X: Floats
    labels: Strings
    """Each spelling of a label, in the whole table."""
    codes: Ints
    """Each row's position in `labels`."""
    ids: pl.Series | None
    groups: pl.Series | None
    preparation: Preparation
    notes: tuple[str, ...]
    digests: Array

    def rows(self, block: slice) -> "ParsedTable":
        ids, groups = (None if a is None else a[block] for a in (self.ids, self.groups))
        X, codes, digests = self.X[block], self.codes[block], self.digests[block]
        return replace(self, X=X, codes=codes, ids=ids, groups=groups, digests=digests)


def table_of(sheet: Sheet, roles: Roles, request: Request) -> ParsedTable:
    """Read each feature as numbers or categories, and leave out those that cannot be features."""
    columns, left_out, marks = _features(sheet, roles, request)
    if not columns:
        raise InputError(
            f"{sheet.source} has no column that can be a feature among {listing(sheet.names)}; "
            "name a column of documents with `text=`, or the separator with `separator=`"
        )
    names = [roles.features[place] for place in columns]
    categories = {
        j: strings(column.categories.to_list())
        for j, column in enumerate(columns.values())
        if isinstance(column, Categorical)
    }
    values = [pl.Series(c.positions) if isinstance(c, Categorical) else c for c in columns.values()]
    X = frame_of(values).to_numpy(order="c", writable=True)
    missing = _count_missing(X, list(columns), sheet)
    if request.kind == "text" and (categories or missing):
        cause = f"{names[min(categories)]!r} is not numeric" if categories else "cells are missing"
        raise InputError(f"`kind=text` needs a number in every cell, and in {sheet.source} {cause}")

    notes = [*roles.notes, _describe(names, categories, missing), *_doubts(X, names, categories)]
    reading = replace(roles.reading, decimal=request.given.decimal or numbers.sole(marks))
    if not request.given.decimal and (trained := request.inherited.decimal) and marks - {trained}:
        notes.append(f"Not all numbers have the training data's decimal {trained}; see `decimal=`.")
    for reason, places in left_out.items():
        unused = [sheet.names[place] for place in places]
        notes.append(f"Left out {reason}: {listing(unused)}.")
        reading = replace(reading, ignore_column=(*reading.ignore_column, *unused))
    unlabelled = pl.repeat("", len(X), eager=True)
    labels, codes = factorise(
        unlabelled if roles.label is None else sheet.text(roles.label, "`label=`")
    )
    return ParsedTable(
        X,
        strings(labels.replace("?", "").to_list()),
        codes,
        _text(sheet, roles.id, "`id=`"),
        _text(sheet, roles.group, "`group=`"),
        Preparation("table", strings(names), sheet.named, categories, reading=reading),
        tuple(notes),
        _digests(X, names, categories, sheet, set(columns)),
    )


def scatter(table: ParsedTable | None, kind: Kind | None, world: World) -> Dataset:
    """Give each rank its block of rank 0's table. Collective."""
    blocks = world.gather(world.block(world.broadcast(len(table.X) if table else 0)))
    parcels = [table.rows(block) for block in blocks] if table else [None] * world.size
    mine = world.alltoall(parcels)[0]
    assert mine
    spellings = Classes.of(mine.labels, world)
    ids, groups = (None if a is None else strings(a.to_list()) for a in (mine.ids, mine.groups))
    X, kind = canonical(mine.X, kind, world) if kind == "text" else (mine.X, "table")
    preparation = replace(mine.preparation, kind=kind)
    target = replace(spellings, y=spellings.y[mine.codes])
    return Dataset(X, target, ids, preparation, groups, notes=mine.notes, digests=mine.digests)


def _features(
    sheet: Sheet, roles: Roles, request: Request
) -> tuple[dict[int, Column], dict[str, list[int]], set[Decimal]]:
    """Return the features by position, the columns left out for each reason, and the marks used."""
    like = request.like
    trained = {n: j in like.categories for j, n in enumerate(like.names.tolist())} if like else {}
    categories = {like.names[j]: values for j, values in like.categories.items()} if like else {}
    columns: dict[int, Column] = {}
    spelt_numbers: dict[int, TextColumn] = {}
    for place, name in roles.features.items():
        column = sheet.column(place)
        is_declared = place in roles.categorical or place in sheet.nominal
        is_categorical = trained.get(name, is_declared or None)
        if not is_categorical and column.dtype.is_numeric():
            columns[place] = column if column.dtype == pl.Float64 else column.cast(pl.Float64)
            continue
        text = TextColumn(sheet, place)
        if is_categorical or (is_categorical is None and not text.is_numeric()):
            columns[place] = text.as_categories(categories.get(name))
        else:
            spelt_numbers[place] = text
    marks = {*sheet.marks, *(mark for text in spelt_numbers.values() for mark in text.marks)}
    usual = _usual(marks, sheet, request)
    if not marks and any(text.has_points for text in spelt_numbers.values()):
        marks = {usual.decimal}
    for place, text in spelt_numbers.items():
        name = roles.features[place]
        flags = "" if name in trained else f", or give `categorical=` or `ignore_column={name!r}`"
        columns[place] = text.as_numbers(request.given.decimal, usual, f"correct the cell{flags}")

    kept: dict[int, Column] = {}
    left_out: dict[str, list[int]] = {}
    for place, name in roles.features.items():
        is_wanted = name in trained or place in roles.categorical
        if not is_wanted and (reason := _why_not_a_feature(columns[place], name, sheet)):
            left_out.setdefault(reason, []).append(place)
        else:
            kept[place] = columns[place]
    return kept, left_out, marks


def _usual(shown: set[Decimal], sheet: Sheet, request: Request) -> Usual:
    """Decide what 1,234 and 1.234 mean, from the marks of other columns and of training."""
    trained = request.trained_marks
    decimal = numbers.sole(shown | trained)
    if decimal is None:
        return Usual("point", ",." if trained else ",")
    if shown or sheet.learnt.get("separator", "") == character(request.inherited.separator):
        return Usual(decimal)
    # The file is of another make than the training data, so its mark may differ too.
    return Usual(decimal, "," if decimal == "point" else ".")


def _why_not_a_feature(column: Column, name: str, sheet: Sheet) -> str | None:
    if not isinstance(column, Categorical):
        return "for being empty" if column.null_count() == len(column) else None
    distinct = len(column.categories)
    rows = np.count_nonzero(~np.isnan(column.positions))
    if not rows:
        return "for being empty"
    # Such a column is a kind of id, and would be a reduct by itself.
    is_unique = distinct == rows >= _ROWS_TO_TELL_AN_ID
    if is_unique or (rows > _ROWS_TO_TELL_A_REPEATED_ID and distinct >= 0.9 * rows):
        return "for differing in almost every row"
    if distinct > MOST_CATEGORIES:
        raise InputError(
            f"{sheet.source}: column {name!r} has {distinct:,} different values; "
            "name it with `ignore_column=`, with `text=`, or with `categorical=` to keep it"
        )
    return None


def _count_missing(X: Floats, places: list[int], sheet: Sheet) -> int:
    """Count the missing cells, and refuse the first that is infinite or too large."""
    low, high = X.min(), X.max()
    has_missing = np.isnan(low)
    if has_missing:
        low, high = np.fmin.reduce(X, axis=None), np.fmax.reduce(X, axis=None)
    if low < -LARGEST_VALUE or high > LARGEST_VALUE:
        row, j = divmod(int((np.abs(X) > LARGEST_VALUE).argmax()), X.shape[1])
        raise InputError(
            f"{sheet.where(row)}: column {sheet.names[places[j]]!r} holds {X[row, j]}; "
            f"values must be finite and within ±{LARGEST_VALUE:g}"
        )
    return int(np.count_nonzero(np.isnan(X))) if has_missing else 0


def _describe(names: list[str], categories: dict[int, Strings], missing: int) -> str:
    kinds = f"{len(names) - len(categories):,} numeric, {len(categories):,} categorical"
    which = f" ({listing([names[j] for j in categories])})" if categories else ""
    return f"Features: {kinds}{which}. Missing values: {missing:,}."


def _doubts(X: Floats, names: list[str], categories: dict[int, Strings]) -> Iterator[str]:
    """Point out what is read as it stands, and may well not be meant so."""
    start = X[:_ROWS_TO_SUSPECT_AN_ID, 0]
    is_whole = len(start) > _ROWS_TO_TELL_A_REPEATED_ID and (start == np.rint(start)).all()
    if is_whole and 0 not in categories and len(np.unique(start)) >= 0.9 * len(start):
        yield f"Feature {names[0]!r} differs in almost every row; if it is an id, give `id=`."
    for j, values in categories.items():
        spellings = Counter(map(str.casefold, values.tolist()))
        if alike := [value for value in values.tolist() if spellings[value.casefold()] > 1]:
            yield f"In {names[j]!r}, letter case tells these categories apart: {listing(alike)}."


def _digests(
    X: Floats, names: list[str], categories: dict[int, Strings], sheet: Sheet, features: set[int]
) -> Array:
    digests = matrix_digests(X, column_keys(len(names), strings(names)), categories)
    for place in set(range(len(sheet.names))) - features:
        column, name = sheet.column(place), sheet.names[place]
        if column.dtype.is_numeric():
            digests[:, 0] += other_cells_digest(name, column)
        elif not (column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object)):
            spellings, codes = factorise(sheet.text(place, "`ignore_column=`"))
            digests[:, 0] += other_cells_digest(name, spellings)[codes]
    return digests


def _text(sheet: Sheet, place: int | None, option: str) -> pl.Series | None:
    if place is None:
        return None
    return tidy(sheet.text(place, option))
