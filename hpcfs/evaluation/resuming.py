"""How a caller saves and restores the loops that a selection runs besides its own."""

from collections.abc import Callable
from typing import Any, TypeAlias

Resume: TypeAlias = Callable[[str, type], tuple[Any, Callable[..., Any]]]
"""Given a loop's name and type of state, returns its saved state and what to pass states to."""


def afresh(name: str, state_type: type) -> tuple[None, Callable[..., Any]]:
    """The `Resume` that saves nothing."""
    return None, lambda states, **when: states
