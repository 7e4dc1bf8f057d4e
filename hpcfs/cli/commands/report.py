"""`hpcfs report`: one self-contained HTML page about some result files."""

from hpcfs.cli.context import Context
from hpcfs.cli.flags import command_line
from hpcfs.cli.options import Report
from hpcfs.cli.summary import Summary, counted
from hpcfs.core.errors import InputError
from hpcfs.core.timing import timed
from hpcfs.io.atomic import replacing
from hpcfs.io.paths import expand
from hpcfs.report.page import html
from hpcfs.report.sections import read_section


def run(options: Report, context: Context) -> Summary:
    return context.world.on_root(lambda: _report(options))


def _report(options: Report) -> Summary:
    paths = expand(options.files)
    if not paths:
        raise InputError("name the files to report on")
    if folder := next((path for path in paths if path.is_dir()), None):
        raise InputError(f"{folder} is a folder; name its files, as in {folder}/*.h5")
    sections = [read_section(path, command_line) for path in paths]
    with timed("write"), replacing(options.output) as partial:
        partial.write_text(html(sections), encoding="utf-8", errors="backslashreplace")
    line = f"Wrote {options.output}, about {counted(len(paths), 'file')}."
    return Summary({"files": [str(path) for path in paths]}, [line])
