"""Frozen dataclasses to trees of plain values and back, by the schema. Nothing is pickled."""

import json
from dataclasses import fields, is_dataclass
from pkgutil import resolve_name
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import strings
from hpcfs.core.errors import InputError
from hpcfs.core.options import Options
from hpcfs.io.store import schema
from hpcfs.models.classifiers import CLASSIFIERS
from hpcfs.models.prediction import Fitted

_BY_TYPE = {f"hpcfs.{kind}": (name, listed) for name, (kind, listed) in schema.RECORDS.items()}


def to_tree(value: Any) -> Any:
    """Return a record, or any value in one, as `write_tree` takes it. None is left out."""
    if isinstance(value, Options):
        return json.dumps(value.as_dict())
    if is_dataclass(value):
        name, entries = _layout(type(value))
        stored = {entry: getattr(value, field) for entry, field in entries.items()}
        return {schema.CLASS: name, **to_tree(stored)}
    if isinstance(value, csr_array):
        parts = {"data": value.data, "indices": value.indices, "indptr": value.indptr}
        return {schema.CLASS: "csr_array", "shape": np.array(value.shape), **parts}
    if isinstance(value, dict):
        return {str(key): to_tree(item) for key, item in value.items() if item is not None}
    if isinstance(value, tuple):
        if all(isinstance(item, str) for item in value):
            return strings(value)
        if all(isinstance(item, int | float) for item in value):
            return np.array(value)
        return to_tree(dict(enumerate(value)))
    return value.item() if isinstance(value, np.generic) else value


def from_tree(tree: Any, hint: Any) -> Any:
    """Rebuild a value of type `hint` from what `to_tree` made of it."""
    origin, arguments = get_origin(hint), get_args(hint)
    stored = tree.get(schema.CLASS) if isinstance(tree, dict) else None
    if origin in (Union, UnionType):
        return from_tree(tree, arguments[0] if type(None) in arguments else _type_named(stored))
    if stored == "csr_array" or hint is Fitted:
        hint = _type_named(stored)
    if origin is dict:
        return {arguments[0](key): from_tree(item, arguments[1]) for key, item in tree.items()}
    if origin is tuple:
        if isinstance(tree, np.ndarray):
            return tuple(tree.tolist())
        return tuple(from_tree(tree[str(place)], arguments[0]) for place in range(len(tree)))
    if hint is csr_array:
        parts = tree["data"], tree["indices"], tree["indptr"]
        return csr_array(parts, shape=tuple(tree["shape"]))
    if isinstance(hint, type) and issubclass(hint, Options):
        return hint(**json.loads(tree))
    if isinstance(hint, type) and is_dataclass(hint):
        hints = get_type_hints(hint)
        absent = {name: None for name in hints if type(None) in get_args(hints[name])}
        present = {
            name: from_tree(tree[entry], hints[name])
            for entry, name in _layout(hint)[1].items()
            if entry in tree and name in hints
        }
        return hint(**absent | present)
    return tree


def _layout(record: type) -> tuple[str, dict[str, str]]:
    """Return a record's name in a file, and the field behind each of its entries."""
    own = record.__name__, " ".join(field.name for field in fields(record))
    name, listed = _BY_TYPE.get(f"{record.__module__}:{record.__name__}", own)
    return name, schema.entries(listed)


def _type_named(stored: str | None) -> Any:
    """Return the type of a stored value, where its field could hold several."""
    if stored is None or stored == "csr_array":
        return stored and csr_array
    if stored in schema.RECORDS:
        return resolve_name(f"hpcfs.{schema.RECORDS[stored][0]}")
    # A file names only the class. Which modules may be imported is for the table to say.
    for entry in CLASSIFIERS.values():
        found = getattr(resolve_name(entry.run.partition(":")[0]), stored, None)
        if isinstance(found, type) and issubclass(found, Fitted):
            return found
    raise InputError(f"the model holds a {stored}, which is no classifier of this hpcfs")
