"""The automatic δ, from how far rows lie from the nearest row of another class."""

import numpy as np

from hpcfs.core.arrays import Floats, Ints, evenly_spaced
from hpcfs.core.jit import kernel
from hpcfs.parallel.world import World
from hpcfs.roughset.space import MISSING, UNIT, Space

PROBES = 256
SHARE_OF_MEDIAN = 0.25
LARGEST_DELTA = 3.9


def automatic_delta(space: Space, world: World) -> float:
    """Return a quarter of the median of those distances, over the numeric columns."""
    numeric = np.flatnonzero(~space.scale.categorical)
    probes = evenly_spaced(len(space.y), PROBES)
    cells = space.cells[np.ix_(probes, numeric)].T
    values = np.ascontiguousarray(np.where(cells == MISSING, np.nan, cells))
    mine, power = world.block(len(space.y)), space.neighborhood.power
    nearest = np.full(len(probes), np.inf)
    _approach(space.cells[mine], space.y[mine], numeric, values, space.y[probes], power, nearest)
    nearest = world.reduce(nearest, "min")
    median = float(np.median(np.sqrt(nearest) if power == 2 else nearest)) / UNIT
    return min(SHARE_OF_MEDIAN * median, LARGEST_DELTA)


@kernel
def _approach(
    cells: Ints, y: Ints, columns: Ints, probes: Floats, classes: Ints, power: int, nearest: Floats
) -> None:
    """Lower each probe's `nearest` to its distance ** power from these rows of other classes."""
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
                if power == 0:
                    distance[probe] = max(distance[probe], apart)
                else:
                    distance[probe] += apart * apart if power == 2 else apart
        for probe in range(len(distance)):
            nearest[probe] = min(nearest[probe], distance[probe])
