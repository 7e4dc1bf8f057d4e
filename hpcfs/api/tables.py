"""From a frame to a table of numbers and coded categories, as a file of it would be read."""

import warnings
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from hpcfs.api.frames import Frame
from hpcfs.core.arrays import Floats, Strings, strings
from hpcfs.core.errors import advising
from hpcfs.data.names import listing
from hpcfs.data.options import Reading
from hpcfs.data.preparation import Preparation
from hpcfs.io.readers.request import Request
from hpcfs.io.readers.roles import Roles
from hpcfs.io.readers.sheets import Sheet, frame_of
from hpcfs.io.readers.tables import table_of
from hpcfs.parallel.world import World

Categories = dict[int, Strings]

_FLAGS = {"False": "0", "True": "1", "false": "0", "true": "1"}


def training_cells(
    frame: Frame, categorical: Collection[int], world: World
) -> tuple[Floats, Categories, list[int]]:
    """Return this rank's cells, each column's categories, and the columns left out. Collective.

    A column that is left out, such as one of names, keeps its place and holds zeros.
    """
    typed = frame.with_words | frame.boolean if frame.shape[0] else set()
    places = sorted(set().union(*world.allgather(typed)))
    declared = {place for place in places if place in categorical or frame.is_categorical(place)}
    cells, categories, left_out = _cells(frame, places, declared, None, Reading(), world)
    if left_out and world.is_root:
        warnings.warn(
            "Left out of X for being empty, or like ids or documents: "
            f"{listing([frame.names[place] for place in left_out])}. Name a column in "
            "categorical= to keep it, or give documents to TermVectorizer.",
            stacklevel=6,
        )
    return cells, categories, left_out


def later_cells(
    frame: Frame, like: Preparation, columns: list[int], world: World
) -> tuple[Floats, Categories]:
    """Return the cells and categories of a frame that holds these `columns` of `like`. Collective.

    Columns of numbers are left as they are, even if training took them for categories.
    """
    trained = {at: like.categories[j] for at, j in enumerate(columns) if j in like.categories}
    unused = {at for at, j in enumerate(columns) if like.names[j] in like.reading.ignore_column}
    typed = (frame.with_words | frame.boolean.intersection(trained)) - unused
    places = sorted(set().union(*world.allgather(typed if frame.shape[0] else set())))
    return _cells(frame, places, (), trained, like.reading, world, unused)[:2]


def _cells(
    frame: Frame,
    places: list[int],
    declared: Collection[int],
    trained: Categories | None,
    reading: Reading,
    world: World,
    unused: Collection[int] = (),
) -> tuple[Floats, Categories, list[int]]:
    """Read the columns at `places` as words, on rank 0, and the others as numbers."""
    width = len(frame.names)
    if not (places or unused):
        return frame.numbers(), {}, []
    cells = np.zeros(frame.shape)
    with world.together():
        if others := sorted(set(range(width)).difference(places, unused)):
            cells[:, others] = frame.numbers(others)
        blocks = frame_of([frame.words(place) for place in places])
    if not places:
        return cells, {}, []
    gathered = world.gather(blocks)

    def code() -> list[tuple[Floats, Categories, list[int]]]:
        names = {place: frame.names[place] for place in places}
        coded, categories, kept = _coded(pl.concat(gathered), names, declared, trained, reading)
        ends = np.cumsum([block.height for block in gathered])
        return [(part, categories, kept) for part in np.split(coded, ends[:-1])]

    parcels: Any = world.on_root(code, share=False) or [None] * world.size
    coded, categories, kept = world.alltoall(parcels)[0]
    cells[:, kept] = coded
    return cells, categories, sorted(set(places) - set(kept))


def _coded(
    words: pl.DataFrame,
    names: dict[int, str],
    declared: Collection[int],
    trained: Categories | None,
    reading: Reading,
) -> tuple[Floats, Categories, list[int]]:
    """Have the reader of files judge some columns, and return those that it keeps."""
    places = list(names)
    if trained is not None:  # Booleans that training took for numbers may come as objects.
        pairs = zip(places, words, strict=True)
        words = frame_of([own if at in trained else own.replace(_FLAGS) for at, own in pairs])
    # The reader refuses a sheet with no feature, which X need not be.
    spare = pl.zeros(words.height, eager=True)
    sheet = Sheet(
        Path("X"), [*names.values(), "zeros"], frame_of([*words, spare]), "X, row {}".format
    )
    like = None
    if trained is not None:
        known = {at: trained[place] for at, place in enumerate(places) if place in trained}
        like = Preparation("table", strings(sheet.names), categories=known)
    nominal = [sheet.names[at] for at, place in enumerate(places) if place in declared]
    decimal, missing = reading.decimal or "point", reading.missing
    given = Reading(kind="table", decimal=decimal, missing=missing, categorical=tuple(nominal))
    request = Request(given, like)
    roles = Roles(sheet, request)
    with advising("correct it" if like else "correct or drop it, or name it in `categorical=`"):
        table = table_of(sheet, roles, request)
    kept = [places[at] for at in list(roles.features)[:-1]]
    return table.X[:, :-1], {kept[j]: own for j, own in table.preparation.categories.items()}, kept
