"""`hpcfs train`: fit a classifier, and store it with all that is needed to apply it."""

from dataclasses import replace
from typing import Any

import numpy as np

from hpcfs.arrays import Ints
from hpcfs.classify.model import Model, fit_model
from hpcfs.classify.svm.models import CascadeModel, LinearModel
from hpcfs.data.dataset import Dataset
from hpcfs.evaluation.repeats import row_digests
from hpcfs.io.features import read_columns
from hpcfs.options.commands import Train
from hpcfs.options.training import Training
from hpcfs.parallel.world import World
from hpcfs.steps import needs
from hpcfs.steps.context import Context
from hpcfs.steps.inputs import load_training
from hpcfs.steps.splits import other_split
from hpcfs.steps.summary import Summary


def run(options: Train, context: Context) -> Summary:
    world = context.world
    dataset = load_training(options, context)
    columns = _chosen_columns(options, dataset, world)
    needs.to_train(options, dataset, columns, world)
    with context.timed("compute"):
        model = fit_model(dataset, columns, Training.of(options), world)
        model = _remember_rows(model, dataset, world)
    n_rows = world.total(len(dataset.y))
    summary = world.on_root(lambda: _summarise(model, dataset, n_rows, options))
    return context.save(options.output, "model", model, summary)


def _chosen_columns(options: Train, dataset: Dataset, world: World) -> Ints | None:
    path = options.features
    return world.on_root(lambda: read_columns(path, dataset.preparation)) if path else None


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


def _summarise(model: Model, dataset: Dataset, n_rows: int, options: Train) -> Summary:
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
    if options.features and (how := other_split(options.features, options)):
        lines.append(
            f"{options.features} was made {how}, so its features have seen the held-out rows, "
            "and scores on those will be too high."
        )
    return Summary(values, lines)
