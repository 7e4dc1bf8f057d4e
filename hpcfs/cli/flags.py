"""Options as the command line spells them: in messages, in recorded commands and in the help."""

import os
import re
import shlex
from dataclasses import fields
from pathlib import Path
from typing import Any, get_args

from hpcfs.cli.options import COMMANDS, Command
from hpcfs.core.errors import rewrite_option_names

OWN_HEADING = "Options"
_OPTIONS = {field.name for command in COMMANDS for field in fields(command)}


def flag(name: str) -> str:
    """Return an option's spelling on the command line."""
    return f"-{name}" if len(name) == 1 else f"--{name.replace('_', '-')}"


def in_flags(message: str) -> str:
    """Name the options in one of the library's messages as flags."""

    def as_flag(name: str, value: str) -> str | None:
        if name not in _OPTIONS:
            return None
        if value in ("True", "False"):
            return flag(name if value == "True" else f"no_{name}")
        return f"{flag(name)} {shlex.quote(value)}" if value else flag(name)

    return rewrite_option_names(message, as_flag)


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
        words = list(map(str, items))
        if not field.kw_only or Path in get_args(field.type):
            # The parser would take such a path for an option, or for a list in JSON.
            words = [f"./{word}" if re.match(r"-|\s*\[", word) else word for word in words]
        if not field.kw_only:
            positional += words
        elif isinstance(value, bool):
            named.append(flag(field.name if value else f"no_{field.name}"))
        else:
            for item in words:
                name = flag(field.name)
                named += [f"{name}={item}"] if item.startswith("-") else [name, item]
    return " ".join(map(_quoted, ["hpcfs", command, *positional, *named]))


def _quoted(word: str) -> str:
    """Quote a word for the shell, by its bytes if it has some that printing would lose."""
    if not re.search("[\x00-\x1f\udc80-\udcff]", word):
        return shlex.quote(word)
    escaped = (chr(b) if bytes([b]).isalnum() else f"\\x{b:02x}" for b in os.fsencode(word))
    return f"$'{''.join(escaped)}'"


def help_by_heading(command: type[Command]) -> dict[str, dict[str, str]]:
    """Return a command's option names and their help, under the heading of each group."""
    from docstring_parser import parse_from_object

    headings: dict[str, dict[str, str]] = {}
    for group in command.__mro__[:-2]:
        heading = OWN_HEADING if group in COMMANDS else str(group.__doc__)
        for option in parse_from_object(group).params:
            headings.setdefault(heading, {})[option.arg_name] = str(option.description)
    return headings
