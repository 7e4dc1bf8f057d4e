"""One file to a document, in a folder for each class."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from hpcfs.core.arrays import evenly_spaced
from hpcfs.core.errors import InputError
from hpcfs.data.names import listing
from hpcfs.io.paths import files_under
from hpcfs.io.readers import decoding
from hpcfs.io.readers.dealing import Chunk, Plan, documents_of
from hpcfs.io.readers.dialects import FIRST_SPACE
from hpcfs.io.readers.request import Request
from hpcfs.text.documents import Documents

_SAMPLE_FILES = 500
_SPLIT = re.compile(r"(?i)(^|[\W_])(train(ing)?|test(ing)?|dev|val(id|idation)?)$")
_ROW_OF_A_TABLE = re.compile(rb'\t|^{"|^__label__')
_NOT_TEXT = {"pdf", "docx", "odt", "xls", "xlsx", "ppt", "pptx", "zip", "lnk", "jpg", "jpeg", "png"}
_NOT_TEXT |= {"gif", "pyc", "pkl", "npy", "npz", "h5", "parquet", "jsonl", "csv", "tsv", "doc"}


class _File(NamedTuple):
    path: str
    label: str
    id: str


def folder_plan(folders: Sequence[Path], request: Request) -> Plan:
    """Plan to read folders that hold a folder per class, or that are the classes themselves."""
    files: list[_File] = []
    left_out: list[str] = []
    for folder in folders:
        prefix = f"{folder.resolve().name}/" if len(folders) > 1 else ""
        depth = len(folder.parts)
        paths = files_under(folder)
        has_classes = any(len(path.parts) > depth + 1 for path in paths)
        parents = {path.parts[depth] for path in paths if len(path.parts) > depth + 2}
        if splits := sorted(filter(_SPLIT.search, parents)):
            training = folder / min(splits, key=lambda name: "train" not in name.lower())
            raise InputError(f"{folder} is split into {listing(splits)}; give one, as {training}")
        for path in paths:
            below = path.parts[depth:]
            name = prefix + "/".join(below)
            suffix = path.name.lower().removesuffix(".gz").rpartition(".")[2]
            if suffix in _NOT_TEXT or (has_classes and len(below) == 1):
                left_out.append(name)
            else:
                files.append(_File(str(path), below[0] if has_classes else prefix[:-1], name))
    if not files:
        others = f", only {listing(left_out)}; name tables by a pattern, and convert the rest"
        raise InputError(f"{folders[0]} holds no documents{others if left_out else ''}")
    notes = [f"Left out, as not text or in no class: {listing(left_out)}."] if left_out else []
    return _plan(files, folders[0], request, notes)


def are_loose_documents(paths: Sequence[Path], request: Request) -> bool:
    """Tell .txt files that are each a document from those that hold a table."""
    if any(path.suffix.lower() != ".txt" for path in paths) or request.given.separator:
        return False
    if request.inherited.separator == FIRST_SPACE and len(paths) == 1:
        return False
    if request.given.text or not (request.wants_documents or _in_several_folders(paths)):
        return False
    first_lines = [decoding.head_of(path).partition(b"\n")[0] for path in paths[:3]]
    return not all(_ROW_OF_A_TABLE.search(line.strip()) for line in first_lines)


def loose_plan(paths: Sequence[Path], request: Request) -> Plan:
    """Plan to read each file as a document, labelled by its folder if the folders differ."""
    labelled = _in_several_folders(paths)
    files = [_File(str(p), p.absolute().parent.name if labelled else "", str(p)) for p in paths]
    return _plan(files, paths[0], request, [])


@dataclass(frozen=True)
class _Reader:
    encoding: str

    def cut(self, file: _File) -> Iterator[Chunk]:
        with decoding.opened(Path(file.path)) as content:
            data = content.read(1 << 16)
            if len(data) == 1 << 16:
                data += content.read(decoding.LARGEST_DOCUMENT)
        if len(data) > decoding.LARGEST_DOCUMENT:
            raise decoding.too_large(file.path)
        yield Chunk(len(data) + len(file.path), (file, data))

    def parse(self, contents: list[tuple[_File, bytes]]) -> Documents:
        texts = [decoding.decode(data, self.encoding, file.path) for file, data in contents]
        labels = [_printable(file.label) for file, _ in contents]
        return documents_of(texts, label=labels, id=[_printable(file.id) for file, _ in contents])


def _plan(files: list[_File], source: Path, request: Request, notes: list[str]) -> Plan:
    given = request.given
    if given.group or given.weight or given.labels or given.kind == "table":
        options = "`group=`, `weight=`, `labels=` and `kind=`"
        raise InputError(f"{source} holds documents; leave out {options}")
    some = [files[at].path for at in evenly_spaced(len(files), _SAMPLE_FILES)]
    sample = (decoding.head_of(Path(path)) for path in some)
    reader = _Reader(decoding.choose_encoding(sample, source, request))
    labelled = ", labelled by its folder" if files[0].label else ", with no label"
    said, learnt = decoding.about_encoding(reader.encoding, request)
    reading = replace(given, label=(), text=(), id=None, **learnt)
    reading = replace(reading, target=given.target or "classes")
    said = (f"Each file is a document{labelled}.", *said, *notes)
    return Plan(files, reader.cut, reader.parse, reading, said)


def _in_several_folders(paths: Sequence[Path]) -> bool:
    return len({path.parent for path in paths}) > 1


def _printable(name: str) -> str:
    """Escape the bytes of a file's name that are not UTF-8, so that names stay distinct."""
    return os.fsencode(name).decode(errors="backslashreplace")
