"""The figures that explain a reduct."""

import numpy as np

from hpcfs.core.arrays import Ints
from hpcfs.parallel.world import World
from hpcfs.roughset.finder import Finder
from hpcfs.roughset.result import Explanation, Reduct
from hpcfs.roughset.significance import losses_without


def explain(reduct: Reduct, n_classes: int, world: World) -> Explanation:
    """Measure the dependency by step, each column's significance and the approximations.

    An updated reduct did not come from one search, so its steps are its own columns.
    """
    space, search = reduct.space, reduct.search
    steps, sizes = search.forward, search.forward_positive
    if not steps:
        steps, sizes = search.kept, _positive_by_prefix(reduct, world)
    lost = np.array(search.losses)
    if len(lost) != len(search.kept):
        lost = losses_without(Finder(space, world), search.kept, search.kept, search.positive).rows
    return Explanation(
        steps=reduct.in_dataset(steps),
        dependency=np.array(sizes, float) / len(space.y),
        significance=lost / len(space.y),
        lower=np.bincount(space.y[search.positive], minlength=n_classes),
        upper=_upper_sizes(reduct, n_classes, world),
    )


def _positive_by_prefix(reduct: Reduct, world: World) -> tuple[int, ...]:
    finder, kept = Finder(reduct.space, world), reduct.search.kept
    positive, sizes = np.zeros(len(reduct.space.y), bool), []
    for length in range(1, len(kept) + 1):
        positive = finder.positive(kept[:length], positive)
        finder.drop_rows(positive)
        sizes.append(int(positive.sum()))
    return tuple(sizes)


def _upper_sizes(reduct: Reduct, n_classes: int, world: World) -> Ints:
    """Count each class's own rows and their foes, all of which are boundary rows."""
    space, boundary = reduct.space, np.flatnonzero(~reduct.search.positive)
    sizes, classes = np.bincount(space.y, minlength=n_classes), space.y[boundary]
    for label in np.unique(classes):
        finder = Finder(space, world, boundary[classes == label])
        sizes[label] += len(finder.in_conflict(reduct.search.kept, boundary[classes != label]))
    return sizes
