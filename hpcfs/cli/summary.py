"""What a step has to say, to people and to programs."""

import textwrap
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from hpcfs.cli.flags import in_flags

_WIDTH = 100


@dataclass(frozen=True)
class Summary:
    """The same result twice: `values` for `--json`, and `lines` to read."""

    values: dict[str, Any]
    lines: Sequence[str]
    status: int = 0
    """The command's exit status."""

    def __add__(self, more: "Summary") -> "Summary":
        return replace(self, values=self.values | more.values, lines=[*self.lines, *more.lines])

    @property
    def text(self) -> str:
        """The lines, with options as flags and users' control characters made visible."""
        return "\n".join(
            "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in in_flags(line))
            for line in self.lines
        )


def counted(count: int, noun: str) -> str:
    """Return "1 row" or "2,000 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listing(names: Sequence[str], most: int = 60) -> str:
    """Return the first names as an indented paragraph."""
    more = f" … and {len(names) - most:,} more" if len(names) > most else ""
    paragraph = ", ".join(names[:most]) + more
    return textwrap.indent(textwrap.fill(paragraph, _WIDTH - 2, break_on_hyphens=False), "  ")


def table(rows: Sequence[Sequence[object]], most: int | None = None) -> list[str]:
    """Return indented lines with the first column aligned left and the others right.

    With `most`, only so many rows follow the first, which is the heading.
    """
    cells = [list(map(str, row)) for row in (rows if most is None else rows[: most + 1])]
    widths = [max(map(_columns_taken, column)) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        gaps = [" " * (width - _columns_taken(c)) for c, width in zip(row, widths, strict=True)]
        rest = [gap + cell for gap, cell in zip(gaps[1:], row[1:], strict=True)]
        lines.append("  ".join(["", row[0] + gaps[0], *rest]).rstrip())
    if more := len(rows) - len(cells):
        lines.append(f"  … and {more:,} more")
    return lines


def _columns_taken(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in text)
