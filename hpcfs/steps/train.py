"""`hpcfs train`: fit a classifier, and store it with all that is needed to apply it."""

from dataclasses import replace
from typing import Any

import numpy as np

from hpcfs.classify.model import Model, fit_model
from hpcfs.classify.svm.models import CascadeModel, LinearModel
from hpcfs.data.dataset import Dataset
from hpcfs.data.provenance import Provenance, merged
from hpcfs.evaluation.repeats import row_digests
from hpcfs.io.features import find_columns, read_features
from hpcfs.options.commands import Train
from hpcfs.options.reading import Reading
from hpcfs.options.training import Training
from hpcfs.parallel.world import World
from hpcfs.steps import needs
from hpcfs.steps.context import Context
from hpcfs.steps.inputs import are_dataset_files, load_training
from hpcfs.steps.leaks import own_fitting
from hpcfs.steps.summary import Summary


def run(options: Train, context: Context) -> Summary:
    world = context.world
    chosen = read_features(options.features, world)
    earlier = chosen.provenance if chosen else ()
    dataset = _load(options, earlier, context)
    columns = find_columns(chosen, options.features, dataset.preparation) if chosen else None
    needs.to_train(options, dataset, columns, world)
    with context.timed("compute"):
        model = fit_model(dataset, columns, Training.of(options), world)
        own = own_fitting(dataset.digests, context)
        model = replace(model, provenance=merged(dataset.preparation.provenance, earlier, own))
        model = _remember_rows(model, dataset, world)
    n_rows = world.total(len(dataset.y))
    summary = world.on_root(lambda: _summarise(model, dataset, n_rows))
    return context.save(options.output, "model", model, summary)


def _load(options: Train, earlier: Provenance, context: Context) -> Dataset:
    if not options.has_changes:
        return load_training(options, context, earlier)
    from hpcfs.steps.changes import changed

    # A dataset file has been read already, so the options for reading are about the changes.
    unread = Reading().as_dict() if are_dataset_files(options.data, context.world) else {}
    own = replace(options, **unread)
    return changed(load_training(own, Context(own, context.world), earlier), options, context)


def _remember_rows(model: Model, dataset: Dataset, world: World) -> Model:
    """Give rank 0's model what `predict` needs to tell repeated rows and to name neighbours."""
    digests = world.gather(row_digests(dataset.X))
    ids = []
    if model.has_neighbors:
        ids = world.gather(dataset.row_ids(world.offset(len(dataset.y))))
    if not world.is_root:
        return model
    return replace(
        model,
        row_digests=np.sort(np.concatenate(digests)),
        row_ids=np.concatenate(ids) if ids else None,
    )


def _summarise(model: Model, dataset: Dataset, n_rows: int) -> Summary:
    used, classifier = len(np.unique(model.view.columns)), model.classifier
    values: dict[str, Any] = {
        "classifier": model.training.classifier,
        "kind": dataset.kind,
        "n_rows": n_rows,
        "n_features": used,
        "classes": model.classes.tolist(),
    }
    if isinstance(classifier, LinearModel | CascadeModel):
        values["converged"] = classifier.converged
    share = "all" if used == dataset.n_features else f"{used:,} of"
    lines = [
        *dataset.notes,
        f"Trained {model.training.classifier} on {n_rows:,} rows in {len(model.classes):,} "
        f"classes, with {share} {dataset.n_features:,} "
        f"{'terms' if dataset.kind == 'text' else 'columns'}.",
        *classifier.describe(),
    ]
    return Summary(values, lines)
