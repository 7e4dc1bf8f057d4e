"""`hpcfs prepare`: any source to a dataset file."""

import numpy as np
from scipy.sparse import csr_array

from hpcfs.cli.context import Context
from hpcfs.cli.flags import in_flags
from hpcfs.cli.options import Prepare
from hpcfs.cli.summary import Summary, listing
from hpcfs.core.timing import timed
from hpcfs.data.dataset import Dataset
from hpcfs.data.options import Weighting
from hpcfs.evaluation.splits import held_in
from hpcfs.io.loading import load_held_in, load_like
from hpcfs.io.store.datasets import read_preparation, write_dataset
from hpcfs.parallel.world import World
from hpcfs.text.preparing import fit_preparation


def run(options: Prepare, context: Context) -> Summary:
    world = context.world
    if like_path := options.like:
        Weighting.of(options).refuse_any("cannot be changed with --like")
        like = world.on_root(lambda: read_preparation(like_path))
        dataset = held_in(load_like(options.data, like, options, world), options, (), world)
    else:
        dataset = load_held_in(options.data, options, world)
        with timed("compute"):
            dataset = fit_preparation(dataset, world)
    summary = _summary(dataset, world)
    header = context.header("dataset", summary)
    with timed("write"):
        write_dataset(options.output, header, dataset, world)
    return summary


def _summary(dataset: Dataset, world: World) -> Summary:
    n_rows = world.total(dataset.n_rows)
    sizes = dataset.classes.sizes(world)
    classes = dataset.classes.names.tolist()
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
        "notes": list(map(in_flags, dataset.notes)),
    }
    if values["unlabelled"]:
        lines.append(f"Rows with no label, which training leaves out: {values['unlabelled']:,}.")
    if isinstance(dataset.X, csr_array):
        values["empty_rows"] = world.total(int((np.diff(dataset.X.indptr) == 0).sum()))
        if values["empty_rows"]:
            lines.append(f"Rows with no term: {values['empty_rows']:,}.")
    return Summary(values, [line for line in lines if line])
