"""Reading the table of `--add-columns`, and fitting it to a reduct's rows and columns."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hpcfs.arrays import Ints, strings
from hpcfs.data.dataset import Dataset, Preparation
from hpcfs.errors import InputError
from hpcfs.io.sources import open_source
from hpcfs.options.reading import Reading
from hpcfs.roughset.record import Ledger
from hpcfs.steps.context import Context
from hpcfs.steps.ledger import rows_matching


class NewColumns(NamedTuple):
    table: Dataset
    """This rank's block of those rows that the reduct holds."""
    rows: Ints
    """Where each row of the reduct is, in the blocks of all ranks."""
    own_columns: Ints
    """The table's columns that the reduct does not have yet."""
    columns: Ints
    """Their positions in `preparation`."""
    preparation: Preparation
    """The reduct's, with those columns."""


def load_new_columns(
    path: Path, old: Preparation, used: Ints, ledger: Ledger, context: Context
) -> NewColumns:
    """Read a table with a header. Its label, and columns already `used`, are passed over."""
    if old.kind == "text":
        raise InputError("--add-columns is for tables; for other terms, select and reduce afresh")
    world, table = context.world, _read(path, old, context)
    ids = None if table.ids is None else world.concatenate(table.ids)
    rows = rows_matching(ledger, ids, world.total(len(table.y)), path)
    first = world.offset(len(table.y))
    table = table.take(np.isin(np.arange(first, first + len(table.y)), rows))

    names = table.preparation.names.tolist()
    if not old.named:
        names = _next_positions(old, len(names))
    elif not table.preparation.named:
        raise InputError(f"{path} has no column names; give the new columns a header")
    position = {name: column for column, name in enumerate(old.names.tolist())}
    columns = np.array([position.setdefault(name, len(position)) for name in names])
    own_columns = np.flatnonzero(~np.isin(columns, used))
    if not len(own_columns):
        raise InputError(f"the reduct already has every column of {path}; give new ones")

    columns, theirs = columns[own_columns], table.preparation.categories
    placed = dict(zip(own_columns.tolist(), columns.tolist(), strict=True))
    categories = {j: values for j, values in old.categories.items() if j not in columns}
    categories |= {placed[j]: values for j, values in theirs.items() if j in placed}
    ignored = tuple(name for name in old.reading.ignore_column if name not in names)
    reading = replace(old.reading, ignore_column=ignored)
    preparation = replace(old, names=strings(position), categories=categories, reading=reading)
    return NewColumns(table, rows.argsort().argsort(), own_columns, columns, preparation)


def _read(path: Path, old: Preparation, context: Context) -> Dataset:
    given = Reading.of(context.options)
    given = replace(given, kind="table", header=given.header is not False)
    # Following a table without columns keeps the last column from being taken for a label.
    roles = replace(old.reading, ignore_column=(), categorical=(), sheet=None)
    like = Preparation("table", strings([]), reading=roles)
    table = open_source([path], given, context.world, like)
    if not isinstance(table, Dataset):
        raise InputError(f"{path} holds documents; --add-columns takes a table")
    return table


def _next_positions(old: Preparation, count: int) -> list[str]:
    """Name columns by the positions after all of a source that had no header."""
    reading = old.reading
    taken = [*old.names.tolist(), reading.label, reading.id, reading.group, *reading.ignore_column]
    first = max(int(name) for name in taken if name and name.isdecimal()) + 1
    return [str(position) for position in range(first, first + count)]
