"""KNN and RS-KNN from their definitions, one row at a time."""

from collections import Counter
from fractions import Fraction
from itertools import accumulate

import numpy as np

BINS = 1000


def cosines(rows, query):
    """Similarities of dense unit rows to one more, adding the terms from left to right."""
    return np.cumsum(rows * query, axis=1)[:, -1]


def neighbors(rows, query, k, among=None):
    """Return (row, similarity) of the k most similar rows, best first."""
    similarity = cosines(rows, query)
    among = range(len(rows)) if among is None else among
    ranked = sorted(
        (row for row in among if similarity[row] > 0), key=lambda r: (-similarity[r], r)
    )
    return [(row, similarity[row]) for row in ranked[:k]]


def vote(found, y):
    """Return the class with the most similarity among the neighbours, or else the largest."""
    weights = Counter()
    for row, similarity in found or [(row, 1) for row in range(len(y))]:
        weights[y[row]] += similarity
    return min(weights, key=lambda label: (-weights[label], label))


def euclidean_neighbors(rows, query, k):
    squares = np.square(rows - query).sum(axis=1)
    return sorted(range(len(rows)), key=lambda row: (squares[row], row))[:k]


class RoughKnn:
    """The whole method, with every centroid computed afresh when a row is left out."""

    def __init__(self, rows, y, k):
        self.rows, self.y, self.k, self.classes = rows, y, k, range(y.max() + 1)
        checked = range(len(y))  # all of them, up to 1,000
        self.standings = [self.standing(rows[row], row) for row in checked]
        plain = [vote(self.search(rows[row], self.classes, row), y) == y[row] for row in checked]
        for beta in map(Fraction, ["0.05", "0.02", "0.01", "0.005", "0.002"]):
            self.choose_thresholds(beta)
            rough = [self.classify(rows[row], row)[0] == y[row] for row in checked]
            outcomes = Counter(zip(plain, rough, strict=True))
            self.lost, self.won = outcomes[True, False], outcomes[False, True]
            if self.lost - self.won <= (self.lost + self.won) ** 0.5:
                return
        self.beta, self.theta, self.lambdas = 0, 0, [0 for _ in self.classes]

    def members(self, classes, without):
        return [row for row, label in enumerate(self.y) if label in classes and row != without]

    def search(self, query, classes, without):
        return neighbors(self.rows, query, self.k, self.members(classes, without))

    def standing(self, query, without):
        """Return the best class and the others' binned ratios, or None if no class is similar."""
        totals = [self.rows[self.members([c], without)].sum(axis=0) for c in self.classes]
        s = [total @ query / (np.linalg.norm(total) or 1) for total in totals]
        best = int(np.argmax(s))
        if s[best] <= 0:
            return None
        others = [c for c in self.classes if c != best]
        return best, {c: min(int(max(s[c], 0) / s[best] * BINS), BINS - 1) for c in others}

    def choose_thresholds(self, beta):
        upper, lower = [0] * (BINS + 1), [[0] * (BINS + 1) for _ in self.classes]
        for label, standing in zip(self.y.tolist(), self.standings, strict=True):
            if standing:
                best, ratios = standing
                for c, ratio in ratios.items():
                    upper[ratio] += (label == c) - beta
                lower[best][max(ratios.values()) + 1] += beta - (label != best)
        from_theta_up = [*accumulate(reversed(upper))][::-1]
        below_lambda = [[*accumulate(gains)] for gains in lower]
        self.beta, self.theta = float(beta), from_theta_up.index(max(from_theta_up))
        self.lambdas = [totals.index(max(totals)) for totals in below_lambda]

    def classify(self, query, without=None):
        """Return the class, the region, and the share of the training rows compared."""
        standing = self.standing(query, without) if without is None else self.standings[without]
        if standing is None:
            found = self.search(query, self.classes, without)
            return vote(found, self.y), *(("boundary", 1) if found else ("negative", 0))
        best, ratios = standing
        if max(ratios.values()) < max(self.theta, self.lambdas[best]):
            return best, "positive", 0
        possible = [best, *(c for c, ratio in ratios.items() if ratio >= self.theta)]
        share = np.isin(self.y, possible).mean()
        return vote(self.search(query, possible, without), self.y), "boundary", share
