"""Making room in a selection for the classes that it has passed over."""

from dataclasses import replace

import numpy as np

from hpcfs.core.arrays import Ints
from hpcfs.core.errors import InputError
from hpcfs.data.dataset import Dataset
from hpcfs.data.targets import Target
from hpcfs.parallel.world import World
from hpcfs.selection.protocol import Selection, Task
from hpcfs.selection.select import select_features
from hpcfs.selection.univariate import points_to_by_column


def least_k(per_class: int, target: Target, n_features: int) -> int:
    """Return the fewest features that leave room for every class's share."""
    if per_class and not len(target.names):
        raise InputError("`per_class=` needs classes or sets of labels, and the label is a number")
    return min(per_class * len(target.names), n_features)


def with_every_class(
    selection: Selection, least: int, may_grow: bool, data: Dataset, task: Task, world: World
) -> Selection:
    """Swap the last picks of classes that have features to spare for those of classes that lack.

    The new ones come last, and are the criterion's best among those that point to such a class.
    If the selection `may_grow`, no pick gives way.
    """
    if not least or selection.stop_reason == "exhausted":
        return selection
    names = data.target.names
    label_of = {name: label for label, name in enumerate(names.tolist())} | {"": len(names)}

    def labels(chosen: Selection) -> list[int]:
        return [label_of[name] for name in chosen.points_to.tolist()]

    def lacking() -> Ints:
        counts = np.bincount(list(kept.values()), minlength=len(names) + 1)
        return np.append(least - counts[:-1], -counts[-1])

    kept = dict(zip(selection.columns.tolist(), labels(selection), strict=True))
    if lacking().max() <= 0:
        return selection
    nominees = dict(zip(kept, selection.nominees, strict=True))
    pointed = points_to_by_column(data, replace(task, start=None), world)[1]
    is_free = ~np.isin(np.arange(data.n_features), [*kept, *task.exclude])
    # The criterion may take a categorical column for another of its values than the most telling.
    is_coded = np.isin(np.arange(data.n_features), list(data.preparation.categories))
    while (
        lacking().max() > 0 and (offered := is_free & ((lacking() > 0)[pointed] | is_coded)).any()
    ):
        # The picks that may have to go are set aside, so that they sway no new pick.
        wanted = int(np.maximum(lacking(), 0).sum())
        room = [] if may_grow else _spare(kept, lacking(), task)[:wanted]
        staying = [column for column in kept if column not in room]
        offered[staying] = True
        k, others = len(kept) + wanted * may_grow, np.flatnonzero(~offered).tolist()
        more = replace(task, k=k, include=staying, exclude=others, start=None)
        found, size = select_features(data, more, world), len(kept)
        new = list(zip(found.columns.tolist(), labels(found), found.nominees, strict=True))[
            len(staying) :
        ]
        for column, label, named in new:
            is_free[column] = False
            if lacking()[label] > 0:
                kept[column], nominees[column] = label, named
        for column in room[: len(kept) - size]:
            del kept[column]
        if not new:
            break
    final = select_features(data, replace(task, k=len(kept), include=list(kept), start=None), world)
    named = np.array([nominees[column] for column in kept])
    return replace(final, nominees=named, votes=(final.columns == named.T).sum(axis=0))


def _spare(kept: dict[int, int], lacking: Ints, task: Task) -> list[int]:
    """Return the picks that no class needs, the latest first."""
    spare, surplus = [], -lacking
    for column, label in reversed(kept.items()):
        if surplus[label] > 0 and column not in task.include:
            spare.append(column)
            surplus[label] -= 1
    return spare
