"""The columns that a criterion scores, which of them may be chosen, and their order by score."""

from dataclasses import dataclass

import numpy as np

from hpcfs.core.arrays import Floats, Ints, Mask, Matrix
from hpcfs.core.csr import Csr
from hpcfs.data.preparation import NUMERIC
from hpcfs.parallel.exchange import Piece, plan_dense, plan_pieces
from hpcfs.parallel.world import World
from hpcfs.selection.protocol import TIE, Task
from hpcfs.selection.usable import Census, take_census, usable, varying_columns

_COLUMN_OVERHEAD = 16
"""The work that a column costs whatever it holds, in non-zeros."""
_TOP_MARGIN = 1e-3
"""Wider than any chain of ties."""


@dataclass(frozen=True)
class Candidates:
    """The scored columns: a dataset's own, or the numeric view of a table. Equal on every rank."""

    feature: Ints
    """The dataset's column behind each scored column, ascending."""
    category: Ints
    """The category that each indicates, or `NUMERIC`."""
    eligible: Mask
    nonzeros: Ints

    def of_feature(self, feature: int) -> slice:
        """Return the scored columns that stand for one of the dataset's."""
        return slice(*np.searchsorted(self.feature, [feature, feature + 1]).tolist())

    def count_features(self) -> int:
        """Count the dataset's columns that can be chosen."""
        return int(np.count_nonzero(np.diff(self.feature[self.eligible], prepend=-1)))

    def best_first(self, scores: Floats, among: Ints) -> Ints:
        """Order the ascending columns `among` by score, and keep the best of each feature."""
        order = among[np.argsort(-scores[among])]
        falling = scores[order]
        # Scores within `TIE` form a tier. One integer packs tier and column, to sort by both.
        tier = np.cumsum(-np.diff(falling, prepend=np.inf) > TIE * np.abs(falling))
        order = np.sort(tier * len(scores) + order) % len(scores)
        first = np.full(self.feature[-1] + 1, len(order))
        np.minimum.at(first, self.feature[order], np.arange(len(order)))
        return order[first[self.feature[order]] == np.arange(len(order))]

    def top(self, scores: Floats, task: Task) -> Ints:
        """Return the included features' columns, and then the best of the others."""
        among = np.flatnonzero(self.eligible)
        if self.feature[-1] + 1 == len(scores) and len(among) > task.k:
            # With a column to each feature, only those near the k best need sorting.
            least = np.partition(scores[among], -task.k)[-task.k]
            is_near = scores[among] >= least - _TOP_MARGIN * abs(least)
            among = among[is_near | np.isin(among, task.include)]
        order = self.best_first(scores, among)
        turn = np.full(self.feature[-1] + 1, len(task.include))
        turn[list(task.include)] = np.arange(len(task.include))
        return order[np.argsort(turn[self.feature[order]], kind="stable")[: task.k]]


def plan_columns(rows: object, nonzeros: Ints, world: World, subsets: int = 1) -> list[Piece]:
    """Share the work on columns among the ranks: by their non-zeros, unless `rows` are dense."""
    if isinstance(rows, np.ndarray):
        return plan_dense(len(nonzeros), world.size)
    return plan_pieces(nonzeros + _COLUMN_OVERHEAD * subsets, subsets, world.size)


def own_candidates(census: Census, varying: Mask, task: Task) -> Candidates:
    """Return the candidates of a criterion that scores the dataset's own columns."""
    feature, category = np.arange(len(varying)), np.full(len(varying), NUMERIC)
    eligible = usable(feature, varying, census.digest, task)
    return Candidates(feature, category, eligible, census.nonzeros)


def text_candidates(X: Matrix, task: Task, world: World) -> Candidates:
    census = take_census(X, world)
    return own_candidates(census, varying_columns(Csr.of(X), census.nonzeros, world), task)
