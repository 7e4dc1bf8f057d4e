"""Which rows' labels went into something that was fitted, through every step behind it."""

import json
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np

from hpcfs.core.arrays import Array, Mask
from hpcfs.parallel.world import World

SEEN_LINE_END = b" \t "
"""Ends the line of a seen row in svmlight, where LIBSVM's tools allow no comment."""


@dataclass(frozen=True)
class ProvenanceStep:
    """One step that learnt from labels."""

    digests: Array | None
    """Each of the rows' two digests, sorted, or one where they are equal; None if unrecorded."""
    command: str = ""
    options: str = '{"output": "a selection"}'
    """The command's options, as JSON. Like `command`, they serve only to explain a refusal."""

    def having_seen(self, digests: Array, world: World) -> Self:
        """Record the rows of every rank. Collective."""
        both = np.sort(world.concatenate(digests).T.copy())
        return replace(self, digests=both[:1] if np.array_equal(*both) else both)

    @property
    def output(self) -> str:
        """The file that the step wrote."""
        return json.loads(self.options)["output"]


Provenance: TypeAlias = tuple[ProvenanceStep, ...]
"""Earliest first, and equal on every rank."""

Leak: TypeAlias = tuple[ProvenanceStep, int]
"""A step, and how many of the rows that were to be held out it has seen the labels of."""


def merged(*provenances: Provenance) -> Provenance:
    """Return the steps of several provenances, each once."""
    steps = {
        (step.options, step.digests is None or int(step.digests.sum())): step
        for provenance in provenances
        for step in provenance
    }
    return tuple(steps.values())


def unrecorded(provenance: Provenance) -> list[str]:
    """Name the files whose rows are not known."""
    return [step.output for step in provenance if step.digests is None]


def unchecked_note(files: list[str]) -> list[str]:
    """Say that these files could have seen the scored rows, for all that is known."""
    reason = "can't be checked: a file of format 1 has no record of its rows"
    return [f"Whether {', '.join(files)} saw the scored rows {reason}."] if files else []


def equal_to_seen(provenance: Provenance, digests: Array) -> Mask:
    """Mark the rows that any step has seen, or has seen a twin of."""
    found = np.zeros(len(digests), bool)
    for recorded in (step.digests for step in provenance if step.digests is not None):
        for seen, own in zip(recorded, digests.T, strict=False):
            found |= _copies_in(seen, own) > 0
    return found


def seen_rows(step: ProvenanceStep, digests: Array) -> Mask:
    """Mark the rows of a whole source that a step has seen. A step on other data has seen none.

    Equal rows cannot be told apart, so if the step saw three, the first three are marked.
    """
    if step.digests is not None:
        for seen, own in zip(step.digests, digests.T, strict=False):
            marked = _earlier_copies(own) < _copies_in(seen, own)
            if _is_same_data(seen, len(own), int(marked.sum())):
                return marked
    return np.zeros(len(digests), bool)


def find_leak(provenance: Provenance, digests: Array, aside: Mask, world: World) -> Leak | None:
    """Return the first step that has seen some of the rows that are `aside`. Collective."""
    if not provenance:
        return None
    blocks = world.gather((digests, aside))

    def find() -> Leak | None:
        rows, held_out = map(np.concatenate, zip(*blocks, strict=True))
        # With the held-out rows last, one is marked only if its twins cannot account for it.
        order = np.argsort(held_out, kind="stable")
        for step in provenance:
            if count := int(seen_rows(step, rows[order])[held_out[order]].sum()):
                return step, count
        return None

    return world.on_root(find)


def _is_same_data(seen: Array, n_rows: int, n_shared: int) -> bool:
    """Tell a source that a step was fitted on from another, in which some rows are equal."""
    n_distinct = 1 + np.count_nonzero(np.diff(seen))
    # Where most rows have twins, as in a table of a few categories, any two samples overlap.
    if 2 * n_distinct < len(seen):
        return n_shared == len(seen)
    return 2 * n_shared > min(len(seen), n_rows)


def _copies_in(ascending: Array, values: Array) -> Array:
    return np.searchsorted(ascending, values, "right") - np.searchsorted(ascending, values)


def _earlier_copies(values: Array) -> Array:
    """Count, for each value, the equal ones before it."""
    order = np.argsort(values, kind="stable")
    counts = np.empty(len(values), np.int64)
    counts[order] = np.arange(len(values)) - np.searchsorted(values[order], values[order])
    return counts
