"""Each option's help and heading, taken from the docstrings where it is declared."""

from docstring_parser import parse_from_object

from hpcfs.options.commands import COMMANDS, Command

OWN_HEADING = "Options"


def help_by_heading(command: type[Command]) -> dict[str, dict[str, str]]:
    """Return a command's option names and their help, under the heading of each group."""
    headings: dict[str, dict[str, str]] = {}
    for group in command.__mro__[:-2]:
        heading = OWN_HEADING if group in COMMANDS else str(group.__doc__)
        for option in parse_from_object(group).params:
            headings.setdefault(heading, {})[option.arg_name] = str(option.description)
    return headings
