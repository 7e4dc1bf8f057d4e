"""One module per command, each with `run(options, context) -> Summary`: read, compute, write."""

from importlib import import_module

from hpcfs.cli.context import Context
from hpcfs.cli.leaks import advice
from hpcfs.cli.options import Stopping, limit_seconds
from hpcfs.cli.summary import Summary
from hpcfs.core.errors import InputError
from hpcfs.data.folds import LeakError
from hpcfs.parallel.stopping import stop


def execute(context: Context) -> Summary:
    """Run a command on all ranks, importing only what it needs."""
    limit = limit_seconds(Stopping.of(context.options).time_limit)
    with stop.during(context.options.command(), limit):
        context.check_output()
        step = import_module(f"hpcfs.cli.commands.{context.options.command()}")
        try:
            with context.fingerprinting():
                return context.measured(step.run(context.options, context))
        except LeakError as error:
            raise InputError(advice(error, context.options)) from None
