"""A table's wild cells and its numeric view, by their definitions."""

from itertools import pairwise

import numpy as np


def wild(column):
    """Return which cells are wild."""
    present = column[~np.isnan(column)]
    n, none = len(present), np.zeros(len(column), bool)
    if not n or abs(present - present.mean()).max() <= min(6, 0.8 * n**0.5) * present.std():
        return none
    median = sorted(present)[n // 2]
    outward = sorted(abs(x - median) for x in present if x != median)
    off = len(outward)
    outer = min(max(n // 200, 2), off // 3, off - 9)
    if outer <= 0:
        return none
    inside, tenth = outward[-1 - min(outer, off // 10)], outward[-1 - off // 10]
    reach = np.clip((inside / tenth) ** 3, 4, 20) if off > n / 2 else 20
    for nearer, distance in pairwise(outward[-outer - 1 :]):
        if distance > 5 * nearer or distance > reach * inside:
            return abs(column - median) >= distance
    return none


def mended(column):
    """Limit the wild cells, and put the mean for the missing ones."""
    if np.isnan(column).all():
        return np.zeros(len(column))
    tame = column[~wild(column)]
    low, high = np.nanmin(tame), np.nanmax(tame)
    margin = 3 * np.nanstd(column.clip(low, high))
    limited = column.clip(low - margin, high + margin)
    return np.nan_to_num(limited, nan=np.nanmean(limited))


def view(X, categories):
    """Return the view in its own units, with the feature and the category of each column."""
    columns, feature, category = [], [], []
    for j, column in enumerate(X.T):
        values = range(len(categories.get(j, ())))
        columns += [column == v for v in values] or [mended(column)]
        category += values or [-1]
        feature += [j] * (len(values) or 1)
    return np.array(columns, float).T, feature, category
