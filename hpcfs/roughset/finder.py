"""Neighbour queries against a set of rows, with the queries dealt over the ranks."""

from collections.abc import Sequence

import numpy as np

from hpcfs.core.arrays import Ints, Mask
from hpcfs.parallel.world import World
from hpcfs.roughset.grid import grid_of
from hpcfs.roughset.lanes import NO_COLUMN
from hpcfs.roughset.space import EUCLIDEAN, MANHATTAN, WIDEST_GAP, Space
from hpcfs.roughset.tree import BLOCK_SIZE, Tree, arranged
from hpcfs.roughset.walk import FOES, Neighbors, Queries, walk

NO_ROW = -1

_QUERIES_TO_ARRANGE = 1500
_NO_LEAVES = np.empty((0, 0, BLOCK_SIZE), np.int32)


def dealt(world: World) -> slice:
    """Return this rank's share of any list. Dealing in turn evens out rows sorted by class."""
    return slice(world.rank, None, world.size)


def shuffled(rows: Ints) -> Ints:
    """Return the rows in a fixed order that has nothing to do with their classes."""
    return rows[np.argsort(rows.astype(np.uint32) * np.uint32(2654435761))]


def no_neighbors(space: Space, n_queries: int, most: int) -> Neighbors:
    """Return empty lists, in the narrowest type that holds the distance limit."""
    limit, metric, _ = space.neighborhood
    dtype = np.int32 if limit <= WIDEST_GAP and metric != EUCLIDEAN else np.int64
    rows = np.empty((n_queries, most), np.int32)
    return Neighbors(rows, np.empty_like(rows, dtype), np.zeros(n_queries, np.int32))


class Finder:
    """Finds neighbours among `rows`, or among all. The tree decides the time, never the answer."""

    def __init__(self, space: Space, world: World, rows: Ints | None = None) -> None:
        self.space, self.world = space, world
        self.rows = np.arange(len(space.y), dtype=np.int32) if rows is None else rows
        self.grid = grid_of(space)
        self._room_asked = 0
        self._tree: Tree | None = None
        self._arranged_by: set[int] = set()
        self._leaf_of: Ints | None = None

    def drop_rows(self, gone: Mask) -> None:
        """Leave some rows, which are foes of no later query, out of later trees."""
        self.rows = self.rows[~gone[self.rows]]
        if self._tree and 2 * len(self.rows) < len(self._tree.rows):
            self._tree, self._arranged_by = None, set()

    def rebuild_if_worthwhile(self, columns: Sequence[int], n_queries: int) -> None:
        """Arrange the rows by `columns`, if so many queries on all ranks repay it. Collective."""
        # The less the columns differ from the tree's own, the less a new tree would save.
        differing = len(self._arranged_by.symmetric_difference(columns))
        if (
            differing
            and columns
            and n_queries * differing >= _QUERIES_TO_ARRANGE * max(len(columns), differing)
        ):
            self._tree = None
            self._tree = Tree(
                self.space, self.grid, arranged(self.space, self.rows, columns, self.world)
            )
            self._arranged_by = set(columns)
            # Sixteen bits are quick to sort, and leaves that share a number lose little by it.
            self._leaf_of = np.zeros(len(self.space.y), np.uint16)
            self._leaf_of[self._tree.rows] = np.arange(len(self.rows)) // BLOCK_SIZE

    def tree_on(self, columns: Ints) -> Tree:
        """Return the tree in hand, ready for a search of these columns."""
        self._tree = self._tree or Tree(self.space, self.grid, self.rows.astype(np.int32))
        self._tree.require(columns)
        return self._tree

    def best_order(self, queries: Ints) -> Ints:
        """Order queries by leaf. Those of one leaf visit the same blocks, while they are cached."""
        if self._leaf_of is None:
            return np.arange(len(queries))
        return self._leaf_of[queries].argsort(kind="stable")

    def collect(
        self,
        columns: Sequence[int],
        queries: Ints,
        most: int,
        goal: int = FOES,
        extra: Ints | None = None,
    ) -> Neighbors:
        """Return up to `most` neighbours of each of this rank's own queries."""
        space = self.space
        found = no_neighbors(space, len(queries), most)
        if not len(queries):
            return found
        shared = np.array(columns, np.int64)
        tree = self.tree_on(shared if extra is None else np.append(shared, np.unique(extra)))
        # Copying out the exact cells pays only if many neighbours are then measured.
        self._room_asked += len(queries) * most * (most > 1)
        pays = most > 1 and goal == FOES and extra is None and self._room_asked > len(self.rows)
        leaves = tree.exact_leaves(shared) if pays and self._is_plain_sum(shared) else _NO_LEAVES
        extra = np.full(len(queries), NO_COLUMN) if extra is None else extra.astype(np.int64)
        asked = Queries(queries.astype(np.int64), shared, extra, self.best_order(queries), goal)
        walk(tree.boxes, leaves, self.grid, space.cells, space.y, space.neighborhood, asked, found)
        return found

    def _is_plain_sum(self, columns: Ints) -> bool:
        """Tell whether a distance is just a sum of gaps in 32 bits, and the tags are exact."""
        limit, metric, tolerance = self.space.neighborhood
        is_sum = metric == MANHATTAN and limit < WIDEST_GAP and bool(tolerance[columns].all())
        return is_sum and self._tree is not None and self._tree.boxes.high[0] == 0

    def find(self, columns: Sequence[int], queries: Ints, goal: int = FOES) -> Ints:
        """Return one neighbour of each query, or `NO_ROW`. Collective."""
        partners = np.full(len(queries), NO_ROW, np.int32)
        if not len(queries):
            return partners
        self.rebuild_if_worthwhile(columns, len(queries))
        mine = dealt(self.world)
        found = self.collect(columns, queries[mine], 1, goal)
        partners[mine] = np.where(found.size > 0, found.rows[:, 0], NO_ROW)
        return self.world.reduce(partners, "max")

    def in_conflict(self, columns: Sequence[int], queries: Ints) -> Ints:
        """Return the queries that have a foe. Collective."""
        return queries[self.find(columns, queries) != NO_ROW]

    def positive(self, columns: Sequence[int], known: Mask) -> Mask:
        """Return the positive region, given some rows that are known to lie in it. Collective."""
        region = np.ones(len(known), bool)
        region[self.in_conflict(columns, np.flatnonzero(~known))] = False
        return region
