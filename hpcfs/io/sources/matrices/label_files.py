"""The file of labels that goes with a bare matrix."""

from collections.abc import Container
from pathlib import Path

from hpcfs.arrays import strings
from hpcfs.errors import InputError
from hpcfs.io.sources.matrices.contents import Coded
from hpcfs.io.sources.matrices.formats import format_of
from hpcfs.io.sources.matrices.whole_files import load_arrays
from hpcfs.io.sources.request import Request, bare
from hpcfs.io.sources.text import read_utf8
from hpcfs.options.reading import Reading


def read_labels(
    path: Path, reading: Reading, shape: tuple[int, int], headers: Container[str]
) -> Coded:
    """Return a file's lines, or its one NumPy array. An empty line is a row with no label."""
    if format_of(path) == "NumPy":
        vectors = list(load_arrays(path, "NumPy")[1].values())
        if len(vectors) != 1:
            raise InputError(f"--labels: {path} must hold one array, of one dimension")
        return vectors[0]

    text = read_utf8(path, Request(reading))[0]
    lines = [_unquoted(line.decode().strip()) for line in text.splitlines()]
    if lines and len(lines) not in shape and bare(lines[0]) in headers:
        del lines[0]
    while lines and not lines[-1] and len(lines) not in shape:
        lines.pop()
    return Coded(strings(lines))


def _unquoted(label: str) -> str:
    return label[1:-1] if len(label) > 1 and label[0] == label[-1] == '"' else label
