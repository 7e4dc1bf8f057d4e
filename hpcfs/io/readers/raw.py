"""Sources that are not matrices: rank 0 looks at them, and then the ranks share the rows."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import polars as pl

from hpcfs.core.arrays import strings
from hpcfs.core.errors import InputError
from hpcfs.data.dataset import Dataset
from hpcfs.data.preparation import Preparation
from hpcfs.io.readers import dealing, decoding, folders, jsonl, typed
from hpcfs.io.readers.arff import read_arff
from hpcfs.io.readers.arff_labels import is_mulan
from hpcfs.io.readers.dealing import Chunk, Plan
from hpcfs.io.readers.delimited import read_delimited
from hpcfs.io.readers.examples import read_example
from hpcfs.io.readers.formats import format_of
from hpcfs.io.readers.label_cells import label_cells
from hpcfs.io.readers.label_files import labelled, lists_rows
from hpcfs.io.readers.request import Request
from hpcfs.io.readers.roles import Roles
from hpcfs.io.readers.sheets import Sheet, join
from hpcfs.io.readers.tables import table_of
from hpcfs.parallel.world import World
from hpcfs.text.documents import Documents, DocumentStream

_READERS = {
    "Parquet": typed.read_parquet,
    "workbook": typed.read_workbook,
    "ARFF": read_arff,
    "JSON Lines": jsonl.read_jsonl,
    "JSON": jsonl.read_json,
    "delimited": read_delimited,
}


def open_raw(
    family: str, paths: Sequence[Path], request: Request, world: World
) -> Dataset | DocumentStream:
    """Return a table's block of rows, or a stream of documents. Collective."""
    with world.together():
        source = _examine(family, paths, request) if world.is_root else None
    if source and family == "file" and len(paths) > 1:
        files = f"Read {len(paths):,} files as one source, from {paths[0]} to {paths[-1]}."
        source = replace(source, notes=(files, *source.notes))
    n_rows = world.broadcast(source.n_rows if isinstance(source, Dataset) else 0)
    if not n_rows:
        return dealing.stream(source if isinstance(source, Plan) else None, world)
    blocks = world.gather(world.block(n_rows))
    parcels = [*map(source.take, blocks)] if isinstance(source, Dataset) else [None] * world.size
    return world.alltoall(parcels)[0]  # type: ignore[return-value]


def _examine(family: str, paths: Sequence[Path], request: Request) -> Dataset | Plan:
    if request.given.matrix_path or request.given.label_path:
        raise InputError(f"`matrix_path=` and `label_path=` are for matrices, not for {paths[0]}")
    has_xml = request.given.labels and is_mulan(request.given.labels)
    if has_xml and (family != "file" or format_of(paths[0]) != "ARFF"):
        raise InputError(f"`labels=`: Mulan's XML is for ARFF files, not for {paths[0]}")
    if family == "folder":
        return folders.folder_plan(paths, request)
    if folders.are_loose_documents(paths, request):
        return folders.loose_plan(paths, request)
    # Labels from a file, and a table on its side, need all the rows at once.
    is_whole = lists_rows(request.given.labels) or request.option("transpose")
    is_jsonl = family == "file" and format_of(paths[0]) == "JSON Lines"
    if is_jsonl and not is_whole and (plan := jsonl.jsonl_plan(paths, request)):
        return plan
    root = Path(os.path.commonpath([path.absolute().parent for path in paths]))
    while "=" in root.name and paths[0].suffix == ".parquet":  # a partition that all files share
        root = root.parent
    files = _Files(root, request)
    sheet = read_example(paths[0]) if family == "example" else files.read(paths[0])
    if not is_whole and (roles := Roles(sheet, request)).text:
        return files.plan(sheet, roles.with_label(), paths[1:])
    if is_whole or len(paths) > 1:
        sheet = join([sheet, *(files.read(path, sheet) for path in paths[1:])])
        sheet, request = labelled(sheet, request)
        roles = Roles(sheet, request)
    roles = roles.with_label()
    return files.plan(sheet, roles, []) if roles.text else table_of(sheet, roles, request)


@dataclass(frozen=True)
class _Files:
    """Reads the files of one source, each as a whole."""

    root: Path
    request: Request
    first: Sheet | None = None
    """For documents: the first file, without its cells."""
    places: dict[str, list[int]] | None = None
    """For documents: the columns that have each role."""

    def read(self, path: Path, first: Sheet | None = None) -> Sheet:
        """Read a file. `first` is the first of the source, which it must match."""
        request = self.request
        if first:
            given = request.given if first.named else replace(request.given, header=False)
            request = Request(given, request.like, first.names if first.named else ())
        sheet = _READERS[format_of(path)](path, request)
        for folder in path.absolute().parts[len(self.root.parts) : -1]:
            name, is_partition, value = map(unquote, folder.partition("="))
            if is_partition and name not in sheet.names:
                cell = "" if value == "__HIVE_DEFAULT_PARTITION__" else value
                sheet = sheet.with_column(name, pl.repeat(cell, sheet.frame.height, eager=True))
        return sheet.in_order_of(first) if first else sheet

    def plan(self, first: Sheet, roles: Roles, others: Sequence[Path]) -> Plan:
        """Plan to deal out the documents of a sheet, and then those of other files."""
        # Every rank is sent the reader, which needs nothing of training but the options.
        given, like = replace(self.request.given, text=roles.reading.text), self.request.like
        request = Request(given, like and Preparation("text", strings([]), reading=like.reading))
        outline = replace(first, frame=first.frame.clear(1), where=str)
        reader = _Files(self.root, request, outline, roles.places)
        opened = list(reader.chunks(first))
        return Plan(others, reader.cut, reader.parse, roles.reading, roles.notes, opened=opened)

    def cut(self, path: Path) -> Iterator[Chunk]:
        return self.chunks(self.read(path, self.first))

    def chunks(self, sheet: Sheet) -> Iterator[Chunk]:
        places = (self.places or {}).items()
        frame = pl.DataFrame(
            {
                role: label_cells(sheet, at) if role == "label" else sheet.text(*at, option=role)
                for role, at in places
            }
        )
        sizes = frame["text"].str.len_bytes().to_numpy().astype(np.int64) + 1
        if sizes.max() > decoding.LARGEST_DOCUMENT:
            raise decoding.too_large(sheet.where(int(sizes.argmax())))
        starts = np.unique((np.cumsum(sizes) - sizes) // dealing.CHUNK_BYTES, return_index=True)[1]
        for start, stop in pairwise([*starts.tolist(), len(sizes)]):
            yield Chunk(int(sizes[start:stop].sum()), frame[start:stop])

    def parse(self, frames: list[pl.DataFrame]) -> Documents:
        empty = pl.DataFrame(schema=dict.fromkeys(self.places or (), pl.String))
        columns = pl.concat([empty, *frames]).to_dict()
        if "label" in columns:
            columns["label"] = columns["label"].str.replace(r"^\s*\?\s*$", "")
        return dealing.documents_of(**columns)
