"""The columns of an AnnData file's `obs` and `var`, to go with a dataset that is cut from it."""

from pathlib import Path
from typing import Any

import numpy as np

from hpcfs.core.arrays import Array
from hpcfs.data.names import key, numbered_repeats
from hpcfs.data.preparation import Preparation
from hpcfs.io.readers.matrices.contents import NUMBER_KINDS, Contents
from hpcfs.io.readers.matrices.hdf5_contents import hdf5_contents
from hpcfs.io.store import hdf5
from hpcfs.io.store.schema import GROUP, LABEL
from hpcfs.parallel.world import World


def annotations(source: Path, preparation: Preparation) -> dict[str, Array]:
    """Return each column by its path in the new file. Other sources have none. Local."""
    if not hdf5.is_hdf5(source):
        return {}
    contents, reading = hdf5_contents(source, World()), preparation.reading
    found = {}
    for path in contents.frame or ():
        if key(name := path.removeprefix("obs/")) not in (LABEL, GROUP):
            found[path] = _column(contents, path)
        elif not contents.preparation and name not in (reading.label, reading.group):
            found[f"{path}.1"] = _column(contents, path)  # since the new file has its own
    index = contents.column_names.get("X" if contents.preparation else reading.matrix_path or "")
    if contents.frame and index:
        names = numbered_repeats(_column(contents, index).tolist())
        place = {str(name): column for column, name in enumerate(names)}
        kept = [place.get(name) for name in preparation.names.tolist()]
        frame = index.rpartition("/")[0]
        for path in contents.vectors if None not in kept else ():
            if path.rpartition("/")[0] == frame and path != index:
                found[f"var{path.removeprefix(frame)}"] = _column(contents, path)[np.array(kept)]
    return found


def _column(contents: Contents, path: str) -> Array:
    """Read plain numbers as they are, and anything else as text."""
    frame, _, name = path.rpartition("/")
    with hdf5.reading(contents.path) as file:
        node: Any = file[frame][name]
        is_coded = "categories" in getattr(node, "attrs", ()) or f"uns/{name}_categories" in file
        if hasattr(node, "dtype") and node.dtype.kind in NUMBER_KINDS and not is_coded:
            return node[()]
    vector = contents.vectors[path]
    return vector.read(slice(0, vector.length)).texts()
