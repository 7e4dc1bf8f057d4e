"""The columns of an AnnData file's `obs` and `var`, to go with a dataset that is cut from it."""

from pathlib import Path
from typing import Any

import h5py

from hpcfs.data.names import key, numbered_repeats
from hpcfs.data.preparation import Preparation
from hpcfs.io.readers.coded import NUMBER_KINDS
from hpcfs.io.readers.matrices.contents import Contents
from hpcfs.io.readers.matrices.hdf5_contents import hdf5_contents
from hpcfs.io.store import hdf5
from hpcfs.io.store.schema import GROUP, LABEL, LABELLED, WEIGHT
from hpcfs.parallel.world import World


def copy_annotations(source: Path, preparation: Preparation, file: h5py.File) -> None:
    """Add them to a dataset file that is being written. Other sources have none. Local."""
    if not hdf5.is_hdf5(source) or not (contents := hdf5_contents(source, World())).frame:
        return
    reading = preparation.reading
    for path in contents.frame:
        if key(name := path.removeprefix("obs/")) not in map(key, (LABEL, GROUP, WEIGHT, LABELLED)):
            _copy(contents, path, slice(None), file["obs"], name)
        elif not contents.preparation and name not in (
            *reading.label,
            reading.group,
            reading.weight,
        ):
            _copy(contents, path, slice(None), file["obs"], f"{name}.1")  # The name is taken.
    matrix = "X" if contents.preparation else reading.matrix_path
    index = contents.column_names.get(matrix or "", "")
    names = numbered_repeats(contents.vectors[index].whole().tolist()) if index else []
    place = {name: column for column, name in enumerate(names)}
    kept = [place.get(name) for name in preparation.names.tolist()]
    for path in contents.vectors if None not in kept else ():
        frame, _, name = path.rpartition("/")
        if frame == index.rpartition("/")[0] and path != index:
            _copy(contents, path, kept, file["var"], name)


def _copy(contents: Contents, path: str, rows: Any, frame: h5py.Group, name: str) -> None:
    frame.attrs["column-order"] = [*frame.attrs["column-order"], name]
    with hdf5.reading(contents.path) as source:
        folder, _, own_name = path.rpartition("/")
        node = source[folder][own_name]
        if isinstance(node, h5py.Group):  # categories, or values of which some are missing
            members = {member: hdf5.read_node(node[member]) for member in node}
            for member in members.keys() - {"categories"}:
                members[member] = members[member][rows]
            hdf5.write_tree(frame, {name: members})
            frame[name].attrs.update(node.attrs)
            return
        # Old files keep a column's categories elsewhere.
        is_coded = "categories" in getattr(node, "attrs", ())
        is_coded |= f"uns/{own_name}_categories" in source
        is_plain = node.dtype.kind in NUMBER_KINDS and not is_coded
        values = node[()] if is_plain else contents.vectors[path].whole()
    hdf5.write_tree(frame, {name: values[rows]})
