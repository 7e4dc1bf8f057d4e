"""The memory that Rényi selection needs."""

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.csr import ENTRY_BYTES
from hpcfs.data.dataset import Dataset
from hpcfs.data.numeric import view_width
from hpcfs.data.targets import Classes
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
    target, n_labels = dataset.target, len(dataset.target.names)
    has_classes, is_weighted = isinstance(target, Classes), target.weights is not None
    models = 1 + n_labels if has_classes and task.options.pooling_in_force < 1 else 2
    k, n_rows = min(task.k, width, dataset.n_features), world.total(dataset.n_rows)
    weightings, is_sent = 1 if models == 2 else models, task.subsets * world.size > 1
    is_dense = isinstance(dataset.X, np.ndarray) and width <= WIDEST_DENSE_VIEW * dataset.n_features
    storage = storage_for(is_dense, n_rows, width, k * task.subsets * weightings)
    pieces, arriving = 8 * LANES * models * width / world.size, 0.0
    # Only half of each float64 k × k factor is touched.
    own_subsets = max(task.subsets / world.size, 1)
    factors = (4.0 * k * k * models + 8 * k * n_labels) * own_subsets
    # The labels' factor is kept, and a few more of its size are needed to make and to use it.
    of_labels = 0 if has_classes else 8.0 * n_labels**2 * (own_subsets + 4)
    if storage == "sparse":
        if isinstance(dataset.X, np.ndarray):
            values = world.total(int(np.count_nonzero(dataset.X)))
        pieces += _TILED_ENTRY_BYTES * values / world.size
        # A piece that has arrived is still held while it is laid out again. It is copied to be
        # scaled by the weights, and to meet many labels column by column.
        copies = (is_sent or dataset.kind == "table") + is_weighted + (of_labels > 0)
        arriving = copies * ENTRY_BYTES * values / max(task.subsets, world.size)
    elif storage == "dense":
        pieces = pieces * task.subsets + 8 * values * (is_sent or is_weighted) / world.size
        factors += 8 * (k * weightings + n_labels) * width * task.subsets / world.size
    remedy = Need().remedy
    if factors > pieces:
        remedy = "lower `k=`" + ", or start fewer ranks on each node" * (world.size > 1)
    if models > 3:  # Pooling leaves two, which saves little unless there are over two classes.
        remedy = f"use `pooling=1`, or {remedy}"
    if of_labels > pieces + factors:
        remedy = "drop the rarest labels, or use `criterion=chi2` or `criterion=anova`"
    return Need(pieces + max(factors, arriving) + of_labels, remedy=remedy)


def _columns_with_values(dataset: Dataset, world: World) -> int:
    """Count the view's columns, less the empty ones that a wide matrix may be full of."""
    if not isinstance(dataset.X, csr_array) or dataset.preparation.vocabulary:
        return view_width(dataset.preparation)
    used = np.zeros(dataset.n_features, np.uint8)
    used[dataset.X.indices] = 1
    return int(np.count_nonzero(world.reduce(used, "max")))
