"""From a dataset to a reduct: a minimal set of columns with the positive region of all."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from hpcfs.core.arrays import Ints
from hpcfs.core.errors import InputError
from hpcfs.core.progress import progress
from hpcfs.data.dataset import Dataset
from hpcfs.data.matrices import FREE_CELLS
from hpcfs.data.targets import Classes
from hpcfs.parallel import memory
from hpcfs.parallel.world import World
from hpcfs.roughset.deletion import delete_columns
from hpcfs.roughset.delta import automatic_delta
from hpcfs.roughset.finder import Finder
from hpcfs.roughset.options import Reducing
from hpcfs.roughset.result import Reduct, SearchState
from hpcfs.roughset.search import search_forward
from hpcfs.roughset.space import Space, fit_scale, quantise

MOST_TERMS = 5_000
"""The most columns of a sparse matrix that are reduced, since their cells are stored densely."""


def find_reduct(
    dataset: Dataset,
    reducing: Reducing,
    world: World,
    columns: Ints | None = None,
    include: Sequence[int] = (),
    exclude: Sequence[int] = (),
    start: SearchState | None = None,
    checkpointed: Callable[[Iterable[SearchState]], Iterable[SearchState]] = iter,
    to_explain: bool = False,
) -> Reduct:
    """Reduce `columns`, or all, of a dataset whose rows all have labels.

    `include` are chosen first and kept; `exclude` take no part. The states after each round pass
    through `checkpointed`, and any of them can be the `start` of a later call, on any ranks.
    If the reduct is `to_explain`, deletion does a little more, which spares `explain` a search.
    """
    require_classes(dataset)
    used = _columns_in_use(dataset, columns, include, exclude)
    if _is_too_wide(dataset, len(used), world):
        what = "terms" if dataset.kind == "text" else "sparse columns"
        raise InputError(
            f"{len(used):,} {what} are too many to reduce (the limit is {MOST_TERMS:,}); select "
            "about 500 first, and give them as `features=`"
        )
    space = build_space(dataset, used, reducing, world)
    if start is None:
        nothing = np.zeros(len(space.y), bool)
        positive_all = Finder(space, world).positive(space.all_columns, nothing)
        included = np.searchsorted(space.scale.columns, include).tolist()
        start = SearchState(nothing, positive_all, tuple(included), tolerance=reducing.tolerance)
    reduct = Reduct(space, start)
    rounds = _rounds(Finder(space, world), start, reducing.classic, to_explain)
    with progress("rounds of reduction") as advance:
        for search in checkpointed(rounds):
            reduct = Reduct(space, search)
            advance(1)
    return reduct


def require_classes(dataset: Dataset) -> None:
    """Refuse a target that gives no lower approximations to count rows in."""
    if not isinstance(dataset.target, Classes):
        raise InputError(
            f"a reduct keeps classes apart, and the label is {dataset.target.form}; select "
            "features instead, or give `target=classes` if each label is a class"
        )
    if dataset.target.weights is not None:
        raise InputError("a reduct takes no weights; read the source without `weight=`")


def build_space(dataset: Dataset, columns: Ints, reducing: Reducing, world: World) -> Space:
    """Give every rank all the rows of some ascending columns, and settle δ."""
    scale = fit_scale(dataset, columns, world)
    cells = world.replicate(quantise(dataset, scale))
    space = Space(cells, world.concatenate(dataset.classes.y), scale, reducing.metric, delta=0.0)
    delta = automatic_delta(space, world) if reducing.delta == "auto" else reducing.delta
    return replace(space, delta=float(delta))


def _rounds(
    finder: Finder, start: SearchState, classic: bool, to_explain: bool
) -> Iterator[SearchState]:
    """Yield the state after each column added, and then after each one examined for deletion."""
    search = start
    if not start.deleting:
        for search in search_forward(finder.space, start, classic, finder.world):
            yield search
    yield from delete_columns(finder, search, {}, count_losses=to_explain)


def _columns_in_use(
    dataset: Dataset, columns: Ints | None, include: Sequence[int], exclude: Sequence[int]
) -> Ints:
    offered = np.arange(dataset.n_features) if columns is None else columns
    used = np.setdiff1d(np.union1d(offered, np.array(include, np.int64)), exclude)
    if not len(used):
        raise InputError("no column is left to reduce; name fewer with `exclude=`")
    return used.astype(np.int64)


def _is_too_wide(dataset: Dataset, width: int, world: World) -> bool:
    """A sparse table is let off if it is small even when dense."""
    if not sparse.issparse(dataset.X) or width <= MOST_TERMS:
        return False
    return dataset.kind == "text" or world.total(dataset.n_rows) * width > FREE_CELLS


def require_memory(dataset: Dataset, columns: Ints | None, n_excluded: int, world: World) -> None:
    """Refuse a table of cells that cannot fit: a rank's block, and all of it on each node."""
    if columns is None and _is_too_wide(dataset, dataset.n_features, world):
        return  # A whole vocabulary gets a better refusal from `find_reduct`.
    row = 4 * ((dataset.n_features if columns is None else len(columns)) - n_excluded)
    whole = row * world.total(dataset.n_rows) * (world.size > 1)
    remedy = "use `sample=` or fewer `features=`"
    memory.check_fits("reduce", memory.Need(row * dataset.n_rows, whole, remedy), world)
