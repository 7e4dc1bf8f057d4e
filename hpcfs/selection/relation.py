"""How much of each column's spread the target explains, and which label the column favours."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hpcfs.core.arrays import Floats, Ints, blocks
from hpcfs.core.csr import Csr
from hpcfs.data.targets import UNLABELLED
from hpcfs.parallel.exchange import Piece
from hpcfs.parallel.world import World
from hpcfs.selection.moments import Moments, class_moments
from hpcfs.selection.response import LabelResponse, Response

_BLOCK_CELLS = 1 << 22


@dataclass(frozen=True)
class Relation:
    """All the rows of this rank's slice of the columns, against their classes."""

    piece: Piece
    rows: Csr | Floats
    response: Response
    moments: Moments

    @property
    def n_groups(self) -> int:
        """How many means are fitted to a column."""
        return self.response.n_classes

    def between(self) -> Floats:
        """Return the part of each column's sum of squares that the target explains."""
        return self.moments.between()

    def within(self) -> Floats:
        """Return the rest of it."""
        return self.moments.by_column(self.moments.within())

    def points_to(self, columns: Ints, world: World) -> Ints:
        """Return the label that each of some distinct columns favours. Collective."""
        mine = np.flatnonzero((self.piece.start <= columns) & (columns < self.piece.stop))
        labels = np.zeros(len(columns), np.int64)
        for some in blocks(len(mine), self.response.n_classes, _BLOCK_CELLS):
            labels[mine[some]] = self._favoured(columns[mine[some]] - self.piece.start)
        return world.reduce(labels)

    def _favoured(self, places: Ints) -> Ints:
        return self.response.points_to(self.moments.sums_of(places))


@dataclass(frozen=True)
class LabelRelation(Relation):
    """Each column against the one label that explains most of it."""

    response: LabelResponse

    @property
    def n_groups(self) -> int:
        return 2

    def between(self) -> Floats:
        return self._best[0]

    def within(self) -> Floats:
        return super().within() - self.between()

    def _favoured(self, places: Ints) -> Ints:
        return self._best[1][places]

    @cached_property
    def _best(self) -> tuple[Floats, Ints]:
        """Each column's largest explained sum of squares, and the label that it points to."""
        width, total = self.piece.width, self.moments.total
        (between, highest), favoured = np.zeros((2, width)), np.full(width, UNLABELLED)
        for label, columns, sums in self.response.label_sums(self.rows, width):
            leanings = self.response.leanings(label, sums, total[columns])
            between[columns] = np.maximum(between[columns], np.square(leanings))
            is_higher = leanings > highest[columns]
            highest[columns[is_higher]], favoured[columns[is_higher]] = leanings[is_higher], label
        return between, favoured


def relation_of(
    piece: Piece, rows: Csr | Floats, response: Response, moments: Moments | None = None
) -> Relation:
    """Summarise a slice, unless its `moments` are at hand."""
    moments = moments or class_moments(rows, piece.width, response)
    if isinstance(response, LabelResponse):
        return LabelRelation(piece, rows, response, moments)
    return Relation(piece, rows, response, moments)
