"""The nearest rows to each query, given its distances to them all."""

import numpy as np

from hpcfs.core import simd
from hpcfs.core.arrays import Floats, Ints
from hpcfs.core.jit import kernel

_LANES = 32
_load, _splat = simd.vector_type(np.float64, _LANES)


@kernel
def nearest(distances: Floats, edges: Ints, counts: Ints, preferred: Ints) -> Ints:
    """Return each query's `counts[g]` nearest among the rows `edges[g]` to `edges[g + 1]`.

    The groups g follow each other, and within one the rows are in no order of distance. Among equal
    distances the query's `preferred` row wins, then those after it, and then those from the start.
    """
    found = np.empty((len(distances), counts.sum()), np.int32)
    close, spare = np.empty(distances.shape[1], np.int32), np.empty(distances.shape[1])
    for i in range(len(distances)):
        filled = 0
        for g, count in enumerate(counts):
            bound = _upper_bound(distances[i, edges[g] : edges[g + 1]], count, spare)
            size = _within(distances[i], edges[g], edges[g + 1], bound, close)
            _take(
                distances[i], close[:size], preferred[i], found[i, filled : filled + count], spare
            )
            filled += count
    return found


@kernel
def _upper_bound(values: Floats, count: int, spare: Floats) -> float:
    """Return a number that at least `count` values do not exceed, and seldom many more.

    Deal the values into twice as many hands: `count` of the hands' minima are that many values.
    """
    hands = min(2 * count, len(values))
    spare[:hands] = np.inf
    for start in range(0, len(values), hands):
        dealt = values[start : start + hands]
        for hand in range(len(dealt)):
            spare[hand] = dealt[hand] if dealt[hand] < spare[hand] else spare[hand]
    return _order_statistic(spare[:hands], count)


@kernel
def _within(values: Floats, start: int, stop: int, bound: float, places: Ints) -> int:
    """List the places from `start` to `stop` whose values are at most `bound`; return how many."""
    size, whole = 0, (stop - start) // _LANES
    part = values[start:stop]
    for chunk in range(whole):
        bits = simd.at_least(_splat(bound), _load(part, chunk))
        while bits:
            places[np.uint64(size)] = start + chunk * _LANES + simd.lowest_bit(bits)
            size, bits = size + 1, bits & (bits - 1)
    for place in range(start + whole * _LANES, stop):
        places[np.uint64(size)] = place
        size += values[np.uint64(place)] <= bound
    return size


@kernel
def _take(values: Floats, places: Ints, preferred: int, taken: Ints, spare: Floats) -> None:
    """Fill `taken` with those of the ascending `places` whose values are least."""
    for at, place in enumerate(places):
        spare[at] = values[np.uint32(place)]
    cut, size = _order_statistic(spare[: len(places)], len(taken)), 0
    for place in places:  # Fewer than `len(taken)` are below the cut.
        taken[np.uint64(size)] = place
        size += values[np.uint32(place)] < cut
    at = int(np.searchsorted(places, preferred))
    while size < len(taken):
        at = at if at < len(places) else 0
        taken[np.uint64(size)] = place = places[np.uint64(at)]
        size, at = size + (values[np.uint32(place)] == cut), at + 1


@kernel
def _order_statistic(values: Floats, rank: int) -> float:
    """Return the `rank`-th least value, from 1, by a quickselect that overwrites them.

    Its passes count and copy, and have no branch that depends on the data.
    """
    size = len(values)
    while True:
        a, b, c = values[0], values[size // 2], values[size - 1]
        pivot = max(min(a, b), min(max(a, b), c))
        below = not_above = 0
        for at in range(size):
            below += values[at] < pivot
            not_above += values[at] <= pivot
        if below < rank <= not_above:
            return pivot
        sign, rank = (1.0, rank) if rank <= below else (-1.0, rank - not_above)
        kept = 0
        for at in range(size):
            values[np.uint64(kept)] = value = values[at]
            kept += sign * value < sign * pivot
        size = kept
