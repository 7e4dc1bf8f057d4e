"""Many Rényi selections at once, on resamples of a table that has few rows.

One such selection is over before the usual path has laid out its data. Here a round of a whole
batch is one matrix product, with a vector over the rows for each resample. A column's gain is
−½ log(1 − |b|² / t), where t is its variance given the chosen columns, ridge included, and b its
covariance with the target's whitened residual.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from hpcfs.core.arrays import Floats, Ints
from hpcfs.core.jit import kernel
from hpcfs.data.dataset import Dataset
from hpcfs.data.numeric import has_rare_columns
from hpcfs.parallel.world import World
from hpcfs.selection.numbers import numbers_of
from hpcfs.selection.protocol import TIE, Resample, Task
from hpcfs.selection.renyi.sweeps import RARE_UNITS_SHARE

MOST_ROWS, MOST_CELLS, MOST_LABELS = 1000, 1 << 23, 16

_LEAST_SMOOTHING = 1e-3
"""With a smaller ridge, t and |b|² cancel to too few digits."""
_ROUNDING = 1e-10
"""A variance below this share of that over all rows is a constant's."""
_DIGEST_BITS = 42
"""Floats hold the sum of `MOST_ROWS` such numbers exactly."""

Picks = tuple[Ints, Floats]
"""The chosen columns, and the score after each."""


def batch_selector(
    table: Dataset, task: Task
) -> Callable[[Sequence[Resample]], list[Picks]] | None:
    """Return what selects on a batch of resamples, if it suits these rows of all ranks."""
    options, target = task.options, table.target
    is_small = table.n_rows <= MOST_ROWS and table.X.size <= MOST_CELLS
    is_dense = isinstance(table.X, np.ndarray) and not table.preparation.categories
    is_plain = options.pooling_in_force == 1 and task.subsets == 1 and not task.include
    if not (is_small and is_dense and is_plain and options.smoothing_in_force >= _LEAST_SMOOTHING):
        return None
    if target.weights is not None or len(target.names) > MOST_LABELS:
        return None
    if has_rare_columns(table, World(), RARE_UNITS_SHARE):
        return None
    numbers = numbers_of(table, task, World())
    columns = np.flatnonzero(numbers.candidates.eligible)
    cells = np.take(np.asarray(numbers.rows), columns, axis=1)
    design = numbers.response.design.matrix(numbers.response.design_width).toarray()
    labels = _orthonormal(design - design.mean(axis=0))
    digests = _cell_digests(cells)
    cells -= cells.mean(axis=0)
    cells /= cells.std(axis=0)
    return _Table(
        columns, cells, np.square(cells), digests, labels[:, labels.any(axis=0)], task
    ).select


@dataclass(frozen=True)
class _Table:
    columns: Ints
    """The candidates. Each array of cells is rows × these."""
    cells: Floats
    squares: Floats
    digests: Floats
    labels: Floats
    """Rows × the target's dimensions."""
    task: Task

    def select(self, batch: Sequence[Resample]) -> list[Picks]:
        (n_rows, width), each = self.cells.shape, np.arange(len(batch))
        k = min(self.task.k, width)
        inside = np.zeros((len(batch), n_rows))
        labels = np.zeros((len(batch), *self.labels.shape))
        for at, (rows, label_rows) in enumerate(batch):
            inside[at, rows], own = 1, self.labels[label_rows]
            labels[at, rows] = own - own.mean(axis=0)
        sizes = inside.sum(axis=1, keepdims=True)
        mean, scale = inside / sizes @ self.cells, inside / np.sqrt(sizes)
        variance = inside / sizes @ self.squares - np.square(mean)
        ridge = self.task.options.smoothing_in_force / sizes
        # A column that is out of the running has an infinite variance, and so no gain.
        t = np.where(variance > _ROUNDING, variance * (1 + ridge), np.inf)
        whitened = _orthonormal(labels).swapaxes(1, 2) * scale[:, np.newaxis]
        b = (whitened.reshape(-1, n_rows) @ self.cells).reshape(len(batch), -1, width)
        digests = inside @ self.digests

        picks, shares = np.zeros((len(batch), k), np.int64), np.zeros((len(batch), k))
        basis, products = np.zeros((len(batch), k, n_rows)), np.empty((len(batch), width))
        for done in range(k):
            _next_round(t, b, products, digests, picks, shares, done)
            if done == k - 1:
                break
            last, earlier = picks[:, done], basis[:, :done]
            column = (self.cells[:, last].T - mean[each, last, np.newaxis]) * scale
            column -= (earlier.swapaxes(1, 2) @ (earlier @ column[..., np.newaxis]))[..., 0]
            basis[:, done] = column / np.sqrt(t[each, last, np.newaxis])
            np.matmul(basis[:, done] * scale, self.cells, out=products)
        counts, scores = (shares >= 0).sum(axis=1), np.cumsum(-0.5 * np.log1p(-shares), axis=1)
        return [(self.columns[picks[at, :n]], scores[at, :n]) for at, n in enumerate(counts)]


def _orthonormal(columns: Floats) -> Floats:
    """Return a basis of the columns' span, filled up with columns of zeros."""
    vectors, values, _ = np.linalg.svd(columns, full_matrices=False)
    return vectors * (np.square(values) > _ROUNDING)[..., np.newaxis, :]


def _cell_digests(cells: Floats) -> Floats:
    """Return whole numbers whose sums over some rows are equal for columns that are equal there."""
    bits = (cells + 0.0).view(np.uint64)
    bits ^= bits >> np.uint64(32)
    bits *= (
        np.random.default_rng(0).integers(1 << 62, size=(len(cells), 1), dtype=np.uint64) * 2 + 1
    )
    return (bits >> np.uint64(64 - _DIGEST_BITS)).astype(float)


@kernel
def _next_round(
    t: Floats, b: Floats, products: Floats, digests: Floats, picks: Ints, shares: Floats, done: int
) -> None:
    """Condition each resample on its last pick, and pick again. A share of -1 means no pick."""
    share = np.empty(t.shape[1])
    for at in range(len(t)):
        if done and shares[at, done - 1] >= 0:
            _condition(t[at], b[at], products[at], digests[at], picks[at, done - 1], share)
        share[:] = 0
        for own in b[at]:
            for j in range(len(share)):
                share[j] += own[j] * own[j]
        variance, best = t[at], -1.0
        for j in range(len(share)):
            share[j] = share[j] / variance[j] if variance[j] < np.inf else -1.0
        for value in share:
            if value > best:
                best = value
        j, tied = 0, best - 2 * TIE * (1 - best)
        while share[j] < tied:
            j += 1
        picks[at, done], shares[at, done] = j, share[j]


@kernel
def _condition(t: Floats, b: Floats, f: Floats, digests: Floats, pick: int, along: Floats) -> None:
    """Take out the pick, whose scaled covariances are `f`, and whiten the target again."""
    a = b[:, pick] / np.sqrt(t[pick])
    explained = 0.0
    for value in a:
        explained += value * value
    root, digest = np.sqrt(1 - explained), digests[pick]
    # b becomes (I − a aᵀ)^−½ (b − a f), which differs from b by a multiple of a.
    for j in range(len(t)):
        t[j] = np.inf if digests[j] == digest else t[j] - f[j] * f[j]
        along[j] = f[j] * (-1 / root)
    for label in range(len(a)):
        own, factor = b[label], a[label] / (root * (1 + root))
        for j in range(len(t)):
            along[j] += factor * own[j]
    for label in range(len(a)):
        own, factor = b[label], a[label]
        for j in range(len(t)):
            own[j] += factor * along[j]
