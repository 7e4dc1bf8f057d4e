"""The one path from a source to rows in memory. Every function is collective.

| Function        | Rows                        | Terms                        |
|-----------------|-----------------------------|------------------------------|
| `load_all`      | all                         | as the source has them       |
| `load_held_in`  | those not held out          | counts, if any are held out  |
| `load_training` | of those, the labelled ones | weighted by their own TF-IDF |
| `load_like`     | all                         | weighted as in training      |
| `batches_for`   | all, or the held-out ones   | weighted as in training      |

`options` is anything that holds options for reading, weighting and splitting.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from os.path import isfile
from pathlib import Path
from typing import Any

import numpy as np

from hpcfs.core.arrays import Ints, Strings, strings
from hpcfs.core.errors import InputError
from hpcfs.core.options import Options
from hpcfs.core.progress import progress
from hpcfs.core.timing import timed
from hpcfs.data.dataset import Dataset
from hpcfs.data.normalizing import looks_like_counts, normalized
from hpcfs.data.options import IncludeExclude, Loading, Reading, Splitting
from hpcfs.data.preparation import Preparation
from hpcfs.data.provenance import Provenance
from hpcfs.data.vocabulary import Vocabulary
from hpcfs.data.weighting import Weighting
from hpcfs.evaluation.splits import held_in, rows_held_out
from hpcfs.io.paths import expand
from hpcfs.io.readers import open_lazily, open_source
from hpcfs.io.readers.coded import Coded
from hpcfs.io.readers.matrices import MatrixFiles
from hpcfs.io.readers.request import Request
from hpcfs.io.readers.targets import TargetReader
from hpcfs.io.store.header import header_or_none
from hpcfs.io.store.schema import NEXT_ID
from hpcfs.models.model import Model
from hpcfs.parallel import memory
from hpcfs.parallel.memory import Need
from hpcfs.parallel.world import World
from hpcfs.text.documents import BlockKey, Documents, DocumentStream, RawDocuments, ReadTarget
from hpcfs.text.preparing import back_to_counts, fit_preparation, prepare_like

_MOST_DIGITS = 18
_ROUNDS_TO_SETTLE = 4
"""Rounds of documents, after which the readers' buffers have their full size."""


def load_all(paths: Sequence[Path], options: Options, world: World) -> Dataset:
    """Read all rows with nothing fitted: documents stay term counts, for `fit_preparation`."""
    weighting, reading = Weighting.of(options), Reading.of(options)
    if weighting.tfidf:
        reading = replace(reading, kind=reading.kind or "text")
    source = open_source(paths, reading, world)
    if isinstance(source, DocumentStream):
        vocabulary = empty_vocabulary(replace(weighting, tfidf=False), world)
        all_terms = Preparation("text", strings([]), vocabulary=vocabulary, reading=source.reading)
        source = _count_whole(source, all_terms, Request(reading), world)
    elif weighting.tfidf:
        source = _as_counts(source, empty_vocabulary(weighting, world), world)
    else:
        weighting.refuse_any("applies to raw documents, or to a matrix of counts with `tfidf=`")
    return _settled(source, paths, reading, world)


def _settled(source: Dataset, paths: Sequence[Path], reading: Reading, world: World) -> Dataset:
    """Follow the options for reading that need all the rows."""
    own = source.preparation.reading
    if reading.normalize and not own.normalize:
        source = normalized(source, world)
    elif looks_like_counts(source, world):
        source = source.with_notes("The values look like raw counts; see `normalize=counts`.")
    # The classes of a dataset file were settled when it was prepared.
    is_settled = not reading.similar_labels and are_dataset_files(paths, world)
    similar = reading.similar_labels or own.similar_labels
    target = source.target.with_similar("keep" if is_settled else similar, world)
    own = replace(source.preparation.reading, similar_labels=similar)
    preparation = replace(source.preparation, reading=own)
    source = replace(source, target=replace(target, similar=similar), preparation=preparation)
    return _with_next_id(source, paths, world)


def load_raw(paths: Sequence[Path], reading: Reading) -> Dataset | RawDocuments:
    """Read all rows on one rank, as `load_all` does, but leave documents as text."""
    world = World()
    source = open_source(paths, reading, world)
    if isinstance(source, Dataset):
        return _settled(source, paths, reading, world)
    blocks = [block for _, block in source.blocks]

    def joined(field: str) -> Any:
        parts = [part for block in blocks if (part := getattr(block, field)) is not None]
        return np.concatenate(parts) if parts else None

    target, _ = _target_reader(source, Request(reading), world)(joined("labels"), joined("weights"))
    texts = [text for block in blocks for text in block.texts.to_list()]
    target = target.with_similar(reading.similar_labels, world)
    return RawDocuments(texts, target, joined("ids"), joined("groups"), source.notes)


