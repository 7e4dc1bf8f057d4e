"""Discrete features against weighted classes or sets of labels, tallied a label at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hpcfs.core.arrays import Floats, Ints
from hpcfs.core.csr import Csr
from hpcfs.data.row_weights import or_ones
from hpcfs.selection.discrete.listed import ABSENCE, BOTH, PRESENCE, ListedFeatures
from hpcfs.selection.response import Response

_TINY = np.finfo(float).tiny


@dataclass(frozen=True)
class Tallies:
    """Scores each feature by itself. With sets, a feature has the score of its best label."""

    features: ListedFeatures
    response: Response

    def class_information(self) -> Floats:
        """Return I(j;Y)."""
        roles, holding, weight = self.features.roles, self._holding, self.response.weight
        nats = _nats(holding, weight, roles)
        if self.response.has_classes:
            for size, items, held in self._labels():
                nats[items] -= _nats(held, size, roles[items])
            return self.features.by_feature(np.add, nats) / (weight or 1)

        best = np.zeros(len(self.features.first_item) - 1)
        for size, items, held in self._labels():
            gain = nats[items] - _nats(held, size, roles[items])
            gain -= _nats(holding[items] - held, weight - size, roles[items])
            if self._are_terms:
                best[items] = np.maximum(best[items], gain)
            else:
                np.maximum(best, self.features.by_feature(np.add, gain), out=best)
        return best / (weight or 1)

    def largest_lifts(self) -> Floats:
        """Return the largest P(label | level) / P(label). Of a term, only presence counts."""
        weight, is_absence = self.response.weight, self.features.roles == ABSENCE
        level_sizes = np.where(is_absence, weight - self._holding, self._holding)
        # A level with no rows could be left with the rounding of that difference.
        n_listing = np.bincount(self._items.indices, minlength=len(is_absence))
        level_sizes[np.where(is_absence, n_listing == len(self.response.y), n_listing == 0)] = (
            np.inf
        )
        lifts = np.ones(len(is_absence))
        for size, items, held in self._labels():
            shares = np.where(is_absence[items], size - held, held) / size
            lifts[items] = np.maximum(lifts[items], shares * weight / level_sizes[items])
        return self.features.by_feature(np.maximum, lifts)

    def _labels(self) -> Iterator[tuple[float, Ints, Floats]]:
        """Yield each label's weight, some items, and the weight of its rows that list them."""
        sizes, width = self.response.label_sizes, len(self.features.roles)
        tallies = self.response.label_sums(self._items, width, every_column=not self._are_terms)
        return ((sizes[label], items, held) for label, items, held in tallies if sizes[label])

    @cached_property
    def _are_terms(self) -> bool:
        return bool((self.features.roles == BOTH).all())

    @cached_property
    def _items(self) -> Csr:
        return self.features.items._replace(data=np.ones(len(self.features.items.data)))

    @cached_property
    def _holding(self) -> Floats:
        """The weight of the rows that list each item."""
        weights = or_ones(self.response.weights, len(self.response.y))
        return self._items.matrix(len(self.features.roles)).T @ weights


def _nats(held: Floats, size: float, roles: Ints) -> Floats:
    """Return −m log(m / size) for the rows that have each item, the others, or the sum of both."""
    nats = np.zeros(len(held))
    for role, weight in (PRESENCE, held), (ABSENCE, size - held):
        shares = np.clip(weight / max(size, _TINY), _TINY, 1) if size > 0 else 1
        nats -= (roles & role > 0) * weight * np.log(shares)
    return nats
