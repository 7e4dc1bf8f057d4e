"""Which of a file's arrays are the matrix, its labels, its ids and its groups."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from hpcfs.core.arrays import Strings, strings
from hpcfs.core.errors import InputError
from hpcfs.data.label_sets import LabelSets
from hpcfs.data.names import each_name, listing, lookup, matching, numbered_repeats
from hpcfs.data.options import Reading
from hpcfs.io.readers.coded import Coded
from hpcfs.io.readers.matrices.contents import Contents, Stored, Vector, check_shape
from hpcfs.io.readers.matrices.label_matrices import LabelMatrix, vector_of_sets
from hpcfs.io.readers.request import LABEL_NAMES, LIKELY_LABEL_NAMES, Request, find
from hpcfs.io.store.schema import GROUP, LABEL, LABEL_SETS, WEIGHT
from hpcfs.parallel.world import World

USUAL_MATRICES = ("x", "data", "matrix", "features", "fea")
_OTHER_GENE_NAMES = ("gene ids", "matrix/features/name")
USUAL_LABELS = (*LABEL_NAMES, "y", "gnd", *LIKELY_LABEL_NAMES)


@dataclass(frozen=True)
class Source:
    """One file's matrix, with what describes its rows and columns."""

    contents: Contents
    matrix: Stored
    labels: Vector | LabelMatrix | None
    weights: Vector | None
    ids: Vector | None
    groups: Vector | None
    names: Strings | None
    reading: Reading
    """The options as they were resolved."""
    note: str

    def labels_of(self, rows: slice) -> Coded | LabelSets:
        """Read some rows' labels. Collective."""
        if isinstance(self.labels, LabelMatrix):
            return self.labels.sets(rows)
        with self.matrix.world.together():
            return self.labels.read(rows) if self.labels else Coded.blank(rows.stop - rows.start)


def choose(contents: Contents, request: Request, world: World) -> Source:
    """Follow the options, then the training data's, then the usual names. Collective."""
    reading, defaults, vectors = request.given, request.inherited, contents.vectors
    if own := contents.preparation:  # Options that were followed in preparing it are not again.
        done = own.reading.as_dict()
        reading = Reading(**{name: v for name, v in reading.as_dict().items() if v != done[name]})
        defaults = Reading(label=(LABEL,), group=GROUP)
    defaults = replace(defaults, weight=WEIGHT) if contents.kept else defaults
    name = _matrix_name(contents, reading.matrix_path, defaults.matrix_path)
    matrix = contents.matrices[name]
    check_shape(contents.path, matrix.shape, matrix.n_values)
    folder = PurePosixPath(name).parent
    beside = [other for other in vectors if other != name and PurePosixPath(other).parent == folder]
    columns = beside if contents.frame is None else [*contents.frame]
    paths = {
        role: _named(contents, columns, getattr(reading, role), role)
        or _among(columns, [getattr(defaults, role)])
        for role in ("id", "group", "weight")
    }
    named = paths["id"] or contents.row_names, paths["group"], paths["weight"]
    ids, groups, weights = (vectors.get(key or "") for key in named)
    if ids and not own and _counts_rows(ids, world):
        ids = None

    label = [] if reading.labels else _label_names(contents, name, columns, reading, defaults)
    labels = _labels(contents, label, matrix)
    if reading.labels:
        from_file = partial(_from_file, contents, matrix, ids, replace(request, given=reading))
        labels = Vector.of(world.on_root(from_file))
    if not (labels or request.like):
        raise _no_labels(contents, name, columns)
    turned = _is_sideways(contents, matrix.shape, labels, request)
    matrix = matrix.transposed() if turned else matrix
    origin = reading.labels or ", ".join(label)
    size = "{:,} rows and {:,} columns".format(*matrix.shape)
    for vector, what in zip((labels, ids, groups, weights), (origin, *named), strict=True):
        if vector and vector.length != matrix.shape[0]:
            cause = f"{what} has {vector.length:,} entries, and the matrix in {contents.path}"
            raise InputError(f"{cause} has {size}; each row needs one")

    found: dict[str, Any] = {role: path and _short(path) for role, path in paths.items()}
    found |= {"label": [*map(_short, label)], "label_path": label[0] if len(label) == 1 else None}
    found |= {"matrix_path": name, "labels": None, "transpose": turned}
    if contents.kept and label in ([f"obs/{LABEL}"], [LABEL_SETS]):
        found["target"] = contents.kept.reading.target or "classes"
    elif isinstance(labels, Vector) and labels.is_nominal:
        found["target"] = "classes"
    reading = replace(reading, **found)
    note = f"Read {contents.path} as {contents.description}: {name} has {size}"
    note += ", transposed so that each row is an example" if turned else ""
    note += f"; labels from {origin}." if labels else "; no labels."
    names = _column_names(contents, name, matrix.shape[1], request, world)
    return Source(contents, matrix, labels, weights, ids, groups, names, reading, note)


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


def _label_names(
    contents: Contents, matrix: str, columns: list[str], reading: Reading, defaults: Reading
) -> list[str]:
    """Return the label's vector, or its matrix, or several vectors that make a set."""
    option, shorts = "label_path" if reading.label_path else "label", [*map(_short, columns)]
    found: list[str | None] = []
    for name in each_name(reading.columns(option), shorts):
        matches = [columns[at] for at in matching(name, shorts)] if "*" in name else []
        is_matrix = (path := name.strip("/")) in contents.matrices.keys() - {matrix}
        found += matches or [path if is_matrix else _named(contents, columns, name, option)]
    if found:
        return [*dict.fromkeys(filter(None, found))]
    if contents.label_names is not None:
        return [LABEL_SETS]
    arrays = {*contents.vectors, *contents.matrices}
    if matrix == defaults.matrix_path and defaults.label_path in arrays:
        return [str(defaults.label_path)]
    trained = [_among(columns, [name]) for name in defaults.label]
    if trained and all(trained):
        return [*filter(None, trained)]
    # Among annotations, another column than the one trained on holds other classes.
    if contents.row_names and not {name.lower() for name in defaults.label} <= {*USUAL_LABELS}:
        return []
    beside = [name for name in contents.matrices if name != matrix and contents.frame is None]
    return [*filter(None, [_among(columns, USUAL_LABELS) or _among(beside, USUAL_LABELS)])]


def _labels(contents: Contents, names: list[str], matrix: Stored) -> Vector | LabelMatrix | None:
    if len(names) != 1:
        return vector_of_sets(contents, names) if names else None
    return contents.vectors.get(names[0]) or LabelMatrix.of(contents, names[0], matrix.shape)


def _from_file(contents: Contents, matrix: Stored, ids: Vector | None, request: Request) -> Coded:
    from hpcfs.io.readers.label_files import LabelFile

    file = LabelFile.read(request, matrix.shape)
    own = ids.whole().tolist() if ids and file.ids else None
    count = next((n for n in matrix.shape if file.fits(n, own)), matrix.shape[0])
    return Coded(strings(file.of_rows(count, own, contents.path)))


def _named(contents: Contents, columns: list[str], wanted: str | None, option: str) -> str | None:
    """Return the vector that an option gives by name, by path, or by position in a frame."""
    if wanted is None:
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
    contents: Contents,
    shape: tuple[int, int],
    labels: Vector | LabelMatrix | None,
    request: Request,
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
