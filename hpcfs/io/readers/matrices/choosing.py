"""Which of a file's arrays are the matrix, its labels, its ids and its groups."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

import numpy as np

from hpcfs.core.arrays import Strings, strings
from hpcfs.core.errors import InputError, suggestion
from hpcfs.data.names import lookup
from hpcfs.data.options import Reading
from hpcfs.data.preparation import Preparation
from hpcfs.io.readers.matrices.contents import Contents, Stored, Vector, check_shape
from hpcfs.io.readers.request import LABEL_NAMES, LIKELY_LABEL_NAMES
from hpcfs.io.store.schema import GROUP, LABEL
from hpcfs.parallel.world import World

USUAL_MATRICES = ("x", "data", "matrix", "features", "fea")
USUAL_LABELS = (*LABEL_NAMES, "y", "gnd", *LIKELY_LABEL_NAMES)

_MOST_LISTED = 12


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


def choose(contents: Contents, reading: Reading, world: World, like: Preparation | None) -> Source:
    """Follow the options, then the training data's, then the usual names. Collective."""
    own = contents.preparation
    defaults = like.reading if like else Reading()
    if own:
        reading = _not_yet_done(reading, own.reading)
        defaults = Reading(label=LABEL, group=GROUP)

    name = _matrix_name(contents, reading.matrix_path, defaults.matrix_path)
    matrix = contents.matrices[name]
    check_shape(contents.path, matrix.shape, matrix.n_values)
    columns = _row_vectors(contents, name)

    label: str | None = None
    labels: Vector | None
    if labels_file := reading.labels:
        from hpcfs.io.readers.matrices.label_files import read_labels

        read = world.on_root(lambda: read_labels(labels_file, reading, matrix.shape, USUAL_LABELS))
        labels, origin = Vector.of(read), str(labels_file)
    else:
        label = _label_name(contents, name, columns, reading, defaults)
        if label is None and like is None:
            raise _no_labels(contents, name, columns)
        labels, origin = contents.vectors.get(label or ""), label or ""

    turned = contents.frame is None and _is_sideways(matrix.shape, labels, like)
    matrix = matrix.transposed() if turned else matrix
    n_rows = matrix.shape[0]
    row_id = _named(contents, columns, reading.id, "`id=`") or _among(columns, [defaults.id])
    group = _named(contents, columns, reading.group, "`group=`") or _among(
        columns, [defaults.group]
    )
    ids, groups = (contents.vectors.get(key or "") for key in (row_id or contents.row_names, group))
    for vector, what in ((labels, origin), (ids, row_id or contents.row_names), (groups, group)):
        if vector and vector.length != n_rows:
            raise InputError(
                f"{what} has {vector.length:,} entries, and the matrix in {contents.path} has "
                f"{n_rows:,} rows and {matrix.shape[1]:,} columns; each row needs one"
            )
    if ids and not own and _counts_rows(ids, world):
        ids = None

    resolved = replace(
        reading,
        label=label and _short(label),
        id=row_id and _short(row_id),
        group=group and _short(group),
        matrix_path=name,
        label_path=label,
        labels=None,
    )
    how = ", transposed so that each row is an example" if turned else ""
    note = (
        f"Read {contents.path} as {contents.description}: {name} has {n_rows:,} rows and "
        f"{matrix.shape[1]:,} columns{how}; {f'labels from {origin}' if labels else 'no labels'}."
    )
    names = _column_names(contents, name, matrix.shape[1], world)
    return Source(contents, matrix, labels, ids, groups, names, resolved, note)


def _not_yet_done(reading: Reading, done: Reading) -> Reading:
    """Drop the options that were followed when a dataset file was prepared."""
    given, followed = reading.as_dict(), done.as_dict()
    fresh = {name: value for name, value in given.items() if value != followed[name]}
    return Reading(**fresh)


def _matrix_name(contents: Contents, wanted: str | None, default: str | None) -> str:
    matrices = contents.matrices
    if wanted and wanted.strip("/") in matrices:
        return wanted.strip("/")
    by_lower_case = {name.lower(): name for name in matrices}
    usual = [default, *map(by_lower_case.get, USUAL_MATRICES)]
    usual += list(matrices) if contents.frame == () and len(matrices) == 1 else []
    if not wanted and (found := next((name for name in usual if name in matrices), None)):
        return found
    if not matrices:
        raise InputError(f"{contents.path} holds no matrix of real numbers")
    cause = f"has no matrix at {wanted!r}" if wanted else "has no matrix named X"
    sides = {side for matrix in matrices.values() for side in matrix.shape}
    shapes = [
        f"{name} ({matrix.shape[0]:,} × {matrix.shape[1]:,})"
        for name, matrix in matrices.items()
        if name not in contents.vectors or matrices.keys() <= contents.vectors.keys()
    ]
    vectors = [name for name, vector in contents.vectors.items() if vector.length in sides]
    raise InputError(
        f"{contents.path} {cause}; give `matrix_path=`, one of {_listed(shapes)}"
        + (f", and `label_path=`, one of {_listed(vectors)}" if vectors else "")
    )


