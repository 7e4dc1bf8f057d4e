"""Both SVMs as their definitions read, on dense rows and one rank."""

import numpy as np
from scipy.optimize import lsq_linear
from sklearn.svm import SVC


def objective(X, sign, cost, w):
    """½ |w|² + Σ cost · max(0, 1 − sign · w · x)², where x ends with a 1."""
    slack = np.maximum(1 - sign * (X @ w[:-1] + w[-1]), 0)
    return w @ w / 2 + np.sum(cost * slack**2)


def hyperplane(X, sign, cost):
    """The exact minimiser of `objective`, through its dual: non-negative least squares."""
    signed = sign[:, None] * np.c_[X, np.ones(len(X))]
    root = np.sqrt(2 * cost * np.ones(len(X)))
    system = np.vstack([signed.T, np.diag(1 / root)])
    target = np.r_[np.zeros(signed.shape[1]), root]
    return lsq_linear(system, target, (0, np.inf), method="bvls", tol=1e-14).x @ signed


def products(X, pull, weight, vector):
    """The scores, the three moments and the Hessian's product, with a row for each hyperplane."""
    X = np.c_[X, np.ones(len(X))]
    scores = vector @ X.T
    moments = np.stack([pull @ X, weight @ X, weight @ X**2], axis=-1)
    return scores, moments.reshape(len(vector), -1), (weight * scores) @ X


def cascade(X, y, leaves, passes, **parameters):
    """Return the last SVC, and the rows that are its support vectors."""

    def solve(rows):
        rows = sorted(rows)
        if len(set(y[rows])) == 1:
            return None, set(rows)
        svc = SVC(**parameters).fit(X[rows], y[rows])
        return svc, {rows[at] for at in svc.support_}

    by_class = sorted(range(len(y)), key=lambda row: y[row])
    support = set()
    for _ in range(passes):
        nodes = [set(by_class[leaf::leaves]) | support for leaf in range(min(leaves, len(y)))]
        while len(nodes) > 1:
            kept = [solve(node)[1] for node in nodes]
            nodes = [set().union(*kept[at : at + 2]) for at in range(0, len(kept), 2)]
        svc, support = solve(nodes[0])
    return svc, sorted(support)
