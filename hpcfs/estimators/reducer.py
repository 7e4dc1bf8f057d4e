"""Neighborhood-rough-set reduction, for scikit-learn."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
from scipy import sparse
from sklearn.utils.multiclass import unique_labels

from hpcfs.api.inputs import is_marked_as_text
from hpcfs.core.arrays import Array, Ints, strings
from hpcfs.core.errors import InputError
from hpcfs.data.options import Kind
from hpcfs.data.preparation import Preparation
from hpcfs.estimators.base import checking
from hpcfs.estimators.labels import Block
from hpcfs.estimators.selecting import BaseSelector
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
    include, exclude : sequence of int or str, default=()
        Columns that are chosen first whatever they score, and columns that are never chosen: by
        position, by name, or by a pattern such as "RP*".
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
    classes_ : ndarray
        The labels seen so far.
    delta_ : float
    positive_ : ndarray of bool
        For each labelled row so far, whether it is in the reduct's positive region.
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
    include: Sequence[int | str] = ()
    exclude: Sequence[int | str] = ()
    categorical: Sequence[int | str] = ()
    comm: Any = None

    def fit(self, X: Any, y: Any) -> Self:
        """Find the reduct of a matrix or a frame, and freeze δ, tolerance and ranges."""
        with self._collective("fit") as world:
            kind: Kind = "text" if sparse.issparse(X) and not np.size(self.categorical) else "table"
            reducing, exploring = Reducing.of(self), Exploring.of(self)
            dataset, labels = self._training_block(X, y, kind, world)
            if labels.form != "classes":
                raise InputError(f"a reduct needs classes, and y holds {labels.form}")
            include, exclude = self._included_and_excluded(dataset.preparation)
            reduct = find_reduct(dataset, reducing, world, None, include, exclude)
            self._is_text = world.total(is_marked_as_text(X)) > 0
            self._declared: set[Any] | None = None
            none = strings([])
            return self._keep(reduct, dataset.preparation, labels.values, none, exploring, world)

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Add rows, which may bring new classes and categories. The first call is a `fit`.

        The result is a true reduct of all the rows so far, and the old one if that still is.
        Once `classes` have been given, any other label is refused.
        """
        declared = getattr(self, "_declared", None) if classes is None else set(np.ravel(classes))
        is_first = not hasattr(self, "reduct_")
        with self._collective("fit" if is_first else "partial_fit") as world:
            with checking(world):
                block = self._label_block(y, as_lists=False)
                if declared is not None and (strays := set(block.labels) - declared):
                    raise InputError(f"y holds {min(map(str, strays))!r}, which is not in classes")
            if not is_first:
                self._add(X, block, world)
        if is_first:
            self.fit(X, y)
        self._declared = declared
        return self

    def _add(self, X: Any, block: Block, world: World) -> None:
        exploring, rows = Exploring.of(self), self._test_block(X, self._preparation, world)
        with world.together():
            if len(block.labelled) != rows.n_rows:
                raise InputError(f"X has {rows.n_rows:,} rows and y has {len(block.y):,} labels")
            if block.form != "classes" or not block.labelled.all():
                raise InputError("y must hold the label of one class for each row")
            cells = quantise(rows, self._reduct.space.scale)
        y = block.labels[block.y]
        every_y = np.concatenate([part for part in world.allgather(y) if len(part)] or [y])
        labels, codes = _extended(self._labels, every_y)
        if len(labels) > len(self._labels):  # Refuse mixed types.
            unique_labels(np.array(self._labels.tolist()), every_y)
        reduct, cases = add_rows(self._reduct, world.concatenate(cells), codes, world)
        self._keep(repair(reduct, world), rows.preparation, labels, cases, exploring, world)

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
        self.classes_ = np.unique(labels.tolist())
        self.reduct_ = self._columns = reduct.columns
        self.delta_, self.cases_ = reduct.delta, cases
        self.positive_ = reduct.search.positive.copy()
        return self


def _extended(known: Array, items: Array) -> tuple[Array, Ints]:
    """Append the items never seen to `known`, and return each item's position in the result."""
    position = {item: place for place, item in enumerate(known.tolist())}
    codes = [position.setdefault(item, len(position)) for item in items.tolist()]
    return np.array(list(position), object), np.array(codes, np.int32)
