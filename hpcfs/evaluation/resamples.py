"""Seeded half-samples and shuffles of the labels, which keep to the rows' groups."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import Ints, Mask
from hpcfs.core.errors import InputError
from hpcfs.data.dataset import Dataset
from hpcfs.data.folds import held_out
from hpcfs.parallel.world import World
from hpcfs.selection.protocol import Resample

_HALVES, _SHUFFLES = range(2)


class Resamples:
    """Draws resamples of all ranks' rows by their number, alike on every rank."""

    def __init__(self, data: Dataset, seed: int, world: World) -> None:
        self._data, self._seed, self._own = data, seed, world.own_rows(data.n_rows)
        self._target = data.target.joined(world.allgather(data.target))
        groups = None if data.groups is None else world.concatenate(data.groups)
        self._groups = None if groups is None else np.unique_inverse(groups)[1]
        self._labels = replace(data, target=self._target, groups=self._groups)  # Its X is not used.
        self._all = np.arange(self._target.n_rows)

    def half(self, number: int) -> Resample:
        """Take half of each class, or whole groups that come near it."""
        seed = int(np.random.SeedSequence([self._seed, _HALVES, number]).generate_state(1)[0])
        try:
            rows = np.flatnonzero(~held_out(self._labels, 0.5, seed, World()))
        except InputError:
            raise InputError("`stability=` needs two rows or groups of some class") from None
        return Resample(rows, rows)

    def shuffle(self, number: int) -> Resample:
        """Shuffle the labels: within a group that has several, and among the groups of one."""
        rng = np.random.default_rng([self._seed, _SHUFFLES, number])
        if (groups := self._groups) is None:
            return Resample(self._all, rng.permutation(self._all))
        label_rows = np.empty_like(self._all)
        label_rows[np.argsort(groups, kind="stable")] = np.lexsort(
            (rng.random(len(groups)), groups)
        )
        donors = self._firsts.copy()
        donors[self._has_one_label] = rng.permutation(donors[self._has_one_label])
        return Resample(
            self._all, np.where(self._has_one_label[groups], donors[groups], label_rows)
        )

    def block_of(self, resample: Resample) -> Dataset:
        """Return this rank's rows of a resample."""
        rows, label_rows = resample
        mine = slice(*np.searchsorted(rows, [self._own.start, self._own.stop]))
        inside = np.zeros(self._data.n_rows, bool)
        inside[rows[mine] - self._own.start] = True
        return replace(self._data.take(inside), target=self._target.take(label_rows[mine]))

    @cached_property
    def _firsts(self) -> Ints:
        """Each group's first row."""
        assert self._groups is not None
        return np.unique_all(self._groups).indices

    @cached_property
    def _has_one_label(self) -> Mask:
        assert self._groups is not None
        y = self._target.y
        differs = y != y[self._firsts[self._groups]]
        differs = np.diff(differs.indptr) if isinstance(differs, csr_array) else differs
        return np.bincount(self._groups, differs) == 0
