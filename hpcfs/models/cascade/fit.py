"""The cascade SVM: kernel SVMs on parts of the rows, whose support vectors merge up a tree.

A *node* is an ascending array of positions among the rows of all ranks. Every rank knows every
node, and a node's rows travel only to the rank that solves it.
"""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np
from scipy import sparse
from sklearn.svm import SVC

from hpcfs.core.arrays import Floats, Ints, Matrix
from hpcfs.core.errors import InputError
from hpcfs.core.progress import progress
from hpcfs.data.folds import deal_by_class
from hpcfs.data.matrices import join_rows
from hpcfs.data.targets import Classes
from hpcfs.models.cascade.fitted import CascadeModel
from hpcfs.models.classifiers import CascadeOptions
from hpcfs.parallel.sums import column_sums
from hpcfs.parallel.world import World

T = TypeVar("T")

MOST_SOLVER_STEPS = 10_000_000


def fit_cascade(
    X: Matrix, target: Classes, options: CascadeOptions, world: World, scale: Floats | float = 1
) -> CascadeModel:
    """Train on every rank's block, and give each the model. `scale` multiplies C, by class."""
    costs = scale * np.array(options.class_costs(target.sizes(world).tolist()))
    gamma = _scale_gamma(X, world) if options.gamma == "scale" else options.gamma
    solver = _Solver(X, target.y, partial(SVC, kernel=options.kernel, gamma=gamma), costs, world)
    leaves = stratified_leaves(solver.y, options.leaves)
    support: Ints = np.empty(0, np.int64)
    passes, stable = 0, False
    with progress("cascade passes", options.passes) as advance:
        while passes < options.passes and not stable:
            root = _climb([np.union1d(leaf, support) for leaf in leaves], solver)
            [(found, coefficients, bias, converged)] = solver.map(solver.solve, [root])
            # A lone leaf holds every row, so another pass could find nothing new.
            stable = len(leaves) == 1 or np.array_equal(np.sort(found), np.sort(support))
            support, passes = found, passes + 1
            advance(1)
    ascending = np.sort(support)
    [vectors] = solver.map(lambda rows, _: rows[np.searchsorted(ascending, support)], [ascending])
    sizes = np.bincount(solver.y[support], minlength=len(costs))
    return CascadeModel(
        options.kernel, gamma, vectors, sizes, coefficients, bias, passes, stable, converged
    )


def stratified_leaves(y: Ints, count: int) -> list[Ints]:
    """Deal the rows into at most `count` nodes, each with its share of every class."""
    leaf_of = deal_by_class(y, count)
    return [np.flatnonzero(leaf_of == leaf) for leaf in range(min(count, len(y)))]


def _climb(nodes: list[Ints], solver: "_Solver") -> Ints:
    """Merge the nodes' support vectors in pairs, level by level, until one node is left."""
    while len(nodes) > 1:
        kept = solver.map(solver.support, nodes)
        nodes = [np.unique(np.concatenate(kept[at : at + 2])) for at in range(0, len(kept), 2)]
    return nodes[0]


class _Solver:
    """Solves nodes with scikit-learn's SVC, on whichever rank's turn it is."""

    def __init__(self, X: Matrix, y: Ints, new_svc: Any, costs: Floats, world: World) -> None:
        self.y, self._X, self._first = world.concatenate(y), X, world.offset(len(y))
        self._new_svc, self._costs, self._world = new_svc, costs, world

    def map(self, work: Callable[[Matrix, Ints], T], nodes: list[Ints]) -> list[T]:
        """Deal the nodes to the ranks, and give all ranks `work(rows, node)` for each."""
        world = self._world
        hands = [nodes[rank :: world.size] for rank in range(world.size)]
        parcels = world.alltoall([[self._own_rows(node) for node in hand] for hand in hands])
        mine = zip(hands[world.rank], *parcels, strict=True)
        with world.together():
            results = [work(_joined(parts), node) for node, *parts in mine]
        by_rank = world.allgather(results)
        return [by_rank[at % world.size][at // world.size] for at in range(len(nodes))]

    def support(self, rows: Matrix, node: Ints) -> Ints:
        """Return a node's support vectors. With one class, all its rows may yet be some."""
        return node if np.ptp(self.y[node]) == 0 else node[self._fit(rows, node).support_]

    def solve(self, rows: Matrix, node: Ints) -> tuple[Ints, Floats, Floats, bool]:
        """Return a node's support vectors by class, with the rest of a `CascadeModel`."""
        svc = self._fit(rows, node)
        support, n_classes = node[svc.support_], len(self._costs)
        dual = svc.dual_coef_.toarray() if sparse.issparse(rows) else svc.dual_coef_
        coefficients = np.zeros((len(support), n_classes))
        coefficients[np.arange(n_classes) != self.y[support, None]] = np.abs(dual).T.ravel()
        bias = np.zeros((n_classes, n_classes))
        # SVC's signs favour the first class of a pair, unless there is only one pair.
        bias[np.triu_indices(n_classes, 1)] = svc.intercept_ if n_classes > 2 else -svc.intercept_
        return support, coefficients, bias - bias.T, svc.fit_status_ == 0

    def _own_rows(self, node: Ints) -> Matrix:
        start, stop = np.searchsorted(node, [self._first, self._first + self._X.shape[0]])
        return self._X[node[start:stop] - self._first]

    def _fit(self, rows: Matrix, node: Ints) -> SVC:
        y = self.y[node]
        costs = {label: self._costs[label] for label in np.unique(y).tolist()}
        svc = self._new_svc(class_weight=costs, max_iter=MOST_SOLVER_STEPS)
        # It warns of small classes, which a node may well have, and of what `fit_status_` tells.
        with warnings.catch_warnings(action="ignore"):
            try:
                return svc.fit(rows, y)
            except ValueError as error:
                raise InputError(f"the cascade's SVC failed: {error}") from None


def _joined(parts: list[Any]) -> Matrix:
    is_sparse = sparse.issparse(parts[0])
    return join_rows(parts, parts[0].shape[1]) if is_sparse else np.concatenate(parts)


def _scale_gamma(X: Matrix, world: World) -> float:
    """Return 1 / (columns × the variance of all cells), with the same bits on any ranks."""
    stored = (X.data if isinstance(X, sparse.csr_array) else X).reshape(-1, 1)
    cells = world.total(X.shape[0]) * X.shape[1]
    mean = column_sums(stored, world)[0] / cells
    zeros = cells - world.total(len(stored))
    variance = (column_sums(np.square(stored - mean), world)[0] + zeros * mean**2) / cells
    return float(1 / (X.shape[1] * variance)) if variance > 0 else 1.0
