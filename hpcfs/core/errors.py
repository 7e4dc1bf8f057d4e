"""The ways a job ends early on purpose, and how their messages name options.

The library writes an option as `name=` or `name=value`, in backquotes. Each interface respells
that for its own users, as a flag or as a parameter.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input or usage. The message is one line that names the cause and the remedy."""


class JobError(RuntimeError):
    """A failure that is not the input's fault and needs no traceback, such as a full disk."""


class Stopped(Exception):
    """The job saved a checkpoint and stopped; the same command resumes it."""


def rewrite_option_names(message: str, spell: Callable[[str, str], str | None]) -> str:
    """Replace each option in a message by `spell(name, value)`, unless that gives None."""
    return re.sub(r"`(\w+)=([^`]*)`", lambda found: spell(*found.groups()) or found[0], message)


@contextmanager
def naming_parameters(renamed: Mapping[str, str] = {}) -> Iterator[None]:
    """Name the options in a refusal as Python's parameters, of which some are `renamed`."""

    def spell(name: str, value: str) -> str:
        is_literal = re.fullmatch(r"|True|False|[-+.\d]+|['\"].*", value)
        return f"{renamed.get(name, name)}={value if is_literal else repr(value)}"

    try:
        yield
    except InputError as error:
        # A message that starts with a parameter is about it, and does not advise it.
        message = re.sub(r"^(\w+)=(?=[ :])", r"\1", rewrite_option_names(str(error), spell))
        raise InputError(message) from None


@contextmanager
def advising(remedy: str) -> Iterator[None]:
    """Give a refusal another remedy, where the options of its own do not exist."""
    try:
        yield
    except InputError as error:
        cause = str(error).rpartition("; ")[0] or str(error)
        raise InputError(f"{cause}; {remedy}") from None


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return "; did you mean 'x'?" for the known name nearest to `word`, or nothing."""
    nearest = get_close_matches(word, list(known), n=1)
    return f"; did you mean {nearest[0]!r}?" if nearest else ""
