"""Fitting a preparation on training rows, and bringing other rows into its columns."""

from dataclasses import replace

import numpy as np

from hpcfs.arrays import Floats, Ints, Strings
from hpcfs.data.dataset import Dataset, Preparation
from hpcfs.data.labels import renumber
from hpcfs.data.matrices import move_columns
from hpcfs.data.provenance import merged
from hpcfs.errors import InputError, suggestion
from hpcfs.parallel.world import World

_ABSENT = -1


def fit_preparation(raw: Dataset, world: World) -> Dataset:
    """Weight term counts by a TF-IDF fitted on these rows. Other data is ready as it is."""
    if not raw.counts:
        return raw
    from hpcfs.data.tfidf import fit_tfidf

    return fit_tfidf(raw, world)


def unfitted(dataset: Dataset) -> Dataset:
    """Turn weighted terms back into counts, so that some rows can get an IDF of their own."""
    if dataset.counts or not (vocabulary := dataset.preparation.vocabulary):
        return dataset
    from hpcfs.data.tfidf import counts_behind

    return replace(dataset, X=counts_behind(dataset.X, vocabulary), counts=True)


def prepare_like(raw: Dataset, like: Preparation, needed: Ints | None = None) -> Dataset:
    """Return the rows in the columns of `like`, with nothing fitted on them.

    A table may lack the columns that are not `needed`, whose cells are then missing.
    Categories that `like` has not seen are appended to its own.
    """
    if raw.kind != like.kind:
        raise InputError(f"the data's kind is {raw.kind}, and the training data's was {like.kind}")
    if not raw.counts and not _is_weighted_alike(raw.preparation, like):
        raw = unfitted(raw)
    like = replace(like, provenance=merged(like.provenance, raw.preparation.provenance))
    source = _source_columns(raw, like, needed)
    if like.kind == "table":
        X, categories = _arrange_table(raw, like, source)
        return replace(raw, X=X, preparation=replace(like, categories=categories))

    X = raw.X
    if not np.array_equal(source, np.arange(raw.n_features)):
        target = np.full(raw.n_features, _ABSENT)
        target[source[source != _ABSENT]] = np.flatnonzero(source != _ABSENT)
        X = move_columns(X, target, len(like.names))
    if raw.counts and like.vocabulary:
        from hpcfs.data.tfidf import apply_tfidf

        X = apply_tfidf(X, like.vocabulary)
    return replace(raw, X=X, preparation=like, counts=False)


def _is_weighted_alike(own: Preparation, like: Preparation) -> bool:
    """Tell whether rows have the weights of `like`, and refuse those that cannot be given them."""
    ours, theirs = own.vocabulary, like.vocabulary
    if ours is None and theirs is None:
        return True
    if ours and theirs and ours.weighting == theirs.weighting:
        if np.array_equal(ours.idf, theirs.idf) and np.array_equal(own.names, like.names):
            return True
        if set(own.names[ours.idf > 0].tolist()).issuperset(like.names[theirs.idf > 0].tolist()):
            return False
    raise InputError(
        "the data was not weighted with the training data's vocabulary; give the raw documents, "
        "or prepare them with --like"
    )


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
    X = np.take(raw.X, source, axis=1)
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
                "give the source file itself, or prepare it with --like"
            )
        present = ~np.isnan(X[:, column])
        codes = X[present, column].astype(np.intp)
        categories[column], X[present, column] = renumber(codes, own, categories[column])
    return X, categories
