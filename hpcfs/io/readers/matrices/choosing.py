"""Which of a file's arrays are the matrix, its labels, its ids and its groups."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from hpcfs.core.arrays import Strings, strings
from hpcfs.core.errors import InputError
from hpcfs.data.names import listing, lookup, numbered_repeats
from hpcfs.data.options import Reading
from hpcfs.data.targets import UNLABELLED
from hpcfs.io.readers.matrices.contents import Coded, Contents, Stored, Vector, check_shape
from hpcfs.io.readers.request import LABEL_NAMES, LIKELY_LABEL_NAMES, Request, find
from hpcfs.io.store.schema import GROUP, LABEL
from hpcfs.parallel.world import World

USUAL_MATRICES = ("x", "data", "matrix", "features", "fea")
_OTHER_GENE_NAMES = ("gene ids", "matrix/features/name")
USUAL_LABELS = (*LABEL_NAMES, "y", "gnd", *LIKELY_LABEL_NAMES)


@dataclass(frozen=True)
class Source:
    """One file's matrix, with what describes its rows and columns."""

    contents: Contents
    matrix: Stored
    labels: Vector | None
    ids: Vector | None
    groups: Vector | None
    names: Strings | None
    reading: Reading
    """The options as they were resolved."""
    note: str

    def labels_of(self, rows: slice) -> Coded:
        unlabelled = Coded(strings([]), np.full(rows.stop - rows.start, UNLABELLED))
        return self.labels.read(rows) if self.labels else unlabelled


def choose(contents: Contents, request: Request, world: World) -> Source:
    """Follow the options, then the training data's, then the usual names. Collective."""
    reading, defaults, vectors = request.given, request.inherited, contents.vectors
    if own := contents.preparation:  # Options that were followed in preparing it are not again.
        done = own.reading.as_dict()
        reading = Reading(**{name: v for name, v in reading.as_dict().items() if v != done[name]})
        defaults = Reading(label=LABEL, group=GROUP)
    name = _matrix_name(contents, reading.matrix_path, defaults.matrix_path)
    matrix = contents.matrices[name]
    check_shape(contents.path, matrix.shape, matrix.n_values)
    folder = PurePosixPath(name).parent
    beside = [other for other in vectors if other != name and PurePosixPath(other).parent == folder]
    columns = beside if contents.frame is None else [*contents.frame]
    row_id, group = (
        _named(contents, columns, reading, role) or _among(columns, [getattr(defaults, role)])
        for role in ("id", "group")
    )
    ids, groups = (vectors.get(key or "") for key in (row_id or contents.row_names, group))
    if ids and not own and _counts_rows(ids, world):
        ids = None

    label = None if reading.labels else _label_name(contents, name, columns, reading, defaults)
    labels = vectors.get(label or "")
    if reading.labels:
        labels = Vector.of(world.on_root(lambda: _from_file(contents, matrix, ids, reading)))
    if not (labels or request.like):
        raise _no_labels(contents, name, columns)
    turned = _is_sideways(contents, matrix.shape, labels, request)
    matrix = matrix.transposed() if turned else matrix
    origin, size = reading.labels or label, "{:,} rows and {:,} columns".format(*matrix.shape)
    for vector, what in ((labels, origin), (ids, row_id or contents.row_names), (groups, group)):
        if vector and vector.length != matrix.shape[0]:
            cause = f"{what} has {vector.length:,} entries, and the matrix in {contents.path}"
            raise InputError(f"{cause} has {size}; each row needs one")

    paths = {"label": label, "id": row_id, "group": group}
    found: dict[str, Any] = {role: path and _short(path) for role, path in paths.items()}
    found |= {"matrix_path": name, "label_path": label, "labels": None, "transpose": turned}
    reading = replace(reading, **found)
    note = f"Read {contents.path} as {contents.description}: {name} has {size}"
    note += ", transposed so that each row is an example" if turned else ""
    note += f"; labels from {origin}." if labels else "; no labels."
    names = _column_names(contents, name, matrix.shape[1], request, world)
    return Source(contents, matrix, labels, ids, groups, names, reading, note)


def _matrix_name(contents: Contents, wanted: str | None, default: str | None) -> str:
    matrices, vectors = contents.matrices, contents.vectors
    usual = [default, *map({name.lower(): name for name in matrices}.get, USUAL_MATRICES)]
    usual += list(matrices) if contents.frame == () and len(matrices) == 1 else []
    for name in [wanted.strip("/")] if wanted else usual:
        if name in matrices:
            return name
    if not matrices:
        raise InputError(f"{contents.path} holds no matrix of real numbers")
    wide = [name for name in matrices if name not in vectors] or [*matrices]
    shapes = ", ".join("{} ({:,} × {:,})".format(n, *matrices[n].shape) for n in wide[:12])
    sides = {side for matrix in matrices.values() for side in matrix.shape}
    fitting = [name for name, vector in vectors.items() if vector.length in sides]
    advice = f"give `matrix_path=`, one of {shapes}"
    advice += f", and `label_path=`, one of {listing(fitting)}" if fitting else ""
    raise InputError(f"{contents.path} has no matrix named {wanted or 'X'}; {advice}")


