"""The command that would have kept held-out rows out of an earlier step."""

import json
from typing import Any

from hpcfs.cli.flags import command_line
from hpcfs.cli.options import Command, Compare
from hpcfs.data.options import Reading, Splitting
from hpcfs.evaluation.splits import LeakError


def advice(error: LeakError, options: Command) -> str:
    """Return the whole message for a leak that a command with these options has met."""
    step, given = error.step, options.as_dict()
    made = json.loads(step.options)
    # Neither `update` nor the unknown step behind an svmlight file can hold rows out.
    can_split = "holdout" in made
    if error.in_folds:
        needed = {"k": "a number for -k", "criterion": "a name for --criterion"}
        instead = " and ".join(needed[name] for name in needed if given.get(name) == "auto")
        instead = "--test" if isinstance(options, Compare) else instead
        remedy = f"give {instead}, or use the data that these columns were cut from"
        if can_split:
            source = {name: made[name] for name in ("data", *Reading().as_dict())}
            remedy += f": `{command_line(options.command(), given | source)}`"
        return f"{error}, so no fold would be held out; {remedy}"

    found = error.preparation.reading
    split = Splitting.of(options).as_dict() | {"group": given["group"] or found.group}
    if "add" in made and not can_split:
        return f"{error}; keep those rows out of its --add"
    if not can_split:
        return f"{error}; select again from the data that it was cut from, {_holdout_flags(split)}"
    chose_these_columns = step.options in [own.options for own in error.preparation.provenance]
    if given["data"] != made["data"] and not chose_these_columns:
        split |= Reading.of(options).as_dict() | {"group": split["group"]}
        split |= {"data": given["data"], "label": list(found.label), "text": list(found.text)}
    return (
        f"{error} (it was made {_holdout_flags(made)}); make it again with "
        f"`{command_line(step.command, made | split)}`, and give each step after it the same "
        "--holdout, --seed and --group"
    )


def _holdout_flags(split: dict[str, Any]) -> str:
    if not split["holdout"]:
        return "without --holdout"
    group = f" --group {split['group']}" if split["group"] else ""
    return f"with --holdout {split['holdout']} --seed {split['seed']}{group}"
