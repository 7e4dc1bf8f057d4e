"""Bringing rows into the columns of another dataset, or into fewer of their own."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import Floats, Ints, Strings, numbers_as_text
from hpcfs.core.errors import InputError, suggestion
from hpcfs.data.dataset import Dataset
from hpcfs.data.matrices import made_dense, move_columns
from hpcfs.data.preparation import Preparation
from hpcfs.data.provenance import Provenance, merged
from hpcfs.data.targets import Classes
from hpcfs.parallel.world import World

_ABSENT = -1


def in_columns_of(raw: Dataset, like: Preparation, needed: Ints | None = None) -> Dataset:
    """Match the columns by name, or else by position.

    A table may lack the columns that are not `needed`, whose cells are then missing, or zero.
    Categories that `like` has not seen are appended to its own.
    """
    X, source = raw.X, _source_columns(raw, like, needed)
    like = replace(like, provenance=merged(like.provenance, raw.preparation.provenance))
    if like.kind == "table" and not (like.sparse and isinstance(X, csr_array)):
        X, categories = _arrange_table(raw, like, source)
        X, like = csr_array(X) if like.sparse else X, replace(like, categories=categories)
    elif not np.array_equal(source, np.arange(raw.n_features)):
        places = np.full(raw.n_features, _ABSENT)
        places[source[source != _ABSENT]] = np.flatnonzero(source != _ABSENT)
        X = move_columns(X, places, len(like.names))
    return replace(raw, X=X, preparation=like)


def _source_columns(raw: Dataset, like: Preparation, needed: Ints | None) -> Ints:
    """Return where each column of `like` is in `raw`."""
    names, width = raw.preparation.names, len(like.names)
    if raw.preparation.named and like.named and not np.array_equal(names, like.names):
        position = {name: column for column, name in enumerate(names.tolist())}
        source = np.array([position.get(name, _ABSENT) for name in like.names.tolist()])
        required = np.arange(width) if needed is None or like.kind == "text" else needed
        if like.vocabulary:
            required = np.flatnonzero(like.vocabulary.idf)
        lacking = np.unique(required[source[required] == _ABSENT])
        if len(lacking):
            name = like.names[lacking[0]]
            more = f" and {len(lacking) - 1:,} more" if len(lacking) > 1 else ""
            hint = suggestion(name, sorted(position.keys() - set(like.names.tolist()))[:10_000])
            raise InputError(f"the data lacks the training data's column {name!r}{more}{hint}")
        return source
    if len(names) != width:
        raise InputError(
            f"the data has {len(names):,} feature columns and the training data had {width:,}, "
            "with no names to match them by"
        )
    return np.arange(width)


def _arrange_table(
    raw: Dataset, like: Preparation, source: Ints
) -> tuple[Floats, dict[int, Strings]]:
    X = np.take(made_dense(raw.X, "the training data was"), source, axis=1)
    X[:, source == _ABSENT] = np.nan
    categories = dict(like.categories)
    for column, origin in enumerate(source.tolist()):
        own = raw.preparation.categories.get(origin)
        if origin == _ABSENT or (own is None and column not in categories):
            continue
        if own is None or column not in categories:
            was = "numeric" if own is not None else "categorical"
            raise InputError(
                f"column {like.names[column]!r} was {was} in the training data and is not here; "
                "give the source file itself, or prepare it with `like=`"
            )
        present = ~np.isnan(X[:, column])
        coded = Classes(X[present, column].astype(np.intp), own).renumbered_as(categories[column])
        X[present, column], categories[column] = coded.y, coded.names
    return X, categories


def cut_down(dataset: Dataset, columns: Ints, chosen_by: Provenance) -> Dataset:
    """Keep some columns, in the order given, with their names and their values as they are."""
    X, preparation = dataset.X, preparation_cut_down(dataset.preparation, columns)
    preparation = replace(preparation, provenance=merged(preparation.provenance, chosen_by))
    places = np.full(dataset.n_features, _ABSENT)
    places[columns] = np.arange(len(columns))
    X = move_columns(X, places, len(columns)) if isinstance(X, csr_array) else X.take(columns, 1)
    return replace(dataset, X=X, preparation=preparation)


def preparation_cut_down(whole: Preparation, columns: Ints) -> Preparation:
    """Describe some of the columns, in the order given."""
    own, kept = whole.categories, enumerate(columns.tolist())
    return replace(
        whole,
        names=whole.names[columns],
        named=True,  # A nameless column is now called by the position that it had.
        categories={place: own[column] for place, column in kept if column in own},
        vocabulary=whole.vocabulary and whole.vocabulary.cut_down(whole.names, columns),
    )


def as_categories(table: Dataset, columns: Sequence[int], world: World) -> Dataset:
    """Take the numbers in some columns for categories, in ascending order. Collective."""
    if not columns:
        return table
    with world.together():
        X = made_dense(table.X, "`categorical=` needs")
    X, categories = X.copy() if X is table.X else X, dict(table.preparation.categories)
    for column in columns:
        present = ~np.isnan(X[:, column])
        values = np.unique(world.concatenate(np.unique(X[present, column])))
        X[present, column] = np.searchsorted(values, X[present, column])
        categories[column] = numbers_as_text(values)
    return replace(
        table, X=X, preparation=replace(table.preparation, categories=categories, sparse=False)
    )
