"""Names as people type them, and as messages show them."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase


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


def matching(wanted: str, names: Sequence[str]) -> list[int]:
    """Return the positions of a name, of a pattern like `RP*`, or of several on separate lines."""
    if wanted in names:
        return [names.index(wanted)]
    places = {key(name): at for at, name in reversed(list(enumerate(names)))}
    places |= {name: at for at, name in enumerate(names)}
    found = []
    for line in filter(None, map(str.strip, wanted.splitlines())):
        if (at := places.get(line, places.get(key(line)))) is not None:
            found.append(at)
        elif not set(line).isdisjoint("*?["):
            found += [at for at, name in enumerate(names) if fnmatchcase(name, line)]
    return found


def each_name(entries: Iterable[str], names: Sequence[str]) -> Iterator[str]:
    """Yield the names in an option's entries, each of which may list several with commas."""
    for entry in entries:
        is_whole = "," not in entry or lookup(entry, names) is not None
        yield from [entry] if is_whole else map(str.strip, entry.split(","))


def numbered_repeats(names: list[str]) -> list[str]:
    """Make names distinct, as pandas does: the second `x` becomes `x.1`."""
    taken, distinct = set(names), []
    if len(taken) == len(names):
        return names
    repeats = Counter[str]()
    for name in names:
        while repeats[name] and f"{name}.{repeats[name]}" in taken:
            repeats[name] += 1
        distinct.append(f"{name}.{repeats[name]}" if repeats[name] else name)
        repeats[name] += 1
    return distinct


def listing(names: Sequence[str], most: int = 8) -> str:
    """Return a few names for a message, and how many more there are."""
    shown = ", ".join(map(shorten, names[:most]))
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown


def shorten(value: str) -> str:
    return repr(value if len(value) <= 40 else f"{value[:37]}...")
