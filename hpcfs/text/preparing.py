"""Fitting a preparation on training rows, and applying it to others. Only text needs fitting."""

from dataclasses import replace

import numpy as np

from hpcfs.core.arrays import Ints
from hpcfs.core.errors import InputError
from hpcfs.data.columns import in_columns_of
from hpcfs.data.dataset import Dataset
from hpcfs.data.preparation import Preparation
from hpcfs.parallel.world import World


def fit_preparation(raw: Dataset, world: World) -> Dataset:
    """Weight term counts by a TF-IDF fitted on these rows. Other data is ready as it is."""
    if not raw.holds_counts:
        return raw
    from hpcfs.text.tfidf import fit_tfidf

    return fit_tfidf(raw, world)


def back_to_counts(dataset: Dataset) -> Dataset:
    """Turn weighted terms back into counts, so that some rows can get an IDF of their own."""
    if dataset.holds_counts or not (vocabulary := dataset.preparation.vocabulary):
        return dataset
    from hpcfs.text.tfidf import counts_behind

    return replace(dataset, X=counts_behind(dataset.X, vocabulary), holds_counts=True)


def prepare_like(raw: Dataset, like: Preparation, needed: Ints | None = None) -> Dataset:
    """Return the rows in the columns and the weights of `like`, with nothing fitted on them."""
    if raw.kind != like.kind:
        raise InputError(f"the data's kind is {raw.kind}, and the training data's was {like.kind}")
    if not raw.holds_counts and _needs_reweighting(raw.preparation, like):
        raw = back_to_counts(raw)
    rows = in_columns_of(raw, like, needed)
    if not (raw.holds_counts and like.vocabulary):
        return rows
    from hpcfs.text.tfidf import apply_tfidf

    return replace(rows, X=apply_tfidf(rows.X, like.vocabulary), holds_counts=False)


def _needs_reweighting(data: Preparation, training: Preparation) -> bool:
    """Tell whether data has another IDF, and refuse data that cannot be given the training's."""
    has, needs = data.vocabulary, training.vocabulary
    if has is None and needs is None:
        return False
    if has and needs and has.weighting == needs.weighting:
        if np.array_equal(has.idf, needs.idf) and np.array_equal(data.names, training.names):
            return False
        if set(data.names[has.idf > 0].tolist()) >= set(training.names[needs.idf > 0].tolist()):
            return True
    raise InputError(
        "the data was not weighted with the training data's vocabulary; give the raw documents, "
        "or prepare them with `like=`"
    )