def load_held_in(
    paths: Sequence[Path], options: Loading, world: World, earlier: Provenance = ()
) -> Dataset:
    """Read the rows that are not held out, with nothing fitted on the others.

    `earlier` is what the caller builds on, which must not have seen the held-out rows either.
    """
    raw = load_all(paths, options, world)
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
    """Read all rows into the columns of `like`. They keep their own labels."""
    source = open_source(paths, Reading.of(options), world, like)
    if isinstance(source, DocumentStream):
        request = Request(Reading.of(options), like)
        source = _count_whole(source, _for_documents(like), request, world)
    source = _with_next_id(source, paths, world)
    return _like_training(source, like, Reading.of(options), needed, world)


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
        return
    source = open_lazily(paths, reading, world, like)
    batches: Iterable[tuple[BlockKey, Dataset]]
    if isinstance(source, DocumentStream):
        from hpcfs.text.corpus import CorpusCounter

        read_target = _target_reader(source, Request(reading, like), world)
        count = CorpusCounter(_for_documents(like), world, read_target).count_batch
        batches = ((key, count(block).with_notes(*source.notes)) for key, block in source.blocks)
    else:
        batches = source.batches() if isinstance(source, MatrixFiles) else [((world.rank,), source)]
    for key, batch in batches:
        yield key, _like_training(batch, like, reading, needed, world)


def are_dataset_files(paths: Sequence[Path], world: World) -> bool:
    """Tell data that has been prepared from a source."""
    return bool(_dataset_headers(paths, world))


def _dataset_headers(paths: Sequence[Path], world: World) -> list[Any]:
    """Return the header of each file, or none if the first is no dataset file."""
    headers = (header_or_none(file, "dataset") for path in paths for file in expand([path]))
    return world.on_root(lambda: list(takewhile(bool, headers)))


def included_and_excluded(
    options: IncludeExclude, preparation: Preparation, world: World
) -> tuple[list[int], list[int]]:
    """Return the columns that are to be chosen first, and those that are never to be."""

    def find(option: str) -> list[int]:
        given = getattr(options, option)
        if len(given) == 1 and isfile(given[0]):  # noqa: PTH113
            name = Path(given[0]).name  # A feature of that name comes before the file.
            given = [name if name in preparation.names else read_text(Path(given[0])) + "\n"]
        return preparation.find(given, option)

    include, exclude = world.on_root(lambda: (find("include"), find("exclude")))
    if both := preparation.names[sorted(set(include) & set(exclude))].tolist():
        raise InputError(f"{both[0]!r} is named by both `include=` and `exclude=`")
    return include, exclude


def _with_next_id(rows: Dataset, paths: Sequence[Path], world: World) -> Dataset:
    """Find the number after all ids of these rows, and of those that their files left out."""
    own, ids = world.total(rows.n_rows), rows.ids
    if ids is not None:
        is_number = np.strings.isdecimal(ids) & (np.strings.str_len(ids) <= _MOST_DIGITS)
        own = max(map(int, ids[is_number].tolist()), default=-1) + 1
    recorded = [header.values.get(NEXT_ID, 0) for header in _dataset_headers(paths, world)]
    return replace(rows, next_id=max(world.allgather(own) + recorded))


def empty_vocabulary(weighting: Weighting, world: World) -> Vocabulary:
    stop_words = world.on_root(lambda: _stop_words(weighting.stop_words))
    return Vocabulary(weighting, stop_words, np.empty(0), np.empty(0, np.int64), np.empty(0))


def _stop_words(choice: str | None) -> Strings:
    """Return no words, scikit-learn's English list, or the words in a file."""
    if choice is None:
        return strings([])
    if choice.lower() == "english":
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        return strings(sorted(ENGLISH_STOP_WORDS))
    if not Path(choice).is_file():
        raise InputError(f'`stop_words=` takes "english" or a file, and {choice} is neither')
    return strings(sorted(set(read_text(Path(choice)).split())))


def read_text(path: Path) -> str:
    """Return a small file of words, in whatever encoding it has. Local."""
    from hpcfs.io.readers.decoding import read_utf8

    return str(read_utf8(path, Request(Reading()))[0], "utf-8")


def _target_reader(source: DocumentStream, request: Request, world: World) -> ReadTarget:
    reader = TargetReader(request, source.reading, world, lambda row: f"document {row + 1:,}")
    return lambda labels, own: reader.read(Coded(labels), None if own is None else Coded(own))


def _count_whole(
    source: DocumentStream, preparation: Preparation, request: Request, world: World
) -> Dataset:
    from hpcfs.text.corpus import CorpusCounter

    def blocks() -> Iterator[tuple[BlockKey, Documents]]:
        stream = _checking_memory(source.blocks, world)
        with progress("documents read") as advance:
            while True:
                with timed("read"):
                    if (block := next(stream, None)) is None:
                        return
                    advance(world.total(len(block[1].labels)))
                yield block

    with timed("compute"):
        counter = CorpusCounter(preparation, world, _target_reader(source, request, world))
        return counter.count_all(blocks()).with_notes(*source.notes)


def _checking_memory(rounds: Iterable[Any], world: World) -> Iterator[Any]:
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


def _like_training(
    raw: Dataset, like: Preparation, reading: Reading, needed: Ints | None, world: World
) -> Dataset:
    if (reading.normalize or raw.preparation.reading.normalize) and not like.reading.normalize:
        raise InputError("the training data was not normalized; give data without `normalize=`")
    if like.reading.normalize and not raw.preparation.reading.normalize:
        raw, needed = normalized(raw, world), None  # A row's total needs all its columns.
    if like.vocabulary and like.vocabulary.weighting.tfidf and not raw.preparation.vocabulary:
        raw = _as_counts(raw, like.vocabulary, world)
    similar = Request(reading, like).option("similar_labels")
    # Merged before any rows are held out, as in training.
    target = raw.target.with_similar(similar, world) if similar == "merge" else raw.target
    with timed("compute"):
        return prepare_like(replace(raw, target=replace(target, similar=similar)), like, needed)
