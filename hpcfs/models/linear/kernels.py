"""The linear SVM's passes over a rank's rows, with one hyperplane in each lane.

`sign` (±1) and `cost` have a row per class, `slack` and `gain` one per training row, and a vector
one per column, followed by one for the bias. A row's slack is 1 − sign · (w · x + bias), and it
adds ½ · cost · slack² to the loss where that is positive: there it is *active*.
"""

from typing import Any

import numpy as np

from hpcfs.core.arrays import Array, Floats, Ints
from hpcfs.core.jit import kernel
from hpcfs.core.simd import above, add_to, store, vector_type, where_positive

LANES = 8
load, spread = vector_type(np.float64, LANES)


@kernel(inline="always")
def _row_times(indptr: Array, indices: Array, data: Floats, row: int, vector: Floats) -> Any:
    """Return x · vector for one row, with the bias."""
    dot = load(vector, len(vector) - 1)
    for at in range(indptr[row], indptr[row + 1]):
        dot += spread(data[at]) * load(vector, indices[at])
    return dot


@kernel
def add_loss_terms(
    indptr: Array,
    indices: Array,
    data: Floats,
    y: Ints,
    sign: Floats,
    cost: Floats,
    slack: Floats,
    terms: Floats,
) -> None:
    """Add to `terms`, for each column: the loss's gradient, Σ cost · x and Σ cost · x².

    The bias's three rows hold its gradient, Σ cost and twice the loss. Only active rows count.
    """
    bias = len(terms) - 3
    for row in range(len(y)):
        weight = where_positive(load(slack, row), load(cost, y[row]))
        if not above(weight, spread(0.0)):
            continue
        push = weight * load(slack, row)
        pull = spread(-1.0) * push * load(sign, y[row])
        for at in range(indptr[row], indptr[row + 1]):
            first, value = 3 * indices[at], spread(data[at])
            add_to(terms, first, pull * value)
            add_to(terms, first + 1, weight * value)
            add_to(terms, first + 2, weight * value * value)
        add_to(terms, bias, pull)
        add_to(terms, bias + 1, weight)
        add_to(terms, bias + 2, push * load(slack, row))


@kernel
def add_hessian_product(
    indptr: Array,
    indices: Array,
    data: Floats,
    y: Ints,
    cost: Floats,
    slack: Floats,
    vector: Floats,
    product: Floats,
) -> None:
    """Add Σ cost · x · (x · vector) over the active rows to `product`."""
    bias = len(vector) - 1
    for row in range(len(y)):
        weight = where_positive(load(slack, row), load(cost, y[row]))
        if not above(weight, spread(0.0)):
            continue
        dot = weight * _row_times(indptr, indices, data, row, vector)
        for at in range(indptr[row], indptr[row + 1]):
            add_to(product, indices[at], spread(data[at]) * dot)
        add_to(product, bias, dot)


@kernel
def find_gains(
    indptr: Array,
    indices: Array,
    data: Floats,
    y: Ints,
    sign: Floats,
    direction: Floats,
    gain: Floats,
) -> None:
    """Set `gain` to the slack that each row loses in a unit step along `direction`."""
    for row in range(len(y)):
        store(gain, row, load(sign, y[row]) * _row_times(indptr, indices, data, row, direction))


@kernel
def find_line_terms(y: Ints, cost: Floats, slack: Floats, gain: Floats, line: Floats) -> None:
    """Set `line[1]` and `line[2]` to the loss's two derivatives, at a step of `line[0]`."""
    step, slope, curvature = load(line, 0), spread(0.0), spread(0.0)
    for row in range(len(y)):
        left = load(slack, row) - step * load(gain, row)
        rate = where_positive(left, load(cost, y[row]) * load(gain, row))
        slope -= rate * left
        curvature += rate * load(gain, row)
    store(line, 1, slope)
    store(line, 2, curvature)


@kernel
def take_step(slack: Floats, gain: Floats, line: Floats) -> None:
    """Update `slack` for a step of `line[0]`."""
    for row in range(len(slack)):
        store(slack, row, load(slack, row) - load(line, 0) * load(gain, row))
