"""One module per command, each with `run(options, context) -> Summary`: read, compute, write."""

from importlib import import_module

from hpcfs.options.commands import Stopping
from hpcfs.options.durations import limit_seconds
from hpcfs.parallel.stopping import stop
from hpcfs.steps.context import Context
from hpcfs.steps.summary import Summary


def execute(context: Context) -> Summary:
    """Run a command on all ranks, importing only what it needs."""
    limit = limit_seconds(Stopping.of(context.options).time_limit)
    with stop.during(context.options.command(), limit):
        context.check_output()
        # Taken now, since `update` may replace its input.
        _ = context.input_fingerprint
        step = import_module(f"hpcfs.steps.{context.options.command()}")
        return context.measured(step.run(context.options, context))
