"""The searches as a practised NumPy and SciPy user would write them, with no compiled code."""

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist


def renyi(X: sparse.csr_array, y: np.ndarray, k: int, smoothing: float = 30.0) -> list[int]:
    """Select by the ratio of total to within-class variance, with one sparse pass a round."""
    columns, n_rows = X.tocsc(), len(y)
    members = sparse.csr_array((np.ones(n_rows), (y, np.arange(n_rows))))
    sizes = np.bincount(y)
    sums = (members @ X).toarray()
    squares = (columns.power(2).sum(axis=0) + smoothing * np.mean(X.data**2)) / n_rows
    total = squares - (sums.sum(axis=0) / n_rows) ** 2
    within = squares - (sums**2 / sizes[:, None]).sum(axis=0) / n_rows

    def centred(pair: np.ndarray) -> np.ndarray:
        """Centre a vector overall, and its twin within classes."""
        class_means = np.bincount(y, pair[:, 1]) / sizes
        return np.column_stack([pair[:, 0] - pair[:, 0].mean(), pair[:, 1] - class_means[y]])

    # Row t of each holds the weights that make the t-th pick orthonormal to the earlier ones.
    whitening = np.zeros((2, k, k))
    picks: list[int] = []
    for t in range(k):
        ratio = total / within
        ratio[picks] = 0
        picks.append(int(np.argmax(ratio)))
        picked = columns[:, picks]
        newest = columns[:, picks[-1:] * 2].toarray()
        covariances = picked.T @ centred(newest) / n_rows
        for weights, covariance, left in zip(
            whitening, covariances.T, (total, within), strict=True
        ):
            weights[t, :t] = -weights[:t, :t].T @ (weights[:t, :t] @ covariance[:t])
            weights[t, t] = 1
            weights[t] /= np.sqrt(left[picks[-1]])
        explained = columns.T @ centred(picked @ whitening[:, t, : t + 1].T) / n_rows
        total -= explained[:, 0] ** 2
        within -= explained[:, 1] ** 2
    return picks


def dense_renyi(X: np.ndarray, y: np.ndarray, k: int, smoothing: float = 30.0) -> list[int]:
    """Do as `renyi` on a table, by two pivoted Cholesky factorisations of its correlations."""
    (n_rows, width), sizes = X.shape, np.bincount(y)
    Z = X - X.mean(axis=0)
    lengths = np.sqrt(np.einsum("ij,ij->j", Z, Z))
    Z /= np.where(lengths > 0, lengths, np.inf)
    class_parts = (np.arange(len(sizes))[:, None] == y) @ Z / np.sqrt(sizes)[:, None]
    # All the correlations at once cost less than a pass for each pick, unless the table is wide.
    correlations = Z.T @ Z if width < 30 * k else None
    total = np.full(width, 1 + smoothing / n_rows)
    within = total - np.square(class_parts).sum(axis=0)
    of_total, of_within = np.empty((2, k, width))
    is_open, picks = lengths > 0, []
    for t in range(k):
        pick = int(np.argmax(np.where(is_open, total / within, 0)))
        row = Z[:, pick] @ Z if correlations is None else correlations[pick]
        of_total[t] = (row - of_total[:t, pick] @ of_total[:t]) / np.sqrt(total[pick])
        row = row - class_parts[:, pick] @ class_parts
        of_within[t] = (row - of_within[:t, pick] @ of_within[:t]) / np.sqrt(within[pick])
        total, within = total - of_total[t] ** 2, within - of_within[t] ** 2
        is_open[pick], total[pick], within[pick] = False, 1, 1
        picks.append(pick)
    return picks


def reduct(X: np.ndarray, y: np.ndarray, delta: float) -> list[int]:
    """Find a Manhattan neighborhood reduct, with a k-d tree for each class and candidate."""
    X = (X - X.min(axis=0)) / np.maximum(np.ptp(X, axis=0), np.finfo(float).tiny)
    radius, width = delta + 1e-6, X.shape[1]

    def mixed(rows: np.ndarray, columns: list[int]) -> np.ndarray:
        """Return those of `rows` that have a neighbour of another class among them."""
        if not columns:
            return rows
        points, inverse = _distinct(np.column_stack([X[rows][:, columns], y[rows]]))
        points, labels = points[:, :-1], points[:, -1]
        found = np.zeros(len(points), bool)
        for label in np.unique(labels):
            asking = (labels != label) & ~found
            tree = KDTree(points[labels == label], balanced_tree=False, compact_nodes=False)
            found[asking] = tree.query(points[asking], p=1, distance_upper_bound=radius)[0] < np.inf
        return rows[found[inverse]]

    everyone = np.arange(len(y))
    hopeless, rows, kept = mixed(everyone, list(range(width))), everyone, []
    while len(rows) > len(hopeless):
        left = {j: mixed(rows, [*kept, j]) for j in range(width) if j not in kept}
        fewest = min(map(len, left.values()))
        tied = [j for j in left if len(left[j]) == fewest]
        if len(tied) > 1:
            open_rows = np.setdiff1d(rows, hopeless)
            count = min(len(open_rows), 256)
            probes = open_rows[np.arange(count) * len(open_rows) // count]
            distance = cdist(X[probes][:, kept], X[rows][:, kept], "cityblock")
            a, b = np.nonzero((distance <= radius) & (y[probes, None] != y[rows]))
            slack, a, b = radius - distance[a, b], probes[a], rows[b]
            tied.sort(key=lambda j: np.count_nonzero(abs(X[a, j] - X[b, j]) <= slack))
        kept.append(tied[0])
        rows = left[tied[0]]
    for column in kept.copy():
        if len(mixed(everyone, [j for j in kept if j != column])) == len(hopeless):
            kept.remove(column)
    return kept


def _distinct(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Merge equal rows, on which a k-d tree is slow; return them and each row's place."""
    as_bytes = np.ascontiguousarray(points).view(f"V{points.shape[1] * points.itemsize}").ravel()
    _, first, inverse = np.unique(as_bytes, return_index=True, return_inverse=True)
    return points[first], inverse
