"""Seeded half-samples and shuffles of the labels, which keep to the rows' groups."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import Floats, Mask, starts
from hpcfs.core.errors import InputError
from hpcfs.data.dataset import Dataset
from hpcfs.data.folds import held_out
from hpcfs.data.targets import Classes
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
        """Shuffle the labels within each group, and exchange them among groups that are alike.

        Groups that each have one label are alike, and so are any others of one size.
        """
        rng = np.random.default_rng([self._seed, _SHUFFLES, number])
        if (groups := self._groups) is None:
            return Resample(self._all, rng.permutation(self._all))
        sizes = np.bincount(groups)
        kinds, donors = sizes * ~self._has_one_label, np.empty_like(sizes)
        donors[np.argsort(kinds, kind="stable")] = np.lexsort((rng.random(len(kinds)), kinds))
        shuffled, firsts = np.lexsort((rng.random(len(groups)), groups)), starts(sizes)
        place = np.argsort(np.argsort(groups, kind="stable")) - firsts[groups]
        # A row takes the label at its own place in the donor, or any if that has only one.
        return Resample(self._all, shuffled[firsts[donors[groups]] + place * (kinds[groups] > 0)])

    def block_of(self, resample: Resample) -> Dataset:
        """Return this rank's rows of a resample."""
        rows, label_rows = resample
        mine = slice(*np.searchsorted(rows, [self._own.start, self._own.stop]))
        inside = np.zeros(self._data.n_rows, bool)
        inside[rows[mine] - self._own.start] = True
        target = self._target.take(label_rows[mine])
        if (weights := self._target.weights) is not None:
            # A class's mean weight goes with its label, and the rest of a weight stays in its row.
            mean = self._class_weights
            target = replace(
                target, weights=(weights[rows] * (mean[label_rows] / mean[rows]))[mine]
            )
        return replace(self._data.take(inside), target=target)

    @cached_property
    def _class_weights(self) -> Floats:
        """The mean weight of each row's class, or 1 for other targets."""
        target = self._target
        if not isinstance(target, Classes):
            return np.ones(target.n_rows)
        return (np.bincount(target.y, target.weights) / np.bincount(target.y))[target.y]

    @cached_property
    def _has_one_label(self) -> Mask:
        assert self._groups is not None
        y = self._target.y
        differs = y != y[np.unique_all(self._groups).indices[self._groups]]
        differs = np.diff(differs.indptr) if isinstance(differs, csr_array) else differs
        return np.bincount(self._groups, differs) == 0
