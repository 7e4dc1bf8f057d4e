"""A table's wild cells and its numeric view, by their definitions."""

import numpy as np


def wild(column):
    """Return which cells are wild."""
    present = column[~np.isnan(column)]
    n, none = len(present), np.zeros(len(column), bool)
    if not n or abs(present - present.mean()).max() <= min(6, 0.8 * n**0.5) * present.std():
        return none
    median = sorted(present)[n // 2]
    outward = sorted(abs(x - median) for x in present if x != median)
    outer = min(max(n // 200, 2), len(outward) // 10)
    inside, *outermost = outward[-outer - 1 :]
    for nearer, distance in zip([inside, *outermost], outermost, strict=False):
        if distance > 5 * nearer or distance > 20 * inside:
            return abs(column - median) >= distance
    return none


def mended(column):
    """Limit the wild cells, and put the mean for the missing ones."""
    if np.isnan(column).all():
        return np.zeros(len(column))
    tame = column[~wild(column)]
    limited = column.clip(np.nanmin(tame), np.nanmax(tame))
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
