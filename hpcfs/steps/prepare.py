"""`hpcfs prepare`: any source to a dataset file."""

import numpy as np
from scipy.sparse import csr_array

from hpcfs.data.dataset import Dataset
from hpcfs.data.labels import class_sizes
from hpcfs.io.datasets import read_preparation, write_dataset
from hpcfs.options.commands import Prepare
from hpcfs.options.weighting import Weighting
from hpcfs.parallel.world import World
from hpcfs.steps.context import Context
from hpcfs.steps.inputs import held_in, load_fitted, load_like, refuse_weighting
from hpcfs.steps.summary import Summary, listing


def run(options: Prepare, context: Context) -> Summary:
    world = context.world
    if like_path := options.like:
        refuse_weighting(Weighting.of(options), "cannot be changed with --like")
        like = world.on_root(lambda: read_preparation(like_path))
        dataset = held_in(load_like(options.data, like, context), context)
    else:
        dataset = load_fitted(options, context)
    summary = _summary(dataset, world)
    header = context.header("dataset", summary)
    with context.timed("write"):
        write_dataset(options.output, header, dataset, world)
    return summary


def _summary(dataset: Dataset, world: World) -> Summary:
    n_rows = world.total(len(dataset.y))
    sizes = class_sizes(dataset.y, len(dataset.classes), world)
    classes = dataset.classes.tolist()
    unit = "terms" if dataset.kind == "text" else "columns"
    lines = [
        f"Prepared {n_rows:,} rows with {dataset.n_features:,} {unit}, as {dataset.kind}, "
        f"in {len(classes):,} classes:",
        listing([f"{name} ({size:,})" for name, size in zip(classes, sizes, strict=True)], 30),
        *dataset.notes,
    ]
    values = {
        "kind": dataset.kind,
        "n_rows": n_rows,
        "n_features": dataset.n_features,
        "classes": classes,
        "class_sizes": sizes.tolist(),
        "unlabelled": n_rows - int(sizes.sum()),
        "notes": list(dataset.notes),
    }
    if values["unlabelled"]:
        lines.append(f"Rows with no label, which training leaves out: {values['unlabelled']:,}.")
    if isinstance(dataset.X, csr_array):
        values["empty_rows"] = world.total(int((np.diff(dataset.X.indptr) == 0).sum()))
        if values["empty_rows"]:
            lines.append(f"Rows with no term: {values['empty_rows']:,}.")
    return Summary(values, [line for line in lines if line])
