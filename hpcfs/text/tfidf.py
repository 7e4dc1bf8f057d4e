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
_WEIGHT_BITS = 44
"""What the sum of all rows' weights is rounded to. A float's other bits are left for the counts."""
_MOST_REPEATS = 2.0**31


def fit_tfidf(counts: Dataset, world: World) -> Dataset:
    """Choose the terms and their IDF from the labelled rows, and weight all rows by them.

    A row with a weight of n counts as n rows.
    """
    previous = counts.preparation.vocabulary
    assert previous is not None
    weighting, X = previous.weighting, counts.X
    assert isinstance(X, csr_array)
    idf_rows = counts.target.labelled
    idf_rows = idf_rows if world.total(int(idf_rows.sum())) else ~idf_rows
    row_weights = _summable(counts.target.weights, idf_rows, world)
    tallies, most = _tally(Csr.of(X), row_weights, X.shape[1])
    documents, mass, total = world.reduce(tallies).T
    documents = documents.astype(np.int64)

    n_rows, whole = world.total(int(idf_rows.sum())), world.reduce(row_weights.sum(keepdims=True))
    if n_rows and not whole:
        raise InputError("every labelled row has a weight of zero")
    idf = np.log(np.divide(whole, mass, out=np.ones(len(mass)), where=mass > 0))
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
    vocabulary = replace(
        previous,
        idf=idf[columns],
        document_frequency=documents[columns],
        term_frequency=total[columns],
    )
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


def _summable(weights: Floats | None, rows: Mask, world: World) -> Floats:
    """Return some rows' weights, and zero for the others, rounded so that their sums are exact."""
    if weights is None:
        return rows.astype(np.float64)
    weights = np.where(rows, weights, 0.0)
    bound = max(world.allgather(weights.max(initial=0.0))) * world.total(int(rows.sum()))
    unit = np.ldexp(1.0, np.frexp(bound)[1] - _WEIGHT_BITS)
    return np.ceil(weights / unit) * unit


@kernel
def _tally(counts: Csr, row_weights: Floats, n_terms: int) -> tuple[Floats, Floats]:
    """Return each term's documents, their weight and its total count; and its largest count.

    A row is as many documents as its weight, rounded up, so that `min_df` suits small weights too.
    """
    tallies, most = np.zeros((n_terms, 3)), np.zeros(n_terms)
    for row, weight in enumerate(row_weights):
        if weight > 0:
            repeats = min(np.ceil(weight), _MOST_REPEATS)
            for at in range(counts.indptr[row], counts.indptr[row + 1]):
                term, count = counts.indices[at], counts.data[at]
                tallies[term, 0] += repeats
                tallies[term, 1] += weight
                tallies[term, 2] += weight * count
                most[term] = max(most[term], count)
    return tallies, most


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
