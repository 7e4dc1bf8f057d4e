"""Options written out as the command that a user would type."""

import shlex
from dataclasses import fields
from typing import Any

from hpcfs.options.base import flag
from hpcfs.options.commands import COMMANDS


def command_line(command: str, options: dict[str, Any]) -> str:
    """Return the shell command with these options, leaving out those at their default."""
    declared = next(known for known in COMMANDS if known.command() == command)
    positional: list[str] = []
    named: list[str] = []
    for field in fields(declared):
        value = options.get(field.name)
        items = value if isinstance(value, list) else [value]
        if value is None or field.name == "json" or field.default in (value, tuple(items)):
            continue
        if not field.kw_only:
            positional += map(str, items)
        elif value is True:
            named.append(flag(field.name))
        else:
            for item in map(str, items):
                name = flag(field.name)
                named += [f"{name}={item}"] if item.startswith("-") else [name, item]
    return shlex.join(["hpcfs", command, *positional, *named])
