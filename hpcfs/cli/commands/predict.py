"""`hpcfs predict`: apply a model to rows a batch at a time, and score them if they have labels."""

from hpcfs.cli.context import Context
from hpcfs.cli.options import Predict
from hpcfs.cli.prediction_summary import prediction_summary
from hpcfs.cli.summary import Summary
from hpcfs.core.timing import timed
from hpcfs.evaluation.predicting import predictions_of
from hpcfs.io.loading import batches_for
from hpcfs.io.store.results import read_result
from hpcfs.models.model import Model, broadcast_model


def run(options: Predict, context: Context) -> Summary:
    world = context.world
    stored = world.on_root(lambda: read_result(options.model, Model, "model"), share=False)
    model = broadcast_model(stored, world)
    batches = batches_for(model, options.data, options, world)
    wanted = {"keep_neighbors": options.keep_neighbors, "explain": options.explain}
    record = predictions_of(model, batches, world, **wanted)
    with timed("compute"):
        summary = world.broadcast(prediction_summary(record, model) if record else Summary({}, []))
    return context.save(options.output, "predictions", record, summary)
