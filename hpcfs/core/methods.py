"""What the registries of criteria and of classifiers have in common."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, fields
from pkgutil import resolve_name
from typing import Any

from hpcfs.core.errors import InputError
from hpcfs.core.options import Options


@dataclass(frozen=True, kw_only=True)
class Entry:
    """A method's description. Functions are given as "module:name", and imported on first use."""

    title: str
    """What a report calls it."""
    run: str
    options: type[Options] = Options
    """The group of its own options."""
    targets: tuple[str, ...] = ("classes",)
    """The forms of target that it accepts."""
    memory: str | None = None
    """A function that returns the `Need` of memory that it adds to the data's."""
    takes_weights: bool = False
    """Whether it honours the rows' weights."""


def function_for(
    registry: Mapping[str, Entry], name: str, form: str, is_weighted: bool = False
) -> Callable[..., Any]:
    """Import a method's `run`, or refuse a target that it cannot take and name those that can."""
    entry = registry[name]
    able = [other for other, each in registry.items() if form in each.targets]
    if name not in able:
        takes = " or ".join(entry.targets)
        raise InputError(f"{name} takes {takes}, and the label is {form}; use {_any_of(able)}")
    if is_weighted and not entry.takes_weights:
        able = [other for other in able if registry[other].takes_weights]
        raise InputError(f"{name} takes no weights; drop `weight=`, or use {_any_of(able)}")
    return resolve_name(entry.run)


def _any_of(names: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def option_groups(registry: Mapping[str, Entry]) -> list[type[Options]]:
    """Return the base classes of a group that has the options of every method in a registry."""
    groups = dict.fromkeys(entry.options for entry in registry.values())
    return [group for group in groups if sum(issubclass(other, group) for other in groups) == 1]


def unused_options(registry: Mapping[str, Entry], chosen: Collection[str]) -> set[str]:
    """Name the options of a registry's methods that none of the chosen ones takes."""
    own = {name: {f.name for f in fields(entry.options)} for name, entry in registry.items()}
    return set().union(*own.values()).difference(*(own.get(name, ()) for name in chosen))
