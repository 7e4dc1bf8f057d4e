"""`hpcfs prepare`: any source to a dataset file."""

from functools import partial

import numpy as np
from scipy.sparse import csr_array

from hpcfs.cli.context import Context, dataset_values
from hpcfs.cli.options import Prepare
from hpcfs.cli.summary import Summary, listing
from hpcfs.core.timing import timed
from hpcfs.data.dataset import Dataset
from hpcfs.data.targets import Classes
from hpcfs.data.weighting import Weighting
from hpcfs.evaluation.splits import held_in
from hpcfs.io.loading import load_held_in, load_like
from hpcfs.io.store.datasets import read_preparation
from hpcfs.parallel.world import World
from hpcfs.text.preparing import fit_preparation


def run(options: Prepare, context: Context) -> Summary:
    world = context.world
    if options.like:
        Weighting.of(options).refuse_any("cannot be changed with --like")
        like = world.on_root(partial(read_preparation, options.like))
        dataset = held_in(load_like(options.data, like, options, world), options, (), world)
    else:
        dataset = load_held_in(options.data, options, world)
        with timed("compute"):
            dataset = fit_preparation(dataset, world)
    return context.save_dataset(options.output, dataset, _summary(dataset, world))


def _summary(dataset: Dataset, world: World) -> Summary:
    values = dataset_values(dataset, world)
    n_rows, classes, sizes = values["n_rows"], values["classes"], values["class_sizes"]
    unit = dataset.preparation.units[1]
    shape = f"Prepared {n_rows:,} rows with {dataset.n_features:,} {unit}, as {dataset.kind}"
    if isinstance(dataset.target, Classes):
        each = [f"{name} ({size:,})" for name, size in zip(classes, sizes, strict=True)]
        lines = [f"{shape}, in {len(classes):,} classes:", listing(each, 30), *dataset.notes]
    else:
        lines = [f"{shape}.", f"Label: {dataset.target.describe(world)}.", *dataset.notes]
    values["unlabelled"] = world.total(int((~dataset.target.labelled).sum()))
    if values["unlabelled"]:
        lines.append(f"Rows with no label, which training leaves out: {values['unlabelled']:,}.")
    if isinstance(dataset.X, csr_array):
        values["empty_rows"] = world.total(int((np.diff(dataset.X.indptr) == 0).sum()))
        if values["empty_rows"]:
            lacking = "term" if unit == "terms" else "value but zero"
            lines.append(f"Rows with no {lacking}: {values['empty_rows']:,}.")
    return Summary(values, [line for line in lines if line])
