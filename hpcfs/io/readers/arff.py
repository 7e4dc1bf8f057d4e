"""ARFF, as Weka and KEEL write it. Polars cuts the lines into Weka's tokens."""

import re
from pathlib import Path

import numpy as np
import polars as pl
from scipy.sparse import csc_array, csr_array

from hpcfs.core.arrays import Ints, Mask, starts
from hpcfs.core.errors import InputError
from hpcfs.data.matrices import LARGEST_VALUE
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

    cells, is_whole = _cells(tokens, counts, len(types))
    if not is_whole.all():
        raise InputError(f"{where(int(is_whole.argmin()))}: expected {len(types)} values")
    # A sparse row leaves out each zero, and each attribute's first value.
    defaults = [kind[1] if kind[0] == "{" and len(kind) > 1 else "0" for kind in types.values()]
    is_sparse, first_default = (tokens.gather(starts(counts)[:-1]) == "{").all(), len(tokens)
    tokens = pl.concat([tokens.replace(["?", "<null>"], [None, None]), pl.Series(defaults)])
    numbers, columns = tokens.cast(pl.Float64, strict=False), []
    matrix, is_left = None, np.ones(len(types), bool)
    if is_sparse:
        matrix, is_left = _numbers(cells, tokens, numbers, [*types.values()])
    refuse_huge(len(used), int(is_left.sum()), path)
    nothing = pl.repeat(None, len(used), dtype=pl.Null, eager=True)
    for place, (name, kind) in enumerate(types.items()):
        if not is_left[place]:
            columns.append(nothing)
            continue
        at, own = np.full(len(used), first_default + place), slice(*cells.indptr[place : place + 2])
        at[cells.indices[own]] = cells.data[own]
        # A column with a word among its numbers stays text, to be refused by name.
        column = tokens.gather(at)
        if _is_numeric(kind):
            values = numbers.gather(at)
            column = values if values.null_count() == column.null_count() else column
        for row in (~column.is_in(kind[1:-1])).arg_true()[:1] if kind[0] == "{" else ():
            raise InputError(f"{where(row)}: {name!r} does not list {shorten(column[row])}; add it")
        columns.append(column)
    frame = frame_of(columns)
    sheet = Sheet(path, [*types], frame, where, declared=declared, label_last=True, sparse=matrix)
    if lines[start:].str.contains(_WEIGHT).any():
        sheet = sheet.noting("The rows' weights in braces are not used; see `weight=`.")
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


def _cells(tokens: pl.Series, counts: Ints, width: int) -> tuple[csc_array, Mask]:
    """Return the token of each cell that the file spells out, and which rows are whole."""
    bounds, rows = starts(counts), np.repeat(np.arange(len(counts)), counts)
    is_sparse = (tokens.gather(bounds[:-1]) == "{").to_numpy()
    at = np.arange(len(tokens))
    columns, is_whole = at - bounds[rows], counts == width
    if is_sparse.any():  # Between its braces, an index comes before each value.
        is_closed = (tokens.gather(bounds[1:] - 1) == "}").to_numpy()
        is_whole[is_sparse] = (is_closed & (counts % 2 == 0))[is_sparse]
        at = np.flatnonzero(~is_sparse[rows] | ((columns % 2 == 0) & (columns > 0)))
        indices = tokens.gather(np.maximum(at - 1, 0)).cast(pl.Int64, strict=False).fill_null(-1)
        rows = rows[at]
        columns = np.where(is_sparse[rows], indices.to_numpy(), columns[at])
    is_whole[rows[(columns < 0) | (columns >= width)]] = False
    row_starts = starts(np.bincount(rows, minlength=len(counts)))
    cells = csr_array((at, columns.clip(0, width - 1), row_starts), shape=(len(counts), width))
    cells.sort_indices()
    is_whole[rows[1:][(np.diff(cells.indices) == 0) & (np.diff(rows) == 0)]] = False
    return cells.tocsc(), is_whole


def _numbers(
    cells: csc_array, tokens: pl.Series, numbers: pl.Series, kinds: list[list[str]]
) -> tuple[csc_array, Mask]:
    """Return the attributes of numbers or of 0 and 1 that lack no cell, and mark the others."""
    is_flag = np.array([kind == ["{", "0", "1", "}"] for kind in kinds])
    is_left = ~(is_flag | [*map(_is_numeric, kinds)])
    columns = np.repeat(np.arange(len(kinds)), np.diff(cells.indptr))
    values = numbers.gather(cells.data).to_numpy()
    is_listed = tokens.gather(cells.data).is_in(["0", "1"]).fill_null(False).to_numpy()
    is_left[columns[~(np.abs(values) <= LARGEST_VALUE) | (is_flag[columns] & ~is_listed)]] = True
    parts = np.where(is_left[columns], 0.0, values), cells.indices, cells.indptr
    matrix = csc_array(parts, shape=cells.shape, copy=True)
    matrix.eliminate_zeros()
    return matrix, is_left


def _is_numeric(kind: list[str]) -> bool:
    return bool(re.match("(?i)numeric|real|integer", kind[0]))
