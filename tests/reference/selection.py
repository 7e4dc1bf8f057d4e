"""Feature selection by its definitions, on small dense arrays."""

from collections import Counter

import numpy as np

TIE = 1e-10


def usable(X):
    """The columns that vary and that repeat no earlier one."""
    first = {}
    for j, column in enumerate(X.T):
        if len(set(column)) > 1:
            first.setdefault(tuple(column), j)
    return list(first.values())


def first_best(score_of):
    best = max(score_of.values())
    return min(j for j, score in score_of.items() if score >= best - TIE)


def renyi_information(X, y, ridge, pooling):
    """H(S) + H(Y) - H(S,Y), where a Gaussian's entropy is log(4π)·d/2 + log|Σ|/2."""

    def entropy(covariance):
        return np.linalg.slogdet(4 * np.pi * (covariance + np.diag(ridge)))[1] / 2

    def covariance(rows):
        return np.atleast_2d(np.cov(rows, rowvar=False, bias=True)) if len(rows) > 1 else 0

    prior = {c: count / len(y) for c, count in Counter(y).items()}
    own = {c: covariance(X[y == c]) for c in prior}
    within = sum(prior[c] * own[c] for c in prior)
    joint = -np.logaddexp.reduce(
        [
            2 * np.log(p) - entropy((1 - pooling) * own[c] + pooling * within)
            for c, p in prior.items()
        ]
    )
    return entropy(covariance(X)) - np.log(sum(p * p for p in prior.values())) - joint


def regression_information(X, Y, ridge):
    """½ log(|T + R| / |W + R|), where W is the covariance of X's residuals given Y's columns."""
    X, Y = X - X.mean(axis=0), Y - Y.mean(axis=0)
    residuals = X - Y @ np.linalg.lstsq(Y, X, rcond=1e-9)[0]
    T, W = (np.linalg.slogdet(A.T @ A / len(A) + np.diag(ridge))[1] for A in (X, residuals))
    return (T - W) / 2


def renyi(
    X,
    y,
    k,
    *,
    text,
    subsets=1,
    pooling=1.0,
    smoothing=30.0,
    classic=False,
    feature=None,
    first=(),
    unit=None,
    Y=None,
):
    """Return the winners, their scores and the nominees. Columns of a `feature` win only once.

    If the target is the columns of `Y`, the classes `y` only decide how the rows are dealt.
    """

    def information(rows, columns):
        if Y is None:
            return renyi_information(X[rows][:, columns], y[rows], ridge[columns], pooling)
        return regression_information(X[rows][:, columns], Y[rows], ridge[columns])

    if unit is None:
        unit = np.full(X.shape[1], np.mean(X[X != 0] ** 2)) if text else X.var(axis=0)
    ridge = smoothing * subsets**0.5 * unit / len(y)
    by_class = sorted(range(len(y)), key=lambda row: y[row])
    hands = [by_class[subset::subsets] for subset in range(subsets)]
    feature = range(X.shape[1]) if feature is None else feature
    left, chosen, scores, ballots = usable(X), [], [], []
    while left and len(chosen) < k:
        running = [first[len(chosen)]] if len(chosen) < len(first) else left
        tables = [{j: information(rows, [*chosen, j]) for j in running} for rows in hands]
        nominees = [first_best(table) for table in tables]
        most = max(Counter(nominees).values())
        winner = first_best(
            {
                j: sum(
                    t[j] for t, own in zip(tables, nominees, strict=True) if own == j or not classic
                )
                for j in nominees
                if nominees.count(j) == most
            }
        )
        chosen.append(winner)
        scores.append(np.mean([table[winner] for table in tables]))
        ballots.append(nominees)
        left = [j for j in left if feature[j] != feature[winner]]
    return chosen, scores, ballots


def shannon(*columns):
    counts = np.array(list(Counter(zip(*columns, strict=True)).values()))
    return -(counts * np.log(counts / counts.sum())).sum() / counts.sum()


def mutual(left, right):
    """The Shannon information between two lists of columns."""
    return shannon(*left) + shannon(*right) - shannon(*left, *right)


def equal_width(column, bins):
    """A missing value is in a bin of its own."""
    low, high = np.nanmin(column), np.nanmax(column)
    scaled = (column - low) / ((high - low) or 1)
    return [-1 if np.isnan(x) else min(int(bins * x), bins - 1) for x in scaled]


def equal_frequency(column, bins):
    """A value that fills over a bin's share of the cells is in a bin of its own, as is NaN."""
    present = column[~np.isnan(column)]

    def level(x):
        if np.isnan(x) or (present == x).sum() > len(present) / bins:
            return f"only {x}"
        return f"bin {bins * (present < x).sum() // len(present)}"

    return [level(x) for x in column]


def pointwise(levels, y, counted):
    pairs = Counter(pair for pair in zip(levels, y, strict=True) if counted(pair[0]))
    of_level, of_class = Counter(levels), Counter(y)
    return max(np.log(n * len(y) / (of_level[v] * of_class[c])) for (v, c), n in pairs.items())


def counting(levels, y, k, criterion, candidates, text):
    """Return the picks and scores of a counting criterion; `levels[j]` is column j's."""

    def score(x, chosen):
        if criterion == "pmi":
            return pointwise(x, y, lambda level: level or not text)
        if criterion == "ig" or not chosen:
            return mutual([x], [y])
        if criterion == "mrmr":
            return mutual([x], [y]) - np.mean([mutual([x], [s]) for s in chosen])
        if criterion == "jmi":
            return sum(mutual([x, s], [y]) for s in chosen)
        return min(mutual([x, s], [y]) - mutual([s], [y]) for s in chosen)

    picks, scores = [], []
    for _ in range(min(k, len(candidates))):
        chosen = [levels[s] for s in picks]
        table = {j: score(levels[j], chosen) for j in candidates if j not in picks}
        picks.append(first_best(table))
        scores.append(table[picks[-1]])
    return picks, scores
