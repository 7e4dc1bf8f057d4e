"""svmlight and LIBSVM files, of which each rank parses its own share of the lines."""

import codecs
import io
import os
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.datasets import load_svmlight_file

from hpcfs.core.arrays import strings
from hpcfs.core.errors import InputError
from hpcfs.data.preparation import Preparation
from hpcfs.data.provenance import SEEN_LINE_END
from hpcfs.io.readers.matrices.contents import (
    LONGEST_SIDE,
    Coded,
    Contents,
    InMemory,
    Vector,
    stacked,
)
from hpcfs.io.readers.text import LARGEST_DOCUMENT, opened, too_large
from hpcfs.parallel.world import World

BLOCK_BYTES = 1 << 20

_FEW_VALUES, _MOST_UNSEEN = 20, 0.25
_DECLARED_BASE = re.compile(rb"^# *Column indices are (zero|one)-based", re.MULTILINE)
_HOW_TO_DECLARE = "a first line `# Column indices are zero-based`, or `one-based`"
_LINE_START = re.compile(rb"\s*+(?:([^\s:#]++)(?!:)\s*+)?(?:qid:([^\s#]++))?")
_LIST_OF_LABELS = re.compile(r"[0-9]+(,[0-9]+)+")


class _Share(NamedTuple):
    """One rank's lines of a file, with the indices as they are written."""

    X: sparse.csr_array
    labels: list[str]
    queries: list[str]
    seen: list[str]


def svmlight_contents(
    paths: Sequence[Path], world: World, like: Preparation | None
) -> list[Contents]:
    """Parse files to one width, with one base for their indices. Collective."""
    shares = [_parse_share(path, world) for path in paths]
    used = [share.X.indices for share in shares if share.X.nnz]
    lowest = min((int(indices.min()) for indices in used), default=LONGEST_SIDE)
    highest = max((int(indices.max()) for indices in used), default=0)
    lowest, highest = (world.reduce(np.array([lowest, -highest]), "min") * [1, -1]).tolist()

    width = 0
    if like:
        ignored = like.reading.ignore_column if like.first_index is not None else ()
        width = len(like.names) + len(ignored)
    declared = world.on_root(lambda: _declared_base(paths))
    base = _choose_base(paths[0], declared, lowest, highest, like)
    if not like or like.first_index is None:
        # Only svmlight leaves its width open, so beside other training data nothing is cut off.
        width = max(width, highest + 1 - base)
    return [
        _contents(path, share, base, width, world)
        for path, share in zip(paths, shares, strict=True)
    ]


def _choose_base(
    path: Path, declared: int | None, lowest: int, highest: int, like: Preparation | None
) -> int:
    """Return the index of the first column, which the format leaves open."""
    base = like.first_index if declared is None and like else declared
    if base == 1 and lowest == 0:
        expected = "the training data's start" if declared is None else "it says that they start"
        raise InputError(
            f"{path} has the index 0, and {expected} at 1; give each file {_HOW_TO_DECLARE}"
        )
    if base is None and like and lowest > 0 and highest < len(like.names):
        raise InputError(
            f"{path}: its indices could start at 0 or at 1; say which with {_HOW_TO_DECLARE}"
        )
    return min(lowest, 1) if base is None else base


def _declared_base(paths: Sequence[Path]) -> int | None:
    """Return the base that a comment states, as scikit-learn can write it."""
    stated = set()
    for path in paths:
        with opened(path) as stream:
            stated.update(_DECLARED_BASE.findall(stream.read(1 << 12)))
    if len(stated) > 1:
        raise InputError("some of the svmlight files count from 0 and some from 1; use one base")
    return int(stated == {b"one"}) if stated else None


def _contents(path: Path, share: _Share, base: int, width: int, world: World) -> Contents:
    X = share.X
    X.indices -= base
    n_values = world.total(X.nnz)
    X.resize(X.shape[0], width)
    notes = [f"Its indices start at {base}; columns here are counted from 0."]
    if beyond := n_values - world.total(X.nnz):
        if beyond > max(_FEW_VALUES, _MOST_UNSEEN * n_values):
            raise InputError(
                f"{path} has {beyond / n_values:.0%} of its values past the training data's "
                f"{width:,} columns; if those are chosen features, cut this file down to them too"
            )
        notes.append(f"Values left out, in columns past the training data's last: {beyond:,}.")
    vectors = {
        name: Vector.of(_from_all_ranks(texts, world))
        for name, texts in (("label", share.labels), ("qid", share.queries))
        if world.total(any(texts))
    }
    matrix = InMemory(X, (world.total(X.shape[0]), width), n_values, world)
    return Contents(
        path,
        "an svmlight file",
        {"X": matrix},
        vectors,
        frame=tuple(vectors),
        first_index=base,
        seen=Vector.of(_from_all_ranks(share.seen, world))
        if world.total(any(share.seen))
        else None,
        notes=tuple(notes),
    )


