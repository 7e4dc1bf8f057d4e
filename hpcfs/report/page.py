"""Sections and plots as markup. Everything that a template prints is escaped."""

from collections.abc import Sequence
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from hpcfs import __version__
from hpcfs.report.origins import data_names, input_of
from hpcfs.report.plots import Plot
from hpcfs.report.sections import KINDS, Section
from hpcfs.report.wording import interval_text, p_text, visible


def html(sections: Sequence[Section]) -> str:
    """Return a page that needs no other file."""
    steps = sorted(sections, key=lambda section: list(KINDS).index(section.kind))
    models = {s.path.resolve(): s for s in steps if s.kind == "model"}
    applied = {
        s.path: input_of(s.path, s.header, "model") for s in steps if s.kind == "predictions"
    }
    # A model is described with its predictions, if the page has any.
    shown = [s for s in steps if s.path.resolve() not in applied.values() or s.kind != "model"]
    names = dict(zip((s.path for s in steps), data_names([s.path for s in steps]), strict=True))
    by_data: dict[str, list[tuple[Section, Section | None]]] = {}
    for section in sections:  # The data sets come in the order given.
        by_data.setdefault(names[section.path], [])
    for section in shown:
        model = models.get(applied[section.path]) if section.path in applied else None
        by_data[names[section.path]].append((section, model))
    render = _templates().get_template("page.html").render
    return render(steps=steps, by_data=by_data, version=__version__)


def svg(plot: Plot) -> str:
    """Return a plot as an image, which can stand alone or in a page."""
    image = _templates().get_template("plot.svg").render(plot=plot)
    return "\n".join(map(visible, image.split("\n")))  # XML allows no control character.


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
        "interval": interval_text,
        "p": p_text,
        "percent": "{:.1%}".format,
        "zip": lambda *columns: list(zip(*columns, strict=True)),
    }
    return templates
