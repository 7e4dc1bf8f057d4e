"""Which rows a table holds as it changes: their ids, and the batches that brought them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from hpcfs.core.arrays import Array, Ints, Mask, Strings, strings
from hpcfs.core.errors import InputError
from hpcfs.core.hashing import fingerprint_tree

_MOST_DIGITS = 18


@dataclass(frozen=True)
class RowIndex:
    """Each row's id, and the batch that it came in. Equal on every rank."""

    ids: Strings = field(default_factory=lambda: strings([]))
    next_id: int = 0
    """The id of the next row that comes without one."""
    batches: Strings = field(default_factory=lambda: strings([]))
    """The fingerprint of each batch of rows, starting with the first rows."""
    batch: Ints = field(default_factory=lambda: np.empty(0, np.int32))
    """Each row's position in `batches`."""

    def with_batch(self, cells: Array, labels: Strings, ids: Strings | None) -> Self:
        """Enter more rows, numbering them on from the last if they have no ids."""
        # A batch is known by its contents, so that its file's name and format don't matter.
        numbered = ids is None or np.array_equal(ids, strings(np.arange(len(ids))))
        digest = fingerprint_tree({"0": cells, "1": labels} | ({} if numbered else {"2": ids}))
        if ids is None:
            ids = strings(np.arange(self.next_id, self.next_id + len(labels)))
        numbers = ids[np.strings.isdecimal(ids) & (np.strings.str_len(ids) <= _MOST_DIGITS)]
        return type(self)(
            np.concatenate([self.ids, ids]),
            max(self.next_id, max(map(int, numbers.tolist()), default=-1) + 1),
            np.concatenate([self.batches, strings([digest])]),
            np.append(self.batch, np.full(len(ids), len(self.batches), np.int32)),
        )

    def ends_in_repeat(self) -> bool:
        """Tell whether the table holds a row of an earlier batch that was just like the last."""
        return bool(np.append(self.batches[:-1] == self.batches[-1], False)[self.batch].any())

    def without(self, gone: Mask) -> Self:
        return replace(self, ids=self.ids[~gone], batch=self.batch[~gone])

    def named(self, entries: Sequence[str]) -> Mask:
        """Mark all the rows with some ids. An entry may list several with commas."""
        known = set(self.ids.tolist())
        wanted = [id_ for e in entries for id_ in ([e] if e in known else e.split(","))]
        named = dict.fromkeys(id_ if id_ in known else id_.strip() for id_ in wanted if id_.strip())
        if unknown := [id_ for id_ in named if id_ not in known]:
            more = f" (and {len(unknown) - 1:,} more)" if len(unknown) > 1 else ""
            raise InputError(
                f"`remove=`: no row has the id {unknown[0]!r}{more}; give ids that the rows have, "
                "or a file with one to a line"
            )
        return np.array([id_ in named for id_ in self.ids.tolist()], bool)

    def places_in(self, ids: Strings | None, n_rows: int, source: Path) -> Ints:
        """Return where each of these rows is in another table: by id, or else by position."""
        if ids is None or np.array_equal(ids, self.ids):
            if n_rows != len(self.ids):
                raise InputError(
                    f"{source} has {n_rows:,} rows and the reduct {len(self.ids):,}; give it a "
                    "header and the same rows in the same order, or a column of ids"
                )
            return np.arange(n_rows)
        # An id that repeats is matched in order of appearance.
        places: dict[str, list[int]] = {}
        for place, id_ in reversed(list(enumerate(ids.tolist()))):
            places.setdefault(id_, []).append(place)
        repeated = {id_ for id_, found in places.items() if len(found) > 1}
        rows = []
        for id_ in self.ids.tolist():
            if not places.get(id_):
                raise InputError(
                    f"{source} lacks a row with the id {id_!r}; it must cover every row"
                )
            rows.append(places[id_].pop())
        if unclear := [id_ for id_ in self.ids.tolist() if id_ in repeated and places[id_]]:
            raise InputError(f"{source} has the id {unclear[0]!r} more often than the reduct does")
        return np.array(rows)
