"""Recording the rows that a step learns from, and refusing to score them as held out."""

import json
from dataclasses import fields
from typing import Any

import numpy as np

from hpcfs.arrays import Array, Mask
from hpcfs.data.dataset import Dataset
from hpcfs.data.provenance import Fitting, Provenance, find_leak, merged
from hpcfs.errors import InputError
from hpcfs.options.commands import COMMANDS, Compare, Learning, Stopping
from hpcfs.options.reading import Reading
from hpcfs.options.spelling import command_line
from hpcfs.options.splitting import Splitting
from hpcfs.steps.context import Context


def own_fitting(digests: Array, context: Context) -> Provenance:
    """Return the record of this step, which learns from the labels of these rows. Collective."""
    options = context.options.as_dict()
    for name in ("json", *(field.name for field in fields(Stopping))):
        options.pop(name, None)
    return (Fitting.of(context.options.command(), options, digests, context.world),)


def refuse_seen_holdout(data: Dataset, aside: Mask, earlier: Provenance, context: Context) -> None:
    """Refuse held-out rows that the data's columns, or `earlier` steps, were fitted on."""
    cut = data.preparation.provenance
    leak = find_leak(merged(cut, earlier), data.digests, aside, context.world)
    if not leak:
        return
    made = json.loads(leak.step.options)
    cause = (
        f"{leak.step.output} has seen the labels of {leak.seen:,} of the {leak.held_out:,} "
        "held-out rows"
    )
    group = Reading.of(context.options).group or data.preparation.reading.group
    split = Splitting.of(context.options).as_dict() | {"group": group}
    if not _takes_holdout(leak.step):
        remedy = (
            "keep those rows out of it" if leak.step.command == "update" else _on_uncut_data(split)
        )
        raise InputError(f"{cause}; {remedy}")
    if len(merged(cut, (leak.step,))) > len(cut):
        split |= _this_source(made, data, context)
    raise InputError(
        f"{cause} (it was made {_spelt_split(made)}); make it again with "
        f"`{command_line(leak.step.command, made | split)}`, and give each step after it "
        "the same --holdout, --seed and --group"
    )


def refuse_seen_folds(data: Dataset, context: Context) -> None:
    """Refuse to cross-validate on columns that were chosen by these very rows' labels."""
    everything = np.ones(len(data.y), bool)
    leak = find_leak(data.preparation.provenance, data.digests, everything, context.world)
    if not leak:
        return
    options, remedy = context.options, "use the data that it was cut from"
    if _takes_holdout(leak.step):
        made = json.loads(leak.step.options)
        source = {name: made[name] for name in ("data", *(f.name for f in fields(Reading)))}
        remedy += f": `{command_line(options.command(), options.as_dict() | source)}`"
    scoring = "--test" if isinstance(options, Compare) else "a number for -k"
    raise InputError(
        f"these columns were chosen by {leak.step.output}, which has seen the labels of "
        f"{leak.seen:,} of the {leak.held_out:,} rows, so no fold would be held out; give "
        f"{scoring}, or {remedy}"
    )


def unchecked_note(files: list[str]) -> list[str]:
    """Say which files could have seen the scored rows, for all that is known."""
    if not files:
        return []
    return [
        f"Whether {', '.join(files)} saw the scored rows can't be checked: a file of format 1 "
        "has no record of its rows."
    ]


def _takes_holdout(step: Fitting) -> bool:
    return any(c.command() == step.command and issubclass(c, Learning) for c in COMMANDS)


def _spelt_split(made: dict[str, Any]) -> str:
    if not made["holdout"]:
        return "without --holdout"
    group = f" --group {made['group']}" if made["group"] else ""
    return f"with --holdout {made['holdout']} --seed {made['seed']}{group}"


def _on_uncut_data(split: dict[str, Any]) -> str:
    return (
        "its columns were chosen on them, so select again from the data that it was cut from, "
        f"with --holdout {split['holdout']} --seed {split['seed']}"
    )


def _this_source(made: dict[str, Any], data: Dataset, context: Context) -> dict[str, Any]:
    """Return the options that read this command's data, if an earlier step read other files."""
    given = context.options.as_dict()
    if given["data"] == made["data"]:
        return {}
    found = data.preparation.reading
    roles = {"data": given["data"], "label": found.label, "text": found.text}
    return Reading.of(context.options).as_dict() | roles
