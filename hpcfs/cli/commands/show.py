"""`hpcfs show`: what a file holds, and how it was made."""

from dataclasses import asdict

from hpcfs.cli.context import Context
from hpcfs.cli.flags import command_line
from hpcfs.cli.options import Show
from hpcfs.cli.summary import Summary
from hpcfs.io.store.header import read_header


def run(options: Show, context: Context) -> Summary:
    header = context.world.on_root(lambda: read_header(options.file))
    job = f", Slurm job {header.slurm_job_id}" if header.slurm_job_id else ""
    lines = [
        f"{options.file}: {header.kind}, format {header.format_version}, "
        f"from hpcfs {header.program_version}{job}",
        f"Made by: {command_line(header.command, header.options)}",
        header.summary,
    ]
    about = asdict(header)
    del about["values"], about["summary"]
    made = {key: header.values.get(key) for key in ("ranks", "seconds", "peak_mib")}
    return Summary(header.values | {"file": about | made}, lines)
