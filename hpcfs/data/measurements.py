"""Telling classes from a measurement or an id that has been taken for them."""

import re

import numpy as np

from hpcfs.core.arrays import Floats, Ints
from hpcfs.core.errors import InputError
from hpcfs.data.targets import Classes
from hpcfs.parallel.world import World

FEW_CLASSES, MANY_CLASSES = 30, 100

_ANY_CLASSES = 10
_FEW_ROWS, _MANY_ROWS_EACH, _SOME_ROWS_EACH = 50, 10, 3
_WHOLE_NUMBER = re.compile(
    r"\W{0,3}?(-?(?:0|[1-9][0-9]{0,17}(?:[,' ][0-9]{3}){0,5}))(?:\.0*)?\W{0,2}"
)
"""With any sign of a unit. Leading zeros make it a code."""


def refuse_measurement(classes: Classes, the_label: str, world: World) -> None:
    """Ask about whole numbers that are not plainly classes, and refuse ids. Collective."""
    if len(classes.names) <= _ANY_CLASSES:
        return
    sizes, found = classes.sizes(world), [*map(_WHOLE_NUMBER.fullmatch, classes.names.tolist())]
    values = np.array([float(re.sub("[,' ]", "", match[1])) for match in found if match])
    is_number = np.array([*map(bool, found)], bool)
    if len(values) > 0.8 * len(found) and _may_be_measured(values, sizes[is_number]):
        raise InputError(
            f"{the_label} has {len(values):,} different whole numbers in {sizes.sum():,} rows, "
            "like a measurement or an id; give `target=numbers` or `target=classes`, or name "
            "another column with `label=`"
        )
    refuse_ids(classes, the_label, world)


def refuse_ids(classes: Classes, the_label: str, world: World) -> None:
    """Refuse classes that have under two rows each. Collective."""
    rows, distinct = world.total(int(classes.labelled.sum())), len(classes.names)
    if rows > _FEW_ROWS and distinct > rows / 2:
        raise InputError(
            f"{the_label} has {distinct:,} different values in {rows:,} rows, like a measurement "
            "or an id; name another column with `label=`, or say what it holds with `target=`"
        )


def _may_be_measured(values: Floats, sizes: Ints) -> bool:
    """Judge distinct whole numbers by how many rows each has."""
    if len(values) <= FEW_CLASSES:
        return len(values) > max(_ANY_CLASSES, sizes.sum() / 2)
    # A measurement has rare values at its ends, and ages or years do not count from 0 or 1.
    rare, usual = np.quantile(sizes, [0.05, 0.5])
    are_filled = rare >= _MANY_ROWS_EACH or rare >= max(_SOME_ROWS_EACH, usual / 2)
    is_range = len(values) <= MANY_CLASSES and np.ptp(values) < 2 * len(values)
    return not are_filled or bool(is_range and values.min() not in (0, 1))
