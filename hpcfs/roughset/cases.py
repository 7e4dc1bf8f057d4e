"""Which of the paper's cases each new row meets, as if the rows came one at a time."""

from typing import NamedTuple

import numpy as np

from hpcfs.core.arrays import Ints, Mask, Strings, strings

MEANINGS = {
    "1": "no foe under the reduct",
    "2.1": "only foes, none of them positive",
    "2.2.1": "only foes; the positive ones are no foes under all columns",
    "2.2.2.1": "only foes; the positive ones are all foes under all columns",
    "2.2.2.2": "only foes; some of the positive ones are foes under all columns",
    "3.1": "friends and foes; no foe under all columns",
    "3.2.1": "friends and foes; only foes under all columns, and the same positive ones",
    "3.2.2": "friends and foes; only foes under all columns, and fewer positive ones",
    "3.3.1": "friends and foes, under all columns too, and the same positive foes",
    "3.3.2": "friends and foes, under all columns too, but fewer positive foes",
}
"""A foe is an earlier neighbour of another class, and a friend one of the same class."""


class Surroundings(NamedTuple):
    """What each new row finds among the rows before it, under one set of columns."""

    has_foe: Mask
    has_friend: Mask
    """Only needed where there is a foe."""
    positive_foes: Ints
    """How many of its foes were positive under the reduct: the paper's M, or N."""


def name_cases(reduct: Surroundings, full: Surroundings) -> Strings:
    """Return each row's case, from its surroundings under the reduct and under all columns."""
    M, N = reduct.positive_foes, full.positive_foes
    # A row meets the first case whose condition holds.
    conditions = {
        "1": ~reduct.has_foe,
        "2.1": ~reduct.has_friend & (M == 0),
        "2.2.1": ~reduct.has_friend & (N == 0),
        "2.2.2.1": ~reduct.has_friend & (M == N),
        "2.2.2.2": ~reduct.has_friend,
        "3.1": ~full.has_foe,
        "3.2.1": ~full.has_friend & (M == N),
        "3.2.2": ~full.has_friend,
        "3.3.1": M == N,
        "3.3.2": M != N,
    }
    return strings(conditions)[np.argmax(list(conditions.values()), axis=0)]
