"""`hpcfs predict`: classify rows a batch at a time, and score them if they have labels."""

from hpcfs.cli.context import Context
from hpcfs.cli.options import Predict
from hpcfs.cli.predict_summary import summarise
from hpcfs.cli.summary import Summary
from hpcfs.core.errors import InputError
from hpcfs.core.timing import timed
from hpcfs.evaluation.predictions import predictions_of
from hpcfs.io.loading import batches_for
from hpcfs.io.store.results import read_result
from hpcfs.models.classifiers import CLASSIFIERS
from hpcfs.models.model import Model, from_root


def run(options: Predict, context: Context) -> Summary:
    world = context.world
    with world.together():
        stored = read_result(options.model, Model, "model") if world.is_root else None
    model = from_root(stored, world)
    if options.keep_neighbors and not model.training.entry.has_neighbors:
        able = " or ".join(name for name, entry in CLASSIFIERS.items() if entry.has_neighbors)
        raise InputError(
            f"--keep-neighbors needs a {able} model, and {options.model} was trained "
            f"with --classifier {model.training.classifier}"
        )
    batches = batches_for(model, options.data, options, world)
    record = predictions_of(model, batches, options.keep_neighbors, world)
    with timed("compute"):
        summary = world.broadcast(summarise(record, model) if record else Summary({}, []))
    return context.save(options.output, "predictions", record, summary)