def _from_all_ranks(texts: list[str], world: World) -> Coded:
    spellings = sorted(set().union(*world.allgather(set(texts))))
    code = {spelling: place for place, spelling in enumerate(spellings)}
    codes = np.array([code[text] for text in texts], np.int32)
    return Coded(strings(spellings), world.concatenate(codes))


def _parse_share(path: Path, world: World) -> _Share:
    def measure() -> int:
        with opened(path) as stream:
            return stream.seek(0, os.SEEK_END)

    span = world.block(world.on_root(measure))
    blocks = [_parse([])]
    with world.together(), opened(path) as stream:
        for start, lines in _blocks(stream, span, path):
            try:
                blocks.append(_parse(lines))
            except (ValueError, OverflowError):
                raise _explain(path, start, lines) from None
    return _Share(
        stacked([block.X for block in blocks]),
        [label for block in blocks for label in block.labels],
        [query for block in blocks for query in block.queries],
        [mark for block in blocks for mark in block.seen],
    )


def _blocks(stream: Any, span: slice, path: Path) -> Iterator[tuple[int, list[bytes]]]:
    """Yield the lines that start in a span of bytes, in blocks, each with its offset."""

    def rest_of_line() -> bytes:
        rest = stream.readline(LARGEST_DOCUMENT)
        if len(rest) == LARGEST_DOCUMENT:
            raise too_large(path)
        return rest

    if span.start:
        stream.seek(span.start - 1)
        rest_of_line()
    while (start := stream.tell()) < span.stop:
        block = stream.read(min(BLOCK_BYTES, span.stop - start) - 1) + rest_of_line()
        if not block:
            raise InputError(f"{path} got shorter while it was being read")
        yield start, (block if start else block.removeprefix(codecs.BOM_UTF8)).splitlines()


def _parse(lines: list[bytes]) -> _Share:
    """Take the labels as text, since 1.1 and 1.10 differ; scikit-learn parses the rest."""
    labels, queries, seen, rows = [], [], [], []
    for line in lines:
        if line.strip()[:1] not in (b"", b"#") and (start := _LINE_START.match(line)):
            labels.append((start[1] or b"").decode())
            queries.append((start[2] or b"").decode())
            seen.append("seen" if line.endswith(SEEN_LINE_END) else "")
            rows.append(b"0 " + line[start.end() :])
    for label in set(labels):
        if _LIST_OF_LABELS.fullmatch(label):
            raise InputError(f"the label {label!r} is a list; give each row one class")
        if not label.isprintable():
            raise InputError(f"the label {label!r} is not text")
    text = io.BytesIO(b"\n".join(rows))
    X = load_svmlight_file(text, n_features=LONGEST_SIDE, zero_based=True)[0]
    parts = X.data, X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return _Share(sparse.csr_array(parts, shape=X.shape), labels, queries, seen)


def _explain(path: Path, start: int, lines: list[bytes]) -> InputError:
    """Find the first line of a block that cannot be parsed, and its number in the file."""

    def fault(last: int) -> Exception | None:
        try:
            _parse(lines[: last + 1])
        except (ValueError, OverflowError) as error:
            return error
        return None

    at = bisect_left(range(len(lines)), True, key=lambda last: fault(last) is not None)
    with opened(path) as stream:
        earlier = sum(len(block) for _, block in _blocks(stream, slice(0, start), path))
    cause = fault(at)
    if not isinstance(cause, InputError):
        shown = lines[at][:60].decode(errors="replace")
        cause = InputError(
            f"expected `label index:value ...` with rising indices below {LONGEST_SIDE:,}, "
            f"but found {shown!r} ({str(cause)[:100]})"
        )
    return InputError(f"{path}, line {earlier + at + 1}: {cause}")
