"""Keeping a reduct's account of its rows: their ids, and the batches that brought them."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from hpcfs.arrays import Ints, Mask, Strings, strings
from hpcfs.errors import InputError
from hpcfs.io.fingerprints import fingerprint
from hpcfs.roughset.record import Ledger

EMPTY = Ledger(strings([]), 0, strings([]), np.empty(0, np.int32))

_MOST_DIGITS = 18


def batch_fingerprint(cells: Ints, labels: Strings, ids: Strings | None) -> str:
    """Digest rows as the reduct sees them, so that their file's name and format don't matter."""
    numbered = ids is None or np.array_equal(ids, strings(np.arange(len(ids))))
    return fingerprint(cells, labels, None if numbered else ids)


def holds_batch(ledger: Ledger, digest: str) -> bool:
    """Tell whether any row of such a batch is still in the table."""
    return bool((ledger.batches == digest)[ledger.batch].any())


def with_batch(ledger: Ledger, digest: str, n_rows: int, ids: Strings | None) -> Ledger:
    """Enter more rows, numbering them on from the last if they have no ids."""
    if ids is None:
        ids = strings(np.arange(ledger.next_id, ledger.next_id + n_rows))
    numbers = ids[np.strings.isdecimal(ids) & (np.strings.str_len(ids) <= _MOST_DIGITS)]
    return Ledger(
        np.concatenate([ledger.ids, ids]),
        max(ledger.next_id, max(map(int, numbers.tolist()), default=-1) + 1),
        np.concatenate([ledger.batches, strings([digest])]),
        np.append(ledger.batch, np.full(n_rows, len(ledger.batches), np.int32)),
    )


def without_rows(ledger: Ledger, gone: Mask) -> Ledger:
    return replace(ledger, ids=ledger.ids[~gone], batch=ledger.batch[~gone])


def rows_named(ledger: Ledger, entries: Sequence[str]) -> Mask:
    """Mark all the rows with the ids that `--remove` gives, or that its file lists."""
    known = set(ledger.ids.tolist())
    if len(entries) == 1 and os.path.isfile(entries[0]):  # noqa: PTH113 (an id may be too long)
        wanted = _listed_in(Path(entries[0]))
    else:
        wanted = [id_ for e in entries for id_ in ([e] if e in known else e.split(","))]
    named = dict.fromkeys(id_ if id_ in known else id_.strip() for id_ in wanted if id_.strip())
    if unknown := [id_ for id_ in named if id_ not in known]:
        more = f" (and {len(unknown) - 1:,} more)" if len(unknown) > 1 else ""
        raise InputError(
            f"--remove: no row has the id {unknown[0]!r}{more}; give ids that the reduct holds, "
            "or a file with one to a line"
        )
    return np.array([id_ in named for id_ in ledger.ids.tolist()], bool)


def rows_matching(ledger: Ledger, ids: Strings | None, n_rows: int, source: Path) -> Ints:
    """Return where each of the ledger's rows is in a table: by id, or else by position."""
    if ids is None or np.array_equal(ids, ledger.ids):
        if n_rows != len(ledger.ids):
            raise InputError(
                f"{source} has {n_rows:,} rows and the reduct {len(ledger.ids):,}; give it a "
                "header and the same rows in the same order, or a column of ids"
            )
        return np.arange(n_rows)
    # An id that repeats is matched in order of appearance.
    places: dict[str, list[int]] = {}
    for place, id_ in reversed(list(enumerate(ids.tolist()))):
        places.setdefault(id_, []).append(place)
    repeated = {id_ for id_, found in places.items() if len(found) > 1}
    rows = []
    for id_ in ledger.ids.tolist():
        if not places.get(id_):
            raise InputError(f"{source} lacks a row with the id {id_!r}; it must cover every row")
        rows.append(places[id_].pop())
    if unclear := [id_ for id_ in ledger.ids.tolist() if id_ in repeated and places[id_]]:
        raise InputError(f"{source} has the id {unclear[0]!r} more often than the reduct does")
    return np.array(rows)


def _listed_in(file: Path) -> list[str]:
    try:
        return file.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError(f"--remove: {file} is not UTF-8 text with one id to a line") from None
