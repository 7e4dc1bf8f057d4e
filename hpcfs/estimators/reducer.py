"""Neighborhood-rough-set reduction, for scikit-learn."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Integral
from typing import Any, ClassVar, Literal, Self

import numpy as np
from scipy import sparse
from sklearn.utils.multiclass import unique_labels

from hpcfs.core.arrays import Array, Ints, Matrix, strings
from hpcfs.core.errors import InputError
from hpcfs.data.columns import as_categories, in_columns_of
from hpcfs.data.dataset import Dataset
from hpcfs.data.matrices import canonical
from hpcfs.data.options import Kind
from hpcfs.data.preparation import Preparation
from hpcfs.data.targets import Classes
from hpcfs.estimators.base import BaseSelector, checking
from hpcfs.parallel.world import World
from hpcfs.roughset.alternatives import explore
from hpcfs.roughset.options import Exploring, Metric, Reducing
from hpcfs.roughset.reduce import find_reduct
from hpcfs.roughset.result import Reduct
from hpcfs.roughset.space import quantise
from hpcfs.roughset.update import add_rows, repair


@dataclass(repr=False, eq=False)
class NeighborhoodReducer(BaseSelector):
    """Keep a minimal set of columns that tells the classes apart as well as all of them do.

    Two rows are neighbours when they agree on the categorical columns and lie within `delta`
    over the numeric ones, each scaled to the range 0 to 1. NaN tells no two rows apart. A row is
    positive when all its neighbours share its class, and a reduct keeps every positive row so.

    Parameters
    ----------
    delta : float or "auto", default="auto"
        The radius. "auto" is a quarter of the median distance to the nearest row of another class.
    metric : {"manhattan", "euclidean", "chebyshev"}, default="manhattan"
    classic : bool, default=False
        Follow Li and Xie's search, which stops at the first round without gain.
    tolerance : float, default=0.0
        The share of the positive rows that the reduct may give up, to be shorter.
    core : bool, default=False
        Also find the columns that every exact reduct holds.
    alternatives : int, default=0
        Also find up to this many other reducts.
    categorical : sequence of int or str, default=()
        Positions or names of the columns whose numbers stand for categories.
    comm : mpi4py communicator or None, default=None
        With one, `fit` and `partial_fit` are collective, and each rank passes its own block of
        rows. Afterwards every rank has all the rows.

    Attributes
    ----------
    reduct_ : ndarray of int
        The columns, in order of choice. `transform` keeps them in their original order.
    core_ : ndarray of int or None
        The core, in ascending order, if `core` is set.
    alternatives_ : list of ndarray of int
        The other reducts that were found.
    delta_ : float
    positive_ : ndarray of bool
        For each row seen so far, whether it is in the reduct's positive region.
    cases_ : ndarray of str
        The paper's case for each row of the last `partial_fit`; empty after `fit`.

    Examples
    --------
    >>> from hpcfs import NeighborhoodReducer
    >>> reducer = NeighborhoodReducer(delta=0.2).fit([[0, 0], [5, 1], [9, 9]], ["a", "b", "b"])
    >>> reducer.reduct_.tolist()
    [0]
    >>> reducer.partial_fit([[9, 0]], ["a"]).reduct_.tolist()
    [0, 1]
    """

    _parameter_names: ClassVar = {"features": "X"}

    delta: float | Literal["auto"] = "auto"
    _: KW_ONLY
    metric: Metric = "manhattan"
    classic: bool = False
    tolerance: float = 0.0
    core: bool = False
    alternatives: int = 0
    categorical: Sequence[int | str] = ()
    comm: Any = None

    def fit(self, X: Any, y: Any) -> Self:
        """Find the reduct of a dense or sparse matrix, and freeze δ, tolerance and ranges."""
        with self._collective("fit") as world:
            kind: Kind = "text" if sparse.issparse(X) and not len(self.categorical) else "table"
            reducing, exploring = Reducing.of(self), Exploring.of(self)
            dataset, labels = self._training_block(X, y, kind, world)
            dataset = as_categories(dataset, self._categorical_columns(dataset.preparation), world)
            reduct = find_reduct(dataset, reducing, world)
            return self._keep(reduct, dataset.preparation, labels, strings([]), exploring, world)

    def partial_fit(self, X: Any, y: Any) -> Self:
        """Add rows, which may bring new classes and categories. The first call is a `fit`.

        The result is a true reduct of all the rows so far, and the old one if that still is.
        """
        if not hasattr(self, "reduct_"):
            return self.fit(X, y)
        known = self._preparation
        with self._collective("partial_fit") as world:
            exploring = Exploring.of(self)
            X, y = self._more_rows(X, y, world)
            every_y = np.concatenate([block for block in world.allgather(y) if len(block)] or [y])
            labels, codes = _extended(self._labels, every_y)
            if len(labels) > len(self._labels):  # Refuse NaN and mixed types.
                unique_labels(np.array(self._labels.tolist()), every_y)
            block = Dataset(X, Classes(y, strings([])), None, replace(known, categories={}))
            if known.categories:
                block = in_columns_of(as_categories(block, list(known.categories), world), known)
            with world.together():
                cells = quantise(block, self._reduct.space.scale)
            reduct, cases = add_rows(self._reduct, world.concatenate(cells), codes, world)
            reduct = repair(reduct, world)
            return self._keep(reduct, block.preparation, labels, cases, exploring, world)

    def _more_rows(self, X: Any, y: Any, world: World) -> tuple[Matrix, Array]:
        """Check a later block, without the checks of `y` that would cost more than adding a row."""
        with checking(world):
            X, y = self._validated(X, may_be_empty=world.size > 1, reset=False), np.ravel(y)
            if len(y) != X.shape[0]:
                raise InputError(f"X has {X.shape[0]:,} rows and y has {len(y):,} labels")
        return canonical(X, self._preparation.kind, world)[0], y

    def _categorical_columns(self, preparation: Preparation) -> list[int]:
        names = [self.categorical] if isinstance(self.categorical, str) else list(self.categorical)
        for place, column in enumerate(names):
            if isinstance(column, Integral):
                if isinstance(column, bool) or not 0 <= column < len(preparation.names):
                    raise InputError(f"categorical: there is no column {column}")
                names[place] = preparation.names[column]
        return preparation.find(list(map(str, names)), "categorical")

    def _keep(
        self,
        reduct: Reduct,
        preparation: Preparation,
        labels: Array,
        cases: Array,
        exploring: Exploring,
        world: World,
    ) -> Self:
        """Store a result all at once, so that refused rows leave the reducer as it was."""
        self.core_, others = explore(reduct, exploring, world)
        self.alternatives_ = list(others.columns) if others else []
        self._reduct: Reduct = reduct
        self._preparation: Preparation = preparation
        self._labels: Array = labels
        self.reduct_ = self._columns = reduct.columns
        self.delta_, self.cases_ = reduct.delta, cases
        self.positive_ = reduct.search.positive.copy()
        return self


def _extended(known: Array, items: Array) -> tuple[Array, Ints]:
    """Append the items never seen to `known`, and return each item's position in the result."""
    position = {item: place for place, item in enumerate(known.tolist())}
    codes = [position.setdefault(item, len(position)) for item in items.tolist()]
    return np.array(list(position), object), np.array(codes, np.int32)
