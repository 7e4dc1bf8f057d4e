"""svmlight and LIBSVM files, of which each rank parses its own share of the lines."""

import codecs
import os
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from hpcfs.core.arrays import strings
from hpcfs.core.errors import InputError
from hpcfs.data.preparation import Preparation
from hpcfs.data.provenance import SEEN_LINE_END
from hpcfs.io.readers.coded import Coded, as_list
from hpcfs.io.readers.decoding import LARGEST_DOCUMENT, head_of, opened, too_large
from hpcfs.io.readers.matrices.contents import LONGEST_SIDE, Contents, InMemory, Vector, stacked
from hpcfs.parallel.world import World

BLOCK_BYTES = 1 << 20

_PAIRS = pl.Schema({"at": pl.Int32, "value": pl.Float64})
_FEW_VALUES, _MOST_UNSEEN = 20, 0.25
_DECLARED_BASE = re.compile(rb"^# *Column indices are (zero|one)-based", re.MULTILINE)
_HOW_TO_DECLARE = "a first line `# Column indices are zero-based`, or `one-based`"
_LINE_START = re.compile(rb"\s*+(?:([^\s:#]++)(?!:)\s*+)?(?:qid:([^\s#]++))?")

_Share = tuple[csr_array, list[tuple[str, str, str]]]
"""Some lines' values, with the indices as written. For each: label, query, and "seen" or ""."""


def svmlight_contents(
    paths: Sequence[Path], world: World, like: Preparation | None
) -> list[Contents]:
    """Parse files to one width, with one base for their indices. Collective."""
    shares = [_parse_share(path, world) for path in paths]
    lowest = min(int(X.indices.min(initial=LONGEST_SIDE)) for X, _ in shares)
    highest = max(int(X.indices.max(initial=0)) for X, _ in shares)
    lowest, highest = (world.reduce(np.array([lowest, -highest]), "min") * [1, -1]).tolist()
    base = world.on_root(lambda: _choose_base(paths, lowest, highest, like))
    # Only svmlight leaves its width open, so beside other training data nothing is cut off.
    width = max(len(like.names) if like else 0, highest + 1 - base)
    if like and like.first_index is not None:
        width = len(like.names) + len(like.reading.ignore_column)
    return [_contents(*pair, base, width, world) for pair in zip(paths, shares, strict=True)]


def _choose_base(paths: Sequence[Path], lowest: int, highest: int, like: Preparation | None) -> int:
    """Return the index of the first column, which a comment may state, as scikit-learn's does."""
    stated = {word for path in paths for word in _DECLARED_BASE.findall(head_of(path, 1 << 12))}
    if len(stated) > 1:
        raise InputError("some of the svmlight files count from 0 and some from 1; use one base")
    base = int(stated == {b"one"}) if stated else like.first_index if like else None
    if base == 1 and lowest == 0:
        cause = f"has the index 0, and {'its comment' if stated else 'training'} starts at 1"
        raise InputError(f"{paths[0]} {cause}; give each file {_HOW_TO_DECLARE}")
    if base is None and like and lowest > 0 and highest < len(like.names):
        raise InputError(f"{paths[0]}: its indices could start at 0 or at 1; add {_HOW_TO_DECLARE}")
    return min(lowest, 1) if base is None else base


def _contents(path: Path, share: _Share, base: int, width: int, world: World) -> Contents:
    X, about = share
    X.indices -= base
    n_values = world.total(X.nnz)
    X.resize(X.shape[0], width)
    notes = [f"Its indices start at {base}, and name the features."]
    if beyond := n_values - world.total(X.nnz):
        if beyond > max(_FEW_VALUES, _MOST_UNSEEN * n_values):
            raise InputError(
                f"{path} has {beyond / n_values:.0%} of its values past the training data's "
                f"{width:,} columns; if those are chosen features, cut this file down to them too"
            )
        notes.append(f"Values left out, in columns past the training data's last: {beyond:,}.")
    vectors = {}
    for place, name in enumerate(("label", "qid", "seen")):
        texts = [row[place] for row in about]
        if any(spellings := sorted(set().union(*world.allgather(set(texts))))):
            code = {spelling: number for number, spelling in enumerate(spellings)}
            codes = world.concatenate(np.array([code[text] for text in texts], np.int32))
            spellings = [as_list(own.split(",")) if "," in own else own for own in spellings]
            vectors[name] = Vector.of(Coded(strings(spellings), codes))
    seen, frame = vectors.pop("seen", None), tuple(vectors)
    matrix = InMemory(world, (world.total(len(about)), width), n_values, X)
    contents = Contents(path, "an svmlight file", {"X": matrix}, vectors, frame)
    return replace(contents, first_index=base, notes=tuple(notes), seen=seen, blank_is_a_set=True)


