"""The one path from a source to rows in memory. Every function is collective.

`options` is anything that holds options for reading, weighting and splitting.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hpcfs.core.arrays import Ints, strings
from hpcfs.core.errors import InputError
from hpcfs.core.options import Options
from hpcfs.core.progress import progress
from hpcfs.core.timing import timed
from hpcfs.data.dataset import Dataset
from hpcfs.data.options import Loading, Reading, Splitting, Weighting
from hpcfs.data.preparation import Preparation, Vocabulary
from hpcfs.data.provenance import Provenance
from hpcfs.evaluation.splits import held_in, rows_held_out
from hpcfs.io.paths import expand
from hpcfs.io.readers import open_source
from hpcfs.io.readers.matrices import is_matrix, matrix_batches
from hpcfs.io.readers.stop_words import read_stop_words
from hpcfs.io.store.header import read_header
from hpcfs.models.model import Model
from hpcfs.parallel import memory
from hpcfs.parallel.memory import Need
from hpcfs.parallel.world import World
from hpcfs.text.documents import BlockKey, Documents, DocumentStream
from hpcfs.text.preparing import back_to_counts, fit_preparation, prepare_like

_ROUNDS_TO_SETTLE = 4
"""Rounds of documents, after which the readers' buffers have their full size."""


def load_all(paths: Sequence[Path], options: Options, world: World) -> Dataset:
    """Read all rows with nothing fitted: documents stay term counts, for `fit_preparation`."""
    weighting, reading = Weighting.of(options), Reading.of(options)
    if weighting.tfidf:
        reading = replace(reading, kind=reading.kind or "text")
    source = open_source(paths, reading, world)
    if isinstance(source, DocumentStream):
        vocabulary = _empty_vocabulary(replace(weighting, tfidf=False), world)
        all_terms = Preparation("text", strings([]), vocabulary=vocabulary, reading=source.reading)
        return _count_whole(source, all_terms, world)
    if weighting.tfidf:
        return _as_counts(source, _empty_vocabulary(weighting, world), world)
    weighting.refuse_any("applies to raw documents, or to a matrix of counts with `tfidf=`")
    return source


def load_held_in(
    paths: Sequence[Path], options: Loading, world: World, earlier: Provenance = ()
) -> Dataset:
    """Read the rows that are not held out, with nothing fitted on the others.

    `earlier` is what the caller builds on, which must not have seen the held-out rows either.
    """
    raw = load_all(paths, options, world)
    raw.refuse_measurement(world)
    with timed("compute"):
        return back_to_counts(held_in(raw, options, earlier, world)) if options.holdout else raw


def load_training(
    paths: Sequence[Path], options: Loading, world: World, earlier: Provenance = ()
) -> Dataset:
    """Do as `load_held_in`, fit TF-IDF, and keep the rows that have labels."""
    dataset = load_held_in(paths, options, world, earlier)
    with timed("compute"):
        dataset = fit_preparation(dataset, world)
    if world.total(int((~dataset.target.labelled).sum())):
        dataset = dataset.numbered(world)
    return dataset.for_learning(world)


def load_like(
    paths: Sequence[Path],
    like: Preparation,
    options: Options,
    world: World,
    needed: Ints | None = None,
) -> Dataset:
    """Read all rows into the columns of `like`. They keep their own classes."""
    source = open_source(paths, Reading.of(options), world, like)
    if isinstance(source, DocumentStream):
        source = _count_whole(source, _for_documents(like), world)
    return _conform(source, like, needed, world)


def batches_for(
    model: Model, paths: Sequence[Path], options: Options, world: World
) -> Iterator[tuple[BlockKey, Dataset]]:
    """Yield rows in a model's columns: the held-out ones, or else all, in bounded batches.

    The ranks get their batches in lockstep.
    """
    like, needed = model.preparation, model.view.columns
    reading, splitting = Reading.of(options), Splitting.of(options)
    if splitting.holdout:
        whole = load_like(paths, like, reading, world, needed).numbered(world)
        yield (world.rank,), whole.take(rows_held_out(whole, splitting, model.provenance, world))
    elif world.on_root(lambda: all(map(is_matrix, expand(paths)))):
        for place, batch in matrix_batches(expand(paths), reading, world, like):
            yield place, _conform(batch, like, needed, world)
    elif isinstance(source := open_source(paths, reading, world, like), DocumentStream):
        from hpcfs.text.corpus import CorpusCounter

        corpus = CorpusCounter(_for_documents(like), world)
        for place, documents in source.blocks:
            batch = corpus.count_batch(documents).with_notes(*source.notes)
            yield place, _conform(batch, like, needed, world)
    else:
        yield (world.rank,), _conform(source, like, needed, world)


def are_dataset_files(paths: Sequence[Path], world: World) -> bool:
    """Tell data that has been prepared from a source."""

    def ask() -> bool:
        with suppress(InputError):
            return all(read_header(path, "dataset") for path in expand(paths))
        return False

    return world.on_root(ask)


def _empty_vocabulary(weighting: Weighting, world: World) -> Vocabulary:
    stop_words = world.on_root(lambda: read_stop_words(weighting.stop_words))
    return Vocabulary(weighting, stop_words, np.empty(0), np.empty(0, np.int64), np.empty(0))


def _count_whole(source: DocumentStream, preparation: Preparation, world: World) -> Dataset:
    from hpcfs.text.corpus import CorpusCounter

    def blocks() -> Iterator[tuple[BlockKey, Documents]]:
        stream = while_they_fit(source.blocks, world)
        with progress("documents read") as advance:
            while True:
                with timed("read"):
                    if (block := next(stream, None)) is None:
                        return
                    advance(world.total(len(block[1].labels)))
                yield block

    with timed("compute"):
        return CorpusCounter(preparation, world).count_all(blocks()).with_notes(*source.notes)


def while_they_fit(rounds: Iterable[Any], world: World) -> Iterator[Any]:
    """Pass on rounds of documents, until their counts could no longer be joined in one matrix."""
    buffers = 0
    for number, documents in enumerate(rounds, 1):
        if number == _ROUNDS_TO_SETTLE:
            buffers = memory.held()
        elif number % _ROUNDS_TO_SETTLE == 0:
            memory.check_fits("the text read so far", Need((memory.held() - buffers) / 2), world)
        yield documents


def _as_counts(matrix: Dataset, vocabulary: Vocabulary, world: World) -> Dataset:
    if matrix.preparation.vocabulary:
        raise InputError("`tfidf=`: this dataset is weighted already")
    if matrix.kind != "text":
        raise InputError("`tfidf=` is for term counts, and cannot go with `kind=table`")
    if matrix.has_negatives(world):
        raise InputError("`tfidf=` is for term counts, and this matrix has negative values")
    preparation = replace(matrix.preparation, vocabulary=vocabulary)
    return replace(matrix, preparation=preparation, holds_counts=True)


def _for_documents(like: Preparation) -> Preparation:
    if not like.of_documents:
        raise InputError("the data holds documents, and the training data was a table or a matrix")
    return like


def _conform(raw: Dataset, like: Preparation, needed: Ints | None, world: World) -> Dataset:
    if like.vocabulary and like.vocabulary.weighting.tfidf and not raw.preparation.vocabulary:
        raw = _as_counts(raw, like.vocabulary, world)
    with timed("compute"):
        return prepare_like(raw, like, needed)
