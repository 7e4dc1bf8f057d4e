"""ARFF, as Weka and KEEL write it. Polars cuts the lines into Weka's tokens."""

import re
from pathlib import Path

import numpy as np
import polars as pl

from hpcfs.core.arrays import Ints
from hpcfs.core.errors import InputError
from hpcfs.data.names import numbered_repeats, shorten
from hpcfs.io.readers.arff_labels import declared_labels
from hpcfs.io.readers.decoding import read_utf8
from hpcfs.io.readers.request import Request
from hpcfs.io.readers.sheets import Sheet, frame_of, refuse_huge

_TOKEN = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|%.*|[{}]|[^\s,{}%]+"""
"""Commas and white space part tokens alike. The rest of a line after % is a comment."""
_WEIGHT = r",\s*\{\s*[0-9.eE+-]+\s*\}\s*$"
_ESCAPES = {rf"\{sign}": sign for sign in "\\'\"%"} | {r"\n": "\n", r"\r": "\r", r"\t": "\t"}


def read_arff(path: Path, request: Request) -> Sheet:
    data, encoding = read_utf8(path, request)
    lines = pl.Series(str(data, "utf-8").replace("\r\n", "\n").replace("\r", "\n").split("\n"))
    start = (lines.str.contains(r"(?i)^\s*@data\b").arg_max() or 0) + 1
    relation, types, declared = _attributes(lines[:start])
    labels = declared_labels(path, relation, [*types], request.given.labels)
    declared |= dict.fromkeys(labels, "label")
    tokens, line_of = _tokens(lines[start:].str.replace(_WEIGHT, ""))
    if not types or not len(tokens):
        raise InputError(f"{path} cannot be read as ARFF: it needs @attribute lines and @data")
    used, counts = np.unique(line_of, return_counts=True)

    def where(row: int) -> str:
        return f"{path}, line {start + used[row] + 1}"

    refuse_huge(len(used), len(types), path)
    places, is_whole = _places(tokens, counts, len(types))
    if not is_whole.all():
        raise InputError(f"{where(int(is_whole.argmin()))}: expected {len(types)} values")
    # A sparse row leaves out each zero, and each attribute's first value.
    defaults = [kind[1] if kind[0] == "{" and len(kind) > 1 else "0" for kind in types.values()]
    tokens = pl.concat([tokens.replace(["?", "<null>"], [None, None]), pl.Series(defaults)])
    numbers, columns = tokens.cast(pl.Float64, strict=False), []
    for (name, kind), at in zip(types.items(), places.T, strict=True):
        # A column with a word among its numbers stays text, to be refused by name.
        column = tokens.gather(at)
        if re.match("(?i)numeric|real|integer", kind[0]):
            values = numbers.gather(at)
            column = values if values.null_count() == column.null_count() else column
        for row in (~column.is_in(kind[1:-1])).arg_true()[:1] if kind[0] == "{" else ():
            raise InputError(f"{where(row)}: {name!r} does not list {shorten(column[row])}; add it")
        columns.append(column)
    sheet = Sheet(path, [*types], frame_of(columns), where, declared=declared, label_last=True)
    if lines[start:].str.contains(_WEIGHT).any():
        sheet = sheet.noting("The rows' weights are not used.")
    return sheet.in_encoding(encoding, request)


def _attributes(header: pl.Series) -> tuple[str, dict[str, list[str]], dict[str, str]]:
    """Return the relation, the tokens of each attribute's type, and what a `Sheet` declares."""
    tokens, line_of = _tokens(header)
    rows = np.split(tokens.to_numpy(), np.flatnonzero(np.diff(line_of)) + 1)
    listed = [row for row in rows if len(row) > 2 and row[0].lower() == "@attribute"]
    names = numbered_repeats([row[1] for row in listed])
    types = {name: row[2:].tolist() for name, row in zip(names, listed, strict=True)}
    outputs = [n for row in rows if len(row) and re.match("(?i)@output", row[0]) for n in row[1:]]
    relation = " ".join(
        w for row in rows if len(row) and row[0].lower() == "@relation" for w in row
    )
    declared = {name: "nominal" for name, kind in types.items() if kind[0] == "{"}
    declared |= {name: "flag" for name in declared if sorted(types[name][1:-1]) == ["0", "1"]}
    return relation, types, declared | dict.fromkeys(outputs, "label")


def _tokens(lines: pl.Series) -> tuple[pl.Series, Ints]:
    """Return the tokens of some lines, without quotes or comments, and the line of each."""
    token = pl.col("token")
    frame = pl.DataFrame({"token": lines.str.extract_all(_TOKEN)}).with_row_index("line")
    frame = frame.explode("token").filter(~token.str.starts_with("%"))
    unquoted = token.str.slice(1).str.head(-1).str.replace_many(_ESCAPES)
    is_quoted = token.str.starts_with("'") | token.str.starts_with('"')
    tokens = frame.select(pl.when(is_quoted).then(unquoted).otherwise(token)).to_series()
    return tokens, frame["line"].to_numpy()


def _places(tokens: pl.Series, counts: Ints, width: int) -> tuple[Ints, Ints]:
    """Return the token of each cell, and which rows are whole. Defaults follow the last token."""
    ends = np.cumsum(counts)
    places = (ends - counts)[:, np.newaxis] + np.arange(width)
    is_sparse, is_whole = (tokens.gather(ends - counts) == "{").to_numpy(), counts == width
    if not is_sparse.any():
        return places, is_whole
    indices = tokens.cast(pl.Int64, strict=False).fill_null(-1).to_numpy()
    for row in np.flatnonzero(is_sparse).tolist():
        at = np.arange(ends[row] - counts[row] + 1, ends[row] - 1, 2)
        is_closed = tokens[int(ends[row]) - 1] == "}" and counts[row] % 2 == 0
        is_whole[row] = is_closed and ((indices[at] >= 0) & (indices[at] < width)).all()
        places[row] = len(tokens) + np.arange(width)
        places[row, indices[at].clip(0, width - 1)] = at + 1
    return places, is_whole
