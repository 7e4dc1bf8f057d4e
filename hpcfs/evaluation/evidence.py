"""From a selection to its record: how large its effects are, and whether they are real."""

from dataclasses import replace
from typing import Any

import numpy as np

from hpcfs.core.arrays import strings
from hpcfs.core.errors import InputError
from hpcfs.data.dataset import Dataset
from hpcfs.data.preparation import NUMERIC
from hpcfs.data.provenance import find_leak
from hpcfs.evaluation.effects import effects_of
from hpcfs.evaluation.options import Evidence, Selecting
from hpcfs.evaluation.resampling import ResamplingState, resample
from hpcfs.evaluation.resuming import Resume, afresh
from hpcfs.evaluation.selection_record import SelectionRecord
from hpcfs.parallel.world import World
from hpcfs.selection.gains import gains_of
from hpcfs.selection.per_class import with_every_class
from hpcfs.selection.protocol import Selection, Task

FREQUENT = 0.25
"""A feature is frequent from this share of the half-samples. Near copies share theirs."""

_ROUNDING = 1e-8
"""A shuffle's gain this close to a round's, as a share of it, has reached it."""


def refuse_preselected(data: Dataset, options: Evidence, world: World) -> None:
    """Refuse resampling if an earlier step chose the data's columns by these rows' labels."""
    if options.stability or options.permutations:
        every_row = np.ones(data.n_rows, bool)
        if leak := find_leak(data.preparation.provenance, data.digests, every_row, world):
            raise InputError(
                f"the data was cut down to {leak[0].output}, which has seen these rows' labels, "
                "so resampling it would call noise real; give the whole data"
            )


def examined(
    selection: Selection,
    data: Dataset,
    task: Task,
    options: Selecting,
    world: World,
    resume: Resume = afresh,
    with_effects: bool = True,
) -> SelectionRecord:
    """Give each class its features, measure them, and resample, as far as `options` ask."""
    selection = with_every_class(
        selection, options.per_class, options.k == "auto", data, task, world
    )
    pairs = zip(selection.columns.tolist(), selection.categories.tolist(), strict=True)
    values = ("" if at == NUMERIC else data.preparation.categories[j][at] for j, at in pairs)
    found: dict[str, Any] = {"target": data.target.form, "category_names": strings(values)}
    if with_effects and len(selection.columns):
        found |= effects_of(selection, data, world)._asdict()
    record = SelectionRecord(**vars(selection) | found)
    if not (options.stability or options.permutations):
        return record
    runs = resample(data, task, options, world, resume)
    if options.stability:
        record = _with_frequencies(record, runs, options.stability, data)
    return _with_p_values(record, runs, data, task, world) if options.permutations else record


def _with_frequencies(
    record: SelectionRecord, runs: ResamplingState, count: int, data: Dataset
) -> SelectionRecord:
    frequency = runs.times_chosen / count
    others = np.setdiff1d(np.flatnonzero(frequency >= FREQUENT), record.columns)
    others = others[np.argsort(-frequency[others], kind="stable")]
    return replace(
        record,
        half_samples=count,
        frequency=frequency[record.columns],
        missed=data.preparation.names[others],
        missed_frequency=frequency[others],
    )


def _with_p_values(
    record: SelectionRecord, runs: ResamplingState, data: Dataset, task: Task, world: World
) -> SelectionRecord:
    """Hold each gain against the shuffles' largest, as Westfall and Young (1993) do."""
    gains = gains_of(record.columns, record.scores, data, task, world)
    shuffled = np.sort(runs.largest_gains)
    reached = len(shuffled) - np.searchsorted(shuffled, gains - _ROUNDING * np.abs(gains))
    p_values = (1 + reached) / (1 + len(shuffled))
    record = replace(record, gains=gains, shuffled_gains=runs.largest_gains, p_values=p_values)
    if record.explained is None:
        return record
    return replace(record, shuffled_explained=float(runs.explained.mean()))
