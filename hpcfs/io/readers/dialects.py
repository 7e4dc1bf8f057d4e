"""How a file of text is cut into cells: its separator and its quotes."""

import re

import numpy as np

from hpcfs.core.errors import InputError
from hpcfs.data.names import key
from hpcfs.io.readers.decoding import SAMPLE_BYTES, Content
from hpcfs.io.readers.request import USUAL_NAMES, Request

FIRST_SPACE = "first-space"
"""The separator of lines that hold a label and then a text."""
WHOLE_LINES = "\x1e"
"""That of lines to predict, which hold a text alone."""

_SPELT = {"tab": "\t", "\\t": "\t", "space": " "}
_EXCEL_HINT = re.compile(rb'"?sep=([,;|\t])"?[,;\t]*\r?\n')
_SNIFFED_LINES = 40
_SNIFFED_BYTES = 1 << 15


def with_separator(data: Content, request: Request) -> tuple[Content, str]:
    """Follow `separator=` or Excel's `sep=` line, or else sniff. Old line ends are replaced."""
    if b"\n" not in data[:SAMPLE_BYTES].rstrip():
        data = bytes(data).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if data[-1:] == b"\x1a":
        data = data[:-1]
    separator = request.given.separator
    if hint := _EXCEL_HINT.match(data):
        separator, data = separator or hint[1].decode(), b"\n" + data[hint.end() :]
    separator = _SPELT.get(separator, separator) if separator else _sniff(data, request)
    if separator != FIRST_SPACE and (len(separator.encode()) != 1 or separator in '"\r\n'):
        raise InputError(f"`separator=` must be one character, tab or space, not {separator!r}")
    return data, separator


def likely_quotes(data: Content, separator: str) -> list[str | None]:
    """Return the characters that may quote cells, in order of trial. None stands for no quoting."""
    cut = separator.encode()
    first = data.find(b"'", 0)  # One byte is found much faster than two.
    single = ["'"] if first >= 0 and data.find(cut + b"'", max(first - 1, 0)) >= 0 else []
    if data.find(b'"', 0) < 0:
        is_closed = re.search(rb"(?m)'(%b|\r?$)" % re.escape(cut), data[:_SNIFFED_BYTES])
        return [*single, None] if is_closed and separator != " " else [None, *single]
    if separator != "\t":
        return ['"', *single]
    # Many programs quote nothing between tabs, and a message may well start with a quote. If each
    # line is a whole row, a quote that is left open must not join it to the next.
    text = np.frombuffer(data, np.uint8)
    ends = np.append(np.flatnonzero(text == ord("\n")), len(text))
    before = [np.searchsorted(np.flatnonzero(text == sign), ends) for sign in b'\t"']
    tabs, quotes = np.diff(before, prepend=0)
    tabs = tabs[np.diff(ends, prepend=-1) > 2]
    return [None] if (quotes % 2).any() and tabs.min() == tabs.max() else ['"', None]


def _sniff(data: Content, request: Request) -> str:
    """Return the separator under which the first lines make the most regular table."""
    head = data[: data.find(b"\n", _SNIFFED_BYTES) + 1 or len(data)].decode()
    lines = [line for line in head.splitlines() if line.strip() and not line.startswith("#")]
    trained = _SPELT.get(trained := request.inherited.separator or "", trained)
    if _start_with_labels(lines):
        return FIRST_SPACE
    lines = lines[:_SNIFFED_LINES] or head.splitlines()
    if trained == FIRST_SPACE and not re.match(r'\w*([,;]\S|\t|$)|"', lines[0] if lines else ""):
        return WHOLE_LINES
    trained = trained.replace(FIRST_SPACE, "")
    sample = "\n".join(line[:_SNIFFED_BYTES] for line in lines)
    name = lines[0].strip(' "') if lines and (request.wants_documents or request.like) else ""
    if name and (key(name) in request.expected or name.lower() in USUAL_NAMES):
        return "\x1f"  # a lone column, so a character that no text holds
    # The training data's stands if every line has it, but a comma or a space may be in the cells.
    everywhere = {mark for mark in ",\t;|" + trained if all(mark in line for line in lines)}
    if trained and trained in everywhere and (trained not in ", " or len(everywhere) == 1):
        return trained
    candidates = [mark for mark in dict.fromkeys(",\t;|" + trained.strip()) if mark in sample]
    spaced = sum(" " in line.strip() and not re.search(r"[;|]|,\D|\D,", line) for line in lines)
    is_cut = everywhere - {",", trained} or all("\t" in line for line in lines[len(lines) // 2 :])
    if 2 * spaced > len(lines) and not is_cut:
        candidates.append(" ")
    if len(candidates) < 2:
        return candidates[0] if candidates else ","

    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    dialects = [SimpleDialect(mark, '"', "") for mark in candidates]
    dialects += [SimpleDialect("\t", "", "")] if "\t" in candidates else []
    scores = ConsistencyDetector().compute_consistency_scores(re.sub(" +", " ", sample), dialects)
    best = {str(dialect.delimiter) for dialect in ConsistencyDetector.get_best_dialects(scores)}
    return min(best, key="\t;| ,".find)  # A comma is the likeliest of them to be inside the cells.


def _start_with_labels(lines: list[str]) -> bool:
    """Tell whether lines hold a label, a space, and a text of any length."""
    if any(line.startswith("__label__") for line in lines[:2]):
        return True
    rows = [line.split() for line in lines[:200]]
    labels, words = {row[0] for row in rows}, {word.lower() for row in rows for word in row[1:]}
    if not rows or any(re.match(r'\S*[,;|\t"]', line) for line in lines[:200]):
        return False
    # The first words of sentences repeat too, but they have a capital or are among the other words.
    named = [label for label in labels if not label.isdigit()]
    is_word = any(label.lower() in words or re.fullmatch("[A-Z][a-z]+", label) for label in named)
    is_ragged = len({len(row) for row in rows}) > 3 and any(map(str.isalpha, words))
    return is_ragged and 2 * len(labels) <= len(rows) and not is_word