def _label_name(
    contents: Contents, matrix: str, columns: list[str], reading: Reading, defaults: Reading
) -> str | None:
    if found := _named(contents, columns, reading, "label_path" if reading.label_path else "label"):
        return found
    if matrix == defaults.matrix_path and defaults.label_path in contents.vectors:
        return defaults.label_path
    # Among annotations, another column than the one trained on holds other classes.
    exclusive = contents.row_names and (defaults.label or "y").lower() not in USUAL_LABELS
    return _among(columns, [defaults.label, *(() if exclusive else USUAL_LABELS)])


def _from_file(contents: Contents, matrix: Stored, ids: Vector | None, reading: Reading) -> Coded:
    from hpcfs.io.readers.label_files import LabelFile

    assert reading.labels
    file = LabelFile.read(reading.labels, reading, matrix.shape)
    own = ids.whole().tolist() if ids and file.ids else None
    count = next((n for n in matrix.shape if file.fits(n, own)), matrix.shape[0])
    return Coded(strings(file.of_rows(count, own, contents.path)))


def _named(contents: Contents, columns: list[str], reading: Reading, option: str) -> str | None:
    """Return the vector that an option gives by name, by path, or by position in a frame."""
    if (wanted := getattr(reading, option)) is None:
        return None
    path = wanted.strip("/")
    if path in contents.vectors and ("/" in wanted or not _among(columns, [path])):
        return path
    if found := _among([*columns, contents.row_names or ""], [path]):
        return found
    if path in contents.matrices:
        raise InputError(f"`{option}=`: {path} in {contents.path} is a matrix, not a list")
    paths = [*contents.vectors] if contents.frame is None else columns
    known = paths if contents.frame is None else [*map(_short, columns)]
    return paths[find(wanted, known, option, contents.path)]


def _among(columns: list[str], names: Iterable[str | None]) -> str | None:
    """Return the column with the first of `names` that any has, in any letter case."""
    places = (lookup(name, [*map(_short, columns)]) for name in names)
    return next((columns[place] for place in places if place is not None), None)


def _no_labels(contents: Contents, matrix: str, columns: list[str]) -> InputError:
    shape, remedy = contents.matrices[matrix].shape, "`labels=` FILE, with one label to a line"
    fitting = [name for name, vector in contents.vectors.items() if vector.length in shape]
    if contents.frame:
        remedy = f"`label=`, one of {listing([*map(_short, columns)], 20)}; or {remedy}"
    elif contents.frame is None and fitting:
        remedy = f"`label_path=`, one of {listing(fitting)}; or {remedy}"
    cause = f"has no labels under a usual name for the {shape[0]:,} rows of {matrix}"
    return InputError(f"{contents.path}, {contents.description}, {cause}; give {remedy}")


def _is_sideways(
    contents: Contents, shape: tuple[int, int], labels: Vector | None, request: Request
) -> bool:
    """Tell whether the examples are the columns, as R, Fortran and genomics tools write them."""
    like, given = request.like, request.given.transpose
    if contents.frame is not None:
        if given and not (contents.preparation and contents.preparation.reading.transpose):
            raise InputError(f"{contents.path} is upright already; leave out `transpose=True`")
        return False
    if given is not None or shape[0] == shape[1]:
        return bool(request.option("transpose"))
    if labels:
        return labels.length == shape[1]
    widths = {len(like.names), len(like.names) + len(like.reading.ignore_column)} if like else ()
    return shape[0] in widths and shape[1] not in widths


def _counts_rows(ids: Vector, world: World) -> bool:
    """Tell whether ids are only the rows' positions, as pandas makes them by default."""
    with world.together():
        same = _are_positions(ids, slice(0, 1)) and _are_positions(ids, world.block(ids.length))
    return not world.total(not same)


def _are_positions(vector: Vector, rows: slice) -> bool:
    return np.array_equal(vector.read(rows).texts(), strings(np.arange(rows.start, rows.stop)))


def _column_names(
    contents: Contents, matrix: str, width: int, request: Request, world: World
) -> Strings | None:
    if contents.preparation or matrix not in contents.column_names:
        return None
    vector = contents.vectors[contents.column_names[matrix]]
    # Cell Ranger's genes have ids and symbols, and training may have had the other.
    for other in filter(None, map(contents.vectors.get, _OTHER_GENE_NAMES)):
        if request.like and np.isin(request.like.names[:1], world.on_root(other.whole)).any():
            vector = other
    if vector.length != width:
        raise InputError(f"{contents.path} has {vector.length:,} names for {width:,} columns")
    with world.together():
        if _are_positions(vector, slice(0, 1)) and _are_positions(vector, slice(0, width)):
            return None
        return strings(numbered_repeats(vector.whole().tolist()))


def _short(name: str) -> str:
    return name.rpartition("/")[2]
