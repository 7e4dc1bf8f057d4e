"""Frozen dataclasses to trees of plain values and back, so that nothing is ever pickled.

A field's name is its name in the file. Renaming one changes the format; a new field with a
default does not.
"""

import json
from dataclasses import fields, is_dataclass
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np
from scipy.sparse import csr_array

from hpcfs.arrays import strings
from hpcfs.options.base import Options

_CLASS = "_class"


def to_tree(value: Any) -> Any:
    """Return a record, or any value in one, as `write_tree` takes it. None is left out."""
    if isinstance(value, Options):
        return json.dumps(value.as_dict())
    if is_dataclass(value):
        items = {
            "@" * ("attribute" in field.metadata) + field.name: getattr(value, field.name)
            for field in fields(value)
        }
        return {_CLASS: type(value).__name__, **to_tree(items)}
    if isinstance(value, csr_array):
        parts = {"data": value.data, "indices": value.indices, "indptr": value.indptr}
        return {_CLASS: "csr_array", "shape": np.array(value.shape), **parts}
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
    if origin in (Union, UnionType):
        stored = tree.get(_CLASS) if isinstance(tree, dict) else None
        named = (option for option in arguments if getattr(option, "__name__", "") == stored)
        unnamed = (option for option in arguments if option is not csr_array)
        return from_tree(tree, next(named, None) or next(unnamed))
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
        hints, tree = get_type_hints(hint), {key.lstrip("@"): item for key, item in tree.items()}
        absent = {name: None for name in hints if type(None) in get_args(hints[name])}
        present = {name: from_tree(tree[name], hints[name]) for name in hints if name in tree}
        return hint(**absent | present)
    return tree
