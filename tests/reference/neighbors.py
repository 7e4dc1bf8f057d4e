"""Parzen selection and ReliefF, one query and one pair of rows at a time.

Both take a sample as it is: the rows in their order, and which of them are queries.
"""

import math

import numpy as np


def chance_of_differing(cells):
    known = [cell for cell in cells if not math.isnan(cell)]
    return np.mean([a != b for a in known for b in known])


def squared_gaps(cells, is_categorical):
    """Return rows × rows for a column, scaled so that two random cells are 2 apart."""
    known = cells[~np.isnan(cells)]
    if is_categorical:
        gaps = (cells[:, None] != cells) * 2 / chance_of_differing(cells)
    else:
        ranks = np.array([(known < x).sum() + (known == x).sum() / 2 for x in cells])
        ranks -= len(known) / 2
        standard = ranks / math.sqrt(np.mean(ranks[~np.isnan(cells)] ** 2))
        gaps = (standard[:, None] - standard) ** 2
    gaps[np.isnan(cells)] = gaps[:, np.isnan(cells)] = 2
    return gaps


def parzen(X, y, queries, k, categorical=(), include=(), is_number=False):
    """Return the picks, and the information after each, or for a numeric target the R²."""
    n, width = X.shape
    gaps = [squared_gaps(X[:, j], j in categorical) for j in range(width)]
    prior = {i: np.mean(y == y[i]) for i in queries}
    distance, picks, scores = np.zeros((n, n)), [], []

    def guess(i, rows, sharpness, divisor=1):
        """The window's share of the query's class, or its average of the numbers."""
        weights = np.exp(-sharpness * (distance[i, rows] - distance[i, rows].min())) / divisor
        return weights @ (y[rows] if is_number else y[rows] == y[i]) / weights.sum()

    def likelihood(sharpness):
        shares = ((i, guess(i, near[i], sharpness)) for i in queries)
        if is_number:
            return -math.fsum((y[i] - average) ** 2 for i, average in shares)
        return math.fsum(math.log(0.95 * share + 0.05 * prior[i]) for i, share in shares)

    def information(j, s):
        divisors = ((i, (1 + s * gaps[j][i, near[i]] / 8) ** 4) for i in queries)
        shares = [guess(i, near[i], s / 2, divisor) for i, divisor in divisors]
        if is_number:
            return 1 - np.mean((y[queries] - shares) ** 2) / y[queries].var()
        return math.log(sum(shares) / sum(prior.values()))

    for done in range(k):
        near = {}
        for i in queries:
            others = sorted((distance[i, r], (r - i) % n, r) for r in range(n) if r != i)
            near[i] = np.array([r for *_, r in others[: 512 if done < 3 else 128]])
        sharpness = max((2 ** (step / 2) for step in range(-8, 9)), key=likelihood) if done else 4
        offered = include[done : done + 1] or [j for j in range(width) if j not in picks]
        gains = {j: information(j, sharpness) for j in offered}
        picks.append(min(j for j in offered if gains[j] >= max(gains.values()) - 1e-10))
        scores.append(gains[picks[-1]])
        distance += gaps[picks[-1]]
    return picks, scores


STEPS = 65_520


def whole_gaps(cells, is_categorical):
    """Return rows × rows for a column, in `STEPS` to its range."""
    missing = np.isnan(cells)
    if is_categorical:
        gaps = STEPS * (cells[:, None] != cells).astype(float)
    else:
        steps = np.rint((cells - np.nanmin(cells)) / (np.nanmax(cells) - np.nanmin(cells)) * STEPS)
        gaps = np.abs(steps[:, None] - steps)
    gaps[missing] = gaps[:, missing] = np.rint(gaps[~missing][:, ~missing].mean())
    return gaps.astype(int)


def relieff(X, y, queries, categorical=()):
    """Return every column's weight."""
    n, width = X.shape
    gaps = np.stack([whole_gaps(X[:, j], j in categorical) for j in range(width)], axis=2)
    distance, weights = gaps.sum(axis=2), np.zeros(width)
    for i in queries:
        for label in set(y.tolist()):
            others = sorted((distance[i, r], r) for r in range(n) if y[r] == label and r != i)
            share = -1 if label == y[i] else np.sum(y == label) / np.sum(y != y[i])
            for _, row in others[:10]:
                weights += share * gaps[i, row] / STEPS / len(others[:10])
    return weights / len(queries)