def _parse_share(path: Path, world: World) -> _Share:
    def measure() -> int:
        with opened(path) as stream:
            return stream.seek(0, os.SEEK_END)

    span, blocks = world.block(world.on_root(measure)), [_parse([])]
    with world.together(), opened(path) as stream:
        for start, lines in _blocks(stream, span, path):
            try:
                blocks.append(_parse(lines))
            except ValueError:
                raise _explain(path, start, lines) from None
    return stacked([X for X, _ in blocks]), [row for _, about in blocks for row in about]


def _blocks(stream: Any, span: slice, path: Path) -> Iterator[tuple[int, list[bytes]]]:
    """Yield the lines that start in a span of bytes, in blocks, each with its offset."""
    if span.start:
        stream.seek(span.start - 1)
        stream.readline(LARGEST_DOCUMENT)
    while (start := stream.tell()) < span.stop:
        block = stream.read(min(BLOCK_BYTES, span.stop - start) - 1)
        if len(rest := stream.readline(LARGEST_DOCUMENT)) == LARGEST_DOCUMENT:
            raise too_large(path)
        if not (block := block + rest):
            raise InputError(f"{path} got shorter while it was being read")
        yield start, (block if start else block.removeprefix(codecs.BOM_UTF8)).splitlines()


def _parse(lines: list[bytes]) -> _Share:
    """Take the labels as text, since 1.1 and 1.10 differ. Polars parses the pairs."""
    about, rows = [], []
    for line in lines:
        if line.strip()[:1] not in (b"", b"#") and (start := _LINE_START.match(line)):
            label, query = (word.decode() for word in start.groups(b""))
            about.append((label, query, "seen" if line.endswith(SEEN_LINE_END) else ""))
            rows.append(line[start.end() :].partition(b"#")[0].split())
    for label in {row[0] for row in about}:
        if not label.isprintable():
            raise InputError(f"the label {label!r} is no text")
    text = b"\n".join([b"at:value", *(b"\n".join(row) for row in rows if row)])
    try:
        pairs = pl.read_csv(text, separator=":", quote_char=None, schema=_PAIRS)
    except pl.exceptions.PolarsError:
        raise ValueError from None
    if any(pairs.null_count().row(0)) or not pairs["at"].is_between(0, LONGEST_SIDE - 1).all():
        raise ValueError
    indices, values = (column.to_numpy(writable=True) for column in pairs)
    indptr = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    X = csr_array((values, indices, indptr), (len(rows), LONGEST_SIDE))
    X.sort_indices()
    if not X.has_canonical_format:
        raise ValueError
    return X, about


def _explain(path: Path, start: int, lines: list[bytes]) -> InputError:
    """Find the first line of a block that cannot be parsed, and its number in the file."""

    def fault(last: int) -> ValueError | None:
        try:
            _parse(lines[: last + 1])
        except ValueError as error:
            return error
        return None

    at = bisect_left(range(len(lines)), True, key=lambda last: fault(last) is not None)
    with opened(path) as stream:
        earlier = sum(len(block) for _, block in _blocks(stream, slice(0, start), path))
    shown = lines[at][:60].decode(errors="replace")
    expected = f"expected `label index:value ...`, with each index once, but found {shown!r}"
    cause = error if isinstance(error := fault(at), InputError) else expected
    return InputError(f"{path}, line {earlier + at + 1}: {cause}")
