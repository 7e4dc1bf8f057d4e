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

    def function_for(self, form: str) -> Callable[..., Any]:
        """Import `run`, or refuse a target that the method cannot take."""
        if form not in self.targets:
            raise InputError(f"{self.title} takes {' or '.join(self.targets)}, and not {form}")
        return resolve_name(self.run)


def option_groups(registry: Mapping[str, Entry]) -> list[type[Options]]:
    """Return the base classes of a group that has the options of every method in a registry."""
    groups = dict.fromkeys(entry.options for entry in registry.values())
    return [group for group in groups if sum(issubclass(other, group) for other in groups) == 1]


def unused_options(registry: Mapping[str, Entry], chosen: Collection[str]) -> set[str]:
    """Name the options of a registry's methods that none of the chosen ones takes."""
    own = {name: {f.name for f in fields(entry.options)} for name, entry in registry.items()}
    return set().union(*own.values()).difference(*(own.get(name, ()) for name in chosen))
