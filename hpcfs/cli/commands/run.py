"""`hpcfs run`: the steps of a job file, in one launch."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

from hpcfs.cli.checkpoint import stop_between_steps
from hpcfs.cli.commands import execute
from hpcfs.cli.context import Context
from hpcfs.cli.jobs import Steps, plan, with_judge
from hpcfs.cli.options import FileCommand, Run
from hpcfs.cli.summary import Summary
from hpcfs.core.errors import InputError
from hpcfs.core.progress import log
from hpcfs.io.atomic import claimed
from hpcfs.io.paths import expand, real_path
from hpcfs.io.store.header import Header, header_or_none
from hpcfs.parallel.memory import trim_heap
from hpcfs.parallel.stopping import stop


def run(options: Run, context: Context) -> Summary:
    world = context.world
    steps = world.on_root(lambda: _checked(plan(options), options.job))
    with ExitStack() as claims:
        with world.together():
            if world.is_root:
                for folder in sorted({real_path(step.output.parent) for step, _ in steps}):
                    claims.enter_context(claimed(folder))
        return _run_steps(steps, options, context)


def _run_steps(steps: Steps, options: Run, context: Context) -> Summary:
    world = context.world
    values: list[dict[str, Any]] = []
    lines = []
    stop.forced = options.force
    for number, (step, given) in enumerate(steps, 1):
        if values:  # The first step has read the data.
            step = with_judge(step, steps, values[0].get("target", "classes"))
        own = Context(step, world, given)
        finished = None if options.force else _finished(step, own)
        if not finished:
            stop_between_steps(step.command(), world)
        state = ", up to date" if finished else ""
        log.info("step %d of %d: %s%s", number, len(steps), step.command(), state)
        summary = Summary(finished.values, [finished.summary]) if finished else execute(own)
        stop.saved |= not finished
        trim_heap()
        about = {"command": step.command(), "output": str(step.output), "skipped": bool(finished)}
        values.append(summary.values | about)
        lines += [f"== {step.command()} → {step.output}{state}", *summary.lines, ""]
    return Summary({"steps": values}, lines[:-1])


def _checked(steps: Steps, job: Path) -> Steps:
    """Refuse, before the first step, a missing source or an output that would replace one."""
    sources, outputs = {job.resolve()}, set()
    for step, _ in steps:
        given = [path for paths in step.input_paths().values() for path in paths]
        sources |= {path.resolve() for path in expand(p for p in given if p not in outputs)}
        if step.output in outputs:
            raise InputError(f"{job}: two steps write {step.output}")
        outputs.add(step.output)
    for output in sorted(outputs):
        real = real_path(output)
        if not sources.isdisjoint([real, *real.parents]):
            raise InputError(f"{job}: the output {output} is among the inputs; move one of them")
    return steps


def _finished(step: FileCommand, context: Context) -> Header | None:
    """Return the header of the step's output, if the same inputs and options made it."""
    if not step.writes_hdf5:
        return None
    header = context.world.on_root(lambda: header_or_none(step.output))
    return header if header and header.input_fingerprint == context.input_fingerprint else None
