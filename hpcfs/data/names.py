"""Finding a column by its name, as people type it."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence


def key(name: str) -> str:
    """Return what a name has in common with its spellings in other letter case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def lookup(wanted: str | None, names: Sequence[str]) -> int | None:
    """Return the position of a name, in its own spelling or else in another."""
    if wanted is None:
        return None
    if wanted in names:
        return names.index(wanted)
    wanted = key(wanted)
    return next((place for place, name in enumerate(names) if key(name) == wanted), None)


def each_name(entries: Iterable[str], names: Sequence[str]) -> Iterator[str]:
    """Yield the names in an option's entries, each of which may list several with commas."""
    for entry in entries:
        is_whole = "," not in entry or lookup(entry, names) is not None
        yield from [entry] if is_whole else map(str.strip, entry.split(","))
