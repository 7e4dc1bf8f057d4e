"""Sections and plots as markup. Everything that a template prints is escaped."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from hpcfs import __version__
from hpcfs.report.plots import Plot
from hpcfs.report.sections import KINDS, Section


def html(sections: Sequence[Section]) -> str:
    """Return a page that needs no other file."""
    steps = sorted(sections, key=lambda section: list(KINDS).index(section.kind))
    models = {s.header.options["output"]: s for s in steps if s.kind == "model"}
    applied = {s.header.options["model"] for s in steps if s.kind == "predictions"}
    # A model is described with its predictions, if the page has any.
    shown = [s for s in steps if s.kind != "model" or s.header.options["output"] not in applied]
    sources = [Path(path).name for path in steps[0].header.options.get("data", [])]
    render = _templates().get_template("page.html").render
    return render(steps=steps, shown=shown, models=models, sources=sources, version=__version__)


def svg(plot: Plot) -> str:
    """Return a plot as an image, which can stand alone or in a page."""
    return _templates().get_template("plot.svg").render(plot=plot)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("hpcfs.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,
    )
    templates.filters |= {
        "number": lambda number: f"{round(number, 1):,.12g}",
        "percent": "{:.1%}".format,
        "zip": lambda *columns: list(zip(*columns, strict=True)),
    }
    return templates
