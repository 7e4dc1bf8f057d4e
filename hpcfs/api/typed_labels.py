"""Labels, which files hold as text, in the types that a data frame would give them."""

import re
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import Array, Ints, Strings

_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def typed_labels(names: Strings) -> Array:
    """Return integers or booleans if all the labels spell such, and otherwise strings."""
    labels: list[str] = names.tolist()
    if all(map(_WHOLE_NUMBER.fullmatch, labels)):
        return np.array(list(map(int, labels)), np.int64)
    if sorted(truths := [label.lower() for label in labels]) in (
        ["false", "true"],
        ["false"],
        ["true"],
    ):
        return np.array([truth == "true" for truth in truths])
    return np.array(labels, object)


def label_numbers(sets: csr_array) -> list[Ints]:
    """Return the columns of each row of a matrix of rows × labels."""
    return np.split(sets.indices, sets.indptr[1:])[:-1]


def label_lists(sets: csr_array, labels: Array) -> list[list[Any]]:
    return [labels[own].tolist() for own in label_numbers(sets)]
