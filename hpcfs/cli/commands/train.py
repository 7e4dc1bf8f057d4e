"""`hpcfs train`: fit a classifier, and store it with all that is needed to apply it."""

from dataclasses import replace

import numpy as np

from hpcfs.cli.context import Context
from hpcfs.cli.options import Train
from hpcfs.cli.summary import Summary
from hpcfs.cli.wild_summary import wild_cell_lines
from hpcfs.core.timing import timed
from hpcfs.data.dataset import Dataset
from hpcfs.data.options import Reading
from hpcfs.data.provenance import Provenance
from hpcfs.io.loading import are_dataset_files, load_training
from hpcfs.io.store.features import Features, read_features
from hpcfs.models.classifiers import Training
from hpcfs.models.model import Model, fit_model, require_memory
from hpcfs.parallel.world import World


def run(options: Train, context: Context) -> Summary:
    world = context.world
    chosen = read_features(options.features, world)
    earlier = chosen.provenance if chosen else ()
    if chosen and not are_dataset_files(options.data, world):
        options = chosen.with_their_terms(options)
    dataset = _load(options, chosen, earlier, world)
    columns = chosen.columns_in(dataset.preparation) if chosen else None
    training = Training.of(options)
    require_memory(dataset, columns, training, world)
    with timed("compute"):
        model = fit_model(dataset, columns, training, world)
        model = model.to_store(dataset, context.provenance(dataset, earlier), world)
    return context.save(options.output, "model", model, _summarise(model, dataset, world))


def _load(options: Train, chosen: Features | None, earlier: Provenance, world: World) -> Dataset:
    if not options.has_changes:
        return load_training(options.data, options, world, earlier)
    from hpcfs.io.changes import update_training_rows

    # A dataset file has been read already, so the options for reading are about the changes.
    unread = Reading().as_dict() if are_dataset_files(options.data, world) else {}
    dataset = load_training(options.data, replace(options, **unread), world, earlier)
    used = chosen.in_use(dataset.preparation, world) if chosen else np.arange(dataset.n_features)
    return update_training_rows(dataset.numbered(world), used, options, world)


def _summarise(model: Model, dataset: Dataset, world: World) -> Summary:
    used, n_rows = len(np.unique(model.view.columns)), world.total(dataset.n_rows)
    values = {
        "classifier": model.training.classifier,
        "target": model.target,
        "kind": dataset.kind,
        "n_rows": n_rows,
        "n_features": used,
        "classes": model.classes.tolist(),
        **model.fitted.figures(),
    }
    share = "all" if used == dataset.n_features else f"{used:,} of"
    unit = dataset.preparation.units[1]
    labels = {"classes": " in {:,} classes", "sets": " of {:,} labels"}.get(model.target, "")
    line = (
        f"Trained {model.training.classifier} on {n_rows:,} rows"
        f"{labels.format(len(model.classes))}, with {share} {dataset.n_features:,} {unit}."
    )
    wild = wild_cell_lines(dataset, model.view.columns, world)
    return Summary(values, [*dataset.notes, *wild, line, *model.fitted.describe()])
