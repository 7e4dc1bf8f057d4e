"""The ways a job ends early on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input or usage. The message is one line that names the cause and the remedy."""


class JobError(RuntimeError):
    """A failure that is not the input's fault and needs no traceback, such as a full disk."""


class Stopped(Exception):
    """The job saved a checkpoint and stopped; the same command resumes it."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return "; did you mean 'x'?" for the known name nearest to `word`, or nothing."""
    nearest = get_close_matches(word, list(known), n=1)
    return f"; did you mean {nearest[0]!r}?" if nearest else ""
