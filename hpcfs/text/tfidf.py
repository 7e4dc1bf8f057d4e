"""TF-IDF: weight = tf · log(N / df), and then each document scaled to unit length."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import Floats, Ints, Mask
from hpcfs.core.csr import Csr
from hpcfs.core.errors import InputError
from hpcfs.core.jit import kernel
from hpcfs.data.dataset import Dataset
from hpcfs.data.vocabulary import Vocabulary
from hpcfs.parallel.world import World

_LARGEST_LOG_TF = 40
"""1 + log(count) for a count beyond any document's."""


def fit_tfidf(counts: Dataset, world: World) -> Dataset:
    """Choose the terms and their IDF from the labelled rows, and weight all rows by them."""
    previous = counts.preparation.vocabulary
    assert previous is not None
    weighting, X = previous.weighting, counts.X
    assert isinstance(X, csr_array)
    idf_rows = counts.target.labelled
    idf_rows = idf_rows if world.total(int(idf_rows.sum())) else ~idf_rows
    documents, total, most = _tally(Csr.of(X), idf_rows, X.shape[1])
    documents, total = world.reduce(documents), world.reduce(total)

    n_rows = world.total(int(idf_rows.sum()))
    idf = np.log(max(n_rows, 1) / np.maximum(documents, 1))
    kept = documents >= weighting.min_df
    if weighting.min_weight:
        most = world.reduce(most, "max")
        largest_tf = 1 + np.log(np.maximum(most, 1)) if weighting.tf == "log" else most
        kept &= largest_tf * idf >= weighting.min_weight
    if weighting.max_features:
        kept[np.argsort(-documents * kept, kind="stable")[weighting.max_features :]] = False
    if not kept.any():
        raise InputError(
            f"no term is left in {n_rows:,} documents; lower `min_df=` ({weighting.min_df}) or "
            "`min_weight=`, or check `text=` and `token_pattern=`"
        )

    # The columns of a matrix or a dataset file keep their places, so a dropped term stays as zeros.
    from_count_matrix, was_fitted = weighting.tfidf, len(previous.idf) > 0
    columns = np.arange(len(kept)) if from_count_matrix or was_fitted else np.flatnonzero(kept)
    idf *= kept
    by_term = idf[columns], documents[columns], total[columns]
    vocabulary = Vocabulary(weighting, previous.stop_words, *by_term)
    names = counts.preparation.names[columns]
    preparation = replace(counts.preparation, names=names, vocabulary=vocabulary)
    weights = _weighted(X, idf, columns, weighting.tf == "log")
    return replace(counts, X=weights, preparation=preparation, holds_counts=False)


def apply_tfidf(X: csr_array, vocabulary: Vocabulary) -> csr_array:
    """Weight counts that are in the columns of `vocabulary`."""
    return _weighted(X, vocabulary.idf, np.arange(X.shape[1]), vocabulary.weighting.tf == "log")


def counts_behind(X: csr_array, vocabulary: Vocabulary) -> csr_array:
    """Return counts that `apply_tfidf` would turn into these weights.

    Scaling a document to unit length lost one factor, which any new weighting would cancel too.
    So its least count is taken to be 1, as it nearly always is.
    """
    sizes = np.diff(X.indptr)
    starts, sizes = X.indptr[:-1][sizes > 0], sizes[sizes > 0]
    tf = np.abs(X.data) / np.where(vocabulary.idf > 0, vocabulary.idf, 1)[X.indices]
    low, high = np.minimum.reduceat(tf, starts), np.maximum.reduceat(tf, starts)
    # Only counts that are fractions can differ by more, and below 1 a count is its own tf.
    tf /= np.repeat(np.where(high < _LARGEST_LOG_TF * low, low, high), sizes)
    if vocabulary.weighting.tf == "log":
        tf[tf > 1] = np.exp(tf[tf > 1] - 1)
    whole = np.rint(tf)
    np.copyto(tf, whole, where=np.abs(tf - whole) < 1e-9 * tf)
    return csr_array((tf, X.indices, X.indptr), shape=X.shape)


def _weighted(X: csr_array, idf: Floats, columns: Ints, log_tf: bool) -> csr_array:
    counts, new_column = Csr.of(X), np.zeros(X.shape[1], np.int32)
    new_column[columns] = np.arange(len(columns))
    weights = Csr(np.zeros_like(counts.indptr), np.empty_like(counts.indices), np.empty(X.nnz))
    _weigh(counts, idf, new_column, log_tf, weights)
    return weights.matrix(len(columns))


@kernel
def _tally(counts: Csr, rows: Mask, n_terms: int) -> tuple[Ints, Floats, Floats]:
    """Return each term's number of documents, total count and largest count in some rows."""
    documents, total, most = np.zeros(n_terms, np.int64), np.zeros(n_terms), np.zeros(n_terms)
    for row in range(len(rows)):
        if rows[row]:
            for at in range(counts.indptr[row], counts.indptr[row + 1]):
                term = counts.indices[at]
                documents[term] += 1
                total[term] += counts.data[at]
                most[term] = max(most[term], counts.data[at])
    return documents, total, most


@kernel
def _weigh(counts: Csr, idf: Floats, new_column: Ints, log_tf: bool, weights: Csr) -> None:
    """Fill `weights` with unit rows of TF-IDF, leaving out terms of IDF zero."""
    filled = 0
    for row in range(len(counts.indptr) - 1):
        square = 0.0
        for at in range(counts.indptr[row], counts.indptr[row + 1]):
            term, count = counts.indices[at], counts.data[at]
            if idf[term] > 0:
                weight = (1 + np.log(count) if log_tf and count > 1 else count) * idf[term]
                weights.indices[filled], weights.data[filled] = new_column[term], weight
                square += weight * weight
                filled += 1
        length = np.sqrt(square)
        for at in range(weights.indptr[row], filled):
            weights.data[at] /= length
        weights.indptr[row + 1] = filled
