"""Write docs/reference.md from the declared options: `python -m tools.write_reference`."""

from dataclasses import MISSING, Field, fields
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from hpcfs.cli.flags import OWN_HEADING, flag, help_by_heading
from hpcfs.cli.options import COMMANDS, Command

PAGE = Path(__file__).parent.parent / "docs" / "reference.md"

INTRODUCTION = """\
# Commands and options

<!-- Written by `python -m tools.write_reference`, from the declared options. -->

Every command runs as it stands, or behind `mpiexec -n M` or `srun`; so does `python -m hpcfs`.
A [job file](jobs.md) takes the same options. Positions count from 0.

The summary goes to standard output, and progress to standard error. `--json` replaces the summary
with one object, which always has `ranks`, `seconds` and `peak_mib` (the largest over the ranks).
The seconds are divided into `load`, `read`, `compute` and `write`, where `load` is importing
modules, and compiling or loading kernels.

An existing output is replaced only by a complete new one, and an output that names an input is
refused, except that `update` may replace its own reduct.

| Exit status | Meaning |
|---|---|
| 0 | Done |
| 2 | Bad input or usage, with one message |
| 75 | Stopped at a checkpoint; run the same command again |
| 1 | Anything else |
"""


def page() -> str:
    """Return the text of the reference page."""
    sections, shared = [INTRODUCTION], {}
    for command in COMMANDS:
        headings = help_by_heading(command)
        own = headings.pop("Input", {}) | headings.pop(OWN_HEADING, {}) | headings.pop("Output")
        del own["json"]
        sections += [f"## hpcfs {command.command()}\n", f"{command.__doc__}\n"]
        sections += [_table(command, own)] if own else []
        if headings:
            links = (f"[{name.lower()}](#{name.lower().replace(' ', '-')})" for name in headings)
            sections.append(f"It also takes the options for: {', '.join(links)}.\n")
        shared |= {heading: _table(command, helps) for heading, helps in headings.items()}
    sections += [f"## {heading}\n\n{table}" for heading, table in shared.items()]
    return "\n".join(sections)


def _table(command: type[Command], helps: dict[str, str]) -> str:
    declared = {field.name: field for field in fields(command)}
    rows = ["| Option | Default | Meaning |", "|---|---|---|"]
    for name in sorted(helps, key=lambda name: bool(declared[name].kw_only)):
        field = declared[name]
        spelling = flag(name) if field.kw_only else name.upper()
        words = _choices(field.type)
        choices = f" One of `{'`, `'.join(words)}`." if len(words) > 1 else ""
        rows.append(f"| `{spelling}` | {_default(field)} | {helps[name]}{choices} |")
    return "\n".join(rows) + "\n"


def _default(field: Field[Any]) -> str:
    if field.default is MISSING:
        return "required"
    if field.default is None or field.default is False or field.default == ():
        return ""
    values = field.default if isinstance(field.default, tuple) else (field.default,)
    return f"`{','.join(map(str, values))}`"


def _choices(hint: Any) -> list[str]:
    if get_origin(hint) is Literal:
        return list(get_args(hint))
    return [word for inner in get_args(hint) for word in _choices(inner)]


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
