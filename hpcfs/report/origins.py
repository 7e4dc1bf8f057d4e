"""Which data set each result is about, found by following its inputs back."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from hpcfs.io.paths import is_example
from hpcfs.io.store.header import Header, header_or_none, read_header

_INPUTS = "model", "reduct", "like", "data", "file"
"""The options that lead to the training data, of which the first that a command has counts."""


def input_of(path: Path, header: Header, option: str) -> Path:
    """Return where a file's first input is now, though it may have been made in another folder."""
    given, written = header.options[option], Path(header.options["output"])
    given, here = Path(given[0] if isinstance(given, list) else given), path.resolve()
    if is_example(given):
        return given
    if given.parent == written.parent:  # They were side by side, and move together.
        return here.with_name(given.name) if given.name else here.parent
    depth = len(written.parts)
    started_in = here.parents[depth - 1] if here.parts[-depth:] == written.parts else Path()
    return (started_in / given).resolve()


def data_names(paths: Sequence[Path]) -> list[str]:
    """Name the data behind each file, with as many of its folders as tell it from the others."""
    sources = [_source(path) for path in paths]
    depths = {source: 1 for source, _ in sources}
    while True:
        names = {source: str(Path(*source.parts[-depth:])) for source, depth in depths.items()}
        uses = Counter(names.values())
        if not (unclear := [source for source in names if uses[names[source]] > 1]):
            return [names[source] + " and more" * has_more for source, has_more in sources]
        depths |= {source: depths[source] + 1 for source in unclear}


def _source(path: Path) -> tuple[Path, bool]:
    """Return the first file on the way back that is not hpcfs's, and whether it had company."""
    header: Header | None = read_header(path)
    seen, has_more = set(), False  # An update may replace its own input.
    while header and path not in seen:
        seen.add(path)
        inputs = [
            (name, input_of(path, header, name)) for name in _INPUTS if header.options.get(name)
        ]
        if not inputs:
            break
        # If a model is gone, the rows that it predicted still tell something.
        name, path = next((pair for pair in inputs if pair[1].exists()), inputs[-1])
        has_more = name == "data" and len(header.options[name]) > 1
        header = header_or_none(path)
    return path, has_more
