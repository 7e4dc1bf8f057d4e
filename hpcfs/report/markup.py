"""Tables in Markdown and in LaTeX, where whatever a name looks like, it stays text."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from hpcfs.report.tables import Cell, Table
from hpcfs.report.wording import visible

_MARKDOWN_SIGNS = re.compile(
    r"[\\`*_\[\]|~$#{}@^]|(?<=\w):(?=\S)|^[-+](?= )|(?<=^\d)\.(?= )|(?<=www)\."
)
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})

_ROWS_TO_A_PAGE = 36
_LATEX_SIGNS = {sign: f"\\{sign}" for sign in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    # After the end of a row, these would be taken for its options.
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
    "≤": r"$\leq$",
    "†": r"\dag{}",
    "²": r"\textsuperscript{2}",
}
_LIGATURES = re.compile(r"([-',])(?=\1)")
_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"


def markdown(tables: Sequence[Table]) -> str:
    """Write each table under its caption."""
    lines = []
    for table in tables:
        rule = ["---:" if is_number else "---" for is_number in table.is_number]
        rows = [list(map(_markdown_cell, row)) for group in table.groups for row in group]
        lines += [markdown_text(table.caption), ""]
        lines += [
            f"| {' | '.join(row)} |" for row in (map(markdown_text, table.heading), rule, *rows)
        ]
        lines.append("")
    return "\n".join(lines)


def markdown_text(text: str) -> str:
    return _MARKDOWN_SIGNS.sub(r"\\\g<0>", visible(text)).translate(_ENTITIES)


def _markdown_cell(cell: Cell) -> str:
    return f"**{markdown_text(cell.text)}**" if cell.is_bold else markdown_text(cell.text)


def latex(tables: Sequence[Table]) -> str:
    """Write floats that need no package, for `\\input`. A long table is cut into pages."""
    lines = []
    for table in tables:
        columns = "".join("r" if is_number else "l" for is_number in table.is_number)
        heading = _latex_row(list(map(Cell, table.heading)))
        for page, rows in enumerate(_pages(table)):
            lines += [r"\clearpage"] if page else []  # LaTeX can keep only a few floats waiting.
            caption = "Continued." if page else latex_text(table.caption)
            lines += [r"\begin{table}[htbp]", r"\centering\small", rf"\caption{{{caption}}}"]
            lines += [r"\smallskip\makebox[\linewidth]{%"]  # Centred even if it is too wide.
            lines += [rf"\begin{{tabular}}{{{columns}}}", r"\hline", heading, *rows, r"\hline"]
            lines += [r"\end{tabular}}", r"\end{table}", ""]
    return "\n".join(lines)


def latex_text(text: str) -> str:
    return _LIGATURES.sub(r"\1{}", "".join(map(_latex_letter, visible(text))))


def _latex_letter(letter: str) -> str:
    if letter in _GREEK:
        name = unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
        return f"$\\{name.capitalize() if letter.isupper() else name}$"
    return _LATEX_SIGNS.get(letter, letter)


def _latex_row(row: list[Cell]) -> str:
    texts = (rf"\textbf{{{latex_text(c.text)}}}" if c.is_bold else latex_text(c.text) for c in row)
    return " & ".join(texts) + r" \\"


def _pages(table: Table) -> Iterator[list[str]]:
    """Yield the lines of each page, on which a group stays whole if it can."""
    lines: list[str] = []
    count = 0
    for group in table.groups:
        for first in range(0, len(group), _ROWS_TO_A_PAGE):
            rows = group[first : first + _ROWS_TO_A_PAGE]
            if count + len(rows) > _ROWS_TO_A_PAGE:
                yield lines
                lines, count = [], 0
            lines, count = [*lines, r"\hline", *map(_latex_row, rows)], count + len(rows)
    yield lines
