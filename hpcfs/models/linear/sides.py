"""A target as two-sided problems: each class or label against the rest."""

from collections.abc import Iterator

import numpy as np

from hpcfs.core.arrays import Floats, Ints, blocks
from hpcfs.data.label_sets import LabelSets
from hpcfs.data.targets import Classes, Target
from hpcfs.models.classifiers import CostOptions
from hpcfs.models.linear.lanes import LANES
from hpcfs.models.linear.loss import Sides
from hpcfs.parallel.world import World


def plane_count(target: Target) -> int:
    """Count the hyperplanes. Two classes share one, which is the second's."""
    return 1 if isinstance(target, Classes) and len(target.names) == 2 else len(target.names)


def sides_of(
    target: Classes | LabelSets, options: CostOptions, scale: Floats | float, world: World
) -> Iterator[Sides]:
    """Yield the hyperplanes, some at a time. `scale` multiplies C for a class's or label's rows."""
    if isinstance(target, LabelSets):
        return _label_sides(target, options, scale, world)
    return _class_sides(target, options, scale, world)


def _class_sides(
    target: Classes, options: CostOptions, scale: Floats | float, world: World
) -> Iterator[Sides]:
    """A row's kind is its class."""
    n_classes, kinds = len(target.names), target.y.astype(np.int32)
    row_weights, mean = _relative_weights(target, world)
    sizes = weighted_sizes(kinds, row_weights, n_classes, world)
    costs = scale * np.array(options.class_costs(sizes.tolist()))
    planes = np.arange(n_classes)[-plane_count(target) :]
    for some in blocks(len(planes), 1, LANES):
        own = planes[some, None] == np.arange(n_classes)
        # As in LinearSVC, "the rest" has no class weight unless it is one class.
        cost = np.where(own | (n_classes == 2), costs, options.C)
        yield Sides(kinds, np.where(own, 1.0, -1.0), mean * cost, row_weights, sizes)


def _label_sides(
    target: LabelSets, options: CostOptions, scale: Floats | float, world: World
) -> Iterator[Sides]:
    """A row's kind has a bit for each of the labels that are solved together."""
    by_label, (row_weights, mean) = target.y.tocsc(), _relative_weights(target, world)
    scales = np.full(len(target.names), scale)
    for some in blocks(len(target.names), 1, LANES):
        bits = 1 << np.arange(some.stop - some.start, dtype=np.int32)
        kinds, n_kinds = by_label[:, some] @ bits, 1 << len(bits)
        sizes = weighted_sizes(kinds, row_weights, n_kinds, world)
        own = np.arange(n_kinds) & bits[:, None] > 0
        costs = np.array([options.class_costs([side @ sizes, ~side @ sizes]) for side in own])
        cost = np.where(own, costs[:, :1] * scales[some, None], costs[:, 1:])
        yield Sides(kinds, np.where(own, 1.0, -1.0), mean * cost, row_weights, sizes)


def _relative_weights(target: Target, world: World) -> tuple[Floats, float]:
    """Return the rows' weights over their mean, or none if they have none, and that mean."""
    if target.weights is None:
        return np.empty(0), 1.0
    mean = world.reduce(target.weights.sum(keepdims=True))[0] / world.total(target.n_rows)
    return target.weights / mean, mean


def weighted_sizes(kinds: Ints, row_weights: Floats, n_kinds: int, world: World) -> Floats:
    """Add up each kind's `row_weights` over all ranks, or count its rows if there are none."""
    own = np.bincount(kinds, row_weights if len(row_weights) else None, n_kinds)
    return world.reduce(own.astype(np.float64))
