"""From a sheet to a matrix of features, and from rank 0 to each rank's block of it."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from hpcfs.arrays import Floats, Strings, strings
from hpcfs.data.dataset import Dataset, Preparation
from hpcfs.data.labels import encode_labels
from hpcfs.data.matrices import LARGEST_VALUE, canonical
from hpcfs.errors import InputError
from hpcfs.io.sources import numbers
from hpcfs.io.sources.columns import TextColumn
from hpcfs.io.sources.request import Request, listing
from hpcfs.io.sources.roles import Roles
from hpcfs.io.sources.sheets import Sheet, frame_of
from hpcfs.options.reading import Kind
from hpcfs.parallel.world import World

MOST_CATEGORIES = 1000
"""Each category becomes a dense column, so more than this must be asked for."""

_ROWS_TO_TELL_AN_ID = 5
_ROWS_TO_TELL_A_REPEATED_ID = 50


@dataclass(frozen=True)
class Table:
    """Rows whose labels are still text."""

    X: Floats
    labels: pl.Series
    ids: pl.Series | None
    groups: pl.Series | None
    preparation: Preparation
    notes: tuple[str, ...]

    def rows(self, block: slice) -> "Table":
        ids, groups = (None if a is None else a[block] for a in (self.ids, self.groups))
        return replace(self, X=self.X[block], labels=self.labels[block], ids=ids, groups=groups)


def table_of(sheet: Sheet, roles: Roles, request: Request) -> Table:
    """Read each feature as numbers or categories, and leave out those that cannot be features."""
    columns, left_out = _features(sheet, roles, request)
    if not columns:
        raise InputError(
            f"{sheet.source} has no column that can be a feature among {listing(sheet.names)}; "
            "name a column of documents with --text, or the separator with --separator"
        )
    names = [roles.features[place] for place in columns]
    values = list(columns.values())
    categories: dict[int, Strings] = {}
    for j, column in enumerate(values):
        if column.dtype == pl.String:
            distinct = column.drop_nulls().unique().sort()
            categories[j] = strings(distinct.to_list())
            values[j] = column.cast(pl.Enum(distinct)).to_physical().cast(pl.Float64)
    X = frame_of(values).to_numpy(order="c", writable=True)
    missing = _count_missing(X, list(columns), sheet)
    if request.kind == "text" and (categories or missing):
        cause = f"{names[min(categories)]!r} is not numeric" if categories else "cells are missing"
        raise InputError(f"--kind text needs a number in every cell, and in {sheet.source} {cause}")

    notes = [*roles.notes, _describe(names, categories, missing)]
    id_column, reading = roles.id, roles.reading
    for reason, places in left_out.items():
        if places:
            notes.append(f"Left out {reason}: {listing([sheet.names[p] for p in places])}.")
            reading = replace(
                reading, ignore_column=(*reading.ignore_column, *(sheet.names[p] for p in places))
            )
    labels = _text(sheet, roles.label, "--label")
    return Table(
        X,
        pl.repeat("", len(X), eager=True) if labels is None else labels.replace("?", ""),
        _text(sheet, id_column, "--id"),
        _text(sheet, roles.group, "--group"),
        Preparation("table", strings(names), sheet.named, categories, reading=reading),
        tuple(notes),
    )


def scatter(table: Table | None, kind: Kind | None, world: World) -> Dataset:
    """Give each rank its block of rank 0's table. Collective."""
    blocks = world.gather(world.block(world.broadcast(len(table.X) if table else 0)))
    parcels = [table.rows(block) for block in blocks] if table else [None] * world.size
    mine = world.alltoall(parcels)[0]
    assert mine
    distinct = mine.labels.unique()
    classes, numbers = encode_labels(strings(distinct.to_list()), world)
    y = numbers[mine.labels.cast(pl.Enum(distinct)).to_physical().to_numpy()]
    ids, groups = (None if a is None else strings(a.to_list()) for a in (mine.ids, mine.groups))
    X, kind = canonical(mine.X, kind, world) if kind == "text" else (mine.X, "table")
    preparation = replace(mine.preparation, kind=kind)
    return Dataset(X, y, classes, ids, preparation, groups, notes=mine.notes)


def _features(
    sheet: Sheet, roles: Roles, request: Request
) -> tuple[dict[int, pl.Series], dict[str, list[int]]]:
    """Return the features as Float64 or String, and the columns left out for each reason."""
    like = request.like
    trained = {n: j in like.categories for j, n in enumerate(like.names.tolist())} if like else {}
    columns: dict[int, pl.Series] = {}
    spelt_numbers: dict[int, TextColumn] = {}
    for place, name in roles.features.items():
        column, text = sheet.column(place), TextColumn(sheet, place)
        is_declared = place in roles.categorical or place in sheet.nominal
        is_categorical = trained.get(name, is_declared or None)
        if not is_categorical and column.dtype.is_numeric():
            columns[place] = column if column.dtype == pl.Float64 else column.cast(pl.Float64)
        elif is_categorical or (is_categorical is None and not text.is_numeric()):
            columns[place] = text.as_categories()
        else:
            columns[place], spelt_numbers[place] = column, text
    marks = [mark for text in spelt_numbers.values() for mark in text.marks]
    usual = numbers.sole(marks) if marks else request.inherited.decimal
    for place, text in spelt_numbers.items():
        name = roles.features[place]
        remedy = "correct the cell" + (
            "" if name in trained else f", or give --categorical {name!r}"
        )
        columns[place] = text.as_numbers(request.given.decimal, usual, remedy)

    judged = [p for p in columns if roles.features[p] not in trained and p not in roles.categorical]
    empty = [place for place in judged if columns[place].null_count() == sheet.frame.height]
    words = [p for p in judged if columns[p].dtype == pl.String and p not in empty]
    names = [place for place in words if _names_rows(columns[place], place, sheet)]
    for place in (*empty, *names):
        del columns[place]
    return columns, {"for being empty": empty, "for differing in almost every row": names}


def _names_rows(column: pl.Series, place: int, sheet: Sheet) -> bool:
    """Tell whether a column of words is a kind of id, which would be a reduct by itself."""
    present = column.drop_nulls()
    rows, distinct = len(present), present.n_unique()
    if distinct == rows >= _ROWS_TO_TELL_AN_ID:
        return True
    if rows > _ROWS_TO_TELL_A_REPEATED_ID and distinct >= 0.9 * rows:
        return True
    if distinct > MOST_CATEGORIES:
        raise InputError(
            f"{sheet.source}: column {sheet.names[place]!r} has {distinct:,} different values; "
            "name it with --ignore-column, with --text, or with --categorical to keep it"
        )
    return False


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


def _text(sheet: Sheet, place: int | None, option: str) -> pl.Series | None:
    if place is None:
        return None
    return sheet.text(place, option).str.replace_all("\0", "", literal=True)
