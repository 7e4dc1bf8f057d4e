"""Documents in a column of a table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl

from hpcfs.core.arrays import strings
from hpcfs.data.preparation import Preparation
from hpcfs.io.readers import dealing, text
from hpcfs.io.readers.dealing import Chunk, Plan, documents_of
from hpcfs.io.readers.formats import read_sheet
from hpcfs.io.readers.request import ROLES, Request
from hpcfs.io.readers.roles import Roles
from hpcfs.io.readers.sheets import Sheet
from hpcfs.text.documents import Documents


def column_plan(first: Sheet, roles: Roles, paths: Sequence[Path], request: Request) -> Plan:
    """Plan to read the files one whole file at a time. The first has been read."""
    places = {role: place for role in ROLES if (place := getattr(roles, role)) is not None}
    outline = replace(first, frame=first.frame.clear(1), where=str)
    # Every rank is sent the reader, and it needs nothing of training but the options.
    like = request.like and Preparation("text", strings([]), reading=request.inherited)
    reader = _Reader(
        outline, places, Request(replace(request.given, text=roles.reading.text), like)
    )
    sizes = dealing.stored_sizes(paths[1:])
    opened = list(reader.chunks(first))
    return Plan(paths[1:], sizes, reader.cut, reader.parse, roles.reading, roles.notes, 0, opened)


@dataclass(frozen=True)
class _Reader:
    first: Sheet
    """The first file, without its cells."""
    places: dict[str, int]
    """The column that has each role."""
    request: Request

    def cut(self, path: Path) -> Iterator[Chunk]:
        return self.chunks(read_sheet(path, self.request, self.first))

    def chunks(self, sheet: Sheet) -> Iterator[Chunk]:
        frame = pl.DataFrame(
            {role: sheet.text(at, f"`{role}=`") for role, at in self.places.items()}
        )
        sizes = frame["text"].str.len_bytes().to_numpy().astype(np.int64) + 1
        if sizes.max() > text.LARGEST_DOCUMENT:
            raise text.too_large(sheet.where(int(sizes.argmax())))
        before = np.concatenate([[0], np.cumsum(sizes)])
        starts = np.unique(before[:-1] // dealing.CHUNK_BYTES, return_index=True)[1]
        for start, stop in pairwise([*starts.tolist(), len(sizes)]):
            yield Chunk(int(before[stop] - before[start]), frame[start:stop])

    def parse(self, frames: list[pl.DataFrame]) -> Documents:
        empty = pl.DataFrame(schema=dict.fromkeys(self.places, pl.String))
        frame = pl.concat([empty, *frames])
        labels = pl.repeat("", frame.height, eager=True)
        if "label" in self.places:
            labels = frame["label"].str.replace(r"^\s*\?\s*$", "")
        ids, groups = (frame[r] if r in self.places else None for r in ("id", "group"))
        return documents_of(frame["text"], labels, ids, groups)
