"""`hpcfs report`: one HTML page about some result files."""

from jinja2 import Environment, PackageLoader

from hpcfs.io.atomic import replacing
from hpcfs.io.header import read_header
from hpcfs.io.paths import expand
from hpcfs.options.commands import Report
from hpcfs.steps.context import Context
from hpcfs.steps.summary import Summary


def run(options: Report, context: Context) -> Summary:
    def write() -> None:
        headers = [read_header(path) for path in expand(options.files)]
        templates = Environment(loader=PackageLoader("hpcfs.report"), autoescape=True)
        with replacing(options.output) as partial:
            partial.write_text(templates.get_template("page.html").render(headers=headers), "utf-8")

    context.world.on_root(write)
    return Summary({}, [f"Wrote {options.output}."])
