"""One module per command, each with `run(options, context) -> Summary`: read, compute, write."""

from functools import partial
from importlib import import_module

from hpcfs.cli.context import Context
from hpcfs.cli.inputs import check_output
from hpcfs.cli.leaks import advice
from hpcfs.cli.options import FileCommand, Stopping, limit_seconds
from hpcfs.cli.summary import Summary
from hpcfs.core.errors import InputError
from hpcfs.core.timing import timing_imports
from hpcfs.evaluation.splits import LeakError
from hpcfs.parallel.stopping import stop


@timing_imports()
def execute(context: Context) -> Summary:
    """Run a command on all ranks, importing only what it needs."""
    options = context.options
    with stop.during(options.command(), limit_seconds(Stopping.of(options).time_limit)):
        if isinstance(options, FileCommand):
            context.world.on_root(partial(check_output, options, context.inputs))
        step = import_module(f"hpcfs.cli.commands.{options.command()}")
        try:
            with context.fingerprinting():
                return context.measured(step.run(options, context))
        except LeakError as error:
            raise InputError(advice(error, options)) from None
