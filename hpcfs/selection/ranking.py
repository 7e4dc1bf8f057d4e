"""What the criteria without a vote share: slices of whole columns, and choosing by rank."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hpcfs.core.arrays import Floats, Ints
from hpcfs.core.csr import Csr
from hpcfs.parallel.exchange import Piece, cut, deliver
from hpcfs.parallel.world import World
from hpcfs.selection.candidates import Candidates
from hpcfs.selection.moments import Moments
from hpcfs.selection.protocol import TIE, Task


class PieceRows(NamedTuple):
    """All the rows on this rank's share of the columns, which may be none."""

    piece: Piece
    rows: Csr
    y: Ints

    @property
    def width(self) -> int:
        return self.piece.stop - self.piece.start


def deliver_columns(rows: Csr, y: Ints, candidates: Candidates, world: World) -> PieceRows:
    """Exchange blocks of rows for slices of columns, so that no sum spans two ranks."""
    delivered = list(deliver(rows, y, np.zeros_like(y), candidates.plan(1, world), world))
    if delivered:
        return PieceRows(*delivered[0])
    return PieceRows(Piece(world.rank, 0, 0, 0), cut(rows, np.arange(0), 0, 0), y[:0])


@dataclass(frozen=True)
class PointsTo:
    """Tells which class a column points to: the one in which its mean is highest."""

    piece: Piece
    moments: Moments
    world: World

    def of(self, columns: Ints) -> Ints:
        """Return the class of each of some distinct scored columns. Collective."""
        mine = (self.piece.start <= columns) & (columns < self.piece.stop)
        classes = np.zeros(len(columns), np.int64)
        classes[mine] = self.moments.means_of(columns[mine] - self.piece.start).argmax(axis=1)
        return self.world.reduce(classes)


def by_rank(scores: Floats, among: Ints, feature: Ints) -> Ints:
    """Order the ascending columns `among` by score, and keep the best of each feature."""
    order = among[np.argsort(-scores[among])]
    falling = scores[order]
    tier = np.cumsum(-np.diff(falling, prepend=np.inf) > TIE * np.abs(falling))
    order = np.sort(tier * len(scores) + order) % len(scores)
    first = np.full(feature[-1] + 1, len(order))
    np.minimum.at(first, feature[order], np.arange(len(order)))
    return order[first[feature[order]] == np.arange(len(order))]


def top_columns(scores: Floats, candidates: Candidates, task: Task) -> Ints:
    """Return the included features' columns, and then the best of the others."""
    order = by_rank(scores, np.flatnonzero(candidates.eligible), candidates.feature)
    turn = np.full(candidates.feature[-1] + 1, len(task.include))
    turn[list(task.include)] = np.arange(len(task.include))
    return order[np.argsort(turn[candidates.feature[order]], kind="stable")[: task.k]]
