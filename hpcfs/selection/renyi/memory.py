"""The memory that Rényi selection needs."""

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.csr import ENTRY_BYTES
from hpcfs.data.dataset import Dataset
from hpcfs.data.numeric import view_width
from hpcfs.parallel.memory import Need
from hpcfs.parallel.world import World
from hpcfs.selection.numbers import WIDEST_DENSE_VIEW
from hpcfs.selection.protocol import Task
from hpcfs.selection.renyi.kernels import LANES
from hpcfs.selection.renyi.layout import storage_for

_TILED_ENTRY_BYTES = 10


def need(dataset: Dataset, task: Task, world: World) -> Need:
    """Count a rank's pieces of the data, its candidates' variances, and the factors."""
    values, width = world.total(dataset.X.size), _columns_with_values(dataset, world)
    models = 2 if task.options.pooling_in_force == 1 else 1 + len(dataset.classes.names)
    k, n_rows = min(task.k, width, dataset.n_features), world.total(dataset.n_rows)
    weightings, is_sent = 1 if models == 2 else models, task.subsets * world.size > 1
    is_dense = isinstance(dataset.X, np.ndarray) and width <= WIDEST_DENSE_VIEW * dataset.n_features
    storage = storage_for(is_dense, n_rows, width, k * task.subsets * weightings)
    pieces, arriving = 8 * LANES * models * width / world.size, 0.0
    # Only half of each float64 k × k factor is touched.
    factors = 4.0 * k * k * models * max(task.subsets / world.size, 1)
    if storage == "sparse":
        if isinstance(dataset.X, np.ndarray):
            values = world.total(int(np.count_nonzero(dataset.X)))
        pieces += _TILED_ENTRY_BYTES * values / world.size
        # A piece that has arrived is still held while it is laid out again.
        if is_sent or dataset.kind == "table":
            arriving = ENTRY_BYTES * values / max(task.subsets, world.size)
        factors -= dataset.n_bytes  # By then the block of rows is gone.
    elif storage == "dense":
        pieces = pieces * task.subsets + 8 * values * is_sent / world.size
        factors += 8 * k * weightings * width * task.subsets / world.size
        factors -= dataset.n_bytes * is_sent
    remedy = Need().remedy
    if factors > pieces:
        remedy = "lower `k=`" + ", or start fewer ranks on each node" * (world.size > 1)
    if models > 3:  # Pooling leaves two, which saves little unless there are over two classes.
        remedy = f"use `pooling=1`, or {remedy}"
    return Need(pieces + max(factors, arriving), remedy=remedy)


def _columns_with_values(dataset: Dataset, world: World) -> int:
    """Count the view's columns, less the empty ones that a wide matrix may be full of."""
    if not isinstance(dataset.X, csr_array) or dataset.preparation.vocabulary:
        return view_width(dataset.preparation)
    used = np.zeros(dataset.n_features, np.uint8)
    used[dataset.X.indices] = 1
    return int(np.count_nonzero(world.reduce(used, "max")))
