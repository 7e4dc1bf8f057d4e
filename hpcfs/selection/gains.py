"""What each round of a selection gained, for holding against chance."""

from dataclasses import replace
from pkgutil import resolve_name

import numpy as np

from hpcfs.core.arrays import Floats, Ints
from hpcfs.data.dataset import Dataset
from hpcfs.parallel.world import World
from hpcfs.selection.criteria import CRITERIA
from hpcfs.selection.protocol import Task
from hpcfs.selection.select import select_features


def gains_of(columns: Ints, scores: Floats, data: Dataset, task: Task, world: World) -> Floats:
    """Return what each round added, in a unit that does not grow with the rounds before it."""
    entry = CRITERIA[task.criterion]
    if entry.gains and len(columns):
        return resolve_name(entry.gains)(columns, data, task, world)
    return scores - np.append(0, scores[:-1]) if entry.cumulative else scores


def relevance(columns: Ints, data: Dataset, task: Task, world: World) -> Floats:
    """Return each feature's own I(j;Y). Information given others has a bias that would swamp it."""
    alone = replace(task, criterion="ig", k=len(columns), include=columns.tolist(), start=None)
    return select_features(data, alone, world).scores
