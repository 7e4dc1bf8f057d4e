"""The automatic δ."""

import numpy as np

from hpcfs.core.arrays import Floats, Ints, evenly_spaced
from hpcfs.core.jit import kernel
from hpcfs.parallel.world import World
from hpcfs.roughset.space import CHEBYSHEV, EUCLIDEAN, MISSING, UNIT, Space

PROBES = 256
SHARE_OF_MEDIAN = 0.25
LARGEST_DELTA = 3.9
"""A cap with no special meaning. Only wide tables reach it, as a column adds at most 1."""
_FIRST_COLUMNS = 1024


def automatic_delta(space: Space, world: World) -> float:
    """Return a quarter of the median distance to a row of another class, over numeric columns."""
    numeric = np.flatnonzero(~space.scale.categorical)
    # More columns only add to a distance, so on a wide table a few may show that it is capped.
    width = _FIRST_COLUMNS
    while (delta := _share_of_median(space, numeric[:width], world)) < LARGEST_DELTA:
        if width >= len(numeric):
            return delta
        width *= 8
    return LARGEST_DELTA


def _share_of_median(space: Space, numeric: Ints, world: World) -> float:
    probes = evenly_spaced(len(space.y), PROBES)
    cells = space.cells[np.ix_(probes, numeric)].T
    values = np.ascontiguousarray(np.where(cells == MISSING, np.nan, cells))
    mine, metric = world.block(len(space.y)), space.neighborhood.metric
    nearest = np.full(len(probes), np.inf)
    cells, y = space.cells[mine], space.y[mine]
    _nearest_other_class(cells, y, numeric, values, space.y[probes], metric, nearest)
    nearest = world.reduce(nearest, "min")
    median = float(np.median(np.sqrt(nearest) if metric == EUCLIDEAN else nearest)) / UNIT
    return SHARE_OF_MEDIAN * median


@kernel
def _nearest_other_class(
    cells: Ints, y: Ints, columns: Ints, probes: Floats, classes: Ints, metric: int, nearest: Floats
) -> None:
    """Lower each probe's `nearest` to its distance, squared if Euclidean, from other classes."""
    distance = np.empty(len(nearest))
    for row in range(len(y)):
        for probe in range(len(distance)):
            distance[probe] = np.inf if classes[probe] == y[row] else 0.0
        for place in range(len(columns)):
            cell = cells[row, columns[place]]
            if cell == MISSING:
                continue
            for probe in range(len(distance)):
                apart = abs(probes[place, probe] - cell)
                apart = apart if apart > 0 else 0.0  # NaN, for a missing value, counts as 0
                if metric == CHEBYSHEV:
                    distance[probe] = max(distance[probe], apart)
                else:
                    distance[probe] += apart * apart if metric == EUCLIDEAN else apart
        for probe in range(len(distance)):
            nearest[probe] = min(nearest[probe], distance[probe])
