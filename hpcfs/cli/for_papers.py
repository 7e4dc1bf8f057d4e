"""What `export` writes for a paper: plots as SVG, and tables in Markdown or LaTeX."""

import re
import unicodedata
from pathlib import Path

from hpcfs.cli.flags import command_line
from hpcfs.cli.options import Export
from hpcfs.cli.summary import Summary, counted
from hpcfs.core.errors import InputError
from hpcfs.core.timing import timed
from hpcfs.io.atomic import replacing
from hpcfs.io.paths import expand
from hpcfs.io.store.header import read_header
from hpcfs.report.markup import latex, markdown
from hpcfs.report.page import svg
from hpcfs.report.sections import read_section
from hpcfs.report.tables import comparison_tables, feature_table

_MARKUPS = {".md": markdown, ".tex": latex}
_LAST_LATIN_LETTER = "\u017f"


def export_plots(options: Export) -> Summary:
    """Write a result's first plot to the output, and each other one beside it."""
    section, output = read_section(options.file, command_line), options.output
    plots = [*section.details.get("plots", ()), *section.details.get("batch_plots", ())]
    if not plots:
        raise InputError(f"{options.file} has no plot; selections, reducts and comparisons do")
    paths = [output, *(output.with_stem(f"{output.stem}-{_slug(p.title)}") for p in plots[1:])]
    for path, plot in zip(paths, plots, strict=True):
        _write(path, svg(plot) + "\n")
    titles = {str(path): plot.title for path, plot in zip(paths, plots, strict=True)}
    lines = [f"Wrote {counted(len(plots), 'plot')}:", *(f"  {p}: {t}" for p, t in titles.items())]
    return Summary({"plots": titles}, lines)


def export_tables(options: Export) -> Summary:
    """Write the features of a selection or reduct, or the scores of some comparisons."""
    paths, suffix = expand([options.file, *options.more_files]), options.output.suffix.lower()
    kind = read_header(paths[0], "comparison", "selection", "reduct").kind
    if kind != "comparison" and len(paths) > 1:
        raise InputError(f"only comparisons share a table, and {paths[0]} is a {kind}")
    tables = comparison_tables(paths) if kind == "comparison" else [feature_table(paths[0], kind)]
    _write(options.output, text := _MARKUPS[suffix](tables))
    lines = [f"Wrote {counted(len(tables), 'table')} to {options.output}."]
    if _MARKUPS[suffix] is latex and max(text) > _LAST_LATIN_LETTER:
        lines.append(
            "Some names are not in Latin letters; use XeLaTeX or LuaLaTeX, with their font."
        )
    return Summary({"n_tables": len(tables)}, lines)


def _slug(title: str) -> str:
    words = re.findall(r"[a-z0-9]+", unicodedata.normalize("NFKD", title).lower())
    return "-".join(words)


def _write(path: Path, text: str) -> None:
    with timed("write"), replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")
