"""Neighborhood rough sets by comparing every pair, in Python's own unbounded integers."""

from fractions import Fraction
from functools import cached_property
from itertools import combinations

import numpy as np

UNIT, SLACK = 2**26, 64


def to_units(X, categorical=(), ranges_from=None):
    """Return rows of integers, with None for NaN, scaled by the ranges of `ranges_from` or X."""
    columns = []
    for j, values in enumerate(np.asarray(X, float).T):
        seen = values if ranges_from is None else np.asarray(ranges_from, float)[:, j]
        seen = seen[~np.isnan(seen)]
        low, span = (seen.min(), np.ptp(seen) or 1) if len(seen) else (0, 1)
        scaled = values if j in categorical else np.rint((values - low) / span * UNIT)
        columns.append([None if np.isnan(value) else int(value) for value in scaled])
    return [list(row) for row in zip(*columns, strict=True)]


class Table:
    def __init__(self, rows, y, delta, metric="manhattan", categorical=(), tolerance=0):
        self.tolerance = Fraction(str(tolerance))
        self.y, self.metric, self.categorical = np.asarray(y), metric, set(categorical)
        self.radius = round(delta * UNIT) + SLACK
        self.all = list(range(len(rows[0])))
        self.gaps = [
            np.array([[0 if None in (a, b) else abs(a - b) for b in cells] for a in cells], object)
            for cells in zip(*rows, strict=True)
        ]

    def distances(self, columns):
        """Return the distances over the numeric columns, squared for the Euclidean metric."""
        total = np.zeros((len(self.y),) * 2, object)
        for j in set(columns) - self.categorical:
            if self.metric == "chebyshev":
                total = np.maximum(total, self.gaps[j])
            else:
                total = total + self.gaps[j] ** (2 if self.metric == "euclidean" else 1)
        return total

    def near(self, columns):
        near = self.distances(columns) <= self.radius ** (2 if self.metric == "euclidean" else 1)
        for j in set(columns) & self.categorical:
            near &= self.gaps[j] == 0
        return near

    def foes(self, columns):
        return self.near(columns) & (self.y[:, None] != self.y)

    def positive(self, columns):
        return ~self.foes(columns).any(axis=1)

    @cached_property
    def required(self):
        return (1 - self.tolerance) * int(self.positive(self.all).sum())

    def suffices(self, columns):
        return int(self.positive(columns).sum()) >= self.required

    def is_reduct(self, columns, included=()):
        smaller = ([j for j in columns if j != spare] for spare in set(columns) - set(included))
        return self.suffices(columns) and not any(map(self.suffices, smaller))

    def reducts(self, included=()):
        """Return every reduct that holds the included columns, by trying all subsets."""
        free = [j for j in self.all if j not in included]
        subsets = (some for size in range(len(free) + 1) for some in combinations(free, size))
        every = (frozenset([*included, *some]) for some in subsets)
        enough = {columns for columns in every if self.suffices(columns)}
        return {columns for columns in enough if not any(other < columns for other in enough)}

    def core(self):
        full = self.positive(self.all).sum()
        return [j for j in self.all if self.positive(set(self.all) - {j}).sum() < full]

    def forward(self, classic=False, start=()):
        chosen, goal = list(start), self.positive(self.all)
        while not self.suffices(chosen):
            waiting = np.flatnonzero(goal & ~self.positive(chosen))
            count = min(len(waiting), 256)
            probes = [waiting[i * len(waiting) // count] for i in range(count)]
            ranking = {}
            for j in (j for j in self.all if j not in chosen and self.gaps[j].any()):
                foes = self.foes([*chosen, j])
                ranking[j] = (foes.any(axis=1).sum(), 0 if classic else foes[probes].sum())
            best = min(ranking, key=ranking.get)
            if classic and ranking[best][0] == (~self.positive(chosen)).sum():
                break
            chosen.append(best)
        return chosen

    def backward(self, columns, included=()):
        kept, size = list(columns), min(self.positive(columns).sum(), self.required)
        for column in (j for j in columns if j not in included):
            if self.positive([j for j in kept if j != column]).sum() >= size:
                kept.remove(column)
        return kept

    def automatic_delta(self):
        n, distances = len(self.y), self.distances(self.all)
        probes = [i * n // min(n, 256) for i in range(min(n, 256))]
        nearest = np.array([min(distances[i, self.y != self.y[i]]) for i in probes], float)
        nearest = np.sqrt(nearest) if self.metric == "euclidean" else nearest
        return min(np.median(nearest) / UNIT / 4, 3.9)

    def cases(self, reduct, first_new):
        """Name the case of each row from `first_new` on, against the rows before it."""
        near, near_all = self.near(reduct), self.near(self.all)
        differ = self.y[:, None] != self.y
        names = []
        for x in range(first_new, len(self.y)):
            positive = ~(near & differ)[:x, :x].any(axis=1)
            foes, foes_all = ((each & differ)[x, :x] for each in (near, near_all))
            friend, friend_all = ((each & ~differ)[x, :x].any() for each in (near, near_all))
            M, N = (foes & positive).sum(), (foes_all & positive).sum()
            ending = "1" if M == N else "2"
            if not foes.any():
                names.append("1")
            elif friend:
                names.append(f"3.{2 + friend_all}.{ending}" if foes_all.any() else "3.1")
            elif M and N:
                names.append(f"2.2.2.{ending}")
            else:
                names.append("2.2.1" if M else "2.1")
        return names
