"""What a matrix's columns are called, which are left out, and which hold categories."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hpcfs.core.arrays import Ints, strings
from hpcfs.core.errors import InputError
from hpcfs.data.names import listing
from hpcfs.data.options import Kind
from hpcfs.data.preparation import Preparation
from hpcfs.io.readers.matrices.choosing import Source
from hpcfs.io.readers.request import Request, find_all


class Columns(NamedTuple):
    """How the file's columns become a dataset's."""

    preparation: Preparation
    """Its kind, and the categories of `to_encode`, are yet to be found."""
    kind: Kind | None
    kept: Ints | None
    """None for all."""
    to_encode: list[int]
    """The kept columns whose numbers are categories."""
    missing: tuple[str, ...]
    notes: tuple[str, ...]


def plan_columns(source: Source, request: Request) -> Columns:
    """Follow `kind`, `ignore_column` and `categorical`, or else the training data."""
    own, reading, like = source.contents.preparation, source.reading, request.like
    whole, stored = own or _preparation(source, like), source.contents.kept
    names = whole.names
    listed = names.tolist() if reading.ignore_column or reading.categorical else []
    ignored = find_all(reading, "ignore_column", listed, source.contents.path)
    encoded = find_all(reading, "categorical", listed, source.contents.path)
    if like and not own and like.named == whole.named:
        if not ignored and len(names) != len(like.names):
            ignored = np.flatnonzero(np.isin(names, strings(like.reading.ignore_column))).tolist()
        encoded += np.flatnonzero(np.isin(names, strings(like.reading.categorical))).tolist()
    encoded = sorted(set(encoded) - set(ignored) - set(whole.categories))

    kind = reading.kind or (own.kind if own else like.kind if like else None)
    if whole.vocabulary and (ignored or kind != "text" or encoded):
        raise InputError(
            f"{source.contents.path} holds weighted terms, so `kind=`, `categorical=` and "
            "`ignore_column=` do not apply; leave terms out with `exclude=`"
        )
    missing = reading.missing if own else request.option("missing")
    if encoded or whole.categories or missing:
        if kind == "text":
            raise InputError("categories and missing values are for tables; give `kind=table`")
        kind = "table"
    if not len(kept := np.delete(np.arange(len(names)), ignored)):
        raise InputError("`ignore_column=` leaves no column")

    def moved(column: int) -> int:
        return int(np.searchsorted(kept, column))

    done = own.reading if own else replace(reading, ignore_column=(), categorical=())
    done = replace(done, normalize=stored.reading.normalize if stored else None)
    left_out, coded = names[ignored].tolist(), names[encoded].tolist()
    done = replace(done, ignore_column=(*done.ignore_column, *left_out))
    done = replace(done, categorical=(*done.categorical, *coded))
    categories = {moved(j): values for j, values in whole.categories.items() if j not in ignored}
    preparation = replace(whole, names=names[kept], categories=categories, reading=done)
    said = {"Columns left out": left_out, "Categorical columns": coded}
    notes = tuple(f"{what}: {listing(which)}." for what, which in said.items() if which)
    to_encode = [*map(moved, encoded)]
    return Columns(preparation, kind, kept if ignored else None, to_encode, missing, notes)


def _preparation(source: Source, like: Preparation | None) -> Preparation:
    """Describe a file from another program. Nameless columns go by the file's own indices."""
    contents, first = source.contents, source.contents.first_index or 0
    if like and not like.named and like.reading.header is None:  # as training numbered them
        first = min(map(int, [like.names[0], *like.reading.ignore_column]))
    named, kept = source.names is not None, contents.kept
    own = {kept.names[j]: values for j, values in kept.categories.items()} if kept else {}
    width = source.matrix.shape[1]
    names = strings(first + np.arange(width)) if source.names is None else source.names
    categories = {j: own[name] for j, name in enumerate(names if own else ()) if name in own}
    return Preparation("table", names, named, categories, first_index=contents.first_index)
