"""A rank's block of rows, with their labels."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import Array, Mask, Matrix, Strings, strings
from hpcfs.core.csr import ENTRY_BYTES
from hpcfs.core.errors import InputError
from hpcfs.data.options import Kind
from hpcfs.data.preparation import Preparation
from hpcfs.data.targets import Classes, Target
from hpcfs.parallel.world import World


@dataclass(frozen=True)
class Dataset:
    """One contiguous block of rows; the ranks' blocks in rank order are the whole.

    Text is float64 CSR with sorted indices, no repeats and no stored zeros. So is a `sparse` table,
    which has no categories. Any other is a dense float64 array. In a table, NaN is a missing cell.
    A block may have no rows.
    """

    X: Matrix
    target: Target
    ids: Strings | None
    """None when rows have no names of their own, and are known by their position."""
    preparation: Preparation
    groups: Strings | None = None
    holds_counts: bool = False
    """True while X holds term counts that TF-IDF has yet to weight."""
    notes: tuple[str, ...] = ()
    """What was understood or left out in reading, as lines for the summary."""
    digests: Array = field(default_factory=lambda: np.empty((0, 2), np.uint64))
    """Rows × 2, from the source's contents; see `digests.py`. Empty for rows that had no source."""
    next_id: int = 0
    """The id for a row that is added: past those of the source, held-out rows included."""

    @property
    def kind(self) -> Kind:
        return self.preparation.kind

    @property
    def n_features(self) -> int:
        return len(self.preparation.names)

    @property
    def n_rows(self) -> int:
        """How many rows this block has."""
        return self.target.n_rows

    @property
    def n_bytes(self) -> int:
        return self.X.size * (ENTRY_BYTES if isinstance(self.X, csr_array) else 8)

    @property
    def classes(self) -> Classes:
        """The target, for code that works on classes alone."""
        assert isinstance(self.target, Classes)
        return self.target

    def has_negatives(self, world: World) -> bool:
        return world.total(int((self.X < 0).sum())) > 0

    def row_ids(self, world: World) -> Strings:
        """Return the rows' own ids, or else their positions in the whole. Collective."""
        rows = world.own_rows(self.n_rows)
        return strings(np.arange(rows.start, rows.stop)) if self.ids is None else self.ids

    def all_ids(self, world: World) -> Strings | None:
        """Return the ids of every rank's rows, if they have any. Collective."""
        return None if self.ids is None else world.concatenate(self.ids)

    def numbered(self, world: World) -> Self:
        """Give rows their positions as ids, before some are dropped. Collective."""
        return replace(self, ids=self.row_ids(world))

    def with_notes(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    def for_learning(self, world: World) -> Self:
        """Keep the labelled rows of some weight, if they can be learnt from. Collective."""
        rows = self.take(self.target.labelled)
        if not (kept := world.total(rows.n_rows)):
            raise InputError("no row has a label; name the column that holds it with `label=`")
        if left_out := world.total(self.n_rows) - kept:
            rows = rows.with_notes(f"Rows left out for having no label: {left_out:,}.")
        if (weights := rows.target.weights) is not None:
            rows = rows.take(weights > 0)
            if not world.total(rows.n_rows):
                raise InputError("every labelled row has a weight of zero")
        target = rows.target.for_learning(world)
        label = self.preparation.reading.the_label.replace("the label", "Label", 1)
        note = f"{label}: {target.describe(world)}."
        return replace(rows, target=target).with_notes(note)

    def take(self, rows: Mask | slice) -> Self:
        """Return some rows of this block."""
        if rows == slice(0, self.n_rows) if isinstance(rows, slice) else rows.all():
            return self
        return replace(
            self,
            X=self.X[rows],
            target=self.target.take(rows),
            ids=None if self.ids is None else self.ids[rows],
            groups=None if self.groups is None else self.groups[rows],
            digests=self.digests[rows] if len(self.digests) else self.digests,
        )