def _row_vectors(contents: Contents, matrix: str) -> list[str]:
    """Return the vectors that a bare name can mean: a frame's, or those beside the matrix."""
    if contents.frame is not None:
        return list(contents.frame)
    folder = PurePosixPath(matrix).parent
    beside = (name for name in contents.vectors if name != matrix)
    return [name for name in beside if PurePosixPath(name).parent == folder]


def _label_name(
    contents: Contents, matrix: str, columns: list[str], reading: Reading, defaults: Reading
) -> str | None:
    if reading.label_path:
        return _named(contents, columns, reading.label_path, "`label_path=`")
    if reading.label:
        return _named(contents, columns, reading.label, "`label=`")
    if matrix == defaults.matrix_path and defaults.label_path in contents.vectors:
        return defaults.label_path
    # Among annotations, another column than the one trained on holds other classes.
    exclusive = contents.row_names and (defaults.label or "y").lower() not in USUAL_LABELS
    return _among(columns, [defaults.label, *(() if exclusive else USUAL_LABELS)])


def _named(contents: Contents, columns: list[str], wanted: str | None, option: str) -> str | None:
    """Return the vector that an option gives by name, by path, or by position in a frame."""
    if wanted is None:
        return None
    path = wanted.strip("/")
    if found := path if path in contents.vectors and "/" in wanted else _among(columns, [path]):
        return found
    if path in contents.vectors:
        return path
    if contents.row_names and _among([contents.row_names], [path]):
        return contents.row_names
    if contents.frame and wanted.isdecimal() and int(wanted) < len(columns):
        return columns[int(wanted)]
    if path in contents.matrices:
        raise InputError(f"{option}: {wanted} in {contents.path} is a matrix; give one value a row")
    known = list(contents.vectors) if contents.frame is None else [_short(n) for n in columns]
    raise InputError(
        f"{option}: {contents.path} has no {wanted!r}"
        + (suggestion(wanted, known) or (f"; it has {_listed(known)}" if known else ""))
    )


def _among(columns: list[str], names: Iterable[str | None]) -> str | None:
    """Return the column with the first of `names` that any has, in any letter case."""
    places = (lookup(name, [_short(column) for column in columns]) for name in names)
    return next((columns[place] for place in places if place is not None), None)


def _no_labels(contents: Contents, matrix: str, columns: list[str]) -> InputError:
    remedy = "give `labels=` FILE, with one label to a line"
    shape = contents.matrices[matrix].shape
    vectors = [name for name, vector in contents.vectors.items() if vector.length in shape]
    if contents.frame:
        cause = "has no column with a usual name for labels"
        remedy = f"give `label=`, one of {_listed([_short(name) for name in columns])}"
    elif contents.frame is None and vectors:
        cause = "has no labels under a usual name"
        remedy = f"give `label_path=`, one of {_listed(vectors)}; or {remedy}"
    else:
        cause = f"holds no labels for the {shape[0]:,} rows of {matrix}"
    return InputError(f"{contents.path}, {contents.description}, {cause}; {remedy}")


def _is_sideways(shape: tuple[int, int], labels: Vector | None, like: Preparation | None) -> bool:
    """Tell whether the examples are the columns, as R, Fortran and genomics tools write them."""
    if labels:
        return shape[0] != labels.length == shape[1]
    widths = {len(like.names), len(like.names) + len(like.reading.ignore_column)} if like else ()
    return shape[0] in widths and shape[1] not in widths


def _counts_rows(ids: Vector, world: World) -> bool:
    """Tell whether ids are only the rows' positions, as pandas makes them by default."""
    rows = world.block(ids.length)
    with world.together():
        same = ids.read(slice(0, 1)).texts()[0] == "0" and _are_positions(
            ids.read(rows).texts(), rows.start
        )
    return not world.total(not same)


def _are_positions(texts: Strings, first: int) -> bool:
    return np.array_equal(texts, strings(np.arange(first, first + len(texts))))


def _column_names(contents: Contents, matrix: str, width: int, world: World) -> Strings | None:
    if contents.preparation or matrix not in contents.column_names:
        return None
    vector = contents.vectors[contents.column_names[matrix]]
    if vector.length != width:
        raise InputError(f"{contents.path} has {vector.length:,} names for {width:,} columns")
    with world.together():
        names = vector.read(slice(0, width)).texts()
    return None if names[0] == "0" and _are_positions(names, 0) else names


def _short(name: str) -> str:
    return name.rpartition("/")[2]


def _listed(names: Sequence[str]) -> str:
    more = len(names) - _MOST_LISTED
    return ", ".join(names[:_MOST_LISTED]) + (f" and {more:,} more" if more > 0 else "")
