"""The one path from DATA on the command line to rows in memory."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path

import numpy as np

from hpcfs.arrays import Ints, Mask, strings
from hpcfs.data.dataset import UNLABELLED, Dataset, Preparation, Vocabulary
from hpcfs.data.documents import Documents, Place
from hpcfs.data.folds import held_out
from hpcfs.data.labels import for_learning, refuse_measurement
from hpcfs.data.preparing import fit_preparation, prepare_like, unfitted
from hpcfs.data.provenance import Provenance, merged, unrecorded
from hpcfs.errors import InputError
from hpcfs.io.header import read_header
from hpcfs.io.paths import expand
from hpcfs.io.sources import open_source
from hpcfs.io.sources.matrices import is_matrix, matrix_batches
from hpcfs.io.sources.stream import DocumentStream
from hpcfs.io.stop_words import read_stop_words
from hpcfs.options.base import flag
from hpcfs.options.commands import Learning
from hpcfs.options.reading import Reading
from hpcfs.options.selection import Naming
from hpcfs.options.splitting import Splitting
from hpcfs.options.weighting import Weighting
from hpcfs.parallel.world import World
from hpcfs.progress import progress
from hpcfs.steps import needs
from hpcfs.steps.context import Context
from hpcfs.steps.leaks import refuse_seen_holdout, unchecked_note


def load_raw(paths: Sequence[Path], context: Context) -> Dataset:
    """Read all rows with nothing fitted: documents stay term counts, for `fit_preparation`."""
    weighting, reading = Weighting.of(context.options), Reading.of(context.options)
    if weighting.tfidf:
        reading = replace(reading, kind=reading.kind or "text")
    needs.to_read(paths, context.world)
    source = open_source(paths, reading, context.world)
    if isinstance(source, DocumentStream):
        vocabulary = _empty_vocabulary(replace(weighting, tfidf=False), context)
        all_terms = Preparation("text", strings([]), vocabulary=vocabulary, reading=source.reading)
        return _count_whole(source, all_terms, context)
    if weighting.tfidf:
        return _as_counts(source, _empty_vocabulary(weighting, context), context)
    refuse_weighting(weighting, "applies to raw documents, or to a matrix of counts with --tfidf")
    return source


def load_fitted(options: Learning, context: Context, earlier: Provenance = ()) -> Dataset:
    """Read the rows that are not held out, with TF-IDF fitted on them.

    `earlier` is what this step builds on, which must not have seen the held-out rows either.
    """
    raw = load_raw(options.data, context)
    refuse_measurement(raw, context.world)
    with context.timed("compute"):
        if options.holdout:
            raw = unfitted(held_in(raw, context, earlier))
        return fit_preparation(raw, context.world)


def load_training(options: Learning, context: Context, earlier: Provenance = ()) -> Dataset:
    """Do as `load_fitted`, and keep only labelled rows, of two classes or more."""
    dataset = load_fitted(options, context, earlier)
    if context.world.total(int((dataset.y == UNLABELLED).sum())):
        dataset = _numbered(dataset, context)
    return for_learning(dataset, context.world)


def load_like(
    paths: Sequence[Path], like: Preparation, context: Context, needed: Ints | None = None
) -> Dataset:
    """Read all rows into the columns of `like`. They keep their own classes."""
    source = open_source(paths, Reading.of(context.options), context.world, like)
    if isinstance(source, DocumentStream):
        source = _count_whole(source, _for_documents(like), context)
    return _conform(source, like, needed, context)


def batches_like(
    paths: Sequence[Path], like: Preparation, context: Context, needed: Ints, earlier: Provenance
) -> Iterator[tuple[Place, Dataset]]:
    """Do as `load_like` a bounded batch at a time, with `--holdout` keeping the held-out rows.

    The ranks get their batches in lockstep.
    """
    world, reading = context.world, Reading.of(context.options)
    if Splitting.of(context.options).holdout:
        whole = load_like(paths, like, context, needed)
        yield (world.rank,), _numbered(whole, context).take(rows_held_out(whole, context, earlier))
    elif world.on_root(lambda: all(path.is_file() and is_matrix(path) for path in expand(paths))):
        for place, batch in matrix_batches(expand(paths), reading, world, like):
            yield place, _conform(batch, like, needed, context)
    elif isinstance(source := open_source(paths, reading, world, like), DocumentStream):
        from hpcfs.data.corpus import Corpus

        corpus = Corpus(_for_documents(like), world)
        for place, documents in source.blocks:
            batch = replace(corpus.batch(documents), notes=source.notes)
            yield place, _conform(batch, like, needed, context)
    else:
        yield (world.rank,), _conform(source, like, needed, context)


def are_dataset_files(paths: Sequence[Path], world: World) -> bool:
    """Tell data that has been prepared from a source."""

    def ask() -> bool:
        with suppress(InputError):
            return all(read_header(path, "dataset") for path in expand(paths))
        return False

    return world.on_root(ask)


def held_in(dataset: Dataset, context: Context, earlier: Provenance = ()) -> Dataset:
    """Leave out the rows that `--holdout` sets aside, if it is given."""
    if not Splitting.of(context.options).holdout:
        return dataset
    aside = rows_held_out(dataset, context, earlier)
    note = f"Rows held out: {context.world.total(int(aside.sum())):,}."
    unchecked = unrecorded(merged(dataset.preparation.provenance, earlier))
    notes = *dataset.notes, note, *unchecked_note(unchecked)
    return replace(_numbered(dataset, context).take(~aside), notes=notes)


def features_named(naming: Naming, preparation: Preparation) -> tuple[tuple[str, ...], ...]:
    """Return the names of the features to include, and of those to exclude."""
    found = (
        preparation.find(naming.include, "--include"),
        preparation.find(naming.exclude, "--exclude"),
    )
    return tuple(tuple(preparation.names[columns].tolist()) for columns in found)


def refuse_weighting(weighting: Weighting, reason: str) -> None:
    """Refuse an option about terms that would have no effect."""
    for field in fields(weighting):
        if getattr(weighting, field.name) != field.default:
            raise InputError(f"{flag(field.name)} {reason}")


def rows_held_out(dataset: Dataset, context: Context, earlier: Provenance = ()) -> Mask:
    """Mark the rows that `--holdout` sets aside, and refuse them if their labels have been seen."""
    splitting = Splitting.of(context.options)
    assert splitting.holdout
    aside = held_out(dataset, splitting.holdout, splitting.seed, context.world)
    refuse_seen_holdout(dataset, aside, earlier, context)
    return aside


def _numbered(dataset: Dataset, context: Context) -> Dataset:
    """Give rows their positions as ids, before some are dropped."""
    return replace(dataset, ids=dataset.row_ids(context.world.offset(len(dataset.y))))


def _empty_vocabulary(weighting: Weighting, context: Context) -> Vocabulary:
    stop_words = context.world.on_root(lambda: read_stop_words(weighting.stop_words))
    return Vocabulary(weighting, stop_words, np.empty(0), np.empty(0, np.int64), np.empty(0))


def _count_whole(source: DocumentStream, preparation: Preparation, context: Context) -> Dataset:
    from hpcfs.data.corpus import Corpus

    def blocks() -> Iterator[tuple[Place, Documents]]:
        stream = needs.while_counting(source.blocks, context.world)
        with progress("documents read") as advance:
            while True:
                with context.timed("read"):
                    if (block := next(stream, None)) is None:
                        return
                    advance(context.world.total(len(block[1].labels)))
                yield block

    with context.timed("compute"):
        return replace(Corpus(preparation, context.world).whole(blocks()), notes=source.notes)


def _as_counts(matrix: Dataset, vocabulary: Vocabulary, context: Context) -> Dataset:
    if matrix.preparation.vocabulary:
        raise InputError("--tfidf: this dataset is weighted already")
    if matrix.kind != "text":
        raise InputError("--tfidf is for term counts, and cannot go with --kind table")
    if context.world.total(int(np.any(matrix.X.data < 0))):  # type: ignore[operator]
        raise InputError("--tfidf is for term counts, and this matrix has negative values")
    return replace(
        matrix, preparation=replace(matrix.preparation, vocabulary=vocabulary), counts=True
    )


def _for_documents(like: Preparation) -> Preparation:
    if not like.of_documents:
        raise InputError("the data holds documents, and the training data was a table or a matrix")
    return like


def _conform(raw: Dataset, like: Preparation, needed: Ints | None, context: Context) -> Dataset:
    if like.vocabulary and like.vocabulary.weighting.tfidf and not raw.preparation.vocabulary:
        raw = _as_counts(raw, like.vocabulary, context)
    with context.timed("compute"):
        return prepare_like(raw, like, needed)
