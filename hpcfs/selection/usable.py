"""Which columns may be chosen: not a constant one, an excluded one, or a copy of another."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import Array, Floats, Ints, Mask, Matrix, read_only
from hpcfs.core.csr import Csr
from hpcfs.core.jit import kernel
from hpcfs.data.preparation import NUMERIC
from hpcfs.data.profile import Profile
from hpcfs.parallel.world import World
from hpcfs.selection.protocol import Task

_ONE = int(np.float64(1).view(np.int64))
_INFINITY = int(np.float64(np.inf).view(np.int64))


class Census(NamedTuple):
    """Each column's count of non-zeros, and a digest of its cells."""

    nonzeros: Ints
    digest: Ints


def usable(feature: Ints, varying: Mask, digest: Ints, task: Task) -> Mask:
    """Keep the included columns, and the first of any other identical ones that vary."""
    included = np.isin(feature, task.include)
    free = varying & ~included & ~np.isin(feature, task.exclude)
    by_priority = np.concatenate([np.flatnonzero(included), np.flatnonzero(free)])
    included[_first_of_each(digest, by_priority)] = True
    return included


def take_census(X: Matrix, world: World) -> Census:
    """Go through every cell. A missing one equals another missing one, and nothing else."""
    census, first_row = np.zeros((X.shape[1], 2), np.uint64), world.offset(X.shape[0])
    if isinstance(X, csr_array):
        rows = Csr.of(X)
        _count_sparse(rows, rows.data.view(np.uint64), first_row, census)
    else:
        each = np.arange(X.shape[1])
        _count_dense(read_only(X), each, each, np.zeros(len(each), bool), first_row, census)
    return Census(*world.reduce(census).view(np.int64).T.copy())


def view_digests(X: Matrix, profile: Profile, world: World) -> Ints:
    """Return numbers that are equal for the identical columns of a table's view.

    Copies have the same range and as many non-zeros, so most columns need no second look.
    """
    if isinstance(X, csr_array):
        return take_census(X, world).digest
    figures, keys = profile.figures, np.zeros(len(profile.columns), np.uint64)
    # A number and an indicator add up the same weights in different ways, so those are rounded.
    shares = (figures.nonzeros / profile.weight).astype(np.float32).astype(float)
    for figure in figures.minimum, figures.maximum, shares:
        _mix(keys, (figure + 0.0).view(np.uint64))
    ascending = np.sort(keys)
    if len(shared := ascending[1:][ascending[1:] == ascending[:-1]]):
        columns = np.unique(profile.columns[np.isin(keys, shared)])
        first = np.searchsorted(profile.columns, columns)
        census, is_coded = np.zeros((len(keys), 2), np.uint64), profile.category[first] != NUMERIC
        _count_dense(read_only(X), columns, first, is_coded, world.offset(len(X)), census)
        keys += world.reduce(census)[:, 1]
    return keys.view(np.int64)


def varying_columns(rows: Csr, nonzeros: Ints, world: World) -> Mask:
    """Tell which columns of sparse rows are not constant."""
    varying = nonzeros > 0
    if (full := nonzeros == world.total(rows.n_rows)).any():
        values = rows.data[full[rows.indices]].reshape(rows.n_rows, full.sum())
        low = world.reduce(values.min(axis=0, initial=np.inf), "min")
        varying[full] = low < world.reduce(values.max(axis=0, initial=-np.inf), "max")
    return varying


def _first_of_each(keys: Ints, among: Ints) -> Ints:
    """Return the first of `among` that has each key, several times faster than `np.unique`."""
    ascending, is_new = np.sort(keys[among]), np.ones(len(among), bool)
    is_new[1:] = ascending[1:] != ascending[:-1]
    if is_new.all():
        return among
    return among[np.minimum.reduceat(np.argsort(keys[among]), np.flatnonzero(is_new))]


@kernel
def _count_sparse(rows: Csr, bits: Array, first_row: int, census: Array) -> None:
    """Add to each column's count of non-zeros, and to a digest that adds across ranks."""
    for i in range(len(rows.indptr) - 1):
        salt = _scramble(np.uint64(first_row + i + 1))
        for p in range(np.uint64(rows.indptr[i]), np.uint64(rows.indptr[i + 1])):
            j = np.uint32(rows.indices[p])
            census[j, 0] += np.uint64(1)
            census[j, 1] += _scramble(bits[p] ^ salt)


@kernel
def _count_dense(
    X: Floats, columns: Ints, places: Ints, is_coded: Mask, first_row: int, census: Array
) -> None:
    """Do as `_count_sparse`. A code counts as a 1 for its indicator, that far from its place."""
    bits = X.view(np.uint64)
    for i in range(len(X)):
        salt = _scramble(np.uint64(first_row + i + 1))
        for u in range(len(columns)):
            j, place = np.uint64(columns[u]), np.uint64(places[u])
            x, cell = X[i, j], np.uint64(_INFINITY) if np.isnan(X[i, j]) else bits[i, j]
            counts = np.uint64(x != 0)
            if is_coded[u]:
                counts, cell = np.uint64(x >= 0), np.uint64(_ONE)
                place += np.uint64(x if x >= 0 else 0)
            census[place, 0] += counts
            census[place, 1] += counts * _scramble(cell ^ salt)


@kernel
def _mix(keys: Array, bits: Array) -> None:
    for j in range(len(keys)):
        keys[j] = _scramble(keys[j] ^ bits[j])


@kernel
def _scramble(x: np.uint64) -> np.uint64:
    """Mix 64 bits, with SplitMix64's constants."""
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))
