"""Figures that follow from a selection's scores."""

from dataclasses import replace
from pkgutil import resolve_name

import numpy as np

from hpcfs.core.arrays import Floats, Ints
from hpcfs.data.dataset import Dataset
from hpcfs.data.targets import Classes, Target
from hpcfs.parallel.world import World
from hpcfs.selection.criteria import CRITERIA
from hpcfs.selection.protocol import Task
from hpcfs.selection.select import select_features


def gains_of(columns: Ints, scores: Floats, data: Dataset, task: Task, world: World) -> Floats:
    """Return what each round added, in a unit that does not grow with the rounds before it."""
    entry = CRITERIA[task.criterion]
    if entry.gains and len(columns):
        return resolve_name(entry.gains)(columns, scores, data, task, world)
    return scores - np.append(0, scores[:-1]) if entry.cumulative else scores


def jmi_gains(columns: Ints, scores: Floats, data: Dataset, task: Task, world: World) -> Floats:
    """Return the mean of I(j;Y|s) over the earlier features s. The score adds their own I(s;Y)."""
    alone = replace(task, criterion="ig", k=len(columns), include=columns.tolist(), start=None)
    earlier = np.cumulative_sum(select_features(data, alone, world).scores, include_initial=True)
    return (scores - earlier[:-1]) / np.maximum(np.arange(len(scores)), 1)


def explained_shares(scores: Floats, target: Target) -> Floats:
    """Return Wilks' η², 1 − Λ^(1/d), for a target of d dimensions, where the score is −½ log Λ.

    For two classes or a number, that is the R² of a ridge regression on the features.
    """
    dimensions = max(len(target.names) - isinstance(target, Classes), 1)
    return -np.expm1(-2 * np.maximum(scores, 0) / dimensions)
