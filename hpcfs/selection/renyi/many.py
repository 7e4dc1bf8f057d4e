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
from hpcfs.selection.protocol import TIE, Picks, Resample, Task
from hpcfs.selection.renyi.sweeps import RARE_UNITS_SHARE

MOST_ROWS, MOST_CELLS, MOST_LABELS = 1000, 1 << 23, 16

_LEAST_SMOOTHING = 1e-3
"""With a smaller ridge, t and |b|² cancel to too few digits."""
_ROUNDING = 1e-10
"""A variance below this share of that over all rows is a constant's."""
_RUN = 128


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
    raw = np.take(np.asarray(numbers.rows), columns, axis=1)
    design = numbers.response.design.matrix(numbers.response.design_width).toarray()
    labels = _orthonormal(design - design.mean(axis=0))
    cells = raw - raw.mean(axis=0)
    cells /= np.sqrt(np.einsum("ij,ij->j", cells, cells) / len(cells))
    return _Table(columns, raw, cells, np.square(cells), labels[:, labels.any(axis=0)], task).select


@dataclass(frozen=True)
class _Table:
    columns: Ints
    """The candidates. Each array of cells is rows × these."""
    raw: Floats
    cells: Floats
    """Standardised over all the rows."""
    squares: Floats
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
        mean, t, scale = (
            inside / sizes @ self.cells,
            inside / sizes @ self.squares,
            inside / np.sqrt(sizes),
        )
        _first_variances(t, mean, self.task.options.smoothing_in_force / sizes[:, 0])
        labels = _orthonormal(labels)
        whitened = labels.swapaxes(1, 2) * scale[:, np.newaxis]
        b = (whitened.reshape(-1, n_rows) @ self.cells).reshape(len(batch), -1, width)

        picks, shares = np.zeros((len(batch), k), np.int64), np.zeros((len(batch), k))
        basis, products = np.zeros((len(batch), k, n_rows)), np.empty((len(batch), width))
        for done in range(k):
            _next_round(t, b, products, self.raw, inside, picks, shares, done)
            last, earlier = picks[:, done], basis[:, :done]
            column = (self.cells[:, last].T - mean[each, last, np.newaxis]) * scale
            column -= (earlier.swapaxes(1, 2) @ (earlier @ column[..., np.newaxis]))[..., 0]
            basis[:, done] = column / np.sqrt(t[each, last, np.newaxis])
            if done < k - 1:
                np.matmul(basis[:, done] * scale, self.cells, out=products)
        dimensions = labels.any(axis=1).sum(axis=1, keepdims=True).clip(1)
        explained = np.square(basis @ labels).sum(axis=2).cumsum(axis=1) / dimensions
        counts, scores = (shares >= 0).sum(axis=1), np.cumsum(-0.5 * np.log1p(-shares), axis=1)
        return [
            Picks(self.columns[picks[at, :n]], scores[at, :n], explained[at, :n])
            for at, n in enumerate(counts)
        ]


def _orthonormal(columns: Floats) -> Floats:
    """Return a basis of the columns' span, filled up with columns of zeros."""
    vectors, values, _ = np.linalg.svd(columns, full_matrices=False)
    return vectors * (np.square(values) > _ROUNDING)[..., np.newaxis, :]


@kernel
def _first_variances(t: Floats, mean: Floats, ridge: Floats) -> None:
    """Turn mean squares into variances with a ridge. NaN puts a column out of the running."""
    for at in range(len(t)):
        own, centre = t[at], mean[at]
        for j in range(len(own)):
            variance = own[j] - centre[j] * centre[j]
            own[j] = variance * (1 + ridge[at]) if variance > _ROUNDING else np.nan


@kernel
def _next_round(
    t: Floats,
    b: Floats,
    products: Floats,
    raw: Floats,
    inside: Floats,
    picks: Ints,
    shares: Floats,
    done: int,
) -> None:
    """Condition each resample on its last pick, and pick again. A share of -1 means no pick."""
    squares, along = np.empty(t.shape[1]), np.empty(t.shape[1])
    for at in range(len(t)):
        if done and shares[at, done - 1] >= 0:
            _condition(t[at], b[at], products[at], picks[at, done - 1], along, squares)
        else:
            squares[:] = 0
            for own in b[at]:
                for j in range(len(own)):
                    squares[j] += own[j] * own[j]
        pick, share = _best(squares, t[at])
        while share >= 0 and _is_copy(raw, inside[at], pick, picks[at, :done]):
            t[at, pick] = np.nan
            pick, share = _best(squares, t[at])
        picks[at, done], shares[at, done] = pick, share


@kernel(inline="always")
def _best(squares: Floats, t: Floats) -> tuple[int, float]:
    """Return the column of largest share, and that share. Of tied ones, the first stays."""
    pick, share, to_beat = 0, -1.0, -1.0
    for first in range(0, len(t), _RUN):
        # Few runs hold a better column, and counting them takes SIMD where searching would not.
        above, below, count = squares[first : first + _RUN], t[first : first + _RUN], 0
        for j in range(len(above)):
            count += above[j] > to_beat * below[j]
        for j in range(len(above) if count else 0):
            if above[j] > to_beat * below[j]:
                pick, share = first + j, above[j] / below[j]
                to_beat = share + 2 * TIE * (1 - share)
    return pick, share


@kernel(inline="always")
def _is_copy(raw: Floats, inside: Floats, column: int, others: Ints) -> bool:
    """Tell whether a column equals any of some others, in the rows that are inside."""
    for other in others:
        for i in range(len(raw)):
            if inside[i] and raw[i, column] != raw[i, other]:
                break
        else:
            return True
    return False


@kernel(inline="always")
def _condition(t: Floats, b: Floats, f: Floats, pick: int, along: Floats, squares: Floats) -> None:
    """Take out the pick, whose scaled covariances are `f`, whiten b again, and find |b|²."""
    a, explained = np.empty(len(b)), 0.0
    for label in range(len(b)):
        a[label] = b[label, pick] / np.sqrt(t[pick])
        explained += a[label] ** 2
    root = np.sqrt(1 - explained)
    # b becomes (I − a aᵀ)^−½ (b − a f), which differs from b by a multiple of a.
    for label, own in enumerate(b):
        factor = a[label] / (root * (1 + root))
        if label == 0:
            for j in range(len(t)):
                t[j] -= f[j] * f[j]
                along[j] = factor * own[j] - f[j] * (1 / root)
        else:
            for j in range(len(t)):
                along[j] += factor * own[j]
    t[pick] = np.nan
    for label, own in enumerate(b):
        factor = a[label]
        for j in range(len(t)):
            own[j] += factor * along[j]
            squares[j] = own[j] * own[j] + (squares[j] if label else 0.0)
