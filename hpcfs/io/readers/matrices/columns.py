"""What a matrix's columns are called, which are left out, and which hold categories."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from hpcfs.core.arrays import Ints, Strings, strings
from hpcfs.core.errors import InputError
from hpcfs.data.options import Kind
from hpcfs.data.preparation import Preparation
from hpcfs.io.readers.matrices.choosing import Source
from hpcfs.io.readers.request import find_all


@dataclass(frozen=True)
class Columns:
    """How the file's columns become a dataset's."""

    preparation: Preparation
    """Its kind, and the categories of `to_encode`, are yet to be found."""
    kind: Kind | None
    kept: Ints | None
    """None for all."""
    to_encode: tuple[int, ...]
    """The kept columns whose numbers are categories."""
    notes: tuple[str, ...]


def plan_columns(source: Source, like: Preparation | None) -> Columns:
    """Follow `kind`, `ignore_column` and `categorical`, or else the training data."""
    own, reading = source.contents.preparation, source.reading
    named = own.named if own else source.names is not None
    names = own.names if own else source.names
    if names is None:
        names = strings(np.arange(source.matrix.shape[1]))
    ignored = _find(source, "ignore_column", names)
    categorical = _find(source, "categorical", names)
    if like and not own and like.named == named:
        if not ignored and len(names) != len(like.names):
            ignored = np.flatnonzero(np.isin(names, strings(like.reading.ignore_column))).tolist()
        categorical += np.flatnonzero(np.isin(names, strings(like.reading.categorical))).tolist()
    categorical = sorted(set(categorical) - set(ignored) - set(own.categories if own else ()))

    kind = reading.kind or (own.kind if own else like.kind if like else None)
    if own and own.vocabulary and (ignored or kind != "text" or categorical):
        raise InputError(
            f"{source.contents.path} holds weighted terms, so `kind=`, `categorical=` and "
            "`ignore_column=` do not apply; leave terms out with `exclude=`"
        )
    if categorical or (own and own.categories):
        if kind == "text":
            raise InputError("categorical columns are for tables, and the data's kind is text")
        kind = "table"

    done = own.reading if own else replace(reading, ignore_column=(), categorical=())
    resolved = replace(
        done,
        ignore_column=(*done.ignore_column, *names[ignored].tolist()),
        categorical=(*done.categorical, *names[categorical].tolist()),
    )
    preparation = replace(
        own or Preparation("table", names, named, first_index=source.contents.first_index),
        reading=resolved,
    )
    notes = tuple(
        f"{what}: {', '.join(names[columns].tolist())}."
        for what, columns in (("Columns left out", ignored), ("Categorical columns", categorical))
        if columns
    )
    columns = Columns(preparation, kind, None, tuple(categorical), notes)
    columns = _without(columns, ignored) if ignored else columns
    if source.names is not None:
        _refuse_repeats(columns.preparation.names, source)
    return columns


def _find(source: Source, option: str, names: Strings) -> list[int]:
    """Return the columns that an option gives by name or by position."""
    wanted = getattr(source.reading, option)
    found = find_all(wanted, names.tolist(), option, source.contents.path) if wanted else []
    return sorted(set(found))


def _without(columns: Columns, ignored: list[int]) -> Columns:
    whole = columns.preparation
    kept = np.delete(np.arange(len(whole.names)), ignored)
    if not len(kept):
        raise InputError("`ignore_column=` leaves no column")

    def moved(column: int) -> int:
        return int(np.searchsorted(kept, column))

    categories = {moved(j): values for j, values in whole.categories.items() if j not in ignored}
    return replace(
        columns,
        preparation=replace(whole, names=whole.names[kept], categories=categories),
        kept=kept,
        to_encode=tuple(map(moved, columns.to_encode)),
    )


def _refuse_repeats(names: Strings, source: Source) -> None:
    listed = names.tolist()
    if len(set(listed)) < len(listed):
        repeated = Counter(listed).most_common(1)[0][0]
        raise InputError(
            f"{source.contents.path} has two columns named {repeated!r}; "
            "give each its own name, as AnnData's var_names_make_unique() does"
        )
