"""From words on the command line to one command's options."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import MISSING, Field, fields
from typing import Annotated, Any

from cyclopts import App, CycloptsError, Group, Parameter, UnusedCliTokensError

from hpcfs import __version__
from hpcfs.cli.flags import help_by_heading
from hpcfs.cli.options import COMMANDS, Command
from hpcfs.cli.output import HELP_FLAGS, printing
from hpcfs.core.errors import InputError

_SPELLINGS = {name: Parameter(negative=f"--no-{name}") for name in ("header", "transpose", "core")}
_SPELLINGS["C"] = Parameter(name=("-C", "--cost"))
"""The library's options whose flags do not follow from their names."""


def parse(words: Sequence[str]) -> tuple[Command, set[str]] | None:
    """Return the options and the names of those given, or None after printing the help."""
    app = App(
        name="hpcfs",
        help="Find the few features that carry a label, and classify with them.",
        version=f"hpcfs {__version__}",
        help_flags=HELP_FLAGS,
        help_format="plaintext",
        default_parameter=Parameter(negative=()),
    )
    named = [command for command in COMMANDS if command.command() in words[:1]]
    for place, command in enumerate(named or COMMANDS):  # Each takes time to set up.
        name = command.command()
        with_help = name in words and any(word in HELP_FLAGS for word in words)
        app.command(_builder(command, with_help), name=name, help=command.__doc__, sort_key=place)
    try:
        action, bound, _ = app.parse_args(words, print_error=False, exit_on_error=False)
    except UnusedCliTokensError as error:
        raise InputError(
            f"{' '.join(error.unused_tokens or ())}: too many arguments; an option's name may be "
            f"missing, so see `hpcfs {words[0]} --help`"
        ) from None
    except CycloptsError as error:
        raise InputError(" ".join(str(error).split())) from None
    if action.__module__ == __name__:
        return action(*bound.args, **bound.kwargs), set(bound.kwargs)
    with printing():
        action(*bound.args, **bound.kwargs)
    return None


def _builder(command: type[Command], with_help: bool) -> Callable[..., Command]:
    """Return a function that builds `command`, with a signature for Cyclopts to read."""

    def build(*positional: Any, **named: Any) -> Command:
        return command(*positional, **named)

    described: dict[str, Parameter] = {}
    for place, (heading, helps) in enumerate(help_by_heading(command).items() if with_help else ()):
        group = Group(heading, sort_key=place)
        described |= {name: Parameter(help=text, group=group) for name, text in helps.items()}
    parameters = [
        _parameter(field, described.get(field.name, Parameter()))
        for field in sorted(fields(command), key=lambda field: bool(field.kw_only))
    ]
    build.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    build.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return build


def _parameter(field: Field[Any], description: Parameter) -> inspect.Parameter:
    spelling = _SPELLINGS.get(field.name, Parameter())
    shown = Parameter(show_default=bool(field.default))
    return inspect.Parameter(
        field.name,
        inspect.Parameter.KEYWORD_ONLY if field.kw_only else inspect.Parameter.POSITIONAL_ONLY,
        default=inspect.Parameter.empty if field.default is MISSING else field.default,
        annotation=Annotated[field.type, description, spelling, shown],
    )
